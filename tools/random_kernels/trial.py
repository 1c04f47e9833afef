"""Runs one case through the `tilec` command, and judges it.

`tilec check` would do most of this, but given inputs it fixes every size, and it refuses results
that are not finite. So a case is compiled, run and evaluated in separate steps.
"""

import json
import os
import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from random_kernels.case import Array, Case

BUILD = Path(os.environ.get("TILEC_BUILD", Path(__file__).resolve().parents[2] / "build"))
TIME_LIMIT_SECONDS = 120
# All that tilec may say against a valid kernel: that its config asks for too much.
DOES_NOT_FIT = re.compile(
    r"bytes of shared memory|elements( of this tile)?, and the limit is|each thread's code has more"
)


@dataclass(frozen=True)
class Verdict:
    # "passed", "refused", or the step that failed.
    outcome: str
    message: str = ""
    # Between the emulator and the GPU, over the largest value, where they are free to differ.
    difference: float | None = None

    @property
    def failed(self) -> bool:
        return self.outcome not in ("passed", "refused")


class _StepError(Exception):
    """Holds a verdict's outcome and message."""


def run_step(step: str, command: Sequence[str | Path], folder: Path | None = None) -> Verdict:
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=TIME_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return Verdict(f"{step} hung", f"no end after {TIME_LIMIT_SECONDS} s")
    if done.returncode == 0:
        return Verdict("passed")
    lines = re.sub(r".*: remark: .*\n( *\d+ \| .*\n)?", "", done.stderr).splitlines()
    message = "\n".join(lines[:12]) or f"status {done.returncode}"
    if done.returncode != 1:
        return Verdict(f"{step} crashed", message)
    refused = step in ("compile", "check") and DOES_NOT_FIT.search(message)
    return Verdict("refused" if refused else step, message)


def tally(verdicts: Iterable[Verdict]) -> str:
    counts = Counter("failed" if v.failed else v.outcome for v in verdicts)
    return (
        f"{counts['passed']} passed, {counts['refused']} had a config that does not fit, "
        f"{counts['failed']} failed"
    )


def _differences(actual: Array, expected: Array, bitwise: bool) -> Array:
    if actual.dtype.kind != "f":
        # As bytes, since a bool that nothing stored to is neither 0 nor 1.
        unsigned = f"u{actual.itemsize}"
        return np.asarray(actual.view(unsigned) != expected.view(unsigned))
    differ = (actual != expected) | (bitwise & (np.signbit(actual) != np.signbit(expected)))
    return np.asarray(differ & ~(np.isnan(actual) & np.isnan(expected)))


def _relative_difference(a: Array, b: Array) -> float:
    with np.errstate(invalid="ignore"):
        a, b = a.astype(np.float64), b.astype(np.float64)
    finite = np.isfinite(a) & np.isfinite(b)
    return float(np.abs(a[finite] - b[finite]).max(initial=0) / np.abs(b[finite]).max(initial=1))


class Trial:
    def __init__(self, tilec: Path, case: Case, folder: Path) -> None:
        self.tilec, self.case, self.folder = tilec, case, folder
        self.commands: list[str] = []

    def judge(self, device: str) -> Verdict:
        """Leaves the kernel, its inputs and its results in the folder."""
        try:
            self._compile()
            inputs = self._write_inputs(whole=True)
            self._evaluate(inputs)
            for each in ("emulator", "gpu") if device == "both" else (device,):
                self._run(each, inputs, each)
                self._compare(each, "reference")
            return self._compare_devices() if device == "both" else Verdict("passed")
        except _StepError as error:
            return Verdict(*error.args)

    def _tilec(self, step: str, *arguments: str) -> None:
        self.commands.append(shlex.join(("tilec", *arguments)))
        verdict = run_step(step, (self.tilec, *arguments), self.folder)
        if verdict.outcome != "passed":
            raise _StepError(verdict.outcome, verdict.message)

    def _compile(self) -> None:
        case = self.case
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "drawn.cpp").write_text(case.source)
        # Tracing is the slowest step, so it is done once for the compiler and the evaluator.
        self._tilec("trace", "compile", "drawn.cpp", *_settings(case.fixed), "--emit=hl", "-o", ".")
        config = json.dumps(case.config)
        self._tilec(
            "compile", "compile", "drawn.mlir", "--arch", case.arch, "--config", config, "-o", "out"
        )

    def _write_inputs(self, whole: bool) -> list[str]:
        flags = _settings(self.case.sizes)
        scalars = {x.name for x in self.case.arguments if x.kind == "scalar"}
        for name, array in self.case.inputs(whole).items():
            file = f"{name}.npy" if whole else f"{name}.real.npy"
            if name not in scalars:
                np.save(self.folder / file, array)
            flags.append(f"--input={name}={float(array) if name in scalars else file}")
        return flags

    def _evaluate(self, inputs: list[str]) -> None:
        # Default blocks depend on which sizes are fixed, and a kernel can see its blocks.
        manifest = json.loads((self.folder / "out/drawn.json").read_text())
        blocks = {"block_sizes": manifest["variants"][0]["config"].get("block_sizes", [])}
        flags = ("--device=reference", "--config", json.dumps(blocks), "-o", "reference")
        self._tilec("reference", "run", "drawn.mlir", *inputs, *flags)

    def _run(self, device: str, inputs: list[str], output: str) -> None:
        self._tilec(device, "run", "out", *inputs, f"--device={device}", "-o", output)

    def _results(self, actual: str, expected: str) -> list[tuple[str, Array, Array]]:
        def load(run: str, name: str) -> Array:
            return np.asarray(np.load(self.folder / run / f"{name}.npy"))

        return [
            (x.name, load(actual, x.name), load(expected, x.name))
            for x in self.case.arguments
            if x.kind in ("output", "inout")
        ]

    def _compare(self, run: str, other: str, bitwise: bool = False) -> None:
        for name, actual, expected in self._results(run, other):
            wrong = np.argwhere(_differences(actual, expected, bitwise))
            if len(wrong):
                at = tuple(wrong[0].tolist())
                raise _StepError(
                    f"{run} differs from {other}",
                    f"{len(wrong)} of {actual.size} elements; {name}{list(at)} is {actual[at]!s}, "
                    f"not {expected[at]!s}",
                )

    def _compare_devices(self) -> Verdict:
        """Whole numbers never round, so this uses fractions."""
        inputs = self._write_inputs(whole=False)
        for device in ("emulator", "gpu"):
            self._run(device, inputs, f"{device}.real")
        if not self.case.approximate:
            self._compare("gpu.real", "emulator.real", bitwise=True)
            return Verdict("passed")
        results = self._results("gpu.real", "emulator.real")
        return Verdict("passed", difference=max(_relative_difference(a, b) for _, a, b in results))


def _settings(sizes: dict[str, int]) -> list[str]:
    return ["--set", ",".join(f"{name}={n}" for name, n in sizes.items())] if sizes else []
