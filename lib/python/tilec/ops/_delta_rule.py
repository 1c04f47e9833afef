"""The gated delta rule, with the functions of FLA (flash-linear-attention)."""

from collections.abc import Mapping, Sequence
from typing import Any

from tilec import Error
from tilec._arrays import Array, Library
from tilec.ops._custom_op import custom_op, like
from tilec.ops._kernels import for_tma, kernel_for
from tilec.ops._signature import FLOATS, INTEGERS, Signature

_FIXED = "H HV K V dtype beta_dtype"
_DTYPES = {
    "dtype": ("bf16", "f16"),
    "index": INTEGERS,
    **dict.fromkeys(["beta_dtype", "gate", "state", "rate", "bias"], FLOATS),
}


def _sequences(count: str, state: str) -> Signature:
    return Signature(
        _DTYPES,
        q="dtype[B, T, H, K]",
        k="dtype[B, T, H, K]",
        v="dtype[B, T, HV, V]",
        g="gate[B, T, HV]?",
        beta="beta_dtype[B, T, HV]?",
        cu_seqlens="index[N+1]?",
        initial_state=f"state[{count}, HV, {state}]?",
        A_log="rate[HV]?",
        dt_bias="bias[HV]?",
    )


# By whether the sequences are packed, and whether a state has V first.
_SEQUENCES = {
    (packed, v_first): _sequences("N" if packed else "B", "V, K" if v_first else "K, V")
    for packed in (False, True)
    for v_first in (False, True)
}
_STEP = Signature(
    _DTYPES,
    q="dtype[B, H, K]",
    k="dtype[B, H, K]",
    v="dtype[B, HV, V]",
    g="gate[B, HV]",
    beta="beta_dtype[B, HV]",
    state="f32[N, HV, K, V]",
    indices="index[B]",
)


def _run_step(
    library: Library,
    known: Mapping[str, Any],
    tokens: Sequence[Any],
    states: Sequence[Any],
    scale: float | None,
    l2norm: bool,
) -> Any:
    """`states` is indices and their pool, or just initial states."""
    return kernel_for(
        "gated_delta_rule_step",
        library.ordinal(tokens[0]),
        known,
        _FIXED,
        l2norm=l2norm,
        has_scale=scale is not None,
        has_indices=len(states) == 2,
    )(*map(library.aligned, tokens), *states, *[] if scale is None else [scale])


@custom_op(
    "gated_delta_rule_step(Tensor q, Tensor k, Tensor v, Tensor g, Tensor beta, Tensor(a!) state, "
    "Tensor indices, float? scale=None, bool use_qk_l2norm_in_kernel=False) -> Tensor",
    lambda q, k, v, *rest: like(v),
)
def gated_delta_rule_step(
    q: Array,
    k: Array,
    v: Array,
    g: Array,
    beta: Array,
    state: Array,
    indices: Array,
    scale: float | None = None,
    use_qk_l2norm_in_kernel: bool = False,
) -> Array:
    """One token for each of B requests: q and k [B, H, K], v [B, HV, V], g and beta [B, HV].

    Gives o [B, HV, V], and updates in place the float32 states at `indices` [B] of the pool `state`
    [N, HV, K, V]. An index outside the pool is padding.
    """
    library, known = _STEP(q, k, v, g, beta, state, indices)
    tokens = q, k, v, library.converted(g, "f32"), beta
    pool = library.slots(indices), state
    o: Array = _run_step(library, known, tokens, pool, scale, bool(use_qk_l2norm_in_kernel))
    return o


def _softplus(library: Library, x: Any) -> Any:
    return library.module.logaddexp(x, library.module.zeros_like(x))


def _gates(
    library: Library, v: Any, g: Any, beta: Any, A_log: Any, dt_bias: Any, beta_limit: int
) -> tuple[Any, Any]:
    """Applies FLA's defaults and activations. A `beta_limit` of 0 means that beta has none."""
    module = library.module
    g = library.converted(module.zeros_like(v[..., 0]) if g is None else g, "f32")
    if A_log is not None:
        if dt_bias is not None:
            g = g + library.converted(dt_bias, "f32")
        g = -module.exp(library.converted(A_log, "f32")) * _softplus(library, g)
    if beta is None:
        beta = module.ones_like(v[..., 0])
    if beta_limit:
        beta = beta_limit * module.exp(-_softplus(library, -library.converted(beta, "f32")))
    return g, beta


def _run_chunks(
    library: Library,
    known: Mapping[str, Any],
    tokens: Sequence[Any],
    cu_seqlens: Any,
    state: Any,
    scale: float | None,
    has_final_state: bool,
    l2norm: bool,
) -> list[Any]:
    B, T, ordinal = known["B"], known["T"], library.ordinal(tokens[0])
    if cu_seqlens is None:
        cu_seqlens = library.multiples(T, B + 1, ordinal)
    *vectors, g, beta = (x.reshape(B * T, *x.shape[2:]) for x in tokens)
    results = kernel_for(
        "gated_delta_rule",
        ordinal,
        {"N": B, **known, "T": B * T},
        _FIXED,
        l2norm=l2norm,
        has_scale=scale is not None,
        has_initial_state=state is not None,
        has_final_state=has_final_state,
    )(
        *[for_tma(library, x) for x in vectors],
        # These may have any strides, but the fast variant needs every argument to start aligned.
        *[library.copy(x) if library.address(x) % 16 else x for x in (g, beta)],
        library.packed(library.converted(cu_seqlens, "i32")),
        *[] if state is None else [library.packed(state)],
        *[] if scale is None else [scale],
    )
    o, *final_state = results if has_final_state else [results]
    return [o.reshape(tokens[2].shape), *final_state]


