"""Runs one case through the `tilec` command, and judges it.

`tilec check` would do most of this, but given inputs it fixes every size, and it refuses results
that are not finite. So a case is compiled, run and evaluated in separate steps.
"""

import json
import math
import os
import re
import shlex
import subprocess
import traceback
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from random_kernels.case import Argument, Case
from random_kernels.meaning import evaluate
from random_kernels.model.dtypes import BY_NAME, Array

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
    # Whether the case passed by being an error, and so never ran.
    was_mistake: bool = False

    @property
    def failed(self) -> bool:
        return self.outcome not in ("passed", "refused")


class _StepError(Exception):
    """Holds a verdict's outcome and message."""


def run_step(step: str, command: Sequence[str | Path], folder: Path | None = None) -> Verdict:
    # Unlike Python's own limit, this one also ends the ptxas that the command is waiting for.
    limited = ["timeout", str(TIME_LIMIT_SECONDS), *command]
    done = subprocess.run(limited, cwd=folder, capture_output=True, text=True)
    if done.returncode == 124:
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


def _poisoned(output: Argument) -> Array:
    """What `tilec run` fills an output with, and so what the kernel must leave where it skips."""
    dtype = BY_NAME[output.dtype]
    last = b"\xff" if output.dtype == "e8m0" else b"\x7f"
    element = np.frombuffer(b"\xfb" * (dtype.itemsize - 1) + last, dtype)
    return element.repeat(math.prod(output.sizes)).reshape(output.sizes)


def _storable(array: Array) -> Array:
    """tilec writes bf16 and the 8-bit floats as f32, since NumPy cannot load them back."""
    is_named = array.dtype.kind in "biu" or array.dtype in (np.float16, np.float64)
    return array if is_named else array.astype(np.float32)


def _scalar(array: Array) -> str:
    return str(_storable(array).item()).lower()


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
            self._write_kernel()
            if self.case.mistake:
                return self._expect_error()
            self._trace()
            self._compile()
            inputs = self._write_inputs(whole=True)
            blocks = self._blocks()
            self._work_out_meaning(blocks)
            self._evaluate(inputs, blocks)
            self._compare("reference", "meaning")
            for each in ("emulator", "gpu") if device == "both" else (device,):
                self._run(each, inputs, each)
                self._compare(each, "meaning")
            return self._compare_devices() if device == "both" else Verdict("passed")
        except _StepError as error:
            return Verdict(*error.args)

    def _tilec(self, step: str, *arguments: str) -> None:
        self.commands.append(shlex.join(("tilec", *arguments)))
        verdict = run_step(step, (self.tilec, *arguments), self.folder)
        if verdict.outcome != "passed":
            raise _StepError(verdict.outcome, verdict.message)

    def _write_kernel(self) -> None:
        case = self.case
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "drawn.cpp").write_text(case.source)
        (self.folder / "meaning.py").write_text(case.meaning)

    def _trace(self) -> None:
        """This is the slowest step, so it is done once for the compiler and the evaluator."""
        settings = _settings(self.case.fixed)
        self._tilec("trace", "compile", "drawn.cpp", *settings, "--emit=hl", "-o", ".")

    def _expect_error(self) -> Verdict:
        try:
            self._trace()
        except _StepError as error:
            outcome, message = error.args
            if outcome == "trace" and message.startswith(f"drawn.cpp:{self.case.mistake}: error: "):
                return Verdict("passed", was_mistake=True)
            raise
        return Verdict("a mistake was accepted", f"line {self.case.mistake} must be an error")

    def _compile(self) -> None:
        case = self.case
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
            flags.append(f"--input={name}={_scalar(array) if name in scalars else file}")
        return flags

    def _blocks(self) -> list[int]:
        """A kernel can see its blocks, and the compiler chooses those that the config omits."""
        manifest = json.loads((self.folder / "out/drawn.json").read_text())
        completed = manifest["variants"][0]["config"] | self.case.config
        return list(completed.get("block_sizes", []))

    def _work_out_meaning(self, blocks: list[int]) -> None:
        outputs = {x.name: _poisoned(x) for x in self.case.arguments if x.kind == "output"}
        arrays = self.case.inputs(whole=True) | outputs
        try:
            evaluate(self.case, arrays, blocks)
        except Exception as error:
            raise _StepError("meaning crashed", traceback.format_exc()) from error
        (self.folder / "meaning").mkdir(exist_ok=True)
        for x in self.case.results:
            np.save(self.folder / "meaning" / x.name, _storable(arrays[x.name]))

    def _evaluate(self, inputs: list[str], blocks: list[int]) -> None:
        flags = ("--device=reference", "--config", json.dumps({"block_sizes": blocks}))
        self._tilec("reference", "run", "drawn.mlir", *inputs, *flags, "-o", "reference")

    def _run(self, device: str, inputs: list[str], output: str) -> None:
        self._tilec(device, "run", "out", *inputs, f"--device={device}", "-o", output)

    def _results(self, actual: str, expected: str) -> list[tuple[str, Array, Array]]:
        def load(run: str, name: str) -> Array:
            return np.asarray(np.load(self.folder / run / f"{name}.npy"))

        return [(x.name, load(actual, x.name), load(expected, x.name)) for x in self.case.results]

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
