"""Depthwise causal convolution, with the functions of the package causal-conv1d."""

import operator
from typing import Any

from tilec._arrays import Array
from tilec.ops._convolution_backward import gradients
from tilec.ops._convolution_plan import (
    DTYPES,
    FILTER,
    Update,
    fake_like,
    filter_for,
    is_channel_last,
    is_silu,
    new_like,
)
from tilec.ops._custom_op import like, planned_op
from tilec.ops._errors import ArgumentError, refuse
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import Signature

_FLOAT32 = Signature(x="f32[B, D, S]", weight="f32[D, W]", bias="f32[D]")
_SEQUENCES = Signature(
    DTYPES, x="dtype[B, D, S]", **FILTER, seq_idx="index[B, S]?", initial_states="dtype[B, D, W-1]?"
)
# By the rank of x, and whether the states are a pool.
_UPDATES = {
    (rank, pooled): Signature(
        DTYPES,
        x=f"dtype[B, D{', S' * (rank == 3)}]",
        **FILTER,
        conv_state=f"state[{'N' if pooled else 'B'}, D, L]",
        cache_seqlens="count[B]?",
        conv_state_indices="index[B]?",
    )
    for rank in (2, 3)
    for pooled in (False, True)
}
_PACKED = Signature(DTYPES, x="dtype[T, D]", cu_seqlens="offset[N+1]")


@planned_op(
    "causal_conv1d(Tensor x, Tensor weight, Tensor bias) -> Tensor",
    lambda x, *_: [like(x)],
    gradients,
)
def _convolve_float32(plan: Plan, x: Operand, weight: Operand, bias: Operand) -> list[Operand]:
    _, known = _FLOAT32(x, weight, bias)
    y, x = plan.empty(x, x.shape, x.dtype), plan.aligned(x)
    settings, arguments = filter_for(plan, x, weight, bias, silu=False)
    settings |= {"channel_last": False, "strided": not x.is_dense}
    sizes = {size: known[size] for size in "BDS"}
    plan.launch("causal_conv1d", settings, arguments | {"x": x, "y": y}, sizes)
    return [y]


def causal_conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """Convolves x [B, D, S] with weight [D, W], and adds bias [D]. All are float32."""
    y: Array = _convolve_float32(x, weight, bias)[0]
    return y


@planned_op(
    "causal_conv1d_fn(Tensor x, Tensor weight, Tensor? bias, Tensor? seq_idx, "
    "Tensor? initial_states, bool return_final_states, bool silu) -> (Tensor, Tensor)",
    lambda x, weight, bias, seq_idx, initial, has_final, silu: [
        fake_like(x),
        fake_like(x, weight.shape[1] - 1) if has_final else None,
    ],
    gradients,
)
def _convolve(
    plan: Plan,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    seq_idx: Operand | None,
    initial_states: Operand | None,
    return_final_states: bool,
    silu: bool,
) -> list[Operand | None]:
    _, known = _SEQUENCES(x, weight, bias, seq_idx, initial_states)
    if seq_idx and return_final_states:
        raise ArgumentError("argument 'seq_idx' cannot go with 'return_final_states'")
    channel_last = is_channel_last(x.strides)

    def turned(array: Operand) -> Operand:
        return array.swapaxes(1, 2) if channel_last else array

    y, rows = new_like(plan, x), plan.aligned(turned(x))
    final_states = new_like(plan, x, known["W"] - 1) if return_final_states else None
    settings, arguments = filter_for(plan, x, weight, bias, silu)
    settings |= {
        "channel_last": channel_last,
        # Whether columns of a projection are dense depends on the length, and must compile nothing.
        "strided": channel_last or not rows.is_dense,
        "has_seq_idx": seq_idx is not None,
        "has_initial_state": initial_states is not None,
        "has_final_state": return_final_states,
    }
    arguments |= {
        "x": rows,
        "seq_idx": seq_idx and plan.offsets(seq_idx),
        "initial_state": initial_states and plan.aligned(turned(initial_states)),
        "y": turned(y),
        "final_state": final_states and turned(final_states),
    }
    plan.launch("causal_conv1d", settings, arguments)
    return [y, final_states]


