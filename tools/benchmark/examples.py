"""Checks and times the memory-bound examples, beside a copy of as many bytes and torch.compile.

PYTHONPATH=tools python3 -m benchmark.examples
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.implementations import floor
from benchmark.launching import bind_kernel, compile_kernel
from benchmark.lessons import LESSONS, Lesson
from benchmark.timing import time_microseconds

Run = Callable[[], list[torch.Tensor]]


def compile_lesson(build: Path, lesson: Lesson, arch: str, folder: Path, *flags: str) -> None:
    source = KERNELS / "examples" / f"{lesson.kernel}.cpp"
    compile_kernel(build, source, lesson.settings, arch, folder, *flags)


def bind_ours(build: Path, folder: Path, inputs: list[Any], like: list[torch.Tensor]) -> Run:
    outputs = [torch.full_like(x, torch.nan) for x in like]
    launch = bind_kernel(build, folder, inputs + outputs)

    def run() -> list[torch.Tensor]:
        launch()
        return outputs

    return run


def bind_torch(function: Callable[..., list[torch.Tensor]], inputs: list[Any]) -> Run:
    arguments = [x if isinstance(x, torch.Tensor) else x.item() for x in inputs]
    return lambda: function(*arguments)


def is_right(lesson: Lesson, inputs: list[Any], actual: list[Any], expected: list[Any]) -> bool:
    if lesson.kernel == "dropout":
        # PyTorch drops other elements.
        x, p, kept = inputs[0], float(inputs[1]), actual[0] != 0
        if abs(kept.float().mean().item() - (1 - p)) > 1e-3:
            return False
        expected = [x * kept / (1 - p)]
    # One unit in the last place of bf16, of the element or of a typical one.
    return all(
        torch.allclose(ours, theirs, rtol=2**-7, atol=2**-7 * theirs.abs().mean().item())
        for ours, theirs in zip(actual, expected, strict=True)
    )


def _warm_up(index: int) -> None:
    """Fills Inductor's cache, which takes far longer than all the rest."""
    lesson = LESSONS[index]
    bind_torch(torch.compile(lesson.function, dynamic=False), lesson.draw())()


def warm_up_torch() -> None:
    with multiprocessing.get_context("spawn").Pool(len(LESSONS)) as pool:
        pool.map(_warm_up, range(len(LESSONS)))


def measure(build: Path, lesson: Lesson, folder: Path) -> tuple[bool, float, float, float]:
    """Whether ours is right, and the times of ours, of the floor and of torch.compile."""
    inputs = lesson.draw()
    expected = bind_torch(lesson.function, inputs)()
    ours = bind_ours(build, folder, inputs, expected)
    read = lesson.bytes_read or sum(x.nbytes for x in inputs if isinstance(x, torch.Tensor))
    words = (read + sum(x.nbytes for x in expected)) // 8
    copy = floor.copy(torch.randn(words, device="cuda"), words)
    compiled = bind_torch(torch.compile(lesson.function, dynamic=False), inputs)
    right = is_right(lesson, inputs, ours(), expected)
    return right, time_microseconds(ours), time_microseconds(copy), time_microseconds(compiled)


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.examples", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--warm", action="store_true", help="Inductor's cache is already filled")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU")
    if not arguments.warm:
        warm_up_torch()
    card, all_right = describe_card(), True
    print(f"{card['name']}, in microseconds\n")
    print("| example | sizes | tilec | floor | torch.compile | of the floor |")
    print("|---|---|--:|--:|--:|--:|")
    for lesson in LESSONS:
        with tempfile.TemporaryDirectory() as folder:
            compile_lesson(arguments.build, lesson, card["arch"], Path(folder))
            right, ours, least, theirs = measure(arguments.build, lesson, Path(folder))
        all_right &= right
        times = f"{ours:.1f}{'' if right else ' WRONG'} | {least:.1f} | {theirs:.1f}"
        print(f"| {lesson.kernel} | {lesson.settings} | {times} | {least / ours:.0%} |", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
