"""A whole run: everything compiles and is checked in parallel, then each cell is timed alone."""

import importlib.metadata
import itertools
import math
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchmark.cases import OURS, Case, Folders, Result, write_tensors
from benchmark.compiler import compile_case, compile_command, measure_cost
from benchmark.ops import OPS
from benchmark.report import Report
from benchmark.worker import Worker, WorkerError

CORES = len(os.sched_getaffinity(0))
PACKAGES = ("numpy", "torch", "triton", "helion", "fla-core")
# A peer compiles for seconds on one core, which argues for many workers. Each worker's CUDA context
# holds about half a gigabyte until the run ends, which argues for few.
CASES_PER_PEER_WORKER = 3
# These tune a dozen configs, or unroll the loop over chunks, so each case has a worker to itself.
SLOW_TO_COMPILE = (("fla", "gdn_chunk_fwd_h"), ("submission", "gdn_chunk_fwd_h"))


@dataclass
class Group:
    """Cases of one op that share a worker, which keeps their compiled code until they are timed.

    No two peers or ops share one, since loading a submission changes PyTorch's global settings.
    """

    implementation: str
    cases: list[Case]
    worker: Worker


def _on_gpu(step: str, *arguments: object) -> Any:
    """Calls a function of `measure`, which only the workers import, since it needs PyTorch."""
    return getattr(importlib.import_module("benchmark.measure"), step)(*arguments)


def _log(line: str) -> None:
    """Shows progress, and leaves the findings so far behind if the run is cut short."""
    sys.stderr.write(f"{line}\n")


@contextmanager
def _phase(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    _log(f"{name}: {time.perf_counter() - start:.1f} s")


@dataclass
class Runner:
    report: Report
    folders: Folders
    check_only: bool
    timeout: float

    def run(self) -> None:
        """Fills in the report. Raises WorkerError if there is no GPU to run on."""
        self._set_environment()
        with _phase("inputs and references"):
            self._describe_machine_and_write_tensors()
        with _phase("compiling our kernels"), ThreadPoolExecutor(CORES) as pool:
            list(pool.map(self._compile, self.report.cases))
        if not self.check_only:
            with _phase("measuring the compiler"):
                self._measure_compiler()

        groups = self._groups()
        try:
            with _phase("first calls and checks"), ThreadPoolExecutor(CORES) as pool:
                list(pool.map(self._check, groups))
            if not self.check_only:
                with _phase("timing"):
                    for group in groups:
                        self._time(group)
        finally:
            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(Worker.close, [group.worker for group in groups]))

    def _set_environment(self) -> None:
        # The run has a process for each core already.
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS"):
            os.environ[name] = "1"
        # FLA would otherwise reuse a config tuned for another batch size or length.
        os.environ["FLA_CACHE_RESULTS"] = "0"
        if self.check_only:
            # With an allocation for each tensor, compute-sanitizer sees an access past its end.
            os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"

    def _describe_machine_and_write_tensors(self) -> None:
        with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
            writes = [
                pool.submit(write_tensors, self.folders, case, decay)
                for case in self.report.cases
                for decay in case.op.decays
            ]
            worker = Worker(self.timeout)
            try:
                self.report.card = worker.call(_on_gpu, "open_card")
                worker.close()
                for write in writes:
                    write.result()
            finally:
                pool.shutdown(cancel_futures=True)
        self.report.versions = {
            name: package.version
            for name in PACKAGES
            for package in importlib.metadata.distributions(name=name)
        }

    def _compile(self, case: Case) -> None:
        arch, folder = self.report.card["arch"], self.folders.compiled(case)
        try:
            self.report.resources[case] = compile_case(self.folders.build, case, arch, folder)
        except subprocess.CalledProcessError as error:
            self.report.results[OURS, case] = Result(error=error.stderr.strip() or str(error))

    def _measure_compiler(self) -> None:
        """On each op's largest ranked shape, one at a time, with nothing else running."""
        for case in self.report.cases:
            if case.shape == case.op.ranked_shapes[-1] and case in self.report.resources:
                folder = self.folders.compiled(case).with_name("compiled alone")
                command = compile_command(
                    self.folders.build, case, self.report.card["arch"], folder
                )
                self.report.compile_costs[case] = measure_cost(command)

    def _applies(self, implementation: str, case: Case) -> bool:
        if implementation == OURS:
            return case in self.report.resources
        submissions = self.folders.submissions
        is_submitted = bool(submissions and (submissions / f"{case.op_name}.py").exists())
        has_op = {
            "floor": not self.check_only,
            "submission": is_submitted,
            # Past one chunk, the solution to this op is PyTorch alone.
            "submission_kernel": is_submitted and case.op_name != "gdn_chunk_fwd_h",
            "fla": case.op_name.startswith("gdn_"),
        }
        return case.is_timed and has_op.get(implementation, True)

    def _groups(self) -> list[Group]:
        """Those that compile the longest come first."""
        groups = []
        for op_name, name in itertools.product(reversed(OPS), self.report.implementations):
            cases = [
                case
                for case in self.report.cases
                if case.op_name == op_name and self._applies(name, case)
            ]
            if name in (OURS, "floor"):
                count = min(1, len(cases))
            elif (name, op_name) in SLOW_TO_COMPILE:
                count = len(cases)
            else:
                count = math.ceil(len(cases) / CASES_PER_PEER_WORKER)
            groups += [Group(name, cases[i::count], Worker(self.timeout)) for i in range(count)]
        return sorted(
            groups,
            key=lambda each: (each.implementation, each.cases[0].op_name) not in SLOW_TO_COMPILE,
        )

    def _check(self, group: Group) -> None:
        name = group.implementation
        step = "warm_up" if name == "floor" else "check"
        pending = list(group.cases)
        while pending:
            case = pending.pop(0)
            start = time.perf_counter()
            try:
                result = group.worker.call(_on_gpu, step, self.folders, name, case)
            except WorkerError as error:
                result = Result(error=str(error))
                group.cases.remove(case)
                if name != OURS and not self.check_only:
                    # The new worker compiles the earlier cases now, not while others wait for it.
                    pending = list(group.cases)
            self.report.results[name, case] = result
            _log(f"{name} on {case}, after {time.perf_counter() - start:.0f} s: {result}")

    def _time(self, group: Group) -> None:
        name = group.implementation
        for case in filter(lambda case: case.is_timed, group.cases):
            result = self.report.results[name, case]
            try:
                result.microseconds = group.worker.call(_on_gpu, "time", self.folders, name, case)
            except WorkerError as error:
                result.error = str(error)
            _log(f"{name} on {case}: {result}")
