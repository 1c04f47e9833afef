"""The examples that use tensor cores: their sizes, inputs, and the libraries that do the same.

Tensors are made on PyTorch's default device.
"""

import importlib
import importlib.util
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmark.implementations import floor

# A peer gives its results in the shapes of the kernel's, or none if it does only part of the work.
Run = Callable[[], list[Tensor]]

PEERS = ("cuBLAS", "cuDNN", "FA2", "FA3", "grouped_mm", "int_mm", "scaled_mm", "floor")
_BACKENDS = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "FA2": SDPBackend.FLASH_ATTENTION}


@dataclass(frozen=True)
class Problem:
    # A scalar argument is a NumPy scalar.
    inputs: list[Any]
    # What one of PyTorch's libraries gives, in the dtypes of the kernel's outputs.
    expected: list[Tensor]
    peers: dict[str, Run]


@dataclass(frozen=True)
class Workload:
    name: str
    example: str = field(compare=False)
    # The options and sizes that are always compiled in, and the sizes that can stay dynamic.
    settings: dict[str, object] = field(compare=False)
    sizes: dict[str, int] = field(compare=False)
    draw: Callable[[], Problem] = field(compare=False)
    is_in_mean: bool = True


def _normal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16)


def _flash_attention_3() -> Any:
    """Its authors' package, or the build of its forward pass that PyPI has as fa3-fwd, or None."""
    installed = filter(importlib.util.find_spec, ("flash_attn_interface", "fa3_fwd_interface"))
    return next(map(importlib.import_module, installed), None)


def _attend(backend: SDPBackend, *inputs: Tensor, **options: bool) -> Tensor:
    with sdpa_kernel(backend):
        return F.scaled_dot_product_attention(*inputs, **options)


def matmul(m: int, n: int, k: int) -> Problem:
    a, b = _normal(m, k), _normal(k, n)
    return Problem([a, b], [a @ b], {"cuBLAS": lambda: [a @ b]})


def int8_matmul(m: int, n: int, k: int) -> Problem:
    a, b = (torch.randint(-128, 128, (rows, k), dtype=torch.int8) for rows in (m, n))
    expected = (a.double() @ b.double().T).int()
    return Problem([a, b], [expected], {"int_mm": lambda: [torch._int_mm(a, b.T)]})


def conv2d(batch: int, height: int, width: int, channels: int, count: int) -> Problem:
    inputs = [_normal(batch, height, width, channels), _normal(count, 3, 3, channels)]

    def run() -> list[Tensor]:
        return [F.conv2d(*(x.permute(0, 3, 1, 2) for x in inputs), padding=1).permute(0, 2, 3, 1)]

    return Problem(inputs, [run()[0].contiguous()], {"cuDNN": run})


def nearest_centroid(m: int, n: int, width: int) -> Problem:
    """In sixteenths, every distance is exact. The peer only multiplies, and stores its product."""
    points, centroids = ((_normal(rows, width) * 16).round() / 16 for rows in (m, n))
    squares = centroids.float().square().sum(1)
    nearest = (squares - 2 * points.double() @ centroids.double().T).argmin(1)

    def run() -> list[Tensor]:
        torch.matmul(points, centroids.T)
        return []

    return Problem([points, centroids, squares], [nearest], {"cuBLAS": run})


def attention(heads: int, length: int, width: int, causal: bool) -> Problem:
    inputs = [_normal(heads, length, width) for _ in "qkv"]

    def run(backend: SDPBackend) -> list[Tensor]:
        return [_attend(backend, *(x[None] for x in inputs), is_causal=causal)[0]]

    peers: dict[str, Run] = {name: partial(run, backend) for name, backend in _BACKENDS.items()}
    if fa3 := _flash_attention_3():
        by_token = [x.transpose(0, 1)[None] for x in inputs]
        peers["FA3"] = lambda: [fa3.flash_attn_func(*by_token, causal=causal)[0].transpose(0, 1)]
    return Problem([*inputs, np.float32(width**-0.5)], peers["FA2"](), peers)


def attention_varlen(
    lengths: list[int], heads: int, key_heads: int, width: int, window: int | None
) -> Problem:
    inputs = [_normal(sum(lengths), count, width) for count in (heads, key_heads, key_heads)]
    offsets = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32)
    longest = max(lengths)
    packed = [*inputs, offsets, offsets, longest, longest]
    # FlashAttention counts the keys on each side of a query's own, and takes -1 for no limit.
    left, right = (window - 1, 0) if window else (-1, -1)

    def run_fa2() -> list[Tensor]:
        results = torch.ops.aten._flash_attention_forward(
            *packed, 0.0, True, False, window_size_left=left, window_size_right=right
        )
        return list(results[:2])

    peers: dict[str, Run] = {"FA2": run_fa2}
    if fa3 := _flash_attention_3():
        options = {"causal": True, "window_size": (left, right), "return_attn_probs": True}
        peers["FA3"] = lambda: list(fa3.flash_attn_varlen_func(*packed, **options))
    scalars = [np.int32(window or longest), np.float32(width**-0.5)]
    max_seqlen = torch.empty(longest, dtype=torch.uint8)
    return Problem([*inputs, offsets, max_seqlen, *scalars], run_fa2(), peers)


