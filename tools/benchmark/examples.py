"""Checks and times the memory-bound examples, beside a copy of as many bytes and PyTorch.

PYTHONPATH=tools python3 -m benchmark.examples
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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


def bind_ours(build: Path, folder: Path, inputs: list[Any], like: list[torch.Tensor]) -> Run:
    outputs = [x.new_full(x.shape, torch.nan if x.is_floating_point() else -1) for x in like]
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

    def agrees(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
        if not ours.is_floating_point():
            return bool(torch.equal(ours, theirs))
        typical = theirs.abs().mean().item()
        return bool(torch.allclose(ours, theirs, lesson.tolerance, lesson.tolerance * typical))

    return all(agrees(*pair) for pair in zip(actual, expected, strict=True))


def bind_peer(lesson: Lesson, inputs: list[Any]) -> Run:
    compiled = torch.compile(lesson.function, dynamic=False, disable=not lesson.is_compiled)
    return bind_torch(compiled, inputs)


def _warm_up(index: int) -> None:
    """Fills Inductor's cache, which takes far longer than all the rest."""
    bind_peer(LESSONS[index], LESSONS[index].draw())()


def warm_up_torch(lessons: list[Lesson]) -> None:
    if indices := [LESSONS.index(lesson) for lesson in lessons if lesson.is_compiled]:
        with multiprocessing.get_context("spawn").Pool(len(indices)) as pool:
            pool.map(_warm_up, indices)


def measure(lesson: Lesson, folder: Path, arguments: argparse.Namespace) -> tuple[bool, str]:
    """Whether ours is right, and the table's cells of times."""
    inputs = lesson.draw()
    expected = bind_torch(lesson.exact or lesson.function, inputs)()
    run = bind_ours(arguments.build, folder, inputs, expected)
    read = lesson.bytes_read or sum(x.nbytes for x in inputs if isinstance(x, torch.Tensor))
    words = (read + sum(x.nbytes for x in expected)) // 8
    copy = floor.copy(torch.randn(words, device="cuda"), words)
    right = is_right(lesson, inputs, run(), expected)
    ours, least = time_microseconds(run), time_microseconds(copy)
    is_skipped = lesson.is_compiled and arguments.no_compile
    theirs = "" if is_skipped else f"{time_microseconds(bind_peer(lesson, inputs)):.1f}"
    mark = "" if right else " WRONG"
    return right, f"{ours:.1f}{mark} | {least:.1f} | {theirs} | {least / ours:.0%}"


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.examples", description=__doc__)
    add, names = parser.add_argument, list(dict.fromkeys(lesson.kernel for lesson in LESSONS))
    add("--examples", nargs="+", choices=names, default=names, metavar="NAME", help="default: all")
    add("--config", metavar="JSON", help="replaces their tables' configs and the default")
    add("--build", type=Path, default=Path("build"), help="default: build")
    add("--warm", action="store_true", help="Inductor's cache is already filled")
    add("--no-compile", action="store_true", help="leave out torch.compile, which takes longest")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU")
    lessons = [lesson for lesson in LESSONS if lesson.kernel in arguments.examples]
    if not arguments.warm and not arguments.no_compile:
        warm_up_torch(lessons)
    card, all_right = describe_card(), True
    flags = ["--config", arguments.config] if arguments.config else []

    def compile_lesson(lesson: Lesson, folder: Path) -> None:
        source = KERNELS / "examples" / f"{lesson.kernel}.cpp"
        compile_kernel(arguments.build, source, lesson.settings, card["arch"], folder, *flags)

    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch) / str(number) for number in range(len(lessons))]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_lesson, lessons, folders))
        print(f"{card['name']}, in microseconds\n")
        print("| example | settings | tilec | floor | PyTorch | of the floor |")
        print("|---|---|--:|--:|--:|--:|")
        for lesson, folder in zip(lessons, folders, strict=True):
            right, times = measure(lesson, folder, arguments)
            all_right &= right
            print(f"| {lesson.kernel} | {lesson.settings} | {times} |", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
