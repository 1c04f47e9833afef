"""One launch that only reads and writes as many bytes as the op must."""

import torch
import triton
import triton.language as tl

from benchmark.implementations import Call, Run

BLOCK = 1024


def _copy(
    source: tl.tensor,
    target: tl.tensor,
    READ: tl.constexpr,
    WRITTEN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    # Where more is read than written, summing the surplus keeps its loads alive.
    total = tl.zeros([BLOCK], tl.float32)
    for start in tl.static_range(0, READ, WRITTEN):
        is_read = (offsets < WRITTEN) & (start + offsets < READ)
        total += tl.load(source + start + offsets, is_read, 0.0)
    tl.store(target + offsets, total, offsets < WRITTEN)


_kernel = triton.jit(_copy)


def bind(call: Call) -> Run:
    return copy(torch.cat([x.flatten() for x in call.inputs]), sum(x.numel() for x in call.outputs))


def copy(source: torch.Tensor, written: int) -> Run:
    target = torch.empty(written, device="cuda")

    def run() -> list[torch.Tensor]:
        grid = (triton.cdiv(len(target), BLOCK),)
        _kernel[grid](source, target, len(source), len(target), BLOCK)
        return [target]

    return run