def causal_conv1d_fn(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    seq_idx: Array | None = None,
    initial_states: Array | None = None,
    return_final_states: bool = False,
    final_states_out: Array | None = None,
    activation: str | None = None,
    *,
    cp_context: Any = None,
) -> Any:
    """Convolves x [B, D, S] with weight [D, W]. Gives y, laid out as x is, or y and final states.

    A token sees only those with its own seq_idx [B, S]. The states are [B, D, W - 1]. With
    cp_context, x is this rank's part of a packed row.
    """
    if cp_context is not None:
        from tilec.ops._context_parallel import halo_across_ranks

        refused = {"seq_idx": seq_idx, "initial_states": initial_states}
        refuse(refused | {"return_final_states": bool(return_final_states)}, beside="cp_context")
        _, known = _SEQUENCES(x, weight, bias, None, None)
        seq_idx, initial_states = halo_across_ranks(cp_context, x, known["W"] - 1)
    y, final_states = _convolve(
        x, weight, bias, seq_idx, initial_states, bool(return_final_states), is_silu(activation)
    )
    if not return_final_states:
        return y
    if final_states_out is None:
        return y, final_states
    # The states are small, and this copy lets them replace the initial ones.
    out: Any = final_states_out
    if (out.dtype, out.shape) != (final_states.dtype, final_states.shape):
        raise ArgumentError(
            f"argument 'final_states_out' is {out.dtype} {list(out.shape)}, "
            f"expected {final_states.dtype} {list(final_states.shape)}"
        )
    out[...] = final_states
    return y, out


@planned_op(
    "causal_conv1d_update(Tensor x, Tensor(a!) conv_state, Tensor weight, Tensor? bias, "
    "Tensor? cache_seqlens, Tensor? conv_state_indices, bool silu) -> Tensor",
    lambda x, *_: [fake_like(x)],
)
def _update(
    plan: Plan,
    x: Operand,
    conv_state: Operand,
    weight: Operand,
    bias: Operand | None,
    cache_seqlens: Operand | None,
    conv_state_indices: Operand | None,
    silu: bool,
) -> list[Operand]:
    signature = _UPDATES[3 if getattr(x, "ndim", 0) > 2 else 2, conv_state_indices is not None]
    signature(x, weight, bias, conv_state, cache_seqlens, conv_state_indices)
    y = new_like(plan, x)
    Update(
        plan, x, conv_state, weight, bias, silu, y, conv_state_indices, cache_seqlens=cache_seqlens
    ).launch()
    return [y]


def causal_conv1d_update(
    x: Array,
    conv_state: Array,
    weight: Array,
    bias: Array | None = None,
    activation: str | None = None,
    cache_seqlens: Array | None = None,
    conv_state_indices: Array | None = None,
) -> Array:
    """Convolves new tokens x [B, D] or [B, D, S], and shifts them into conv_state [B, D, L].

    With cache_seqlens [B], the state is circular, and the tokens go in from that entry on. With
    conv_state_indices [B], conv_state is a pool, and an index outside it is padding.
    """
    silu = is_silu(activation)
    y: Array = _update(x, conv_state, weight, bias, cache_seqlens, conv_state_indices, silu)[0]
    return y


@planned_op(
    "causal_conv1d_varlen_states(Tensor x, Tensor cu_seqlens, int state_len) -> Tensor",
    lambda x, offsets, length: [like(x, (offsets.shape[0] - 1, length, x.shape[1])).swapaxes(1, 2)],
)
def _last_tokens(plan: Plan, x: Operand, cu_seqlens: Operand, state_len: int) -> list[Operand]:
    _, known = _PACKED(x, cu_seqlens)
    if state_len < 0:
        raise ArgumentError(f"argument 'state_len' is {state_len}, expected 0 or more")
    states = plan.empty(x, (known["N"], known["D"], state_len), x.dtype, swap=(1, 2))
    arguments = {"x": x, "cu_seqlens": plan.offsets(cu_seqlens), "states": states.swapaxes(1, 2)}
    plan.launch("causal_conv1d_states", {"dtype": x.dtype}, arguments)
    return [states]


def causal_conv1d_varlen_states(x: Array, cu_seqlens: Array, state_len: int) -> Array:
    """The states [N, D, state_len] after packed sequences x [T, D]: their last tokens, or zeros."""
    states: Array = _last_tokens(x, cu_seqlens, operator.index(state_len))[0]
    return states
