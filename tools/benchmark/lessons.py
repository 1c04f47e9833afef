"""The memory-bound kernels of kernels/examples: their sizes, inputs and meaning in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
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

    @property
    def settings(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.sizes.items())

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
]
