"""Checks and times the sorts, the batched matmul and the long scan, beside PyTorch and a copy.

PYTHONPATH=tools python3 -m benchmark.sorting
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.implementations import floor
from benchmark.launching import bind_kernel, compile_kernel
from benchmark.timing import time_microseconds


@dataclass(frozen=True)
class Case:
    example: str
    settings: str
    # On a device. A scalar argument is a NumPy scalar.
    draw: Callable[[str], list[Any]]
    # What a user of PyTorch would write, which is timed.
    function: Callable[..., list[Tensor]]
    # What to compare with, where that rounds too much or may order equal elements in any way.
    exact: Callable[..., list[Tensor]] | None = None

    def expected(self, inputs: list[Any]) -> list[Tensor]:
        return (self.exact or self.function)(*inputs)


def _stable_topk(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    values, indices = x.sort(descending=True, stable=True)
    return values[:, :k], indices[:, :k]


def _route(best: Tensor, chosen: Tensor) -> list[Tensor]:
    return [best.softmax(-1), chosen.int()]


def _sample(top: tuple[Tensor, Tensor], draws: Tensor, p: float) -> list[Tensor]:
    best, ids = top
    shares = best.float().softmax(-1)
    shares = shares * (shares.cumsum(-1) - shares < float(p))
    ends = shares.cumsum(-1)
    rank = (ends < draws[:, None] * ends[:, -1:]).sum(-1, keepdim=True)
    return [ids.gather(-1, rank)[:, 0]]


def _normal(device: str, dtype: str, *shape: int) -> Tensor:
    x = torch.randn(shape, device=device)
    return x.bfloat16() if dtype == "bf16" else x


def _sampling(dtype: str) -> Case:
    return Case(
        "sampling",
        f"B=64,V=128256,k=50,dtype={dtype}",
        lambda on: [_normal(on, dtype, 64, 128256), torch.rand(64, device=on), np.float32(0.9)],
        lambda x, draws, p: _sample(x.topk(50), draws, p),
        lambda x, draws, p: _sample(_stable_topk(x, 50), draws, p),
    )


def _sort(dtype: str) -> Case:
    return Case(
        "sort",
        f"M=4096,N=1024,dtype={dtype}",
        lambda on: [_normal(on, dtype, 4096, 1024)],
        lambda x: list(x.sort(stable=True)),
    )


def _products(count: int, size: int) -> Case:
    return Case(
        "batched_matmul",
        f"B={count},M={size},N={size},K={size}",
        lambda on: [_normal(on, "bf16", count, size, size) for _ in range(2)],
        lambda a, b: [torch.bmm(a, b)],
    )


CASES = [
    Case(
        "moe_routing",
        "T=8192,E=256,k=8",
        lambda on: [_normal(on, "f32", 8192, 256)],
        lambda x: _route(*x.topk(8)),
        lambda x: _route(*_stable_topk(x, 8)),
    ),
    _sampling("f32"),
    _sampling("bf16"),
    _sort("f32"),
    _sort("bf16"),
    _products(512, 64),
    _products(8192, 16),
    Case(
        "long_scan",
        f"N={2**26}",
        lambda on: [_normal(on, "f32", 2**26)],
        lambda x: [x.cumsum(0)],
        lambda x: [x.double().cumsum(0).float()],
    ),
]


def agrees(ours: Tensor, theirs: Tensor) -> bool:
    if not ours.is_floating_point():
        return bool(torch.equal(ours, theirs))
    # One unit in the last place of bf16, of the element or of a typical one.
    error = 2**-7 if ours.dtype == torch.bfloat16 else 1e-5
    return bool(torch.allclose(ours, theirs, rtol=error, atol=error * theirs.abs().mean().item()))


def compile_case(build: Path, case: Case, arch: str, folder: Path) -> None:
    source = KERNELS / "examples" / f"{case.example}.cpp"
    compile_kernel(build, source, case.settings, arch, folder)


def measure(build: Path, case: Case, folder: Path) -> tuple[bool, float, float, float]:
    """Whether ours is right, and the times of ours, of the floor and of PyTorch."""
    torch.manual_seed(0)
    inputs = case.draw("cuda")
    expected = case.expected(inputs)
    outputs = [x.new_full(x.shape, -1) for x in expected]
    launch = bind_kernel(build, folder, inputs + outputs)
    launch()
    right = all(map(agrees, outputs, expected))
    words = sum(x.nbytes for x in inputs + outputs) // 8
    copy = floor.copy(torch.randn(words, device="cuda"), words)
    ours, least, theirs = map(time_microseconds, (launch, copy, lambda: case.function(*inputs)))
    return right, ours, least, theirs


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.sorting", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU")
    card, all_right = describe_card(), True
    print(f"{card['name']}, in microseconds\n")
    print("| example | settings | tilec | floor | PyTorch |")
    print("|---|---|--:|--:|--:|")
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            compile_case(arguments.build, case, card["arch"], Path(folder))
            right, ours, least, theirs = measure(arguments.build, case, Path(folder))
        all_right &= right
        times = f"{ours:.1f}{'' if right else ' WRONG'} | {least:.1f} | {theirs:.1f}"
        print(f"| {case.example} | {case.settings} | {times} |", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
