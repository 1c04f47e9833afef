"""Plans the launches of the gated delta rule, for the functions of every library."""

from dataclasses import dataclass
from typing import Any

from tilec.ops import _kernels
from tilec.ops._errors import ArgumentError
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import FLOATS, INTEGERS, Signature

CHUNK = 64
# A sequence that is shorter than this costs less token by token than as a chunk.
_SHORT = 32
# With fewer sequences than this, that saves less than a further launch costs.
MANY = 8
# Sequences of this length on average are cut into pieces, if their heads leave most of a card idle.
LONG = 8192

DTYPES = {
    **dict.fromkeys(
        ["dtype", "value", "gate", "strength", "state", "kept", "rate", "bias"], FLOATS
    ),
    **dict.fromkeys(["offset", "index", "count", "row"], INTEGERS),
}
QKV = {"q": "dtype[B, T, H, K]", "k": "dtype[B, T, H, K]", "v": "value[B, T, HV, V]"}
GATES = {"g": "gate[B, T, HV]?", "beta": "strength[B, T, HV]?"}
RATES = {"A_log": "rate[HV]?", "dt_bias": "bias[HV]?"}


@dataclass
class DeltaRule:
    """The arguments of kernels/gated_delta_rule.h, once they are checked.

    The tokens' arrays start with the axes [B, T], or g and beta with one for both.
    """

    plan: Plan
    q: Operand
    k: Operand
    v: Operand
    g: Operand | None
    beta: Operand | None
    o: Operand | None
    scale: float | None
    l2norm: bool
    cu_seqlens: Operand | None = None
    A_log: Operand | None = None
    dt_bias: Operand | None = None
    beta_limit: float = 0
    round_beta: bool = False
    v_first: bool = False
    # The pool if there are indices, and otherwise the initial states.
    state: Operand | None = None
    indices: Operand | None = None
    padding_index: int = -1
    updates_pool: bool = True
    final_state: Operand | None = None
    continues: Operand | None = None
    checkpoints: Operand | None = None
    checkpoint_at: Operand | None = None
    checkpoint_chunks: bool = False
    every_chunk: bool = False
    accepted: Operand | None = None
    token_states: Operand | None = None
    token_rows: Operand | None = None

    def __post_init__(self) -> None:
        self.batch, self.length = self.q.shape[:2]
        self.sequences = count_sequences(self.q, self.cu_seqlens)
        if self.accepted and (not self.indices or self.indices.ndim != 2):
            raise ArgumentError(
                f"argument '{self.plan.name_of(self.accepted)}' needs a state index for each token"
            )

    def _gate(self, x: Operand | None, default: float) -> Operand:
        tokens = self.batch * self.length
        if x is None:
            return self.plan.full((tokens, self.v.shape[2]), default, "f32")
        given = x if x.ndim > 1 else x.unflatten(0, 1, x.shape[0])
        while given.ndim > 2:
            given = self.plan.flatten(given)
        return self.plan.started(self.plan.first(given, tokens, name_of=x))

    def _each(self, x: Operand | None) -> Operand | None:
        """An entry for each sequence."""
        if x is None:
            return None
        x = self.plan.first(x, self.sequences)
        return self.plan.started(x) if x.dtype == "bool" else self.plan.integers(x)

    def pieces(self) -> int:
        """The option of kernels/delta_rule_pieces.h."""
        HV, V = self.v.shape[2:]
        # A CTA walks 64 columns of a state, and about 128 of those fill a card.
        ctas = HV * -(-V // 64)
        is_long = self.batch * self.length >= LONG * self.sequences > 0
        if _kernels.is_batch_invariant or not is_long or ctas * self.sequences > 16:
            return 0
        return 16 if ctas <= 8 else 8

    def of_tokens(self, packed: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings and the arguments that every kernel takes."""
        plan = self.plan
        (_, _, H, K), (_, _, HV, V) = self.q.shape, self.v.shape
        g, beta = self._gate(self.g, 0), self._gate(self.beta, 1)
        settings: dict[str, Any] = {
            **{"H": H, "HV": HV, "K": K, "V": V, "dtype": self.q.dtype},
            **{"value_dtype": self.v.dtype, "gate_dtype": g.dtype, "beta_dtype": beta.dtype},
            **{"l2norm": self.l2norm, "has_scale": True, "v_first": self.v_first},
            **{"beta_limit": float(self.beta_limit), "round_beta": self.round_beta},
        }
        arguments = {
            **{name: plan.aligned(plan.flatten(getattr(self, name))) for name in "qkv"},
            **{"g": g, "beta": beta},
            "scale": max(K, 1) ** -0.5 if self.scale is None else self.scale,
        }
        if self.cu_seqlens:
            arguments["cu_seqlens"] = plan.offsets(self.cu_seqlens)
        elif packed:
            arguments["cu_seqlens"] = plan.multiples(self.length, self.batch + 1)
        for name, x in (("A_log", self.A_log), ("dt_bias", self.dt_bias)):
            if x:
                settings |= {f"has_{name}": True, f"{name}_dtype": x.dtype}
                arguments[name] = plan.started(x)
        return settings, arguments

    def _common(self, packed: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those of both kernels of the forward pass."""
        plan, pooled = self.plan, self.indices is not None
        assert self.o is not None
        plan.require_dense(self.o)
        settings, arguments = self.of_tokens(packed)
        settings |= {
            "has_indices": pooled,
            "padding_index": self.padding_index,
            "state_dtype": self.state.dtype if self.state else "f32",
            "has_initial_state": self.state is not None,
            "has_final_state": self.updates_pool if pooled else self.final_state is not None,
            "has_continues": self.continues is not None,
        }
        arguments |= {
            **{"o": plan.flatten(self.o), "final_state": self.final_state},
            "indices": self._each(self.indices),
            "continues": self._each(self.continues),
        }
        if pooled:
            arguments["state"] = self.state
        elif self.state:
            arguments["initial_state"] = plan.packed(self.state)
        if self.checkpoints:
            settings |= {"has_checkpoints": True, "checkpoint_dtype": self.checkpoints.dtype}
            settings |= {"checkpoint_chunks": self.checkpoint_chunks}
            settings |= {"every_chunk": self.every_chunk}
            arguments["checkpoints"] = self.checkpoints
            arguments["checkpoint_at"] = self._each(self.checkpoint_at)
        written = self.state if pooled and self.updates_pool else None
        plan.writes(written, self.o, self.checkpoints, self.token_states)
        return settings, arguments

    def _step(self, settings: dict[str, Any], arguments: dict[str, Any], longest: int = 0) -> None:
        settings = settings | {
            "has_cu_seqlens": "cu_seqlens" in arguments,
            "slot_per_token": self.indices is not None and self.indices.ndim == 2,
            "has_accepted": self.accepted is not None,
            "longest": longest,
        }
        arguments = arguments | {"accepted": self._each(self.accepted)}
        if self.token_states:
            settings |= {"has_token_states": True, "token_state_dtype": self.token_states.dtype}
            arguments["token_states"] = self.token_states
            arguments["token_rows"] = self._each(self.token_rows)
        self.plan.launch("gated_delta_rule_step", settings, arguments)

    def recurrent(self) -> None:
        """Token by token, with the state in f32."""
        self._step(*self._common(packed=self.length != 1))

    def chunked(self) -> None:
        """In chunks wherever that is faster, and the dtypes allow it."""
        crowded = self.sequences >= MANY and self.batch * self.length < _SHORT * self.sequences
        crowded &= not _kernels.is_batch_invariant
        is_half = self.q.dtype == self.v.dtype != "f32"
        if not is_half or (self.cu_seqlens is None and (crowded or self.length == 1)):
            return self.recurrent()
        settings, arguments = self._common(packed=True)
        chosen = {"shortest": _SHORT if crowded else 0, "pieces": self.pieces()}
        sizes = {} if chosen["pieces"] else {"N": self.sequences}
        self.plan.launch("gated_delta_rule", settings | chosen, arguments, sizes)
        if crowded:
            self._step(settings, arguments, longest=_SHORT - 1)


def count_sequences(q: Operand, cu_seqlens: Operand | None) -> int:
    if cu_seqlens is None:
        return q.shape[0]
    if q.shape[0] != 1:
        raise ArgumentError(f"argument 'cu_seqlens' needs a batch of 1, but 'q' has {q.shape[0]}")
    return cu_seqlens.shape[0] - 1


def new_states(plan: Plan, q: Operand, v: Operand, count: int, v_first: bool) -> Operand:
    K, (HV, V) = q.shape[3], v.shape[2:]
    return plan.empty(v, (count, HV, V, K) if v_first else (count, HV, K, V), "f32")


def fake_states(q: Any, v: Any, cu_seqlens: Any, v_first: bool) -> tuple[int, ...]:
    """The shape of `new_states`, from tensors."""
    count = q.shape[0] if cu_seqlens is None else cu_seqlens.shape[0] - 1
    K, (HV, V) = q.shape[3], v.shape[2:]
    return (count, HV, V, K) if v_first else (count, HV, K, V)


_PACKED_DECODE = Signature(
    DTYPES,
    mixed_qkv="dtype[B, C]",
    a="gate[B, HV]",
    b="strength[B, HV]",
    A_log="rate[HV]",
    dt_bias="bias[HV]",
    initial_state="state[P, HV, V, K]",
    out="dtype[B, T, HV, V]",
    ssm_state_indices="index[B]",
)


PACKED_DECODE_SCHEMA = (
    "(Tensor mixed_qkv, Tensor a, Tensor b, Tensor A_log, Tensor dt_bias, "
    "Tensor(a!) initial_state, Tensor(b!) out, Tensor ssm_state_indices, float scale, "
    "bool l2norm) -> ()"
)


def plan_packed_decode(plan: Plan, **conventions: Any) -> None:
    """For the function of vLLM and SGLang that has q, k and v side by side."""
    *arrays, scale, l2norm = plan.arguments
    _, known = _PACKED_DECODE(*arrays)
    mixed_qkv, a, b, A_log, dt_bias, state, out, indices = arrays
    B, HV, K, V = (known[size] for size in ("B", "HV", "K", "V"))
    H, rest = divmod(known["C"] - HV * V, 2 * max(K, 1))
    if H < 1 or rest:
        raise ArgumentError(
            f"argument 'mixed_qkv' has {known['C']} columns, expected 2 * H * {K} + {HV} * {V} "
            "for some number of key heads H"
        )
    if known["T"] != 1:
        raise ArgumentError(f"argument 'out' has shape {list(out.shape)}, expected {[B, 1, HV, V]}")
    q, k, v = (
        mixed_qkv.narrow(1, begin, heads * size).unflatten(1, heads, size).unflatten(0, B, 1)
        for begin, heads, size in ((0, H, K), (H * K, H, K), (2 * H * K, HV, V))
    )
    DeltaRule(
        plan,
        q,
        k,
        v,
        a,
        b,
        out,
        scale,
        l2norm,
        A_log=A_log,
        dt_bias=dt_bias,
        beta_limit=1,
        v_first=True,
        state=state,
        indices=indices,
        **conventions,
    ).recurrent()
