"""Checks and times the examples that use tensor cores, beside the fastest libraries.

It exits with 1 if one of ours fails or is out of tolerance. A peer that does is left out.
"""

import argparse
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.launching import bind_kernel, compile_kernel
from benchmark.timing import time_microseconds
from benchmark.worker import Worker, WorkerError
from benchmark.workloads import PEERS, WORKLOADS, Problem, Run, Workload

# Relative to an element's own size, plus the root mean squares of its row and of its tensor. Both
# results round attention's weights to bf16, which adds noise of about 2^-9 of the row's to each.
TOLERANCE = 2**-6
TIMEOUT_SECONDS = 30

Config = dict[str, Any]


@dataclass(frozen=True)
class Variant:
    """One way to compile an example. Without a config, it gets its table's."""

    example: str
    settings: str
    config: str | None


@dataclass
class Measurement:
    microseconds: float | None = None
    tolerance_used: float | None = None
    failure: str | None = None
    config: Config | None = None


@dataclass
class Row:
    is_in_mean: bool
    peers: dict[str, Measurement] = field(default_factory=dict)
    # Each column has a measurement for each config that it tried.
    ours: dict[str, list[Measurement]] = field(default_factory=dict)

    def share(self, column: str) -> float | None:
        """The speed of the column's fastest config, over that of the fastest peer."""
        ours, theirs = fastest(self.ours[column]), fastest(list(self.peers.values()))
        return theirs / ours if ours and theirs else None


def fastest(measurements: list[Measurement]) -> float | None:
    times = (x.microseconds for x in measurements if x.microseconds and not x.failure)
    return min(times, default=None)


def columns_of(workload: Workload, arguments: argparse.Namespace) -> dict[str, list[Variant]]:
    given = [
        json.dumps(config)
        for pattern, configs in arguments.configs.items()
        if re.search(pattern, workload.name)
        for config in configs
    ]
    configs: dict[str, list[str | None]] = {"untuned": ["{}"], "tuned": [*given] or [None]}
    columns = {}
    for sizes in arguments.sizes:
        fixed = workload.settings | (workload.sizes if sizes == "fixed" else {})
        settings = ",".join(f"{name}={json.dumps(value)}" for name, value in fixed.items())
        for tuning in arguments.tunings:
            variants = [Variant(workload.example, settings, config) for config in configs[tuning]]
            columns[f"{tuning}, {sizes}"] = variants
    return columns


def compile_variants(
    build: Path, variants: list[Variant], arch: str, scratch: Path
) -> dict[Variant, Path]:
    """Gives a folder for each variant that compiles, and the same one to those of equal code."""

    def compile_one(number: int, variant: Variant) -> Path | None:
        source, folder = KERNELS / "examples" / f"{variant.example}.cpp", scratch / str(number)
        flags = ["--config", variant.config] if variant.config else []
        try:
            compile_kernel(build, source, variant.settings, arch, folder, *flags)
        except subprocess.CalledProcessError:
            return None
        return folder

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        compiled = pool.map(compile_one, range(len(variants)), variants)
    folders, first = {}, dict[tuple[str, str, str], Path]()
    for variant, folder in zip(variants, compiled, strict=True):
        if folder:
            code = variant.example, variant.settings, json.dumps(completed_config(folder))
            folders[variant] = first.setdefault(code, folder)
    return folders


def completed_config(folder: Path) -> Config:
    (manifest,) = folder.glob("*.json")
    config: Config = json.loads(manifest.read_text())["variants"][0]["config"]
    return config


def tolerance_used(actual: torch.Tensor, expected: torch.Tensor) -> float:
    if not expected.is_floating_point():
        return 0 if torch.equal(actual, expected) else 1e9
    expected = expected.float()
    squares = expected.square().mean(-1, keepdim=True)
    allowed = TOLERANCE * (expected.abs() + squares.sqrt() + squares.mean().sqrt())
    return float(((actual - expected).abs() / allowed).nan_to_num(1e9).max())


@functools.lru_cache(maxsize=1)
def _problem(workload: Workload) -> Problem:
    """The worker keeps a row's tensors from one measurement to the next."""
    torch.manual_seed(0)
    with torch.device("cuda"):
        return workload.draw()


def _installed_peers(workload: Workload) -> list[str]:
    return list(_problem(workload).peers)


def _measure(run: Run, expected: list[torch.Tensor]) -> Measurement:
    used = max(map(tolerance_used, run(), expected), default=None)
    failure = f"{used:.3g} times the tolerance" if used and used > 1 else None
    return Measurement(time_microseconds(run), used, failure)


def _measure_peer(workload: Workload, name: str) -> Measurement:
    return _measure(_problem(workload).peers[name], _problem(workload).expected)


def _measure_ours(workload: Workload, build: Path, folder: Path) -> Measurement:
    problem = _problem(workload)
    outputs = [
        x.new_full(x.shape, torch.nan if x.is_floating_point() else -1) for x in problem.expected
    ]
    launch = bind_kernel(build, folder, problem.inputs + outputs)

    def run() -> list[torch.Tensor]:
        launch()
        return outputs

    measurement = _measure(run, problem.expected)
    measurement.config = completed_config(folder)
    return measurement


