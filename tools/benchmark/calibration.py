"""Times many configs of many kernels, for tilec-calibrate to fit the cost model to.

It writes a line of JSON for each time. It exits with 1 if two configs of a kernel disagree.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import tilec
import torch

from benchmark import workloads
from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.lessons import LESSONS
from benchmark.ops import OPS
from benchmark.pretuned_cases import PORTS
from benchmark.timing import glance_microseconds

Sizes = dict[str, int]
Draw = Callable[[], list[Any]]
# A config is timed at another shape than its own unless the model thinks it this much too slow.
MOST_SLOWDOWN = 1.7


@dataclass
class Subject:
    """A kernel with its fixed sizes and options, and the dynamic sizes to time it at."""

    source: Path
    kernel: str
    settings: dict[str, str]
    shapes: list[tuple[Sizes, Draw]] = field(default_factory=list)

    def describe(self) -> dict[str, Any]:
        return {"file": os.path.relpath(self.source), "kernel": self.kernel, "set": self.settings}


def _inputs_of(workload: workloads.Workload) -> list[Any]:
    with torch.device("cuda"):
        return workload.draw().inputs


def _op_inputs(name: str, sizes: Sizes) -> list[Any]:
    """Times do not depend on the values, and small ones keep a state finite."""
    B, T, H, K, V = (sizes.get(size, 0) for size in "BTHKV")
    keys, values, gates = (B, T, H, K), (B, T, H, V), (B, T, H)
    D, S, W = (sizes.get(size, 0) for size in "DSW")
    shapes: dict[str, list[tuple[int, ...]]] = {
        "causal_conv1d": [(B, D, S), (D, W), (D,)],
        "fp8_quant": [(T, H)],
        "gdn_recompute_w_u": [keys, values, gates, (B, T, H, 64), gates],
        "gdn_chunk_fwd_h": [keys, keys, values, gates],
        "gdn_chunk_fwd_o": [keys, keys, values, (B, -(-T // 64), H, K, V), gates],
    }
    return [torch.randn(shape, device="cuda") / 32 for shape in shapes[name]]


def _cases() -> Iterator[tuple[Path, str, dict[str, Any], Sizes, Draw]]:
    examples = KERNELS / "examples"
    for each in workloads.WORKLOADS + workloads.UNLISTED:
        source = examples / f"{each.example}.cpp"
        yield source, each.example, each.settings, each.sizes, partial(_inputs_of, each)
    for lesson in LESSONS:
        (first, length), *others = lesson.sizes.items()
        source, fixed = examples / f"{lesson.kernel}.cpp", dict(others) | lesson.options
        for divisor in (1,) if lesson.bytes_read else (1, 8, 64):
            sizes = {first: max(length // divisor, 1)}
            draw = replace(lesson, sizes=lesson.sizes | sizes).draw
            yield source, lesson.kernel, fixed, sizes, draw
    for op in OPS.values():
        for shape in op.timed_shapes + op.unlisted_shapes:
            sizes = op.sizes(shape)
            dynamic = {name: size for name, size in sizes.items() if name not in "KVWG"}
            fixed = {name: size for name, size in sizes.items() if name not in dynamic}
            draw = partial(_op_inputs, op.name, sizes)
            # The model is of the aligned variants.
            if sizes.get("S", 0) % 4 == 0:
                yield KERNELS / f"{op.name}.cpp", op.name, fixed, dynamic, draw
    for port in PORTS:
        for shape in port.shapes:
            sizes, name = {port.size_names[0]: shape[0]}, port.example or port.name
            yield port.source, name, port.settings(shape), sizes, partial(port.draw, shape)


def subjects() -> list[Subject]:
    found: dict[str, Subject] = {}
    for source, kernel, fixed, sizes, draw in _cases():
        subject = Subject(source, kernel, tilec._spelled(fixed))
        found.setdefault(repr(subject), subject).shapes.append((sizes, draw))
    return list(found.values())


def propose(subject: Subject, card: dict[str, str], count: int, scratch: Path) -> list[Any]:
    """Lines that lack only their times. Each has the model's, over that of its shape's best."""
    common = subject.describe() | {"arch": card["arch"], "card": card["name"]}
    with tempfile.NamedTemporaryFile("w", dir=scratch) as file:
        file.writelines(json.dumps(common | {"sizes": x}) + "\n" for x, _ in subject.shapes)
        file.flush()
        command = [str(tilec.PREFIX / "bin/tilec-calibrate"), f"--propose={count}", file.name]
        lines = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    return [x for x in lines if x.pop("slowdown") < MOST_SLOWDOWN]


def trace(subject: Subject, file: Path) -> Path:
    """Tracing takes longer than all the rest of a compile, so each kernel is traced once."""
    command = [str(tilec.PREFIX / "bin/tilec"), "compile", str(subject.source), "--emit=hl"]
    command += [f"--kernel={subject.kernel}"]
    command += [f"--set={name}={value}" for name, value in subject.settings.items()]
    file.write_bytes(subprocess.check_output(command))
    return file


def compile_config(traced: Path, config: str) -> tilec.Kernel | None:
    try:
        return tilec.compile(traced, config=config)
    except tilec.CompileError:
        return None


def _tensors(results: Any) -> list[torch.Tensor]:
    return [] if results is None else list(results) if isinstance(results, tuple) else [results]


def measure(draw: Draw, runs: list[tuple[Any, tilec.Kernel]], out: TextIO) -> bool:
    """Times one shape, and gives whether all its configs agree with the first."""
    inputs = [x if isinstance(x, torch.Tensor) else x.item() for x in draw()]
    expected, agrees = None, True
    for line, kernel in runs:
        variant = json.loads(kernel._manifest)["variants"][0]
        outputs = _tensors(kernel(*inputs))
        if all(parameter["kind"] != "inout" for parameter in variant["parameters"]):
            expected = expected or [x.float().clone() for x in outputs]
            pairs = zip(outputs, expected, strict=True)
            if not all((x.float() - y).norm() <= 0.03 * y.norm() for x, y in pairs):
                print(f"this differs from the first config: {json.dumps(line)}", file=sys.stderr)
                agrees = False
        line["microseconds"] = round(glance_microseconds(partial(kernel, *inputs, *outputs)), 2)
        keys = "registers", "spill_bytes", "shared_bytes"
        line["launches"] = [[launch[key] for key in keys] for launch in variant["launches"]]
        print(json.dumps(line), file=out, flush=True)
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.calibration", description=__doc__)
    parser.add_argument("times", type=Path, help="the file to add lines to")
    parser.add_argument("--kernels", default="", metavar="PATTERN", help="default: all")
    parser.add_argument("--configs", type=int, default=16, help="for each shape; default: 16")
    arguments = parser.parse_args()
    chosen = [x for x in subjects() if re.search(arguments.kernels, x.kernel)]
    card, agrees = describe_card(), True
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(os.cpu_count()) as pool,
        arguments.times.open("a") as out,
    ):
        folder = Path(scratch)
        traces = pool.map(trace, chosen, (folder / f"{i}.mlir" for i in range(len(chosen))))
        proposals = list(pool.map(lambda x: propose(x, card, arguments.configs, folder), chosen))
        kernels = [
            {
                config: pool.submit(compile_config, traced, config)
                for config in dict.fromkeys(json.dumps(line["config"]) for line in lines)
            }
            for traced, lines in zip(traces, proposals, strict=True)
        ]
        for subject, lines, compiled in zip(chosen, proposals, kernels, strict=True):
            for sizes, draw in subject.shapes:
                runs = [
                    (line, kernel)
                    for line in lines
                    if line["sizes"] == sizes
                    and (kernel := compiled[json.dumps(line["config"])].result())
                ]
                agrees &= measure(draw, runs, out)
            compiled.clear()
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
