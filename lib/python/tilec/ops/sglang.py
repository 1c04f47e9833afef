"""The ops of SGLang's Gated DeltaNet layer, with its names, arguments and conventions.

States are [V, K], and index -1 of a pool is padding. Drafts form a chain, not a tree. Arguments
that only guide SGLang's own kernels have no effect.
"""

import functools
from collections.abc import Sequence
from os import PathLike
from typing import Any

import torch
from torch import Tensor

from tilec.ops import _convolution_plan as convolution
from tilec.ops import _delta_rule_plan as delta_rule
from tilec.ops import _warm_up
from tilec.ops._convolution_plan import is_silu
from tilec.ops._custom_op import like, planned_op
from tilec.ops._errors import ArgumentError, refuse
from tilec.ops._norm_module import GatedNorm
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import Signature

__all__ = [
    "RMSNorm",
    "causal_conv1d_fn",
    "causal_conv1d_update",
    "chunk_gated_delta_rule",
    "fused_recurrent_gated_delta_rule_packed_decode",
    "fused_sigmoid_gating_delta_rule_update",
    "warm_up",
]


def _require_both(plan: Plan, first: str, second: str) -> None:
    if (plan.named(first) is None) != (plan.named(second) is None):
        raise ArgumentError(f"arguments '{first}' and '{second}' go together")


def causal_conv1d_fn(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    conv_states: Tensor,
    query_start_loc: Tensor,
    seq_lens_cpu: Any = None,
    cache_indices: Tensor | None = None,
    has_initial_state: Tensor | None = None,
    activation: str | bool | None = "silu",
    pad_slot_id: int = -1,
    validate_data: bool = False,
    block_table: Tensor | None = None,
    output_split_size: int = 0,
    **others: Any,
) -> Tensor:
    """Convolves packed sequences x [D, T], and updates their states in conv_states [P, D, L]."""
    refuse(others | {"output_split_size": output_split_size != 0})
    return convolution.convolve_packed(
        *(x, weight, bias, conv_states, query_start_loc, cache_indices, has_initial_state),
        *(is_silu(activation), pad_slot_id),
    )[0]


@functools.cache
def _conv_update_signature(several: bool) -> Signature:
    return Signature(
        convolution.DTYPES,
        x="dtype[B, D, S]" if several else "dtype[B, D]",
        **convolution.FILTER,
        conv_state="state[P, D, L]",
        conv_state_indices="index[I]?",
        num_accept_tokens="count[A]?",
        intermediate_conv_window="state[M, R, D, W-1]?",
        intermediate_state_indices="row[J]?",
    )


@planned_op(
    "sglang_causal_conv1d_update(Tensor x, Tensor weight, Tensor? bias, Tensor(a!) conv_state, "
    "Tensor? conv_state_indices, Tensor? num_accept_tokens, Tensor(b!)? intermediate_conv_window, "
    "Tensor? intermediate_state_indices, int padding_index, bool silu) -> Tensor",
    lambda x, *_: [convolution.fake_like(x)],
)
def _conv_update(
    plan: Plan,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    conv_state: Operand,
    conv_state_indices: Operand | None,
    num_accept_tokens: Operand | None,
    intermediate_conv_window: Operand | None,
    intermediate_state_indices: Operand | None,
    padding_index: int,
    silu: bool,
) -> list[Operand]:
    _, known = _conv_update_signature(getattr(x, "ndim", 0) > 2)(*plan.arguments[:8])
    if intermediate_conv_window:
        _require_both(plan, "intermediate_conv_window", "intermediate_state_indices")
        if known["R"] < known.get("S", 1):
            raise ArgumentError(
                f"argument 'intermediate_conv_window' has room for {known['R']} tokens, "
                f"expected {known.get('S', 1)} or more"
            )
    if num_accept_tokens is None:
        conv_state = convolution.in_use(plan, conv_state, known["W"])
    y = convolution.new_like(plan, x)
    convolution.Update(
        *(plan, x, conv_state, weight, bias, silu, y, conv_state_indices, padding_index),
        accepted=num_accept_tokens,
        windows=intermediate_conv_window,
        window_rows=intermediate_state_indices,
    ).launch()
    return [y]