def attention_backward(heads: int, length: int, width: int, causal: bool) -> Problem:
    inputs = [_normal(1, heads, length, width) for _ in "qkv"]
    dout = _normal(1, heads, length, width)

    @cache
    def forward(backend: SDPBackend) -> Tensor:
        return _attend(backend, *(x.detach().requires_grad_() for x in inputs), is_causal=causal)

    # Autograd would run this node on the forward pass's stream, which the timer does not see.
    def run(backend: SDPBackend) -> list[Tensor]:
        backward = forward(backend).grad_fn
        with torch.no_grad():
            return [x[0] for x in backward(dout)[:3]]

    peers: dict[str, Run] = {name: partial(run, backend) for name, backend in _BACKENDS.items()}
    o, lse, *_ = torch.ops.aten._scaled_dot_product_flash_attention(*inputs, is_causal=causal)
    tensors = [x[0].contiguous() for x in (*inputs, o, dout, lse)]
    return Problem([*tensors, np.float32(width**-0.5)], peers["FA2"](), peers)


def paged_decode(batch: int, length: int, heads: int, group: int, width: int, page: int) -> Problem:
    """The pages are shuffled. The peers get each request's keys and values in one piece."""
    q, pages = _normal(batch, heads, group, width), batch * length // page
    caches = [_normal(pages, page, heads, width) for _ in "kv"]
    table = torch.randperm(pages, dtype=torch.int32).view(batch, -1)
    lengths = torch.full([batch], length, dtype=torch.int32)
    unpaged = [x[table].flatten(1, 2) for x in caches]
    by_head = [x.transpose(1, 2).contiguous() for x in unpaged]

    def run(backend: SDPBackend) -> list[Tensor]:
        queries = q.view(batch, -1, 1, width)
        return [_attend(backend, queries, *by_head, enable_gqa=True).view_as(q)]

    peers: dict[str, Run] = {name: partial(run, backend) for name, backend in _BACKENDS.items()}
    if fa3 := _flash_attention_3():
        queries = q.view(batch, 1, -1, width)
        peers["FA3"] = lambda: [fa3.flash_attn_with_kvcache(queries, *unpaged).view_as(q)]
    return Problem([q, *caches, table, lengths, np.float32(width**-0.5)], peers["FA2"](), peers)


