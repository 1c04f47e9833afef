"""The memory-bound kernels of kernels/examples: their sizes, inputs and meaning in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Lesson:
    kernel: str
    sizes: dict[str, int]
    # From the sizes. A scalar argument is a NumPy scalar.
    inputs: Callable[..., list[Any]]
    function: Callable[..., list[Tensor]]
    # Of the inputs, where a gather reads only a part of one.
    bytes_read: int | None = None
    options: dict[str, str] = field(default_factory=dict)
    # Whether torch.compile gets the function. It leaves sorts and products to PyTorch's libraries.
    is_compiled: bool = True
    # What to compare with, where the function rounds too much or orders equal elements in any way.
    exact: Callable[..., list[Tensor]] | None = None
    # Of a float, relative to the element or to a typical one. This is bf16's last place.
    tolerance: float = 2**-7

    @property
    def settings(self) -> str:
        return ",".join(f"{name}={value}" for name, value in (self.sizes | self.options).items())

    def draw(self) -> list[Any]:
        torch.manual_seed(0)
        return self.inputs(*self.sizes.values())


def _normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def _distinct(count: int, below: int) -> Tensor:
    return torch.randperm(below, device="cuda")[:count]


def _rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> list[Tensor]:
    rstd = torch.rsqrt(x.float().square().mean(-1) + epsilon)
    return [(x * rstd[:, None] * weight).to(x.dtype), rstd]


def _rms_norm_backward(dy: Tensor, x: Tensor, weight: Tensor, rstd: Tensor) -> list[Tensor]:
    normed, weighted = x * rstd[:, None], dy.float() * weight
    dx = (weighted - normed * (weighted * normed).mean(-1, keepdim=True)) * rstd[:, None]
    return [dx.to(x.dtype), (dy * normed).sum(0)]


def _rope_inputs(tokens: int, heads: int, size: int, positions: int) -> list[Tensor]:
    angles = _normal(positions, size // 2, dtype=torch.float32)
    order = _distinct(tokens, positions).int()
    return [_normal(tokens, heads, size), order, angles.cos(), angles.sin()]


def _rope(x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    (first, second), cos, sin = x.chunk(2, -1), cos[positions, None], sin[positions, None]
    return [torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)]


def _swiglu(x: Tensor) -> list[Tensor]:
    gate, value = x.float().chunk(2, -1)
    return [(F.silu(gate) * value).to(x.dtype)]


def _segments(rows: int, width: int, ids: int, segments: int) -> list[Tensor]:
    offsets = torch.randint(ids, (segments + 1,), device="cuda").sort().values.int()
    offsets[0], offsets[-1] = 0, ids
    return [_normal(rows, width, dtype=torch.float32), _distinct(ids, rows).int(), offsets]


def _softmax(rows: int, columns: int) -> Lesson:
    sizes = {"M": rows, "N": columns}
    return Lesson("softmax", sizes, lambda m, n: [_normal(m, n)], lambda x: [x.softmax(-1)])


def _group_norm(x: Tensor, weight: Tensor, bias: Tensor) -> list[Tensor]:
    return [F.group_norm(x.flatten(1, 2), x.shape[1], weight.flatten(), bias.flatten()).view_as(x)]


def _stable_topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    values, indices = x.sort(descending=True, stable=True)
    return values[:, :k], indices[:, :k]


def _route(best: Tensor, chosen: Tensor) -> list[Tensor]:
    return [best.softmax(-1), chosen.int()]


def _sample(top: tuple[Tensor, Tensor], draws: Tensor, p: float) -> list[Tensor]:
    best, ids = top
    shares = best.float().softmax(-1)
    shares = shares * (shares.cumsum(-1) - shares < p)
    ends = shares.cumsum(-1)
    rank = (ends < draws[:, None] * ends[:, -1:]).sum(-1, keepdim=True)
    return [ids.gather(-1, rank)[:, 0]]


_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def _sampling(dtype: str) -> Lesson:
    def inputs(batch: int, words: int) -> list[Any]:
        logits = _normal(batch, words, dtype=_DTYPES[dtype])
        return [logits, torch.rand(batch, device="cuda"), np.float32(0.9)]

    return Lesson(
        "sampling",
        {"B": 64, "V": 128256},
        inputs,
        lambda x, draws, p: _sample(x.topk(50), draws, p),
        options={"k": "50", "dtype": dtype},
        is_compiled=False,
        exact=lambda x, draws, p: _sample(_stable_topk(x, 50), draws, p),
    )


def _sort(dtype: str) -> Lesson:
    return Lesson(
        "sort",
        {"M": 4096, "N": 1024},
        lambda m, n: [_normal(m, n, dtype=_DTYPES[dtype])],
        lambda x: list(x.sort(stable=True)),
        options={"dtype": dtype},
        is_compiled=False,
        tolerance=0,
    )


def _products(count: int, size: int) -> Lesson:
    return Lesson(
        "batched_matmul",
        {"B": count} | dict.fromkeys("MNK", size),
        lambda b, m, n, k: [_normal(b, m, k), _normal(b, k, n)],
        lambda a, b: [torch.bmm(a, b)],
        is_compiled=False,
    )


_ROWS = {"M": 16384, "N": 4096}
LESSONS = [
    Lesson("add", {"N": 1 << 25}, lambda n: [_normal(n), _normal(n)], lambda x, y: [x + y]),
    _softmax(16384, 4096),
    _softmax(1024, 128256),
    Lesson(
        "rms_norm", _ROWS, lambda m, n: [_normal(m, n), _normal(n), np.float32(1e-6)], _rms_norm
    ),
    Lesson(
        "rms_norm_backward",
        _ROWS,
        lambda m, n: [_normal(m, n), _normal(m, n), _normal(n), _normal(m).float().sigmoid()],
        _rms_norm_backward,
    ),
    Lesson(
        "layer_norm",
        _ROWS,
        lambda m, n: [_normal(m, n), _normal(n), _normal(n)],
        lambda x, weight, bias: [F.layer_norm(x, weight.shape, weight, bias)],
    ),
    Lesson(
        "cross_entropy",
        {"M": 2048, "V": 128256},
        lambda m, v: [_normal(m, v), _distinct(m, v)],
        lambda logits, labels: [F.cross_entropy(logits.float(), labels, reduction="none")],
    ),
    Lesson("rope", {"T": 16384, "H": 32, "D": 128, "P": 16384}, _rope_inputs, _rope),
    Lesson(
        "embedding",
        {"T": 16384, "V": 128256, "D": 4096},
        lambda t, v, d: [_distinct(t, v), _normal(v, d)],
        lambda ids, table: [F.embedding(ids, table)],
        bytes_read=16384 * (8 + 4096 * 2),
    ),
    Lesson("swiglu", {"M": 4096, "W": 28672}, lambda m, w: [_normal(m, w)], _swiglu),
    Lesson(
        "dropout",
        {"N": 1 << 26},
        lambda n: [_normal(n), np.float32(0.25), np.int64(7)],
        lambda x, p, _: [F.dropout(x, p)],
    ),
    Lesson(
        "cumsum",
        {"M": 4096, "N": 8192},
        lambda m, n: [_normal(m, n, dtype=torch.float32)],
        lambda x: [x.cumsum(-1)],
    ),
    Lesson(
        "segment_mean",
        {"Rows": 1 << 20, "D": 256, "Ids": 1 << 18, "Segments": 8192},
        _segments,
        lambda table, ids, ends: [F.embedding_bag(ids, table, ends, include_last_offset=True)],
        bytes_read=(1 << 18) * (4 + 256 * 4) + 8193 * 4,
    ),
    Lesson(
        "group_norm",
        {"B": 32, "G": 32, "C": 16, "P": 4096},
        lambda b, g, c, p: [_normal(b, g, c, p), _normal(g, c), _normal(g, c)],
        _group_norm,
        exact=lambda *inputs: [_group_norm(*(x.double() for x in inputs))[0].bfloat16()],
    ),
    Lesson(
        "moe_routing",
        {"T": 8192, "E": 256},
        lambda t, e: [_normal(t, e, dtype=torch.float32)],
        lambda x: _route(*x.topk(8)),
        options={"k": "8"},
        is_compiled=False,
        exact=lambda x: _route(*_stable_topk(x, 8)),
        tolerance=1e-5,
    ),
    *map(_sampling, _DTYPES),
    *map(_sort, _DTYPES),
    _products(512, 64),
    _products(8192, 16),
    Lesson(
        "long_scan",
        {"N": 1 << 26},
        lambda n: [_normal(n, dtype=torch.float32)],
        lambda x: [x.cumsum(0)],
        is_compiled=False,
        exact=lambda x: [x.double().cumsum(0).float()],
        tolerance=1e-5,
    ),
]