def causal_conv1d_update(
    x: Tensor,
    conv_state: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | bool | None = None,
    cache_seqlens: Tensor | None = None,
    conv_state_indices: Tensor | None = None,
    num_accept_tokens: Tensor | None = None,
    intermediate_conv_window: Tensor | None = None,
    intermediate_state_indices: Tensor | None = None,
    retrieve_next_token: Tensor | None = None,
    retrieve_next_sibling: Tensor | None = None,
    retrieve_parent_token: Tensor | None = None,
    pad_slot_id: int = -1,
    metadata: Any = None,
    validate_data: bool = False,
    **others: Any,
) -> Tensor:
    """Convolves x [B, D] or [B, D, S], and can keep the state after each token."""
    # The other two arguments of a tree mean nothing without this one.
    if others or cache_seqlens is not None or retrieve_next_token is not None:
        refuse(
            others | {"cache_seqlens": cache_seqlens, "retrieve_next_token": retrieve_next_token}
        )
    return _conv_update(
        x,
        weight,
        bias,
        conv_state,
        conv_state_indices,
        num_accept_tokens,
        intermediate_conv_window,
        intermediate_state_indices,
        pad_slot_id,
        is_silu(activation),
    )[0]


_PREFILL = Signature(
    delta_rule.DTYPES,
    **delta_rule.QKV,
    **delta_rule.GATES,
    initial_state="state[P, HV, V, K]?",
    initial_state_indices="index[I]?",
    cu_seqlens="offset[N+1]?",
    track_state="kept[J, HV, V, K]?",
    track_chunk_idx="row[J]?",
)


@planned_op(
    "sglang_chunk_gated_delta_rule(Tensor q, Tensor k, Tensor v, Tensor g, Tensor beta, "
    "Tensor(a!)? initial_state, Tensor? initial_state_indices, Tensor? cu_seqlens, "
    "Tensor(b!)? track_state, Tensor? track_chunk_idx, float? scale, bool l2norm, "
    "bool inplace_update) -> Tensor",
    lambda q, k, v, *_: [like(v)],
)
def _prefill(
    plan: Plan,
    q: Operand,
    k: Operand,
    v: Operand,
    g: Operand,
    beta: Operand,
    initial_state: Operand | None,
    initial_state_indices: Operand | None,
    cu_seqlens: Operand | None,
    track_state: Operand | None,
    track_chunk_idx: Operand | None,
    scale: float | None,
    l2norm: bool,
    inplace_update: bool,
) -> list[Operand]:
    _PREFILL(*plan.arguments[:10])
    _require_both(plan, "initial_state", "initial_state_indices")
    _require_both(plan, "track_state", "track_chunk_idx")
    o = plan.empty(v, v.shape, v.dtype)
    delta_rule.DeltaRule(
        *(plan, q, k, v, g, beta, o, scale, l2norm, cu_seqlens),
        v_first=True,
        state=initial_state,
        indices=initial_state_indices,
        updates_pool=inplace_update,
        checkpoints=track_state
        and plan.first(track_state, delta_rule.count_sequences(q, cu_seqlens)),
        checkpoint_at=track_chunk_idx,
        checkpoint_chunks=True,
    ).chunked()
    return [o]


def chunk_gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    initial_state_indices: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
    head_first: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    inplace_update: bool = True,
    chunk_indices: Tensor | None = None,
    chunk_offsets: Tensor | None = None,
    out: Tensor | None = None,
    output_indices: Tensor | None = None,
    track_state: Tensor | None = None,
    track_chunk_idx: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None, None]:
    """Prefill on the pool initial_state [P, HV, V, K].

    SGLang's third result is the state before every chunk, which it reads only where it passes no
    track_state. That is None here, as it is from SGLang's FlashInfer backend.
    """
    refuse(others | {"head_first": bool(head_first)})
    if (out is None) != (output_indices is None):
        raise ArgumentError("arguments 'out' and 'output_indices' go together")
    (o,) = _prefill(
        *(q, k, v, g, beta, initial_state, initial_state_indices, cu_seqlens),
        *(track_state, track_chunk_idx, None if scale is None else float(scale)),
        *(bool(use_qk_l2norm_in_kernel), bool(inplace_update)),
    )
    if out is not None and output_indices is not None:
        o = out.index_copy_(1, output_indices.long(), o)
    return o, None, None


