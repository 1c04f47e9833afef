"""Sequences that are split among the ranks of a `torch.distributed` group, as in FLA.

The ranks hold equal and consecutive parts of one packed row. Only a rank's first sequence can come
from the rank before, and only its last can go on in the next.
"""

import bisect
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed

from tilec.ops._delta_rule import chunk_gated_delta_rule
from tilec.ops._delta_rule_backward import OPTIONS, TOKENS, gradients, summarise
from tilec.ops._errors import ArgumentError


@dataclass(frozen=True)
class Context:
    """The fields of FLA's `FLACPContext` that the ops read, so that either will do."""

    group: Any
    # Of this rank's own tokens.
    cu_seqlens: Any
    cu_seqlens_cpu: Any
    # How many earlier ranks share its first sequence, and how many later ones its last.
    pre_num_ranks: int
    post_num_ranks: int
    # How many tokens of its first sequence the earlier ones hold.
    pre_num_conv_tokens: int
    layout: str = "contiguous"


def context_for(cu_seqlens: Any, on_host: Any, group: Any) -> Context:
    offsets, ranks = on_host.tolist(), torch.distributed.get_world_size(group)
    if len(offsets) < 2 or offsets[0] != 0 or offsets != sorted(offsets):
        raise ArgumentError("argument 'cu_seqlens' must start at 0, and must not decrease")
    length, rest = divmod(offsets[-1], ranks)
    if rest or not length:
        raise ArgumentError(
            f"argument 'cu_seqlens' ends at {offsets[-1]}, "
            f"expected a positive multiple of the {ranks} ranks"
        )
    rank = torch.distributed.get_rank(group)
    begin, end = rank * length, (rank + 1) * length
    first, last = bisect.bisect_right(offsets, begin) - 1, bisect.bisect_left(offsets, end)
    own = [0, *(offset - begin for offset in offsets[first + 1 : last]), length]
    local = torch.tensor(own, dtype=torch.int32, device="cpu")
    return Context(
        *(group, local.to(cu_seqlens.device), local),
        pre_num_ranks=rank - offsets[first] // length,
        post_num_ranks=(offsets[last] - 1) // length - rank,
        pre_num_conv_tokens=begin - offsets[first],
    )


def _check(context: Context, name: str, x: Any, axis: int) -> None:
    if context.layout != "contiguous":
        raise ArgumentError(
            f"argument 'cp_context' has the layout {context.layout!r}, expected 'contiguous'"
        )
    length = int(context.cu_seqlens_cpu[-1])
    if x.ndim <= axis or (x.shape[0], x.shape[axis]) != (1, length):
        raise ArgumentError(
            f"argument '{name}' has shape {list(x.shape)}, "
            f"but 'cp_context' gives each rank one row of {length} tokens"
        )


def _gathered(x: Any, group: Any) -> Any:
    """Every rank's x, along a new first axis."""
    result = x.new_empty(torch.distributed.get_world_size(group), *x.shape)
    torch.distributed.all_gather(list(result), x.contiguous(), group)
    return result


def _incoming(named: dict[str, Any], context: Context, backward: bool) -> Any:
    """States [N, HV, V, K] for this rank's sequences, or else the gradients of their final states.

    They are zero, but for the sequence that other ranks have before, or else after.
    """
    offsets, rank = context.cu_seqlens_cpu.tolist(), torch.distributed.get_rank(context.group)
    K, (HV, V) = named["q"].shape[3], named["v"].shape[2:]
    if backward:
        is_wanted, shared = context.pre_num_ranks, slice(*offsets[:2])
        others = range(rank + context.post_num_ranks, rank, -1)
    else:
        is_wanted, shared = context.post_num_ranks, slice(*offsets[-2:])
        others = range(rank - context.pre_num_ranks, rank)

    if is_wanted:
        per_token = [x if x is None else x[:, shared] for x in map(named.get, TOKENS[:5])]
        rest = named["A_log"], named["dt_bias"], None, *map(named.get, OPTIONS)
        summary = summarise(*per_token, *rest, backward)[0][0]
    else:
        summary = named["v"].new_zeros(HV, V + K, K, dtype=torch.float32)
    summaries = _gathered(summary, context.group)

    # No setting of PyTorch's lowers the precision of a product in float64.
    state = summary.new_zeros(HV, V, K, dtype=torch.float64)
    for other in others:
        added, transition = summaries[other].double().split([V, K], 1)
        state = state @ transition + added
    states = summary.new_zeros(len(offsets) - 1, HV, V, K)
    states[-1 if backward else 0] = state
    return states


class _DeltaRule(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(saved: Any, context: Context, options: dict[str, Any], *tokens: Any) -> Any:
        named = dict(zip(TOKENS, (*tokens, context.cu_seqlens), strict=True))
        initial_state = _incoming(named | options, context, backward=False)
        saved.context, saved.options = context, options
        saved.save_for_backward(*named.values(), initial_state)
        return chunk_gated_delta_rule(
            **named,
            scale=options["scale"],
            initial_state=initial_state,
            state_v_first=True,
            use_qk_l2norm_in_kernel=options["l2norm"],
            use_gate_in_kernel=named["A_log"] is not None,
            use_beta_sigmoid_in_kernel=options["beta_limit"] > 0,
            allow_neg_eigval=options["beta_limit"] > 1,
        )[0]

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(saved: Any, do: Any) -> Any:
        named = dict(zip((*TOKENS, "initial_state"), saved.saved_tensors, strict=True))
        named |= saved.options | {"v_first": True, "has_final_state": True}
        results = gradients(named, do, _incoming(named | {"v": do}, saved.context, backward=True))
        return None, None, *(results[name] for name in TOKENS[:-1])


@torch.compiler.disable  # type: ignore[untyped-decorator]
def delta_rule_across_ranks(
    context: Context, scale: float | None, l2norm: bool, beta_limit: int, *tokens: Any
) -> Any:
    _check(context, "q", tokens[0], 1)
    options = dict(zip(OPTIONS, (scale, l2norm, beta_limit), strict=True))
    return _DeltaRule.apply(context, options, *tokens)


class _Gather(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(saved: Any, x: Any, group: Any) -> Any:
        saved.group = group
        return _gathered(x, group)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(saved: Any, gradient: Any) -> Any:
        total = gradient.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total, group=saved.group)
        return total[torch.distributed.get_rank(saved.group)], None


@torch.compiler.disable  # type: ignore[untyped-decorator]
def halo_across_ranks(context: Context, x: Any, kept: int) -> tuple[Any, Any]:
    """The `seq_idx` and the `initial_states` of this rank's part x [1, D, S] of a convolution."""
    _check(context, "x", x, 2)
    S, rank = x.shape[2], torch.distributed.get_rank(context.group)
    tails = _Gather.apply(x[0, :, max(S - kept, 0) :].T, context.group)
    earlier = tails[:rank].flatten(0, 1)
    own = earlier[len(earlier) - min(kept, context.pre_num_conv_tokens) :]
    halo = torch.nn.functional.pad(own, (0, 0, kept - len(own), 0)).T[None]
    positions = torch.arange(S, dtype=context.cu_seqlens.dtype, device=x.device)
    return torch.bucketize(positions, context.cu_seqlens, right=True, out_int32=True)[None], halo
