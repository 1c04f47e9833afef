"""The gated delta rule, with the functions of FLA (flash-linear-attention)."""

import functools
import itertools
import warnings
from typing import Any

from tilec._arrays import Array
from tilec.ops._custom_op import like, planned_op
from tilec.ops._delta_rule_backward import gradients
from tilec.ops._delta_rule_plan import (
    CHUNK,
    DTYPES,
    GATES,
    QKV,
    RATES,
    DeltaRule,
    count_sequences,
    fake_states,
    new_states,
)
from tilec.ops._errors import ArgumentError, refuse
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import Signature


@functools.cache
def _sequences(packed: bool, v_first: bool, index_rank: int, every_chunk: bool) -> Signature:
    count, state = "N" if packed else "B", "HV, V, K" if v_first else "HV, K, V"
    return Signature(
        DTYPES,
        **QKV,
        **GATES,
        cu_seqlens="offset[N+1]?",
        initial_state=f"state[{count}, {state}]?",
        **RATES,
        pool=f"state[P, {state}]?",
        state_indices=f"index[{count}{', S' * (index_rank == 2)}]?",
        has_initial_state=f"bool[{count}]?",
        num_accepted_tokens=f"count[{count}]?",
        checkpoint_state=f"kept[{'C' if every_chunk else count}, {state}]?",
        checkpoint_offsets=f"row[{count}]?",
        out="value[B, T, HV, V]?",
    )


def _fake(q: Any, k: Any, v: Any, g: Any, beta: Any, cu_seqlens: Any, *rest: Any) -> list[Any]:
    *_, out, _, has_final_state, _, _, v_first, _, _, _ = rest
    final_state = like(v, fake_states(q, v, cu_seqlens, v_first), "f32")
    return [like(v) if out is None else None, final_state if has_final_state else None]


@planned_op(
    "gated_delta_rule(Tensor q, Tensor k, Tensor v, Tensor? g, Tensor? beta, Tensor? cu_seqlens, "
    "Tensor? initial_state, Tensor? A_log, Tensor? dt_bias, Tensor(a!)? pool, "
    "Tensor? state_indices, Tensor? has_initial_state, Tensor? num_accepted_tokens, "
    "Tensor(b!)? checkpoint_state, Tensor? checkpoint_offsets, Tensor(c!)? out, float? scale, "
    "bool has_final_state, bool l2norm, int beta_limit, bool v_first, int padding_index, "
    "bool every_chunk, bool recurrent) -> (Tensor, Tensor)",
    _fake,
    gradients,
)
def _forward(
    plan: Plan,
    q: Operand,
    k: Operand,
    v: Operand,
    g: Operand | None,
    beta: Operand | None,
    cu_seqlens: Operand | None,
    initial_state: Operand | None,
    A_log: Operand | None,
    dt_bias: Operand | None,
    pool: Operand | None,
    state_indices: Operand | None,
    has_initial_state: Operand | None,
    num_accepted_tokens: Operand | None,
    checkpoint_state: Operand | None,
    checkpoint_offsets: Operand | None,
    out: Operand | None,
    scale: float | None,
    has_final_state: bool,
    l2norm: bool,
    beta_limit: int,
    v_first: bool,
    padding_index: int,
    every_chunk: bool,
    recurrent: bool,
) -> list[Operand | None]:
    index_rank = getattr(state_indices, "ndim", 1) if recurrent else 1
    _sequences(cu_seqlens is not None, v_first, index_rank, every_chunk)(*plan.arguments[:16])
    if (pool is None) != (state_indices is None):
        raise ArgumentError("arguments 'pool' and 'state_indices' go together")
    if (checkpoint_state is None) != (checkpoint_offsets is None):
        raise ArgumentError("arguments 'checkpoint_state' and 'checkpoint_offsets' go together")
    if pool and (initial_state or has_final_state):
        raise ArgumentError(
            "argument 'pool' cannot go with 'initial_state' or 'output_final_state'"
        )
    count = count_sequences(q, cu_seqlens)
    rule = DeltaRule(
        *(plan, q, k, v, g, beta, out or plan.empty(v, v.shape, v.dtype), scale, l2norm),
        *(cu_seqlens, A_log, dt_bias, beta_limit),
        v_first=v_first,
        state=pool or initial_state,
        indices=state_indices,
        padding_index=padding_index,
        final_state=new_states(plan, q, v, count, v_first) if has_final_state else None,
        continues=has_initial_state,
        accepted=num_accepted_tokens,
        checkpoints=checkpoint_state,
        checkpoint_at=checkpoint_offsets,
        every_chunk=every_chunk,
    )
    rule.recurrent() if recurrent else rule.chunked()
    return [None if out else rule.o, rule.final_state]


