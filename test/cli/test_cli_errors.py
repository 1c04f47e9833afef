"""Each mistake gets its exit status and one message, and leaves every file as it was."""

import ctypes
import shlex
from pathlib import Path

import pytest

BAD_USAGE = {
    "": "give a command: compile, run, check, explain, bench, tune or selftest",
    "compile scale.cpp --set N": "--set takes name=value, not 'N'",
    "compile scale.cpp --set N=1 --set N=2": "--set gives N twice",
    "run scale.cpp": "run needs -o",
    "run compiled --device reference -o out": "need the kernel's source, not a compiled folder",
    "check scale.cpp --arch sm_80,sm_90a": "only compile takes several targets",
    "check scale.cpp --sample N=-1": "--sample N: a size must be an integer, 0 or more",
    "check scale.cpp --atol nan": "--atol must be a finite number, 0 or more",
    "check scale.cpp --rtol=-1": "--rtol must be a finite number, 0 or more",
    "bench scale.cpp --device emulator": "only a GPU can be timed",
}

MISTAKES = {
    "faulty.cpp --kernel wrong_rank": "faulty.cpp:7: error: 'y' has rank 2, but is given 1 "
    "subscripts besides newaxis: give one for each axis, with hl::all for a whole one\n"
    "    7 |     y[i] = 0;\n",
    "faulty.cpp --kernel mismatched_shapes": "faulty.cpp:13: error: shapes [8] and [4] do not",
    "scale.cpp --set m=4": "--set m: the kernel has no such size or option; it has M, N, dtype",
    "scale.mlir --arch sm_80,sm_70": "unknown target 'sm_70'; the targets are sm_100a, ",
    "scale.mlir --config missing.json": "cannot read missing.json: No such file",
    """scale.mlir --config '{"warps": 4}'""": "unknown config key 'warps'; the keys are ",
    """scale.mlir --config '{"num_warps": 5}'""": "5 is not a power of two from 1 to 32",
    """scale.mlir --config '{"block_sizes": [4096, 4096]}'""": "with these block_sizes",
}


@pytest.mark.parametrize("command", BAD_USAGE)
def test_bad_usage(tilec, command):
    tilec.refuses(command, BAD_USAGE[command], status=2)


@pytest.mark.parametrize(
    ("command", "word"),
    [("compile", "positional"), ("compile a.cpp --emit x", "'x'"), ("check a.cpp -o x", "'-o'")],
)
def test_a_command_line_that_does_not_parse(tilec, command, word):
    assert word in tilec(command, status=2).stderr


def test_help_names_the_commands_and_none_of_llvms_options(tilec):
    assert all(name in tilec("--help").stdout for name in ("compile", "run", "check", "bench"))
    assert "--arch" in tilec("compile --help").stdout
    assert "nvptx" not in tilec("compile --help").stdout
    assert tilec("--version").stdout.startswith("tilec ")


@pytest.mark.parametrize("arguments", MISTAKES)
def test_a_mistake_leaves_no_file(tilec, arguments):
    tilec.refuses(f"compile {arguments} -o out", MISTAKES[arguments])


def test_ir_that_does_not_parse(tilec):
    Path("cut.mlir").write_text("hl.kernel @k version 1 {\n  %n = hl.size\n}")
    tilec.refuses("compile cut.mlir", "cut.mlir:2: error: ")


@pytest.mark.parametrize("form", ["ptx", "cubin"])
def test_a_file_in_place_of_the_folder(tilec, form):
    command = f"compile scale.mlir --set M=1,N=1 --emit {form} -o offset.h"
    tilec.refuses(command, "cannot make the folder offset.h")


def test_a_file_that_cannot_be_written(tilec):
    Path("out/scale.sm_100a.ptx").mkdir(parents=True)
    tilec.refuses("compile scale.mlir --emit ptx -o out", "cannot write out/scale.sm_100a.ptx")


def test_a_missing_temporary_folder(tilec):
    tilec.refuses("compile scale.cpp", "cannot make a temporary folder", TMPDIR="nowhere")


def test_a_missing_toolkit(tilec):
    message = "cannot find ptxas at nowhere/bin/ptxas; set CUDA_HOME"
    tilec.refuses("compile scale.mlir -o out", message, CUDA_HOME="nowhere")
    command = "compile faulty.cpp --kernel race --emit ptx"
    assert ".entry" in tilec(command, CUDA_HOME="nowhere").stdout


def test_a_missing_libdevice(tilec):
    Path("exp.cpp").write_text(Path("faulty.cpp").read_text().replace("sqrt", "tanh"))
    command = "compile exp.cpp --kernel needs_positive_input --emit ptx"
    tilec.refuses(command, "cannot find libdevice at nowhere/", CUDA_HOME="nowhere")


def fake_ptxas(complaint, mode=0o755):
    """A toolkit whose ptxas only fails."""
    ptxas = Path("toolkit/bin/ptxas")
    ptxas.parent.mkdir(parents=True)
    ptxas.write_text(f'#!/bin/sh\necho "{complaint}"\nexit 1\n')
    ptxas.chmod(mode)
    return "toolkit"


def test_an_old_ptxas(tilec):
    toolkit = fake_ptxas("ptxas fatal : Value 'sm_100a' is not defined for option 'gpu-name'")
    tilec.refuses("compile scale.mlir -o compiled", "ptxas is too old", CUDA_HOME=toolkit)


def test_a_ptxas_that_cannot_run(tilec):
    toolkit = fake_ptxas("", mode=0o644)
    tilec.refuses("compile scale.mlir -o out", "cannot run toolkit/bin/ptxas", CUDA_HOME=toolkit)


def test_refused_ptx_is_our_bug_and_comes_with_a_reproducer(tilec, tmp_path):
    failing = {"CUDA_HOME": fake_ptxas("syntax error"), "TMPDIR": str(tmp_path)}
    report = tilec("compile scale.cpp --set M=2,N=8 -o out", status=70, **failing).stderr
    assert "internal error" in report
    assert not Path("out").exists()
    command = report.split("to reproduce it: tilec ")[1]
    assert Path(shlex.split(command)[1]).suffix == ".mlir"
    assert "syntax error" in tilec(command, status=70, **failing).stderr


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.mark.skipif(has_driver(), reason="there is a driver")
@pytest.mark.parametrize(
    "command",
    [
        "bench scale.cpp",
        "tune scale.cpp",
        "check scale.cpp --device gpu",
        "run compiled --device gpu -o out",
    ],
)
def test_a_missing_driver(tilec, command):
    tilec.refuses(command, "no NVIDIA driver is installed")
