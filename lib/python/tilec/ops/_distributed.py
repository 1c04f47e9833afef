"""Describes how sequences are split among GPUs."""

from typing import Any


def build_cp_context(
    cu_seqlens: Any, group: Any, conv1d_kernel_size: int | None = None, cu_seqlens_cpu: Any = None
) -> Any:
    """The `cp_context` of this rank, if the group's ranks hold equal parts of one packed row.

    cu_seqlens [N + 1] has the offsets in the whole row. The convolution's width has no effect.
    """
    from tilec.ops._context_parallel import context_for

    return context_for(cu_seqlens, cu_seqlens if cu_seqlens_cpu is None else cu_seqlens_cpu, group)
