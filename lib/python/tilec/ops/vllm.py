"""The ops of vLLM's Gated DeltaNet layer, with its names, arguments and conventions.

States are [V, K], and index 0 of a pool is padding. A conv state has its history in its first
W - 1 entries, and then room for drafts. Arguments that only guide vLLM's own kernels have no
effect.
"""

import functools
from collections.abc import Sequence
from os import PathLike
from typing import Any

from torch import Tensor

from tilec.ops import _convolution_plan as convolution
from tilec.ops import _delta_rule_plan as delta_rule
from tilec.ops import _warm_up
from tilec.ops._convolution_plan import is_silu
from tilec.ops._custom_op import like, planned_op
from tilec.ops._delta_rule import chunk_gated_delta_rule as _chunk
from tilec.ops._errors import ArgumentError, refuse
from tilec.ops._norm import is_sigmoid, normalise
from tilec.ops._norm_module import GatedNorm
from tilec.ops._plan import Operand, Plan
from tilec.ops._quantization import per_token_group_quant_fp8
from tilec.ops._signature import Signature

__all__ = [
    "RMSNormGated",
    "causal_conv1d_fn",
    "causal_conv1d_update",
    "chunk_gated_delta_rule",
    "fused_recurrent_gated_delta_rule",
    "fused_recurrent_gated_delta_rule_packed_decode",
    "fused_sigmoid_gating_delta_rule_update",
    "per_token_group_quant_fp8",
    "rmsnorm_fn",
    "warm_up",
]

_NULL_BLOCK = 0


def _require_width(weight: Any) -> None:
    if weight.ndim == 2 and not 2 <= weight.shape[1] <= 7:
        raise ArgumentError(
            f"argument 'weight' has a width of {weight.shape[1]}, and vLLM has widths 2 to 7"
        )


def causal_conv1d_fn(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    conv_states: Tensor,
    query_start_loc: Tensor,
    cache_indices: Tensor | None = None,
    has_initial_state: Tensor | None = None,
    activation: str | bool | None = "silu",
    pad_slot_id: int = -1,
    null_block_id: int | None = _NULL_BLOCK,
    metadata: Any = None,
    validate_data: bool = False,
    **others: Any,
) -> Tensor:
    """Convolves packed sequences x [D, T], and updates their states in conv_states [P, D, L]."""
    refuse(others | {"pad_slot_id": pad_slot_id >= 0})
    _require_width(weight)
    return convolution.convolve_packed(
        *(x, weight, bias, conv_states, query_start_loc, cache_indices, has_initial_state),
        *(is_silu(activation), -1 if null_block_id is None else null_block_id),
    )[0]


@functools.cache
def _conv_update_signature(tokens: str) -> Signature:
    return Signature(
        convolution.DTYPES,
        x=tokens,
        out=tokens,
        **convolution.FILTER,
        conv_state="state[P, D, L]",
        conv_state_indices="index[I]?",
        num_accepted_tokens="count[A]?",
        query_start_loc="offset[N+1]?",
    )


@planned_op(
    "vllm_causal_conv1d_update(Tensor? x, Tensor(a!) out, Tensor weight, Tensor? bias, "
    "Tensor(b!) conv_state, Tensor? conv_state_indices, Tensor? num_accepted_tokens, "
    "Tensor? query_start_loc, SymInt max_query_len, int padding_index, bool silu) -> ()"
)
def _conv_update(
    plan: Plan,
    x: Operand | None,
    out: Operand,
    weight: Operand,
    bias: Operand | None,
    conv_state: Operand,
    conv_state_indices: Operand | None,
    num_accepted_tokens: Operand | None,
    query_start_loc: Operand | None,
    max_query_len: int,
    padding_index: int,
    silu: bool,
) -> tuple[()]:
    """Without x, `out` holds the tokens."""
    several = query_start_loc is None and getattr(out, "ndim", 0) > 2
    signature = _conv_update_signature("dtype[B, D, S]" if several else "dtype[B, D]")
    _, known = signature(x or out, *plan.arguments[1:8])
    _require_width(weight)
    if query_start_loc and conv_state_indices:
        query_start_loc = plan.first(query_start_loc, known["I"] + 1)
    if num_accepted_tokens is None:
        conv_state = convolution.in_use(plan, conv_state, known["W"])
    convolution.Update(
        *(plan, x or out, conv_state, weight, bias, silu, x and out, conv_state_indices),
        padding_index=padding_index,
        cu_seqlens=query_start_loc,
        accepted=num_accepted_tokens,
    ).launch(max_query_len)
    return ()


