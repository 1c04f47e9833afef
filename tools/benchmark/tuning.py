"""How near `tilec tune` comes to the shipped tables, and the default configs to `tilec tune`."""

import argparse
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmark.cases import Case
from benchmark.compiler import KERNELS
from benchmark.ops import OPS

LISTED = [
    Case("causal_conv1d", (1, 1536, 2048, 4)),
    Case("fp8_quant", (256, 8192, 128)),
    Case("gdn_recompute_w_u", (2, 1024, 3, 64, 64)),
    Case("gdn_chunk_fwd_h", (2, 1024, 3, 64, 64)),
    Case("gdn_chunk_fwd_o", (2, 1024, 3, 64, 64)),
]
UNLISTED = [Case(op.name, shape) for op in OPS.values() for shape in op.unlisted_shapes[2:]]


def _microseconds(build: Path, command: str, kernels: Path, case: Case) -> list[float]:
    """The times in what the command prints. That of `tune` has the winner's, then the default's."""
    tilec, source = build / "bin/tilec", kernels / f"{case.op_name}.cpp"
    settings = case.op.settings(case.shape)
    start = time.perf_counter()
    line = subprocess.check_output([tilec, command, source, "--set", settings], text=True)
    print(f"{command}, in {time.perf_counter() - start:.0f} s: {line}", end="", flush=True)
    return [float(number) for number in re.findall(r"\d+\.\d\d(?= us|\))", line)]


def _tune_from_nothing(build: Path, case: Case) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        tables = shutil.ignore_patterns("*.configs.json")
        kernels = shutil.copytree(KERNELS, Path(scratch, "kernels"), ignore=tables)
        return _microseconds(build, "tune", kernels, case)


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m benchmark.tuning", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--shapes", nargs="+", choices=("listed", "unlisted"), help="default: both")
    arguments = parser.parse_args()
    shapes = arguments.shapes or ("listed", "unlisted")
    if "listed" in shapes:
        for case in LISTED:
            tuned = _tune_from_nothing(arguments.build, case)[0]
            (shipped,) = _microseconds(arguments.build, "bench", KERNELS, case)
            print(f"{case}: tuned over shipped {tuned / shipped:.3f}")
    if "unlisted" in shapes:
        times = [_tune_from_nothing(arguments.build, case) for case in UNLISTED]
        ratios = [default / tuned for tuned, default in times]
        print("default over tuned:", *(f"{ratio:.2f}" for ratio in ratios))
        print(f"geometric mean: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