def moe_gemm(tokens: int, experts: int, rows: int, n: int, k: int, block: int) -> Problem:
    """Each expert has `rows` random tokens. The peer neither gathers them nor applies the gate."""
    x, w = _normal(tokens, k), _normal(experts, 2, n, k) * k**-0.5
    chosen = torch.stack([torch.randperm(tokens)[:rows].sort().values for _ in range(experts)])
    owners = torch.arange(experts).repeat_interleave(rows // block)
    gathered, matrices = x[chosen], w.flatten(1, 2).mT
    ends = torch.arange(1, experts + 1, dtype=torch.int32) * rows

    def run() -> list[Tensor]:
        torch._grouped_mm(gathered.flatten(0, 1), matrices, ends)
        return []

    gate, up = (gathered.float() @ matrices.float()).view(-1, block, 2 * n).chunk(2, -1)
    inputs = [x, w, chosen.view(-1, block).int(), owners.int()]
    return Problem(inputs, [(F.silu(gate) * up).bfloat16()], {"grouped_mm": run})


def fp8_block_gemm(m: int, n: int, k: int) -> Problem:
    a, b = (_normal(rows, k).to(torch.float8_e4m3fn) for rows in (m, n))
    a_scales, b_scales = torch.rand(k // 128, m) + 0.5, torch.rand(n // 128, k // 128) + 0.5

    def run() -> list[Tensor]:
        return [torch._scaled_mm(a, b.T, a_scales.T, b_scales.T, out_dtype=torch.bfloat16)]

    left = a.float() * a_scales.T.repeat_interleave(128, 1)
    right = b.float() * b_scales.repeat_interleave(128, 0).repeat_interleave(128, 1)
    return Problem([a, b, a_scales, b_scales], [(left @ right.T).bfloat16()], {"scaled_mm": run})


def w4a16(m: int, n: int, k: int) -> Problem:
    x, scales = _normal(m, k), _normal(k // 128, n)
    codes = torch.randint(16, (n, k))
    words = (codes.view(n, -1, 8) << torch.arange(0, 32, 4)).sum(-1).int()
    weights = (codes - 8) * scales.float().T.repeat_interleave(128, 1)
    y = (x.float() @ weights.T).bfloat16()
    # A copy reads and writes each of its 4-byte words.
    count = sum(tensor.nbytes for tensor in (x, words, scales, y)) // 8
    copy = floor.copy(torch.randn(count), count)

    def run() -> list[Tensor]:
        copy()
        return []

    return Problem([x, words, scales], [y], {"floor": run})


def _name(kind: str, *sizes: int) -> str:
    return f"{kind}-{'x'.join(map(str, sizes))}"


def _gemm(
    draw: Callable[[int, int, int], Problem], m: int, n: int, k: int, is_in_mean: bool = True
) -> Workload:
    example, sizes = draw.__name__, {"M": m, "N": n, "K": k}
    return Workload(_name(example, m, n, k), example, {}, sizes, partial(draw, m, n, k), is_in_mean)


def _attention(
    draw: Callable[..., Problem], h: int, s: int, d: int, causal: bool, is_in_mean: bool = True
) -> Workload:
    example, settings = draw.__name__, {"D": d, "causal": causal}
    name = _name(f"{example}-{'causal' if causal else 'full'}", h, s, d)
    bound = partial(draw, h, s, d, causal)
    return Workload(name, example, dict(settings), {"H": h, "S": s}, bound, is_in_mean)


def _varlen(label: str, lengths: list[int], window: int | None) -> Workload:
    sizes = {"T": sum(lengths), "H": 32, "Hk": 8, "B": len(lengths), "MaxLen": max(lengths)}
    draw = partial(attention_varlen, lengths, 32, 8, 128, window)
    return Workload(f"attention_varlen-{label}", "attention_varlen", {"D": 128}, sizes, draw)


def _paged(batch: int, length: int, page: int) -> Workload:
    name = f"{_name('paged_decode', batch, length)}-page{page}"
    sizes = {"B": batch, "Hk": 8, "Pages": batch * length // page, "MaxPages": length // page}
    draw = partial(paged_decode, batch, length, 8, 4, 128, page)
    return Workload(name, "paged_decode", {"D": 128, "G": 4, "Page": page}, sizes, draw)


WORKLOADS = [
    *(_gemm(matmul, size, size, size) for size in (8192, 4096, 2048, 1024)),
    _gemm(matmul, 16, 4096, 14336),
    _gemm(matmul, 128, 7168, 2048),
    _gemm(matmul, 4096, 14336, 4096),
    *(
        _attention(attention, (1 << 25) // (length * width), length, width, causal)
        for causal in (True, False)
        for width in (64, 128, 256)
        for length in (1024, 8192)
    ),
    _varlen("4x4096", [4096] * 4, None),
    _varlen("mixed-window1024", [8000, 300, 1500, 4097, 77, 2000, 410], 1024),
    _attention(attention_backward, 32, 4096, 128, True),
    _attention(attention_backward, 32, 4096, 64, False),
    _paged(32, 2048, 16),
    _paged(2, 16384, 16),
    _paged(2, 16384, 64),
    Workload(
        "moe_gemm-32x512x768x2048",
        "moe_gemm",
        {"BM": 128},
        {"T": 4096, "K": 2048, "N": 768, "E": 32, "Blocks": 128},
        partial(moe_gemm, 4096, 32, 512, 768, 2048, 128),
    ),
    _gemm(fp8_block_gemm, 4096, 4096, 4096),
    _gemm(w4a16, 16, 14336, 4096),
    _gemm(matmul, 256, 256, 16384, is_in_mean=False),
    _gemm(int8_matmul, 4096, 4096, 4096, is_in_mean=False),
    Workload(
        "conv2d-8x128x128x256x256",
        "conv2d",
        {},
        {"B": 8, "H": 128, "W": 128, "C": 256, "F": 256},
        partial(conv2d, 8, 128, 128, 256, 256),
        is_in_mean=False,
    ),
    Workload(
        "nearest_centroid-65536x4096x256",
        "nearest_centroid",
        {"D": 256},
        {"M": 65536, "N": 4096},
        partial(nearest_centroid, 65536, 4096, 256),
        is_in_mean=False,
    ),
    # Attention is usually quoted at this size. The mean has enough of its kind without it.
    _attention(attention, 128, 4096, 128, True, is_in_mean=False),
]

# Other sizes, which keep the cost model from fitting only those above.
UNLISTED = [
    *(
        _gemm(matmul, *sizes)
        for sizes in [
            (512, 512, 512),
            (1, 8192, 8192),
            (64, 4096, 4096),
            (256, 14336, 4096),
            (768, 3072, 768),
            (3000, 3000, 3000),
            (16384, 128, 4096),
            (16384, 4096, 256),
            (1536, 1536, 8192),
        ]
    ),
    *(_gemm(int8_matmul, *sizes) for sizes in [(32, 8192, 8192), (1024, 4096, 2048)]),
    *(_gemm(fp8_block_gemm, *sizes) for sizes in [(128, 7168, 4096), (1024, 2048, 7168)]),
    *(_gemm(w4a16, *sizes) for sizes in [(1, 4096, 4096), (16, 4096, 14336)]),
    *(
        _attention(attention, heads, length, width, causal)
        for causal in (True, False)
        for heads, length, width in [(12, 512, 64), (8, 2048, 128), (512, 256, 128)]
    ),
    _attention(attention_backward, 64, 1024, 128, True),
    _attention(attention_backward, 16, 1024, 64, False),
    _varlen("short", [300, 77, 512, 1000, 129, 640], None),
    _paged(8, 1024, 16),
    _paged(128, 512, 16),
    _paged(1, 65536, 64),
]
