"""Checks random kernels against their meaning in NumPy, and shrinks those that fail."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmark.card import describe_card

from random_kernels.case import ARCHS, Case
from random_kernels.choices import Choices
from random_kernels.kernels import draw_case
from random_kernels.shrink import shrink
from random_kernels.trial import BUILD, Trial, Verdict, tally


@dataclass(frozen=True)
class Campaign:
    device: str
    archs: tuple[str, ...]
    deadline: float
    shrink_seconds: float
    keep: Path

    def draw(self, choices: Choices) -> Case:
        return draw_case(choices, self.archs)

    def judge(self, case: Case) -> Verdict:
        with tempfile.TemporaryDirectory() as folder:
            return Trial(BUILD.absolute() / "bin/tilec", case, Path(folder)).judge(self.device)

    def attempt(self, seed: int) -> Verdict | None:
        if time.monotonic() > self.deadline:
            return None
        verdict = self.judge(self.draw(Choices(seed)))
        if verdict.failed:
            self.report(seed, verdict)
        return verdict

    def report(self, seed: int, verdict: Verdict) -> None:
        def fails_alike(case: Case) -> bool:
            return self.judge(case).outcome == verdict.outcome

        case = shrink(seed, self.draw, fails_alike, self.shrink_seconds)
        folder = self.keep / str(seed)
        shutil.rmtree(folder, ignore_errors=True)
        trial = Trial(BUILD.absolute() / "bin/tilec", case, folder)
        again = trial.judge(self.device)
        message = again.message if again.failed else f"{verdict.message}\n(It did not repeat.)"
        lines = [
            f"Seed {seed}: {verdict.outcome}",
            message,
            case.source,
            case.meaning,
            f"cd {folder}",
        ]
        print("\n".join([*lines, *trial.commands, ""]), flush=True)


def precompile_header(folder: Path) -> None:
    """Saves about a sixth of each case. g++ finds it through CPATH, ahead of the header itself."""
    (folder / "tilec").mkdir()
    compiler = os.environ.get("TILEC_CXX", "c++")
    flags = ("-std=c++2b", "-DTILEC_TRACE_MAIN", "-w", "-x", "c++-header")
    header = BUILD / "include/tilec/hl.h"
    subprocess.run([compiler, *flags, header, "-o", folder / "tilec/hl.h.gch"], check=True)
    os.environ["CPATH"] = str(folder)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("random_kernels", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="the first case's; each later case takes the next")
    add("--count", type=int, default=100)
    add("--seconds", type=float, default=float("inf"), help="start no case after this long")
    add("--jobs", type=int, default=os.cpu_count(), help="how many cases run at once")
    add(
        "--device",
        choices=("emulator", "gpu", "both"),
        default="emulator",
        help="both also compares the two with each other, on data that rounds",
    )
    add("--arch", nargs="+", choices=ARCHS, help="default: all on the emulator, else the GPU's")
    add("--shrink-seconds", type=float, default=60, help="for each failure")
    add("--keep", type=Path, default=BUILD / "random_kernels", help="the folder for failures")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    if not (BUILD / "bin/tilec").exists():
        sys.exit(f"there is no {BUILD / 'bin/tilec'}: build it, or set TILEC_BUILD")
    start = time.monotonic()
    archs = tuple(
        options.arch or (ARCHS if options.device == "emulator" else [describe_card()["arch"]])
    )
    campaign = Campaign(
        options.device, archs, start + options.seconds, options.shrink_seconds, options.keep
    )
    seeds = range(options.seed, options.seed + options.count)
    with tempfile.TemporaryDirectory() as headers, ProcessPoolExecutor(options.jobs) as pool:
        precompile_header(Path(headers))
        attempts = zip(seeds, pool.map(campaign.attempt, seeds), strict=True)
        verdicts = {seed: verdict for seed, verdict in attempts if verdict}

    print(f"{len(verdicts)} cases in {time.monotonic() - start:.0f} s: {tally(verdicts.values())}")
    mistakes = sum(v.was_mistake for v in verdicts.values())
    print(f"{mistakes} of those that passed had a mistake, which was reported at its line")
    if failures := [str(seed) for seed, v in verdicts.items() if v.failed]:
        print(f"The seeds that failed: {' '.join(failures)}")
    differences = {seed: v.difference for seed, v in verdicts.items() if v.difference is not None}
    if differences:
        worst = max(differences, key=lambda seed: differences[seed])
        passed = sum(v.outcome == "passed" for v in verdicts.values()) - mistakes
        print(
            f"{passed - len(differences)} gave the same bits on both devices. The other "
            f"{len(differences)} have dots or approximate functions, and differ by a median of "
            f"{statistics.median(differences.values()):.1e} of their largest value and at most "
            f"{differences[worst]:.1e} (seed {worst})"
        )
    return 1 if any(v.failed for v in verdicts.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