def _fake_forward(*arguments: Any) -> list[Any]:
    q, _, v, _, _, cu_seqlens, *_, output_final_state, _, _, v_first = arguments
    if not output_final_state:
        return [like(v)]
    count = q.shape[0] if cu_seqlens is None else cu_seqlens.shape[0] - 1
    K, V = q.shape[3], v.shape[3]
    return [like(v), like(v, (count, v.shape[2], *((V, K) if v_first else (K, V))), "f32")]


@custom_op(
    "gated_delta_rule(Tensor q, Tensor k, Tensor v, Tensor? g, Tensor? beta, Tensor? cu_seqlens, "
    "Tensor? initial_state, Tensor? A_log, Tensor? dt_bias, float? scale, bool output_final_state, "
    "bool l2norm, int beta_limit, bool v_first) -> Tensor[]",
    _fake_forward,
)
def _forward(
    q: Any,
    k: Any,
    v: Any,
    g: Any,
    beta: Any,
    cu_seqlens: Any,
    state: Any,
    A_log: Any,
    dt_bias: Any,
    scale: float | None,
    output_final_state: bool,
    l2norm: bool,
    beta_limit: int,
    v_first: bool,
) -> list[Any]:
    signature = _SEQUENCES[cu_seqlens is not None, v_first]
    library, known = signature(q, k, v, g, beta, cu_seqlens, state, A_log, dt_bias)
    if cu_seqlens is not None and known["B"] != 1:
        raise Error(f"argument 'cu_seqlens' needs a batch of 1, but 'q' has {known['B']}")
    tokens = q, k, v, *_gates(library, v, g, beta, A_log, dt_bias, beta_limit)
    known = {**known, "beta_dtype": library.name_of(tokens[-1].dtype)}
    if state is not None:
        state = library.converted(state.swapaxes(2, 3) if v_first else state, "f32")
    if known["T"] == 1 and cu_seqlens is None and state is not None:
        token = [x.squeeze(1) for x in tokens]
        o, final = _run_step(library, known, token, [library.aligned(state)], scale, l2norm)
        o, final_state = o[:, None], [final] * output_final_state
    else:
        o, *final_state = _run_chunks(
            library, known, tokens, cu_seqlens, state, scale, output_final_state, l2norm
        )
    return [o, *[library.packed(x.swapaxes(2, 3)) if v_first else x for x in final_state]]


def chunk_gated_delta_rule(
    q: Array,
    k: Array,
    v: Array,
    g: Array | None,
    beta: Array | None,
    scale: float | None = None,
    initial_state: Array | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    use_beta_sigmoid_in_kernel: bool = False,
    allow_neg_eigval: bool = False,
    state_v_first: bool = False,
    cu_seqlens: Array | None = None,
    cu_seqlens_cpu: Array | None = None,
    cp_context: Any = None,
    *,
    use_gate_in_kernel: bool = False,
    A_log: Array | None = None,
    dt_bias: Array | None = None,
    chunk_size: int = 64,
) -> tuple[Array, Array | None]:
    """The forward pass: q and k [B, T, H, K], v [B, T, HV, V], log decay g and beta [B, T, HV].

    Gives o [B, T, HV, V], and the float32 final state [N, HV, K, V] or None. N is B, unless
    cu_seqlens [N + 1] cuts a batch of one into sequences; tokens outside them give zero.
    cu_seqlens_cpu and chunk_size are hints to FLA, and have no effect.
    """
    if cp_context is not None:
        raise Error("argument 'cp_context' is not supported: there is no context parallelism")
    if use_gate_in_kernel and (g is None or A_log is None):
        raise Error("argument 'use_gate_in_kernel' needs 'g' and 'A_log'")
    if allow_neg_eigval and not use_beta_sigmoid_in_kernel:
        raise Error("argument 'allow_neg_eigval' needs 'use_beta_sigmoid_in_kernel'")
    o, *final_state = _forward(
        q,
        k,
        v,
        g,
        beta,
        cu_seqlens,
        initial_state,
        A_log if use_gate_in_kernel else None,
        dt_bias if use_gate_in_kernel else None,
        scale,
        bool(output_final_state),
        bool(use_qk_l2norm_in_kernel),
        (2 if allow_neg_eigval else 1) if use_beta_sigmoid_in_kernel else 0,
        bool(state_v_first),
    )
    return o, final_state[0] if output_final_state else None


def fused_recurrent_gated_delta_rule(
    q: Array,
    k: Array,
    v: Array,
    g: Array | None = None,
    gk: Array | None = None,
    gv: Array | None = None,
    beta: Array | None = None,
    scale: float | None = None,
    initial_state: Array | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    use_gate_in_kernel: bool = False,
    A_log: Array | None = None,
    dt_bias: Array | None = None,
    use_beta_sigmoid_in_kernel: bool = False,
    allow_neg_eigval: bool = False,
    state_v_first: bool = False,
    cu_seqlens: Array | None = None,
) -> tuple[Array, Array | None]:
    """`chunk_gated_delta_rule` with other parameters. By default g is 0 and beta is 1."""
    if gk is not None or gv is not None:
        name = "gv" if gk is None else "gk"
        raise Error(f"argument '{name}' is not supported: a head has one decay, 'g'")
    return chunk_gated_delta_rule(
        q,
        k,
        v,
        g,
        beta,
        scale,
        initial_state,
        output_final_state,
        use_qk_l2norm_in_kernel,
        use_beta_sigmoid_in_kernel,
        allow_neg_eigval,
        state_v_first,
        cu_seqlens,
        use_gate_in_kernel=use_gate_in_kernel,
        A_log=A_log,
        dt_bias=dt_bias,
    )
