"""Plans the launches of the causal convolution, for the functions of every library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tilec.ops._custom_op import like, planned_op
from tilec.ops._errors import ArgumentError
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import FLOATS, INTEGERS, Signature

DTYPES = {
    **dict.fromkeys(["dtype", "weight_dtype", "state"], FLOATS),
    **dict.fromkeys(["offset", "index", "count", "row"], INTEGERS),
}
FILTER = {"weight": "weight_dtype[D, W]", "bias": "weight_dtype[D]?"}


def is_silu(activation: str | bool | None) -> bool:
    if activation not in (None, "silu", "swish", True, False):
        raise ArgumentError(
            f"argument 'activation' is {activation!r}, expected None, 'silu' or 'swish'"
        )
    return bool(activation)


def is_channel_last(strides: Sequence[int]) -> bool:
    """Of an array whose last two axes are channels and tokens."""
    return abs(strides[-2]) < abs(strides[-1])


def new_like(plan: Plan, x: Operand, length: int | None = None) -> Operand:
    """A new array [B, D, length], which is channel-last if x is."""
    shape = x.shape if length is None else (*x.shape[:2], length)
    swap = (1, 2) if x.ndim == 3 and is_channel_last(x.strides) else (0, 0)
    return plan.empty(x, shape, x.dtype, swap=swap)


def fake_like(x: Any, length: int | None = None) -> Any:
    """`new_like` for a tensor."""
    if x.ndim != 3:
        return like(x)
    B, D, S = x.shape
    S = S if length is None else length
    if is_channel_last(x.stride()):
        return x.new_empty((B, S, D)).swapaxes(1, 2)
    return x.new_empty((B, D, S))


def filter_for(
    plan: Plan, x: Operand, weight: Operand, bias: Operand | None, silu: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the arguments that the convolution and its update share."""
    settings = {"W": weight.shape[1], "dtype": x.dtype, "weight_dtype": weight.dtype}
    settings |= {"has_bias": bias is not None, "silu": silu}
    return settings, {"weight": plan.packed(weight), "bias": bias and plan.packed(bias)}


def in_use(plan: Plan, state: Operand, width: int) -> Operand:
    """A server's state [N, D, L] may have room for drafts after its first W - 1 entries."""
    if state.shape[2] < width - 1:
        raise ArgumentError(
            f"argument '{plan.name_of(state)}' has {state.shape[2]} entries for each channel, "
            f"expected {width - 1} or more"
        )
    return state.narrow(2, 0, width - 1)


