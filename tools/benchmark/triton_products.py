"""Matmul and causal attention in Triton, with TMA and its autotuner, as peers for the examples."""

import itertools
import math

import torch
import triton
import triton.language as tl

# Tensor descriptors that a kernel makes for itself live in memory that the caller provides.
triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))


def _matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    SIZE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    left = tl.make_tensor_descriptor(a, [SIZE, SIZE], [SIZE, 1], [ROWS, 64])
    right = tl.make_tensor_descriptor(b, [SIZE, SIZE], [SIZE, 1], [64, COLUMNS])
    out = tl.make_tensor_descriptor(c, [SIZE, SIZE], [SIZE, 1], [ROWS, COLUMNS])
    across = SIZE // COLUMNS
    for tile in tl.range(tl.program_id(0), SIZE // ROWS * across, tl.num_programs(0), flatten=True):
        m, n = tl.swizzle2d(tile // across, tile % across, SIZE // ROWS, across, 8)
        acc = tl.zeros([ROWS, COLUMNS], tl.float32)
        for k in range(0, SIZE, 64):
            acc = tl.dot(left.load([m * ROWS, k]), right.load([k, n * COLUMNS]), acc)
        out.store([m * ROWS, n * COLUMNS], acc.to(tl.bfloat16))


def _attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    o: tl.tensor,
    SCALE: tl.constexpr,
    S: tl.constexpr,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    first, head = tl.program_id(0) * ROWS, tl.program_id(1) * S * D
    keys = tl.make_tensor_descriptor(k + head, [S, D], [D, 1], [COLUMNS, D])
    values = tl.make_tensor_descriptor(v + head, [S, D], [D, 1], [COLUMNS, D])
    rows = first + tl.arange(0, ROWS)
    own = head + rows[:, None] * D + tl.arange(0, D)
    queries = tl.load(q + own)
    peak, total = tl.full([ROWS], -math.inf, tl.float32), tl.zeros([ROWS], tl.float32)
    acc = tl.zeros([ROWS, D], tl.float32)
    for masked in tl.static_range(2):
        for n in range(first * masked, first + ROWS * masked, COLUMNS):
            scores = tl.dot(queries, keys.load([n, 0]).T) * SCALE
            if masked:
                scores = tl.where(rows[:, None] >= n + tl.arange(0, COLUMNS), scores, -math.inf)
            new_peak = tl.maximum(peak, tl.max(scores, 1))
            weights = tl.exp2(scores - new_peak[:, None])
            rescale = tl.exp2(peak - new_peak)
            total = total * rescale + tl.sum(weights, 1)
            acc = tl.dot(weights.to(tl.bfloat16), values.load([n, 0]), acc * rescale[:, None])
            peak = new_peak
    tl.store(o + own, (acc / total[:, None]).to(tl.bfloat16))


def _tuned(
    kernel: object, tiles: list[tuple[int, int, int]], stages: list[int]
) -> triton.runtime.Autotuner:
    configs = [
        triton.Config({"ROWS": rows, "COLUMNS": columns}, num_warps=warps, num_stages=depth)
        for (rows, columns, warps), depth in itertools.product(tiles, stages)
    ]
    return triton.autotune(configs, key=[])(triton.jit(kernel))


_tuned_matmul = _tuned(_matmul, [(128, 256, 8), (128, 128, 4)], [3, 4])
_tuned_attention = _tuned(_attention, [(128, 128, 8), (128, 64, 8), (64, 64, 4)], [2, 3])


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Of square matrices whose size is a multiple of 256."""
    c = torch.empty_like(a)
    _tuned_matmul[(torch.cuda.get_device_properties().multi_processor_count,)](a, b, c, len(a))
    return c


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """Of sequences whose length is a multiple of 128."""
    heads, length, width = q.shape
    o = torch.empty_like(q)
    scale = math.log2(math.e) / math.sqrt(width)
    _tuned_attention[lambda chosen: (length // chosen["ROWS"], heads)](
        q, k, v, o, scale, length, width
    )
    return o