def measure_row(
    worker: Worker, workload: Workload, folders: dict[Variant, Path], arguments: argparse.Namespace
) -> Row:
    @functools.cache
    def attempt(*call: Any) -> Measurement:
        try:
            measurement: Measurement = worker.call(*call)
        except WorkerError as error:
            return Measurement(failure=str(error))
        return measurement

    row = Row(workload.is_in_mean)
    try:
        installed = worker.call(_installed_peers, workload)
    except WorkerError as error:
        failed = Measurement(failure=f"there is no result to expect: {error}")
        return Row(workload.is_in_mean, {}, {x: [failed] for x in columns_of(workload, arguments)})
    for name in installed:
        if name in arguments.peers:
            row.peers[name] = attempt(_measure_peer, workload, name)
    for column, variants in columns_of(workload, arguments).items():
        row.ours[column] = [
            attempt(_measure_ours, workload, arguments.build, folders[variant])
            if variant in folders
            else Measurement(failure=f"it does not compile with the config {variant.config}")
            for variant in variants
        ]
    return row


def print_line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_row(name: str, row: Row) -> None:
    def time(measurement: Measurement) -> str:
        return "failed" if measurement.failure else f"{measurement.microseconds:.1f}"

    def cell(column: str) -> str:
        share = row.share(column)
        return ", ".join(map(time, row.ours[column])) + (f" ({share:.0%})" if share else "")

    peers = ", ".join(f"{peer} {time(each)}" for peer, each in row.peers.items())
    print_line(name, *map(cell, row.ours), peers)
    tried = [*row.peers.items(), *((column, x) for column in row.ours for x in row.ours[column])]
    for who, measurement in tried:
        if measurement.failure:
            print(f"{name}: {who}: {measurement.failure}", file=sys.stderr)


def mean_share(rows: list[Row], column: str) -> str:
    shares = [share for row in rows if row.is_in_mean and (share := row.share(column))]
    return f"{statistics.geometric_mean(shares):.1%} over {len(shares)} rows" if shares else ""


def _read_configs(file: str) -> dict[str, list[Config]]:
    try:
        configs = json.loads(Path(file).read_text())
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not isinstance(configs, dict) or not all(isinstance(x, list) for x in configs.values()):
        raise argparse.ArgumentTypeError("it must map patterns to lists of configs")
    return configs


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m benchmark.libraries", description=__doc__)
    add = parser.add_argument
    add("--rows", default="", metavar="PATTERN", help="a regular expression to find in rows' names")
    add("--list", action="store_true", help="print the rows' names and sizes, and stop")
    add(
        "--sizes",
        nargs="+",
        choices=("dynamic", "fixed"),
        default=["dynamic"],
        help="fixed compiles every size in, and dynamic, the default, only those that must be",
    )
    add(
        "--tunings",
        nargs="+",
        choices=("untuned", "tuned"),
        default=["untuned", "tuned"],
        help="untuned is the default config, and tuned the table's or --configs; default: both",
    )
    add(
        "--configs",
        type=_read_configs,
        default={},
        metavar="FILE",
        help="a JSON object that maps patterns of rows to lists of configs, which are all timed",
    )
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all that are installed")
    add("--json", type=Path, metavar="FILE", help="also write the results here, after each row")
    add("--build", type=Path, default=Path("build"), help="default: build")
    arguments = parser.parse_args(words)
    for pattern in (arguments.rows, *arguments.configs):
        try:
            if not any(re.search(pattern, workload.name) for workload in WORKLOADS):
                parser.error(f"no row's name has '{pattern}': see --list")
        except re.error as error:
            parser.error(f"'{pattern}' is no regular expression: {error}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    workloads = [x for x in WORKLOADS if re.search(arguments.rows, x.name)]
    if arguments.list:
        for workload in workloads:
            print(workload.name, json.dumps(workload.settings), json.dumps(workload.sizes))
        return 0
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU")

    card, plans = describe_card(), [columns_of(x, arguments) for x in workloads]
    variants = dict.fromkeys(x for plan in plans for column in plan.values() for x in column)
    columns, rows, worker = list(plans[0]), dict[str, Row](), Worker(TIMEOUT_SECONDS)
    with tempfile.TemporaryDirectory(prefix="tilec-benchmark-") as scratch:
        folders = compile_variants(arguments.build, list(variants), card["arch"], Path(scratch))
        print(f"{card['name']}, in microseconds, with the share of the fastest peer's speed\n")
        print_line("row", *columns, "peers")
        print_line("---", *["--:"] * len(columns), "---")
        try:
            for workload in workloads:
                rows[workload.name] = measure_row(worker, workload, folders, arguments)
                print_row(workload.name, rows[workload.name])
                if arguments.json:
                    document = {"format": "tilec-library-benchmark", "version": 1, "card": card}
                    results = {"rows": {name: asdict(row) for name, row in rows.items()}}
                    arguments.json.write_text(json.dumps(document | results, indent=2) + "\n")
        finally:
            worker.close()
    print_line("geometric mean", *(mean_share(list(rows.values()), x) for x in columns), "")
    return int(any(x.failure for row in rows.values() for each in row.ours.values() for x in each))


if __name__ == "__main__":
    sys.exit(main())