def _is_v_first(state_v_first: bool, others: dict[str, Any]) -> bool:
    """Refuses the keywords in `others`, but for FLA's older name of `state_v_first`."""
    if "transpose_state_layout" in others:
        if state_v_first:
            raise ArgumentError("argument 'transpose_state_layout' cannot go with 'state_v_first'")
        message = "'transpose_state_layout' is now called 'state_v_first'"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
        state_v_first = others.pop("transpose_state_layout")
    refuse(others)
    return bool(state_v_first)


def _rates(in_kernel: bool, g: Any, A_log: Any, dt_bias: Any) -> tuple[Any, Any]:
    if in_kernel and (g is None or A_log is None):
        raise ArgumentError("argument 'use_gate_in_kernel' needs 'g' and 'A_log'")
    return (A_log, dt_bias) if in_kernel else (None, None)


def _beta_limit(in_kernel: bool, allow_neg_eigval: bool) -> int:
    if allow_neg_eigval and not in_kernel:
        raise ArgumentError("argument 'allow_neg_eigval' needs 'use_beta_sigmoid_in_kernel'")
    return (2 if allow_neg_eigval else 1) if in_kernel else 0


_CHUNK_STATES = Signature(DTYPES, **QKV, cu_seqlens="offset[N+1]?")


def _chunk_states(q: Any, k: Any, v: Any, offsets: Any, on_host: Any, v_first: bool) -> Any:
    """Zeros [B, chunks, HV, K, V], and the first chunk of each sequence in them."""
    library, known = _CHUNK_STATES(q, k, v, offsets)
    B, T, HV, K, V = (known[size] for size in ("B", "T", "HV", "K", "V"))
    if offsets is None:
        lengths = [T] * B
    else:
        bounds = (offsets if on_host is None else on_host).clip(0, T).tolist()
        lengths = [max(end - begin, 0) for begin, end in itertools.pairwise(bounds)]
    *firsts, total = itertools.accumulate((-(-each // CHUNK) for each in lengths), initial=0)
    ordinal, shape = library.ordinal(q), (V, K) if v_first else (K, V)
    states = library.empty((B, total // max(B, 1), HV, *shape), known["dtype"], ordinal)
    states[...] = 0
    rows = library.empty([len(firsts)], "i32", ordinal)
    rows[...] = library.module.asarray(firsts)
    return states, rows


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
    chunk_indices: Array | None = None,
    cp_context: Any = None,
    return_intermediate_states: bool = False,
    disable_recompute: bool = False,
    use_graph: bool = False,
    max_num_seqs: int | None = None,
    *,
    use_gate_in_kernel: bool = False,
    A_log: Array | None = None,
    dt_bias: Array | None = None,
    chunk_size: int = 64,
    pool: Array | None = None,
    state_indices: Array | None = None,
    padding_index: int = -1,
    has_initial_state: Array | None = None,
    checkpoint_state: Array | None = None,
    checkpoint_offsets: Array | None = None,
    out: Array | None = None,
    **others: Any,
) -> Any:
    """Prefill: q and k [B, T, H, K], v [B, T, HV, V], and log decay g and beta [B, T, HV].

    Gives o [B, T, HV, V], and the float32 final state [N, HV, K, V] or None. N is B, unless
    cu_seqlens [N + 1] cuts a batch of one into sequences; tokens outside them give zero.

    The keywords from `pool` on are tilec's own. The states at state_indices [N] of a pool are
    updated in place. Row n of checkpoint_state gets the state after checkpoint_offsets[n] tokens,
    if that is a positive multiple of 64 below the sequence's length.
    """
    v_first = _is_v_first(state_v_first, others)
    rates = _rates(use_gate_in_kernel, g, A_log, dt_bias)
    scale, l2norm = None if scale is None else float(scale), bool(use_qk_l2norm_in_kernel)
    beta_limit = _beta_limit(use_beta_sigmoid_in_kernel, allow_neg_eigval)
    if cp_context is not None:
        from tilec.ops._context_parallel import delta_rule_across_ranks

        refuse(
            {
                **{"initial_state": initial_state, "output_final_state": bool(output_final_state)},
                **{"return_intermediate_states": bool(return_intermediate_states), "out": out},
                **{"pool": pool, "has_initial_state": has_initial_state},
                "checkpoint_state": checkpoint_state,
            },
            beside="cp_context",
        )
        tokens = q, k, v, g, beta, *rates
        return delta_rule_across_ranks(cp_context, scale, l2norm, beta_limit, *tokens), None
    if return_intermediate_states:
        if checkpoint_state is not None or chunk_size != CHUNK:
            raise ArgumentError(
                "argument 'return_intermediate_states' needs a 'chunk_size' of 64, "
                "and cannot go with 'checkpoint_state'"
            )
        states, checkpoint_offsets = _chunk_states(q, k, v, cu_seqlens, cu_seqlens_cpu, v_first)
        checkpoint_state = states.reshape(len(states) * states.shape[1], *states.shape[2:])
    o, final_state = _forward(
        *(q, k, v, g, beta, cu_seqlens, initial_state, *rates),
        *(pool, state_indices, has_initial_state, None, checkpoint_state, checkpoint_offsets, out),
        *(scale, bool(output_final_state), l2norm, beta_limit),
        *(v_first, padding_index, bool(return_intermediate_states), False),
    )
    results = o if out is None else out, final_state if output_final_state else None
    return (*results, states) if return_intermediate_states else results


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
    *,
    pool: Array | None = None,
    state_indices: Array | None = None,
    padding_index: int = -1,
    num_accepted_tokens: Array | None = None,
    out: Array | None = None,
    **others: Any,
) -> tuple[Array, Array | None]:
    """`chunk_gated_delta_rule` token by token in float32. By default g is 0 and beta is 1.

    With state_indices [N, S], each token's state goes to a slot of its own, and sequence n starts
    from the slot of its token num_accepted_tokens[n] - 1.
    """
    if gk is not None or gv is not None:
        name = "gv" if gk is None else "gk"
        raise ArgumentError(f"argument '{name}' is not supported: a head has one decay, 'g'")
    o, final_state = _forward(
        *(q, k, v, g, beta, cu_seqlens, initial_state),
        *_rates(use_gate_in_kernel, g, A_log, dt_bias),
        *(pool, state_indices, None, num_accepted_tokens, None, None, out),
        None if scale is None else float(scale),
        bool(output_final_state),
        bool(use_qk_l2norm_in_kernel),
        _beta_limit(use_beta_sigmoid_in_kernel, allow_neg_eigval),
        _is_v_first(state_v_first, others) if others else bool(state_v_first),
        *(padding_index, False, True),
    )
    return o if out is None else out, final_state if output_final_state else None


_STEP = Signature(
    DTYPES,
    q="dtype[B, H, K]",
    k="dtype[B, H, K]",
    v="value[B, HV, V]",
    g="gate[B, HV]",
    beta="strength[B, HV]",
    state="state[N, HV, K, V]",
    indices="index[B]",
)


@planned_op(
    "gated_delta_rule_step(Tensor q, Tensor k, Tensor v, Tensor g, Tensor beta, Tensor(a!) state, "
    "Tensor indices, float? scale, bool l2norm) -> Tensor",
    lambda q, k, v, *_: [like(v)],
)
def _step(
    plan: Plan,
    q: Operand,
    k: Operand,
    v: Operand,
    g: Operand,
    beta: Operand,
    state: Operand,
    indices: Operand,
    scale: float | None,
    l2norm: bool,
) -> list[Operand]:
    _STEP(q, k, v, g, beta, state, indices)
    o = plan.empty(v, v.shape, v.dtype)
    q, k, v, tokens = (x.unflatten(0, x.shape[0], 1) for x in (q, k, v, o))
    DeltaRule(
        plan, q, k, v, g, beta, tokens, scale, l2norm, state=state, indices=indices
    ).recurrent()
    return [o]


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

    Gives o [B, HV, V], and updates in place the states at `indices` [B] of the pool `state`
    [N, HV, K, V]. An index outside the pool is padding.
    """
    scale = None if scale is None else float(scale)
    o: Array = _step(q, k, v, g, beta, state, indices, scale, bool(use_qk_l2norm_in_kernel))[0]
    return o