def causal_conv1d_update(
    x: Tensor,
    conv_state: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: str | bool | None = None,
    conv_state_indices: Tensor | None = None,
    num_accepted_tokens: Tensor | None = None,
    query_start_loc: Tensor | None = None,
    max_query_len: int = -1,
    null_block_id: int | None = _NULL_BLOCK,
    validate_data: bool = False,
    out: Tensor | None = None,
    enable_pdl: bool = False,
    **others: Any,
) -> Tensor:
    """Convolves x [B, D], [B, D, S] or packed [T, D]. The results replace x, or go to `out`."""
    if others:
        refuse(others)
    out = x if out is None else out
    _conv_update(
        None if out is x else x,
        out,
        weight,
        bias,
        conv_state,
        conv_state_indices,
        num_accepted_tokens,
        query_start_loc,
        max_query_len,
        -1 if null_block_id is None else null_block_id,
        is_silu(activation),
    )
    return out


def chunk_gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    cu_seqlens: Tensor | None = None,
    chunk_indices: Tensor | None = None,
    chunk_offsets: Tensor | None = None,
    use_qk_l2norm_in_kernel: bool = False,
    core_attn_out: Tensor | None = None,
    checkpoint_state: Tensor | None = None,
    checkpoint_offsets: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, Tensor | None]:
    """Prefill, from states [N, HV, V, K]. The result is the start of core_attn_out, if given."""
    refuse(others)
    for name, array in (("core_attn_out", core_attn_out), ("checkpoint_state", checkpoint_state)):
        if array is not None and not array.is_contiguous():
            raise ArgumentError(f"argument '{name}' must be contiguous")
    if core_attn_out is not None:
        if core_attn_out.numel() < v.numel():
            raise ArgumentError(
                f"argument 'core_attn_out' has {core_attn_out.numel()} elements, "
                f"expected {v.numel()} or more"
            )
        core_attn_out = core_attn_out.view(-1)[: v.numel()].view(v.shape)
    o, final_state = _chunk(
        *(q, k, v, g, beta, scale, initial_state, output_final_state, use_qk_l2norm_in_kernel),
        state_v_first=True,
        cu_seqlens=cu_seqlens,
        checkpoint_state=checkpoint_state,
        checkpoint_offsets=checkpoint_offsets,
        out=core_attn_out,
    )
    return o, final_state


@functools.cache
def _recurrent_signature(raw_gates: bool, slot_per_token: bool) -> Signature:
    gates = {"a": "gate[..., R, HV]", "b": "strength[..., R, HV]"}
    return Signature(
        delta_rule.DTYPES,
        **delta_rule.QKV,
        **(gates if raw_gates else delta_rule.GATES),
        **delta_rule.RATES,
        initial_state="state[P, HV, V, K]",
        cu_seqlens="offset[N+1]?",
        ssm_state_indices="index[I, S]" if slot_per_token else "index[I]",
        num_accepted_tokens="count[A]?",
    )


@planned_op(
    "vllm_gated_delta_rule_update(Tensor q, Tensor k, Tensor v, Tensor? a, Tensor? b, "
    "Tensor? A_log, Tensor? dt_bias, Tensor(a!) initial_state, Tensor? cu_seqlens, "
    "Tensor ssm_state_indices, Tensor? num_accepted_tokens, float? scale, bool l2norm, "
    "float beta_limit) -> Tensor",
    lambda q, k, v, *_: [like(v)],
)
def _recurrent(
    plan: Plan,
    q: Operand,
    k: Operand,
    v: Operand,
    a: Operand | None,
    b: Operand | None,
    A_log: Operand | None,
    dt_bias: Operand | None,
    initial_state: Operand,
    cu_seqlens: Operand | None,
    ssm_state_indices: Operand,
    num_accepted_tokens: Operand | None,
    scale: float | None,
    l2norm: bool,
    beta_limit: float,
) -> list[Operand]:
    slot_per_token = getattr(ssm_state_indices, "ndim", 1) > 1
    _recurrent_signature(A_log is not None, slot_per_token)(*plan.arguments[:11])
    o = plan.empty(v, v.shape, v.dtype)
    delta_rule.DeltaRule(
        *(plan, q, k, v, a, b, o, scale, l2norm, cu_seqlens, A_log, dt_bias, beta_limit),
        v_first=True,
        state=initial_state,
        indices=ssm_state_indices,
        padding_index=_NULL_BLOCK,
        accepted=num_accepted_tokens,
    ).recurrent()
    return [o]


def _require_pool(initial_state: Any, indices: Any, inplace_final_state: bool) -> None:
    if initial_state is None or indices is None:
        raise ArgumentError("arguments 'initial_state' and 'ssm_state_indices' cannot be None")
    if not inplace_final_state:
        raise ArgumentError("argument 'inplace_final_state' is not supported unless it is true")


def fused_recurrent_gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor | None = None,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    inplace_final_state: bool = True,
    cu_seqlens: Tensor | None = None,
    ssm_state_indices: Tensor | None = None,
    num_accepted_tokens: Tensor | None = None,
    use_qk_l2norm_in_kernel: bool = False,
    **others: Any,
) -> tuple[Tensor, Tensor]:
    """Decodes or verifies drafts on the pool initial_state [P, HV, V, K]. Gives o and the pool."""
    refuse(others)
    _require_pool(initial_state, ssm_state_indices, inplace_final_state)
    (o,) = _recurrent(
        *(q, k, v, g, beta, None, None, initial_state, cu_seqlens, ssm_state_indices),
        *(num_accepted_tokens, None if scale is None else float(scale)),
        *(bool(use_qk_l2norm_in_kernel), 0.0),
    )
    return o, initial_state