@dataclass
class Update:
    """The arguments of kernels/causal_conv1d_update.cpp, once they are checked.

    x and y are [B, D], [B, D, S], or with cu_seqlens [T, D]. The state is [N, D, L].
    """

    plan: Plan
    x: Operand
    state: Operand
    weight: Operand
    bias: Operand | None
    silu: bool
    # None puts the results in x.
    y: Operand | None
    indices: Operand | None = None
    padding_index: int = -1
    cu_seqlens: Operand | None = None
    cache_seqlens: Operand | None = None
    accepted: Operand | None = None
    windows: Operand | None = None
    window_rows: Operand | None = None

    def _tokens(self, x: Operand) -> Operand:
        if x.ndim == 2:
            return x
        return self.plan.flatten(x, 1) if x.shape[2] == 1 else x.swapaxes(1, 2)

    def _require_room(self, tokens: int) -> None:
        if (needed := self.weight.shape[1] - 2 + tokens) > self.state.shape[2]:
            raise ArgumentError(
                f"argument '{self.plan.name_of(self.state)}' has {self.state.shape[2]} entries for "
                f"each channel, and needs {needed} to keep {tokens} tokens"
            )

    def launch(self, longest: int = 1) -> None:
        """No request has more tokens than `longest`, if they are packed."""
        plan, x, state = self.plan, self._tokens(self.x), self.state
        count = self.cu_seqlens.shape[0] - 1 if self.cu_seqlens else x.shape[0]
        if self.accepted:
            self._require_room(x.shape[1] if x.ndim == 3 else longest if self.cu_seqlens else 1)
        if self.indices is None:
            state = plan.first(state, count)
        (D, L), channel_last = state.shape[1:], is_channel_last(state.strides)
        settings, arguments = filter_for(plan, x, self.weight, self.bias, self.silu)
        settings |= {
            **{"D": D, "L": L, "state_dtype": state.dtype, "channel_last": channel_last},
            "dense_state": not channel_last and D % 8 == 0 and state.is_dense,
            "several_tokens": x.ndim == 3,
            "has_cu_seqlens": self.cu_seqlens is not None,
            "in_place": self.y is None,
            "padding_index": self.padding_index,
        }
        arguments |= {
            "x": x,
            "state": state.swapaxes(1, 2) if channel_last else state,
            "y": self.y and self._tokens(self.y),
            "cu_seqlens": self.cu_seqlens and plan.offsets(self.cu_seqlens),
        }
        for name in ("indices", "cache_seqlens", "accepted"):
            each = getattr(self, name)
            settings[f"has_{name}"] = each is not None
            arguments[name] = each and plan.integers(plan.first(each, count))
        if (windows := self.windows) and self.window_rows:
            (M, R, _, kept), (row, token, channel, entry) = windows.shape, windows.strides
            shared = token == entry and R > 1 and kept > 1
            if shared:
                windows = windows.restrided((M, D, R + kept - 1), (row, channel, entry))
            settings |= {"has_windows": True, "shared_windows": shared}
            arguments["windows"] = windows
            arguments["window_rows"] = plan.integers(plan.first(self.window_rows, count))
        plan.writes(state, self.y or x, self.windows)
        plan.launch("causal_conv1d_update", settings, arguments)


_PACKED = Signature(
    DTYPES,
    x="dtype[D, T]",
    **FILTER,
    conv_states="state[P, D, L]",
    query_start_loc="offset[N+1]",
    cache_indices="index[I]?",
    has_initial_state="bool[F]?",
)


@planned_op(
    "causal_conv1d_packed(Tensor x, Tensor weight, Tensor? bias, Tensor(a!) conv_states, "
    "Tensor query_start_loc, Tensor? cache_indices, Tensor? has_initial_state, bool silu, "
    "int padding_index) -> Tensor",
    lambda x, *_: [x.new_empty(x.shape[::-1]).T],
)
def convolve_packed(
    plan: Plan,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    conv_states: Operand,
    query_start_loc: Operand,
    cache_indices: Operand | None,
    has_initial_state: Operand | None,
    silu: bool,
    padding_index: int,
) -> list[Operand]:
    """The prefill of vLLM and SGLang. The result is [D, T] and channel-last."""
    _, known = _PACKED(
        x, weight, bias, conv_states, query_start_loc, cache_indices, has_initial_state
    )
    N, T = known["N"], known["T"]
    y, pool = plan.empty(x, x.shape, x.dtype, swap=(0, 1)), in_use(plan, conv_states, known["W"])
    channel_last = is_channel_last(pool.strides)
    settings, arguments = filter_for(plan, x, weight, bias, silu)
    settings |= {"channel_last": True, "strided": True, "has_cu_seqlens": True}
    settings |= {"state_dtype": pool.dtype, "pool_channel_last": channel_last}
    settings["padding_index"] = padding_index if cache_indices else -1
    if cache_indices is None:
        plan.first(pool, N)
    arguments |= {
        "x": plan.aligned(x.swapaxes(0, 1)).unflatten(0, 1, T),
        "y": y.swapaxes(0, 1).unflatten(0, 1, T),
        "state": pool.swapaxes(1, 2) if channel_last else pool,
        "cu_seqlens": plan.offsets(query_start_loc),
        "indices": (
            plan.integers(plan.first(cache_indices, N)) if cache_indices else plan.multiples(1, N)
        ),
        "continues": (
            plan.started(plan.first(has_initial_state, N))
            if has_initial_state
            else plan.full([N], False, "bool")
        ),
    }
    plan.writes(pool)
    plan.launch("causal_conv1d", settings, arguments)
    return [y]
