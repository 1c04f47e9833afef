"""Runs `tilec compile`, and measures what it costs."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from benchmark.cases import Case

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Resources:
    """The most that any launch of a compiled kernel uses."""

    registers: int
    spill_bytes: int


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def compile_command(build: Path, case: Case, arch: str, folder: Path) -> list[str]:
    return [
        *(str(build / "bin/tilec"), "compile", str(KERNELS / f"{case.op_name}.cpp")),
        *("--arch", arch, "--set", case.op.settings(case.shape), "-o", str(folder)),
    ]


def compile_case(build: Path, case: Case, arch: str, folder: Path) -> Resources:
    """Raises CalledProcessError, which holds the compiler's messages, if it fails."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    command = compile_command(build, case, arch, folder)
    subprocess.run(command, check=True, capture_output=True, text=True)
    manifest = json.loads((folder / f"{case.op_name}.json").read_text())
    launches = [launch for variant in manifest["variants"] for launch in variant["launches"]]
    return Resources(
        max(launch["registers"] for launch in launches),
        max(launch["spill_bytes"] for launch in launches),
    )


def measure_cost(command: list[str]) -> Cost:
    """The wall time of a command, and the peak of the memory that it and its children hold at once.

    The kernel's own figure, ru_maxrss, is that of the largest single process, so this samples.
    Pages that two processes share count twice.
    """
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
    )

    def seconds_until_exit() -> float:
        process.wait()
        return time.perf_counter() - start

    peak = 0
    with ThreadPoolExecutor(1) as pool:
        seconds = pool.submit(seconds_until_exit)
        while not wait([seconds], SAMPLE_SECONDS).done:
            peak = max(peak, _resident_bytes(process.pid))
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds.result(), peak / 1e6)


def _resident_bytes(group: int) -> int:
    pages = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if os.getpgid(int(pid)) == group:
                pages += int(Path("/proc", pid, "statm").read_text().split()[1])
        except OSError:
            continue  # It has exited since the listing.
    return pages * os.sysconf("SC_PAGE_SIZE")
