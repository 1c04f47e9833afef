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


@pytest.mark.parametrize(
    ("variable", "folder"), [("CPLUS_INCLUDE_PATH", "include"), ("CPATH", "a\tb\nc")]
)
def test_a_header_on_the_search_path_is_edited_or_hidden(project, monkeypatch, variable, folder):
    def define(folder, amount):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "amount.h").write_text(f"constexpr int amount = {amount};")

    os.remove("amount.h")
    monkeypatch.setenv(variable, f"missing:{folder}")
    define(folder, 1)
    assert [project(), project()] == [(1, True), (1, False)]
    for amount, place in enumerate([folder, "missing", "."], start=2):
        define(place, amount)
        assert [project(), project()] == [(amount, True), (amount, False)]


def test_a_header_appears_or_a_folder_on_the_search_path_is_swapped(project, monkeypatch):
    Path("amount.h").write_text(
        "#if __has_include(<sub/own.h>)\n#include <sub/own.h>\n"
        "#else\nconstexpr int amount = 1;\n#endif\n"
    )
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", os.path.abspath("current"))
    assert project() == (1, True)
    for amount in (2, 3):
        Path(f"v{amount}/sub").mkdir(parents=True)
        Path(f"v{amount}/sub/own.h").write_text(f"constexpr int amount = {amount};")
        Path("current").unlink(missing_ok=True)
        Path("current").symlink_to(f"v{amount}")
        assert project() == (amount, True)
    Path("current/utility").write_text("#error This hides the library's.")
    with pytest.raises(tilec.CompileError, match="This hides the library's"):
        project()


def test_the_cache_is_private(project):
    project()
    for path in (Path("the cache"), *Path("the cache").rglob("*")):
        assert path.stat().st_mode & 0o077 == 0, path
    Path("the cache/v1").chmod(0o755)
    assert project() == (1, False)
    assert Path("the cache/v1").stat().st_mode & 0o077 == 0


def test_the_entries_that_were_used_longest_ago_are_evicted(project, monkeypatch):
    def size():
        return sum(path.stat().st_size for path in Path("the cache").rglob("*"))

    project(N=4)
    oldest = project.kernel.folder
    project()
    unused = project.kernel.folder
    assert project(N=4) == (1, False)
    # This stands for what a killed compile has left, and takes no room on disk.
    (unused.parent / "staging").mkdir()
    for folder, mebibytes in ((unused.parent / "staging", 200), (unused, 300)):
        with (folder / "padding").open("w") as file:
            file.truncate(mebibytes << 20)
    os.utime(unused.parent / "staging", (1, 1))
    os.utime(unused, (2, 2))
    project(arch="sm_90a")
    assert size() < 256 << 20
    assert oldest.exists()
    assert not unused.parent.exists()

    # The entry in use stays, however small the limit.
    monkeypatch.setenv("TILEC_CACHE_MIB", "0")
    assert [project(lazy=False), project(lazy=False)] == [(1, True), (1, False)]
    assert os.listdir("the cache/v1") == [project.kernel.folder.parent.name]
    monkeypatch.setenv("TILEC_CACHE_MIB", "1G")
    with pytest.raises(tilec.CompileError, match="TILEC_CACHE_MIB must be a whole number"):
        project(N=4)


def test_a_failed_compile_leaves_nothing(project):
    Path("hook").write_text("kill -KILL $$")
    with pytest.raises(tilec.CompileError, match="cxx was stopped by a signal: Killed"):
        project()
    assert not Path("the cache").exists()
    Path("hook").write_text("kill -KILL $PPID")
    with pytest.raises(tilec.CompileError, match="the compiler was stopped by a signal: Killed"):
        project()


def test_a_damaged_entry_is_replaced(project):
    project()
    for pattern in ("*.ptx", "*.cubin", "record", "../inputs"):
        file = next(project.kernel.folder.glob(pattern))
        file.write_bytes(file.read_bytes()[:-2])
        assert project() == (1, True)
    assert project() == (1, False)


def test_eight_processes_of_which_some_are_killed(project):
    """Each victim dies while its compile holds the lock, and takes that compile with it."""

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

    # The hook names the caller, which is the worker's parent, and waits to be killed with it.
    Path("hook").write_text("awk '/^PPid/ {print $2}' /proc/$PPID/status > parked; exec sleep 120")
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
    assert not list(Path().glob("tilec-*"))


def test_a_half_written_entry_is_replaced(project):
    project()
    entry = project.kernel.folder
    entry.rename(entry.parent / "staging")
    (entry.parent / "staging/shift.json").write_text("{ half")
    assert project() == (1, True)
    assert {each.name for each in entry.parent.iterdir()} == {"inputs", entry.name}