_RECURRENT = Signature(
    delta_rule.DTYPES,
    **delta_rule.QKV,
    a="gate[..., HV]",
    b="strength[..., HV]",
    A_log="rate[HV]",
    dt_bias="bias[HV]",
    initial_state_source="state[P, HV, V, K]?",
    initial_state_indices="index[I]?",
    cu_seqlens="offset[N+1]?",
    intermediate_states_buffer="kept[M, R, HV, V, K]?",
    intermediate_state_indices="row[J]?",
)


@planned_op(
    "sglang_gated_delta_rule_update(Tensor q, Tensor k, Tensor v, Tensor a, Tensor b, "
    "Tensor A_log, Tensor dt_bias, Tensor(a!)? initial_state_source, "
    "Tensor? initial_state_indices, Tensor? cu_seqlens, Tensor(b!)? intermediate_states_buffer, "
    "Tensor? intermediate_state_indices, float? scale, bool l2norm, bool updates_pool, "
    "bool round_beta) -> Tensor",
    lambda q, k, v, *_: [like(v)],
)
def _recurrent(
    plan: Plan,
    q: Operand,
    k: Operand,
    v: Operand,
    a: Operand,
    b: Operand,
    A_log: Operand,
    dt_bias: Operand,
    initial_state_source: Operand | None,
    initial_state_indices: Operand | None,
    cu_seqlens: Operand | None,
    intermediate_states_buffer: Operand | None,
    intermediate_state_indices: Operand | None,
    scale: float | None,
    l2norm: bool,
    updates_pool: bool,
    round_beta: bool,
) -> list[Operand]:
    _RECURRENT(*plan.arguments[:12])
    _require_both(plan, "initial_state_source", "initial_state_indices")
    if intermediate_states_buffer:
        _require_both(plan, "intermediate_states_buffer", "intermediate_state_indices")
    o = plan.empty(v, v.shape, v.dtype)
    delta_rule.DeltaRule(
        *(plan, q, k, v, a, b, o, scale, l2norm, cu_seqlens, A_log, dt_bias),
        beta_limit=1,
        round_beta=round_beta,
        v_first=True,
        state=initial_state_source,
        indices=initial_state_indices,
        updates_pool=updates_pool,
        token_states=intermediate_states_buffer,
        token_rows=intermediate_state_indices,
    ).recurrent()
    return [o]


def fused_sigmoid_gating_delta_rule_update(
    A_log: Tensor,
    a: Tensor,
    dt_bias: Tensor,
    softplus_beta: float,
    softplus_threshold: float,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    b: Tensor,
    initial_state_source: Tensor | None,
    initial_state_indices: Tensor | None,
    scale: float | None = None,
    use_qk_l2norm_in_kernel: bool = False,
    cu_seqlens: Tensor | None = None,
    is_kda: bool = False,
    lower_bound: float | None = None,
    disable_state_update: bool = False,
    intermediate_states_buffer: Tensor | None = None,
    intermediate_state_indices: Tensor | None = None,
    cache_steps: int | None = None,
    retrieve_parent_token: Tensor | None = None,
    *,
    round_beta_to_input_dtype: bool = False,
    **others: Any,
) -> Tensor:
    """Decodes or verifies drafts on a pool [P, HV, V, K], and can keep each token's state."""
    others |= {"is_kda": bool(is_kda), "lower_bound": lower_bound}
    others |= {"softplus_beta": softplus_beta != 1, "softplus_threshold": softplus_threshold < 20}
    refuse(others | {"retrieve_parent_token": retrieve_parent_token})
    return _recurrent(
        *(q, k, v, a, b, A_log, dt_bias, initial_state_source, initial_state_indices, cu_seqlens),
        *(intermediate_states_buffer, intermediate_state_indices),
        *(None if scale is None else float(scale), bool(use_qk_l2norm_in_kernel)),
        *(not disable_state_update, bool(round_beta_to_input_dtype)),
    )[0]


