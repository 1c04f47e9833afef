"""Ctrl-C, fork and SIGCHLD. Each test runs in an interpreter of its own."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
import tilec

HERE = Path(__file__).parent
KERNELS = HERE / "inputs/kernels.cpp"
PRELUDE = f"""
import os, signal, threading, time, numpy, tilec
KERNELS = {str(KERNELS)!r}
signal.signal(signal.SIGINT, signal.default_int_handler)

def shift():
    return tilec.compile("shift.cpp", arch="sm_80", N=1)(numpy.ones(1, "f"), 2)[0]

def in_child(work):
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        os._exit(int(work()))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(HERE.parent / "install/inputs", tmp_path, dirs_exist_ok=True)
    os.mkdir("tmp")
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))


@pytest.fixture
def start():
    processes = []

    def start(code):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
        )
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def slow_compiler(monkeypatch):
    """Its first run makes the file `started`, and goes on only once there is a file `go`."""
    Path("cxx").write_text(
        '#!/bin/sh\nmkdir started 2>/dev/null && until [ -e go ]; do sleep 0.02; done\nc++ "$@"\n'
    )
    Path("cxx").chmod(0o755)
    monkeypatch.setenv("TILEC_CXX", os.path.abspath("cxx"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def interruptible(call):
    return f"""
        try:
            print("calling", flush=True)
            {call}
        except KeyboardInterrupt:
            print("interrupted", flush=True)
    """


def press_ctrl_c(process):
    """A terminal signals the whole group."""
    pressed = time.monotonic()
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    assert time.monotonic() - pressed < 1


def test_ctrl_c_stops_a_compile_and_a_wait_for_anothers(start, slow_compiler):
    compiling = start(interruptible("shift()"))
    wait_until(Path("started").exists)
    waiting = start(interruptible("shift()"))
    wait_until(Path(f"/proc/{waiting.pid}/task/{waiting.pid}/children").read_text)
    for process in (waiting, compiling):
        process.stdout.readline()
        press_ctrl_c(process)
    assert not os.listdir("tmp")


def test_a_handler_that_raises_nothing_lets_a_compile_go_on(start, slow_compiler):
    process = start("signal.signal(signal.SIGINT, lambda *_: open('go', 'w')); print(shift())")
    wait_until(Path("started").exists)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[0] == "3.0\n"


@pytest.mark.parametrize("key", [signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP])
def test_a_key_that_reaches_the_worker_as_it_starts_does_not_stop_it(start, slow_compiler, key):
    process = start("print(shift())")
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(children.read_text)
    os.kill(int(children.read_text()), key)
    Path("go").touch()
    assert process.communicate(timeout=60)[0] == "3.0\n"


@pytest.mark.parametrize(("blocks", "trips"), [(1, 2**31 - 1), (2**30, 1)])
def test_ctrl_c_stops_a_launch_in_the_emulator(start, blocks, trips):
    tilec.compile(KERNELS, kernel="spin", arch="sm_80", blocks=blocks)
    process = start(f"""
        spin = tilec.compile(KERNELS, kernel="spin", arch="sm_80", blocks={blocks})
        y = numpy.zeros(1, "i")

        def announce():
            while not y[0]:
                time.sleep(0.01)
            print("running", flush=True)

        threading.Thread(target=announce).start()
        {interruptible(f"spin({trips}, y)")}
    """)
    assert [process.stdout.readline() for _ in range(2)] == ["calling\n", "running\n"]
    press_ctrl_c(process)


def test_a_child_compiles_while_its_parents_thread_does(start, slow_compiler):
    process = start("""
        threading.Thread(target=shift).start()
        while not os.path.exists("started"):
            time.sleep(0.01)
        print(in_child(lambda: tilec.compile(KERNELS, kernel="count", N=3)()[2]))
        print(in_child(lambda: os.mkdir("go") or shift()))
    """)
    assert process.communicate()[0] == "2\n3\n"


def test_a_child_looks_in_the_cache_while_its_parents_thread_does(start):
    process = start("""
        def find():
            return tilec.compile(KERNELS, kernel="count", N=3)

        def keep_finding():
            while not done.is_set():
                find()

        find()
        done = threading.Event()
        threading.Thread(target=keep_finding).start()
        print(all(in_child(lambda: find().name == "count") == 1 for _ in range(100)))
        done.set()
    """)
    assert process.communicate()[0] == "True\n"


def test_a_child_launches_while_its_parents_thread_does(start):
    process = start("""
        spin = tilec.compile(KERNELS, kernel="spin", arch="sm_80", blocks=1)
        y = numpy.zeros(1, "i")
        threading.Thread(target=spin, args=(2**31 - 1, y), daemon=True).start()
        while not y[0]:
            time.sleep(0.01)

        def count():
            own = numpy.zeros(1, "i")
            spin(7, own)
            return own[0]

        print({in_child(count) for _ in range(100)})
    """)
    assert process.communicate()[0] == "{7}\n"


def test_an_ignored_sigchld_hides_neither_success_nor_failure(start):
    process = start("""
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print(shift())
        open("amount.h", "w").write("#error No amount.")
        try:
            shift()
        except tilec.CompileError as error:
            print("No amount." in str(error))
    """)
    assert process.communicate()[0] == "3.0\nTrue\n"
