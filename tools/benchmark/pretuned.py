"""Times our kernels, with no config, beside those that Helion ships pretuned for an H100.

It exits with 1 if a row fails, or if a result differs from Helion's.
"""

import argparse
import importlib.util
import os
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import tilec
import torch
from torch import Tensor

from benchmark.card import describe_card
from benchmark.pretuned_cases import PORTS
from benchmark.recurrence import relative_error
from benchmark.timing import time_microseconds
from benchmark.worker import Worker, WorkerError

TIMEOUT_SECONDS = 120
# In a worker, the two calls of each of its rows, by the numbers of its port and its shape.
_calls: dict[tuple[int, int], tuple[Callable[[], Any], Callable[[], Any]]] = {}


def _listed(results: Any) -> list[Tensor]:
    return [] if results is None else [results] if isinstance(results, Tensor) else list(results)


def _their_kernel(folder: Path, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, folder / name / f"{name}.py")
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


def _prepare(folder: Path, number: int) -> None:
    """Compiles both kernels for each shape, and compares all that they write."""
    torch.set_grad_enabled(False)
    port = PORTS[number]
    kernel = _their_kernel(folder, port.name)
    for index, shape in enumerate(port.shapes):
        name = port.example or port.name
        ours = tilec.compile(port.source, kernel=name, config={}, set=port.settings(shape))
        inputs, copies = port.draw(shape), port.draw(shape)
        outputs = _listed(ours(*inputs))
        given = [torch.empty_like(x) for x in outputs]
        made = _listed(port.theirs(kernel, copies, given))
        for actual, expected in zip(inputs + outputs, copies + (made or given), strict=True):
            # Values that were rounded differently on the way can differ by a step of their dtype.
            allowed = 0.03 if actual.dtype == torch.float8_e4m3fn else 0.01
            if not (error := relative_error(actual.float(), expected.float())) < allowed:
                raise ValueError(f"at {shape}, a result differs from Helion's by {error:.3g}")
        _calls[number, index] = (
            partial(ours, *inputs, *outputs),
            partial(port.theirs, kernel, copies, given),
        )


def _time(number: int, index: int) -> list[float]:
    return [time_microseconds(call) for call in _calls[number, index]]


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.pretuned", description=__doc__)
    parser.add_argument("folder", type=Path, help="`pretuned_kernels` in a checkout of Helion")
    folder = parser.parse_args().folder.absolute()
    # Helion takes seconds to compile a kernel, so each has a process. They are timed one by one.
    workers = [Worker(TIMEOUT_SECONDS) for _ in PORTS]

    def prepare(number: int) -> str | None:
        try:
            workers[number].call(_prepare, folder, number)
        except WorkerError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(prepare, range(len(PORTS))))
    print(f"{describe_card()['name']}, in microseconds\n")
    print("| kernel | sizes | tilec | Helion | speed-up |\n|---|---|--:|--:|--:|")
    ratios = []
    for number, port in enumerate(PORTS):
        if failures[number]:
            print(f"{port.name}: {failures[number]}", file=sys.stderr)
            continue
        for index, shape in enumerate(port.shapes):
            ours, theirs = workers[number].call(_time, number, index)
            ratios.append(theirs / ours)
            sizes = ", ".join(f"{name}={size}" for name, size in port.sizes(shape).items())
            print(f"| {port.name} | {sizes} | {ours:.1f} | {theirs:.1f} | {ratios[-1]:.2f} |")
    for worker in workers:
        worker.close()
    if ratios:
        print(f"| geometric mean | | | | {statistics.geometric_mean(ratios):.2f} |")
    return int(any(failures))


if __name__ == "__main__":
    sys.exit(main())