@planned_op(f"sglang_packed_decode{delta_rule.PACKED_DECODE_SCHEMA}")
def _packed_decode(plan: Plan, *arguments: Any) -> tuple[()]:
    delta_rule.plan_packed_decode(plan, round_beta=True)
    return ()


def fused_recurrent_gated_delta_rule_packed_decode(
    mixed_qkv: Tensor,
    a: Tensor,
    b: Tensor,
    A_log: Tensor,
    dt_bias: Tensor,
    scale: float,
    initial_state: Tensor,
    out: Tensor,
    ssm_state_indices: Tensor,
    use_qk_l2norm_in_kernel: bool = False,
) -> tuple[Tensor, Tensor]:
    """One token for each request, from its q, k and v side by side, into out [B, 1, HV, V].

    As in SGLang, the sigmoid of b is rounded to the dtype of b.
    """
    _packed_decode(
        mixed_qkv,
        a,
        b,
        A_log,
        dt_bias,
        initial_state,
        out,
        ssm_state_indices,
        float(scale),
        bool(use_qk_l2norm_in_kernel),
    )
    return out, initial_state


class RMSNorm(GatedNorm):
    _norm_before_gate = True


def warm_up(
    *, folder: str | PathLike[str] | None = None, arch: str | Sequence[str] = (), **sizes: Any
) -> int:
    """`tilec.ops.warm_up` for the calls of SGLang's layer. docs/serving.md lists the sizes."""
    layer = _warm_up.Layer(**sizes)
    if layer.beta_scale != 1:
        refuse({"beta_scale": True})

    def calls(batch: int, length: int) -> None:
        x, step = _warm_up.Tensors(layer, batch, length), _warm_up.Tensors(layer, batch, 1)
        (D, W), conv_pool = x.weight.shape, x.conv_pool(layer.conv_width - 1, channel_last=False)
        conv = conv_pool, x.weight, x.bias, "silu", None, x.indices
        causal_conv1d_fn(
            x.mixed_qkv.T, x.weight, x.bias, conv_pool, x.offsets, None, x.indices, x.flags
        )
        causal_conv1d_update(step.mixed_qkv, *conv)

        prefill = x.q, x.k, x.v, x.g, x.g, None, x.pool, x.indices, x.offsets, False, True
        chunk_gated_delta_rule(*prefill)
        if layer.checkpoints:
            tracked = x.pool[:batch].to(torch.float32)
            chunk_gated_delta_rule(*prefill, track_state=tracked, track_chunk_idx=x.indices)
        fused_recurrent_gated_delta_rule_packed_decode(
            *(step.mixed_qkv, step.a, step.b, x.A_log, x.dt_bias, 1.0, x.pool),
            *(step.v.transpose(0, 1), x.indices, True),
        )
        for rounds in (False, True):
            update = functools.partial(
                fused_sigmoid_gating_delta_rule_update,
                *(x.A_log, x.a, x.dt_bias, 1.0, 20.0, x.q, x.k, x.v, x.b, x.pool, x.indices),
                *(None, True, x.offsets),
                round_beta_to_input_dtype=rounds,
            )
            update()
            if layer.draft_tokens:
                update(False, None, True, x.pool[:, None], x.indices)
        if layer.draft_tokens:
            S = layer.draft_tokens + 1
            drafts, rows = x.empty(batch, S, D).mT, conv_pool.new_empty(batch, D, S + W - 2)
            for windows in (
                rows.new_empty(batch, S, D, W - 1),
                rows.unfold(2, W - 1, 1).swapaxes(1, 2),
            ):
                causal_conv1d_update(drafts, *conv, None, windows, x.indices)
        RMSNorm(layer.value_dim, dtype=layer.dtype, activation=layer.gate_activation)(x.v, x.v)

    return _warm_up.warm_up(calls, folder=folder, arch=arch)
