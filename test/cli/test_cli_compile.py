"""`tilec compile`: its forms, and the folder that it keeps."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"


def listed(tilec, folder="out"):
    """The files that the manifest accounts for."""
    stems = [f"scale.{each['arch']}.{each['name']}" for each in tilec.variants(folder)]
    return {"scale.h", "scale.json"} | {stem + end for stem in stems for end in (".ptx", ".cubin")}


@pytest.mark.parametrize(
    ("form", "file", "text"),
    [
        ("hl", "scale.mlir", "hl.kernel @scale"),
        ("hlgpu", "scale.sm_100a.mlir", 'hlgpu.launch "scale_0"'),
        ("llvm", "scale.sm_100a.ll", "ptx_kernel void @scale_0("),
        ("ptx", "scale.sm_100a.ptx", ".target sm_100a"),
    ],
)
def test_a_text_form_is_printed_or_else_written(tilec, form, file, text):
    printed = tilec(f"compile scale.mlir --emit {form}").stdout
    assert text in printed
    assert tilec(f"compile scale.mlir --emit {form} -o new/folder").stdout == ""
    assert os.listdir("new/folder") == [file]
    *lines, stamp = Path("new/folder", file).read_text().splitlines()
    assert lines == printed.splitlines()
    assert stamp.startswith(f"{';' if form == 'llvm' else '//'} Written by tilec from ../../scale.")


def test_what_a_kernel_prints_stays_out_of_the_emitted_text(tilec):
    Path("loud.cpp").write_text(
        '#include <cstdio>\n#include <tilec/hl.h>\nHL_KERNEL(k) { std::puts("tracing"); }'
    )
    result = tilec("compile loud.cpp --emit hl")
    assert result.stdout.startswith("module {")
    assert result.stderr == "tracing\n"


def test_dynamic_sizes_get_two_variants_for_each_target(tilec):
    result = tilec("compile scale.mlir --arch sm_100,sm_90a --size-variants=false -o out")
    assert result.stdout == "compiled scale for sm_100a, sm_90a into out\n"
    kinds = [(each["arch"], each["name"].split("-")[0]) for each in tilec.variants()]
    assert sorted(kinds) == [(a, k) for a in ("sm_100a", "sm_90a") for k in ("aligned", "general")]
    assert set(os.listdir("out")) == listed(tilec)
    assert {file.read_bytes()[:4] for file in Path("out").glob("*.cubin")} == {b"\x7fELF"}


def test_the_general_variant_can_be_left_out(tilec):
    tilec("compile scale.mlir --arch sm_80 --general-variant=false -o out")
    assert {each["name"].split("-")[0] for each in tilec.variants()} == {"aligned"}


def test_variants_accumulate_and_one_for_the_same_calls_is_replaced(tilec):
    tilec("compile scale.mlir --set M=2,N=8 -o out")
    tilec("""compile scale.mlir --set M=4,N=8 --config '{"num_warps": 1}' -o out""")
    kept, replaced = tilec.variants()
    tilec("""compile scale.mlir --set M=4,N=8 --config '{"num_warps": 2}' -o out""")
    first, second = tilec.variants()
    assert first == kept
    assert [each["launches"][0]["threads"] for each in (replaced, second)] == [32, 64]
    assert set(os.listdir("out")) == listed(tilec)


def test_compiles_into_one_folder_at_once_keep_each_others_variants(tilec):
    jobs = [tilec.start(f"compile scale.mlir --set M={m},N=8 -o out") for m in (1, 2, 3, 4)]
    assert [job.communicate()[1] for job in jobs] == [""] * 4
    assert len(tilec.variants()) == 4


@pytest.mark.parametrize(
    ("folder", "edited"),
    [("-plain", "scale.cpp"), ('it\'s "ядро" 核 $1 #2 100%,a:b\\c', "offset.h")],
)
def test_an_edit_drops_the_old_variants_whatever_the_path(tilec, folder, edited):
    os.mkdir(folder)
    for name in ("scale.cpp", "offset.h"):
        shutil.move(name, folder)
    out = f"./{folder}/out"
    paths = f"-o {shlex.quote(out)} -- {shlex.quote(folder)}/scale.cpp"
    tilec(f"compile --set M=2,N=8 {paths}")
    with Path(folder, edited).open("a") as file:
        file.write("constexpr int added = 0;\n")
    assert "source has changed" in tilec(f"compile --set M=4,N=8 {paths}").stderr
    assert len(tilec.variants(out)) == 1
    assert set(os.listdir(out)) == listed(tilec, out)
    assert ": ok" in tilec(f"check --set M=4,N=8 -- {shlex.quote(folder)}/scale.cpp").stdout


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_an_edit_is_seen_in_a_header_that_the_compiler_takes_for_the_systems(tilec, compiler):
    folder = Path("a\tb\nc\\ d\\")
    folder.mkdir()
    shutil.move("offset.h", folder)
    found = {"CPLUS_INCLUDE_PATH": str(folder), "TILEC_CXX": compiler}
    tilec("compile scale.cpp --set M=2,N=8 -o out", **found)
    (folder / "offset.h").write_text("constexpr int offset = 2;")
    assert "source has changed" in tilec("compile scale.cpp --set M=4,N=8 -o out", **found).stderr
    assert len(tilec.variants()) == 1


def test_a_folder_takes_one_list_of_arguments(tilec):
    Path("k.cpp").write_text(
        '#include <tilec/hl.h>\nHL_KERNEL(k) { hl::output("y", hl::f32, {1});\n'
        'if (hl::option("bias", false)) hl::scalar("b", hl::f32); }'
    )
    tilec("compile k.cpp -o out")
    tilec.refuses("compile k.cpp --set bias=true -o out", "that take other arguments")


def test_the_header_is_c(tilec):
    Path("use.c").write_text(
        '#include "compiled/scale.h"\n'
        "tilec_status use(const tilec_kernel *kernel, const tilec_argument *a) {\n"
        "  return scale_launch(kernel, a[0], a[1], a[2], a[3], 0);\n}\n"
    )
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    assert subprocess.run(["cc", *flags, "-I", INCLUDE, "use.c"], check=False).returncode == 0