def fused_sigmoid_gating_delta_rule_update(
    A_log: Tensor,
    a: Tensor,
    b: Tensor,
    dt_bias: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    beta: float = 1.0,
    threshold: float = 20.0,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    inplace_final_state: bool = True,
    cu_seqlens: Tensor | None = None,
    ssm_state_indices: Tensor | None = None,
    num_accepted_tokens: Tensor | None = None,
    use_qk_l2norm_in_kernel: bool = False,
    is_kda: bool = False,
    beta_scale: float = 1.0,
    **others: Any,
) -> tuple[Tensor, Tensor]:
    """`fused_recurrent_gated_delta_rule`, with its gates computed from a and b [T, HV]."""
    if others or is_kda or beta != 1 or threshold < 20 or not beta_scale:
        others |= {"is_kda": bool(is_kda), "beta": beta != 1, "threshold": threshold < 20}
        refuse(others | {"beta_scale": not beta_scale})
    _require_pool(initial_state, ssm_state_indices, inplace_final_state)
    (o,) = _recurrent(
        *(q, k, v, a, b, A_log, dt_bias, initial_state, cu_seqlens, ssm_state_indices),
        *(num_accepted_tokens, None if scale is None else float(scale)),
        *(bool(use_qk_l2norm_in_kernel), float(beta_scale)),
    )
    return o, initial_state


@planned_op(f"vllm_packed_decode{delta_rule.PACKED_DECODE_SCHEMA}")
def _packed_decode(plan: Plan, *arguments: Any) -> tuple[()]:
    delta_rule.plan_packed_decode(plan, padding_index=_NULL_BLOCK)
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
    """One token for each request, from its q, k and v side by side, into out [B, 1, HV, V]."""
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


def rmsnorm_fn(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    z: Tensor | None = None,
    eps: float = 1e-6,
    group_size: int | None = None,
    norm_before_gate: bool = True,
    activation: str = "swish",
) -> Tensor:
    options = float(eps), group_size, is_sigmoid(activation), bool(norm_before_gate)
    return normalise(x, z, weight, bias, *options)[0]


class RMSNormGated(GatedNorm):
    _norm_before_gate = False


def warm_up(
    *, folder: str | PathLike[str] | None = None, arch: str | Sequence[str] = (), **sizes: Any
) -> int:
    """`tilec.ops.warm_up` for the calls of vLLM's layer. docs/serving.md lists the sizes."""
    layer = _warm_up.Layer(**sizes)

    def calls(batch: int, length: int) -> None:
        x, step = _warm_up.Tensors(layer, batch, length), _warm_up.Tensors(layer, batch, 1)
        conv_pool = x.conv_pool(layer.conv_width - 1 + layer.draft_tokens, channel_last=True)
        conv = conv_pool, x.weight, x.bias, "silu", x.indices
        causal_conv1d_fn(x.mixed_qkv.T, x.weight, x.bias, conv_pool, x.offsets, x.indices, x.flags)
        for out in (None, like(step.mixed_qkv)):
            causal_conv1d_update(step.mixed_qkv, *conv, out=out)

        states = x.pool[:batch]
        prefill = x.q, x.k, x.v, x.g, x.g, None, states, True, x.offsets
        chunk_gated_delta_rule(*prefill)
        if layer.checkpoints:
            chunk_gated_delta_rule(*prefill, checkpoint_state=states, checkpoint_offsets=x.indices)
        fused_recurrent_gated_delta_rule_packed_decode(
            *(step.mixed_qkv, step.a, step.b, x.A_log, x.dt_bias, 1.0, x.pool),
            *(step.v.transpose(0, 1), x.indices, True),
        )
        update = functools.partial(
            fused_sigmoid_gating_delta_rule_update,
            *(x.A_log, x.a, x.b, x.dt_bias, x.q, x.k, x.v),
            initial_state=x.pool,
            cu_seqlens=x.offsets,
            use_qk_l2norm_in_kernel=True,
            beta_scale=layer.beta_scale,
        )
        update(ssm_state_indices=x.indices)
        if layer.draft_tokens:
            causal_conv1d_update(x.mixed_qkv, *conv, x.indices, x.offsets, layer.draft_tokens + 1)
            update(ssm_state_indices=x.indices[:, None], num_accepted_tokens=x.indices)
        weight = x.empty(layer.value_dim)
        rmsnorm_fn(x.v, weight, None, x.v, activation=layer.gate_activation)

    return _warm_up.warm_up(calls, folder=folder, arch=arch)
