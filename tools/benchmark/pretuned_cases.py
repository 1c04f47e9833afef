"""The 14 kernels that Helion ships pretuned for an H100: ours, and how to call theirs.

Each has a small, a middling and a large shape from Helion's own benchmark of it. M stays dynamic.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmark.compiler import KERNELS

Function = Callable[..., Any]
GROUP = 128


@dataclass(frozen=True)
class Port:
    name: str
    size_names: str
    shapes: list[tuple[int, ...]]
    # Our kernel's inputs, from the sizes.
    inputs: Callable[..., list[Tensor]]
    # From Helion's kernel, our inputs, and tensors like our outputs. It gives any that it makes.
    theirs: Function = lambda kernel, inputs, _: kernel(*inputs)
    example: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def source(self) -> Path:
        own = Path(__file__).with_name("pretuned.cpp")
        return KERNELS / "examples" / f"{self.example}.cpp" if self.example else own

    def sizes(self, shape: tuple[int, ...]) -> dict[str, int]:
        return dict(zip(self.size_names.split(), shape, strict=True))

    def settings(self, shape: tuple[int, ...]) -> dict[str, Any]:
        return dict(list(self.sizes(shape).items())[1:]) | self.options

    def draw(self, shape: tuple[int, ...]) -> list[Tensor]:
        torch.manual_seed(0)
        with torch.device("cuda"):
            return self.inputs(*shape)


def _normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape).to(dtype)


def _halves(*shapes: tuple[int, ...]) -> list[Tensor]:
    return [_normal(*shape, dtype=torch.float16) for shape in shapes]


def _rope_inputs(tokens: int, width: int) -> list[Tensor]:
    angles = _normal(1, tokens, width)
    return [_normal(1, 32, tokens, width), _normal(1, 8, tokens, width), angles.cos(), angles.sin()]


def _scaled_inputs(m: int, k: int, n: int) -> list[Tensor]:
    operands = [_normal(rows, k, dtype=torch.float8_e4m3fn) for rows in (m, n)]
    return [*operands, torch.rand(1) + 0.5, torch.rand(1) + 0.5, _normal(n)]


def _qk_inputs(tokens: int, heads: int) -> list[Tensor]:
    angles = _normal(40960, 64)
    table = torch.cat([angles.cos(), angles.sin()], 1)
    return [
        _normal(tokens, heads + 16, 128),
        _normal(128),
        _normal(128),
        table,
        torch.arange(tokens),
    ]


def _qk_norm_rope(kernel: Function, inputs: list[Tensor], _: list[Tensor]) -> None:
    qkv, *tables, positions = inputs
    kernel(qkv.flatten(1), qkv.shape[1] - 16, 8, 8, 128, 1e-6, *tables, True, positions)


_BY_TOKEN: list[tuple[int, ...]] = [(16, 2048), (256, 4096), (2048, 5120)]
PORTS = [
    Port(
        "vector_add",
        "N",
        [(1 << 19,), (1 << 23,), (1 << 27,)],
        lambda n: [torch.randn(n), torch.randn(n)],
        example="add",
        options={"dtype": "f32"},
    ),
    Port(
        "softmax",
        "M N",
        [(4096, 1024), (4096, 6400), (2048, 32768)],
        lambda m, n: _halves((m, n)),
        example="softmax",
        options={"dtype": "f16"},
    ),
    Port(
        "layer_norm",
        "M N",
        [(4096, 1024), (8192, 5120), (1024, 36864)],
        lambda m, n: _halves((m, n), (n,), (n,)),
        example="layer_norm",
        options={"dtype": "f16"},
    ),
    Port(
        "rms_norm",
        "M N",
        [(2048, 768), (4096, 7168), (589824, 256)],
        lambda m, n: [_normal(m, n), _normal(n)],
    ),
    Port(
        "cross_entropy",
        "M N",
        [(2048, 32000), (2048, 128256), (1024, 256000)],
        lambda m, n: [_normal(m, n), torch.randint(n, (m,))],
    ),
    Port(
        "rope",
        "M D",
        [(2048, 16), (2048, 64), (4096, 256)],
        _rope_inputs,
        options={"B": 1, "Hq": 32, "Hk": 8},
    ),
    Port(
        "scaled_mm",
        "M K N",
        [(16, 2048, 2048), (64, 4096, 6144), (16, 25600, 5120)],
        _scaled_inputs,
        lambda kernel, x, y: kernel(y[0], x[0], x[1].T, x[2][None], x[3][None], x[4]),
    ),
    Port(
        "silu_mul_fp8",
        "M N",
        [(8, 2048), (64, 8192), (256, 14336)],
        lambda m, n: [_normal(m, 2 * n), torch.ones(1)],
    ),
    Port(
        "dynamic_per_token_scaled_fp8_quant",
        "M N",
        _BY_TOKEN,
        lambda m, n: [_normal(m, n)],
        lambda kernel, x, y: kernel(y[0], x[0], y[1][:, None]),
    ),
    Port(
        "per_token_group_fp8_quant",
        "M N",
        _BY_TOKEN,
        lambda m, n: [_normal(m, n)],
        lambda kernel, x, y: kernel(x[0], *y, GROUP, 1e-10, -448.0, 448.0, False),
    ),
    Port(
        "rms_norm_dynamic_per_token_quant",
        "M N",
        _BY_TOKEN,
        lambda m, n: [_normal(m, n), _normal(n)],
        lambda kernel, x, y: kernel(y[0], *x, y[1][:, None], 1e-6),
    ),
    Port(
        "rms_norm_per_block_quant",
        "M N",
        [(8, 2048), (256, 4096), (4096, 5120)],
        lambda m, n: [_normal(m, n), _normal(n), torch.tensor(6.0), _normal(m, n)],
        lambda kernel, x, y: kernel(y[0], *x[:2], y[1], 1e-6, *x[2:], GROUP, False),
    ),
    Port(
        "silu_and_mul_per_block_quant",
        "M N",
        [(8, 6144), (256, 12288), (4096, 25600)],
        lambda m, n: [_normal(m, 2 * n)],
        lambda kernel, x, y: kernel(y[0], x[0], y[1], GROUP),
    ),
    Port(
        "fused_qk_norm_rope",
        "M Hq",
        [(8, 16), (512, 32), (8192, 64)],
        _qk_inputs,
        _qk_norm_rope,
        options={"Hk": 8, "D": 128, "P": 40960},
    ),
]
