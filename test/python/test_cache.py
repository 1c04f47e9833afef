"""What makes the cache compile again, and what it survives."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tilec

INPUTS = Path(__file__).parents[1] / "install/inputs"
CALLER = """
import numpy, tilec
print(flush=True)
print(tilec.compile("shift.cpp", arch="sm_80")(numpy.ones(1, "f"), 2)[0])
"""


class Project:
    """shift.cpp and its header, with a host compiler that keeps count and runs `hook`."""

    def __init__(self):
        for name in ("shift.cpp", "amount.h"):
            shutil.copy(INPUTS / name, name)
        Path("compiles").touch()
        Path("hook").touch()
        Path("cxx").write_text('#!/bin/sh\necho >> compiles\nc++ "$@" && . ./hook\n')
        Path("cxx").chmod(0o755)

    def compiles(self):
        return len(Path("compiles").read_text())

    def __call__(self, **options):
        """The amount that the kernel adds, and whether it was compiled just now."""
        before = self.compiles()
        self.kernel = tilec.compile("shift.cpp", **{"arch": "sm_80"} | options)
        return self.kernel(np.zeros(4, "f"), 2)[0], self.compiles() > before


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILEC_CACHE", "the cache")
    monkeypatch.setenv("TILEC_CXX", str(tmp_path / "cxx"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return Project()


def replace(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def test_whatever_changes_the_result_compiles_again(project):
    assert [project(), project()] == [(1, True), (1, False)]
    for options in ({"N": 4}, {"arch": "sm_90a"}, {"config": {"num_warps": 2}}):
        assert [project(**options), project(**options)] == [(1, True), (1, False)]

    # Neither the header's size nor its time gives this one away.
    times = os.stat("amount.h")
    replace("amount.h", "= 1", "= 2")
    os.utime("amount.h", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert project() == (2, True)
    replace("amount.h", "= 2", "= 1")
    assert project() == (1, False)

    replace("shift.cpp", "+ amount", "- amount")
    assert project() == (-1, True)
    Path("shift.configs.json").write_text('{"version": 1, "rows": [{"config": {"num_warps": 1}}]}')
    assert project() == (-1, True)
    replace("cxx", "echo", "echo ")
    assert project() == (-1, True)


def test_a_header_saved_during_a_compile_is_not_trusted(project):
    Path("hook").write_text("echo 'constexpr int amount = 5;' > amount.h; : > hook")
    assert [project(), project(), project()] == [(1, True), (5, True), (5, False)]


def test_a_damaged_entry_is_replaced(project):
    project()
    for pattern in ("*.ptx", "*.cubin", "record", "../inputs"):
        file = next(project.kernel.folder.glob(pattern))
        file.write_bytes(file.read_bytes()[:-2])
        assert project() == (1, True)
    assert project() == (1, False)


def test_eight_processes_of_which_some_are_killed(project):
    """Each victim dies holding the lock. The last is made to leave a half-written folder."""

    def start():
        return subprocess.Popen([sys.executable, "-c", CALLER], stdout=subprocess.PIPE, text=True)

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.001)

    def parked():
        pid = Path("parked").read_text() if Path("parked").exists() else ""
        return pid.endswith("\n") and int(pid)

    # The hook stops the process that is compiling, and names it.
    Path("hook").write_text("kill -STOP $PPID; echo $PPID > parked")
    callers = {process.pid: process for process in (start() for _ in range(8))}
    try:
        for process in callers.values():
            process.stdout.readline()
        for is_last in (False, False, True):
            wait_until(parked)
            victim = callers[parked()]
            Path("parked").unlink()
            if is_last:
                (request,) = Path("the cache/v1").iterdir()
                (request / "staging").mkdir()
                (request / "staging/shift.json").write_text("{ half")
                Path("hook").write_text("")
            victim.kill()
        results = sorted((each.communicate()[0], each.returncode) for each in callers.values())
    finally:
        for process in callers.values():
            process.kill()
    assert results == [("", -signal.SIGKILL)] * 3 + [("3.0\n", 0)] * 5
    assert project.compiles() == 4
    assert project() == (1, False)
    assert {entry.name for entry in request.iterdir()} == {"inputs", project.kernel.folder.name}
