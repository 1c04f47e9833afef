"""When the machine fails or a signal comes, a command names the cause and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

COMPILE = "compile scale.mlir --set M=2,N=8"


@pytest.fixture(autouse=True)
def temporary_folder(tilec, monkeypatch):
    """It lies where `refuses` sees what is left in it."""
    os.mkdir("tmp")
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))


def script(file, text):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(f"#!/bin/sh\n{text}\n")
    Path(file).chmod(0o755)
    return file


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def on_small_disk(tilec, folder, kibibytes, command):
    """Runs the command with a disk of its own at `folder`. Gives its errors, and what it left."""
    mount = f"mount -t tmpfs -o size={kibibytes}k none {folder}"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*private, mount], check=False).returncode:
        pytest.skip("this user cannot mount a disk")
    line = f'{mount} && "$0" {command}; echo $?; ls -A {folder}'
    result = subprocess.run([*private, line, tilec.program()], capture_output=True, text=True)
    status, *left = result.stdout.split()
    assert status == "1"
    return result.stderr, left


@pytest.mark.parametrize(
    ("command", "kibibytes"),
    [("compile scale.mlir", 4), ("compile scale.mlir", 20), ("compile scale.cpp", 16)],
    ids=["tilec", "ptxas", "host compiler"],
)
def test_a_full_temporary_folder(tilec, command, kibibytes):
    errors, left = on_small_disk(tilec, "tmp", kibibytes, f"{command} -o out")
    assert "No space left on device" in errors or "is its disk full?" in errors
    assert not left
    assert not Path("out").exists()


def test_a_full_output_disk(tilec):
    os.mkdir("disk")
    errors, left = on_small_disk(tilec, "disk", 20, "compile scale.mlir -o disk/new/out")
    assert "cannot write disk/new/out/scale." in errors
    assert "No space left on device" in errors
    assert not left


def test_a_limit_on_the_size_of_files(tilec):
    small = limit(resource.RLIMIT_FSIZE, 1024)
    tilec.refuses(f"{COMPILE} --emit ptx -o new/out", "File too large", prepare=small)
    assert "File size limit exceeded" in tilec("compile scale.cpp", 1, prepare=small).stderr
    assert not os.listdir("tmp")


def test_a_full_standard_output(tilec):
    def redirect():
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)

    message = "cannot write to standard output: No space left"
    tilec.refuses(f"{COMPILE} --emit ptx", message, prepare=redirect)


@pytest.mark.parametrize(
    ("command", "mebibytes"),
    [
        (COMPILE, 6),
        ("compile scale.cpp", 24),
        ("check scale.mlir --sample M=8192,N=8192 --device emulator", 200),
    ],
    ids=["a thread", "the host compiler", "the tensors"],
)
def test_no_memory(tilec, command, mebibytes):
    def prepare():
        # A thread's stack is as large as this.
        limit(resource.RLIMIT_STACK, 8 << 20)()
        limit(resource.RLIMIT_DATA, mebibytes << 20)()

    tilec.refuses(command, "memory", prepare=prepare)


def test_a_killed_host_compiler(tilec):
    killed = script("./cxx", "kill -KILL $$")
    tilec.refuses("compile scale.cpp", "cxx was stopped by a signal: Killed", TILEC_CXX=killed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kill -KILL $$", "ptxas was stopped by a signal: Killed"),
        ("echo 'ptxas fatal   : Memory allocation failure'; exit 255", "Memory allocation failure"),
        ('for last; do :; done; echo ELF > "$last"', "ptxas could not write all of "),
    ],
)
def test_a_ptxas_that_the_machine_fails(tilec, text, message):
    script("toolkit/bin/ptxas", text)
    tilec.refuses(f"{COMPILE} -o out", message, CUDA_HOME="toolkit")


def test_an_ignored_sigchld(tilec):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    tilec("compile scale.cpp --set M=2,N=8 -o out", prepare=ignore)
    assert len(tilec.variants()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_file_and_no_child(tilec, number):
    slow = script("./cxx", 'touch "$TMPDIR/its-own"; echo $$ > pid; mv pid started; exec sleep 60')
    process = tilec.start(
        "compile scale.cpp", prepare=lambda: signal.signal(number, signal.SIG_DFL), TILEC_CXX=slow
    )
    while not Path("started").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == -number
    assert not os.listdir("tmp")
    # A process that has died has no command line, even while it waits to be reaped.
    child = Path("/proc", Path("started").read_text().strip(), "cmdline")
    deadline = time.monotonic() + 10
    while subprocess.run(["grep", "-qs", ".", child], check=False).returncode == 0:
        assert time.monotonic() < deadline
