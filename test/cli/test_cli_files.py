"""A command replaces what tilec wrote before, and never a user's file."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

COMPILE = "compile scale.mlir --set M=2,N=8"
RUN = "run compiled --device emulator --input x=x.npy --input factor=3 --input total=total.npy"


@pytest.fixture
def inputs(tilec):
    np.save("x.npy", np.ones((2, 8)))
    np.save("total.npy", np.ones((2, 8)))


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_run_keeps_an_input(tilec, inputs):
    tilec.refuses(f"{RUN} -o .", "total.npy is the input 'total', which a result would replace")
    os.mkdir("out")
    os.symlink("../x.npy", "out/y.npy")
    tilec.refuses(f"{RUN} -o out", "out/y.npy is the input 'x'")


def test_run_replaces_only_its_own_results(tilec, inputs):
    tilec(f"{RUN} -o out")
    np.save("x.npy", np.full((2, 8), 2))
    tilec(f"{RUN} -o out")
    assert (np.load("out/y.npy") == 7).all()
    np.save("out/y.npy", np.load("out/y.npy") + 1)
    tilec.refuses(f"{RUN} -o out", "out/y.npy was not written by tilec")


def test_emitted_text_follows_the_kernel_until_it_is_edited(tilec):
    edit("scale.cpp", '"factor"', '"gain"')
    tilec("compile scale.cpp --emit hl -o .")
    edit("scale.mlir", '"gain"', '"mine"')
    tilec.refuses("compile scale.cpp --emit hl -o .", "scale.mlir has been edited since")
    tilec.refuses(f"{COMPILE} --emit hl -o .", "scale.mlir is the kernel file itself")


@pytest.mark.parametrize(("form", "extension"), [("hlgpu", "mlir"), ("llvm", "ll"), ("ptx", "ptx")])
def test_every_form_keeps_an_edited_or_foreign_file(tilec, form, extension):
    command = f"{COMPILE} --emit {form} --arch sm_80,sm_90a -o out"
    file = Path(f"out/scale.sm_90a.{extension}")
    tilec(command)
    tilec(command.replace("M=2", "M=4"))
    file.write_text(file.read_text() + "// Mine.\n")
    tilec.refuses(command, f"{file} has been edited since tilec wrote it")
    file.write_text("Mine.\n")
    tilec.refuses(command, f"{file} was not written by tilec")


@pytest.mark.parametrize(
    ("form", "message"),
    [("cubin", "already holds a kernel named scale, from "), ("hl", "from another kernel file, ")],
)
def test_two_files_with_one_kernel_name(tilec, form, message):
    first = Path("project/a%20 é\n/scale.mlir")
    first.parent.mkdir(parents=True)
    shutil.copy("scale.mlir", first)
    edit("scale.mlir", '"factor"', '"gain"')
    flags = f"--set M=2,N=8 --emit {form} -o"
    tilec(f"compile '{first}' {flags} project/out")
    os.rename("project", "moved")
    first = Path("moved", *first.parts[1:])
    tilec.refuses(f"compile scale.mlir {flags} moved/out", message + str(first.resolve()))
    # A kernel file that was renamed is the same kernel.
    first.unlink()
    tilec(f"compile scale.mlir {flags} moved/out")


def test_a_kernel_and_its_ir_share_a_folder(tilec):
    tilec("compile scale.cpp --set M=2,N=8 -o compiled")
    assert len(tilec.variants("compiled")) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("scale.h", "scale.h was not written by tilec"), ("scale.json", "not a tilec manifest")],
)
def test_compile_keeps_a_users_file(tilec, name, message):
    Path(name).write_text("{}")
    tilec.refuses(COMPILE, message)


def test_compile_keeps_an_edited_header_or_ptx(tilec):
    tilec(f"{COMPILE} -o out")
    (ptx,) = Path("out").glob("*.ptx")
    edit(ptx, "ret;", "trap;")
    tilec.refuses(f"{COMPILE} -o out", f"{ptx} has been edited")
    tilec(f"""{COMPILE} --config '{{"num_warps": 16}}' -o out""")
    assert "trap;" in ptx.read_text()
    edit("out/scale.h", "#endif", "int mine;\n#endif")
    tilec.refuses(f"{COMPILE} -o out", "out/scale.h has been edited")


def test_a_half_written_folder_is_completed(tilec):
    tilec(f"{COMPILE} -o out")
    whole = tilec.files()
    os.remove("out/scale.json")
    next(Path("out").glob("*.cubin")).write_bytes(b"")
    tilec(f"{COMPILE} -o out")
    assert tilec.files() == whole


@pytest.mark.parametrize(
    ("name", "message"),
    [("k.c", "was not written by tilec"), ("k.h", "was not written"), ("k.d", "is not a Makefile")],
)
def test_embed_keeps_a_users_file(tilec, name, message):
    command = "scale.mlir --set M=2,N=8 -o gen/k"
    for _ in range(2):
        tilec(command, program="tilec-embed")
    Path("gen", name).write_text("int mine;\n")
    tilec.refuses(command, f"gen/{name} {message}", program="tilec-embed")


@pytest.mark.parametrize(
    ("command", "name"),
    [(COMPILE, "scale.json"), (f"{COMPILE} --emit ptx", "scale.sm_100a.ptx"), (RUN, "y.npy")],
)
def test_a_link_and_a_mode_are_kept(tilec, inputs, command, name):
    os.mkdir("out")
    os.symlink("../elsewhere", f"out/{name}")
    tilec(f"{command} -o out")
    os.chmod("elsewhere", 0o640)
    before = os.stat("elsewhere")
    tilec(f"{command} -o out")
    assert os.readlink(f"out/{name}") == "../elsewhere"
    assert os.stat("elsewhere").st_ino != before.st_ino
    assert stat.S_IMODE(os.stat("elsewhere").st_mode) == 0o640


def test_one_output_that_cannot_be_written_stops_all(tilec, inputs):
    os.mkdir("out")
    os.mkfifo("out/total.npy")
    tilec.refuses(f"{RUN} -o out", "cannot write out/total.npy: it is not a plain file")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_kept(tilec):
    os.chmod("compiled/scale.json", 0o444)
    tilec.refuses(f"{COMPILE} -o compiled", "cannot write compiled/scale.json: Permission denied")
