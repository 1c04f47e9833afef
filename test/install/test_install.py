"""The CPack archive, unpacked somewhere else, and projects that build against it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TILEC_BUILD", HERE.parents[1] / "build")).resolve()
OVERLAP = "argument 'y' is written, so it may not overlap 'x'\n"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (archive,) = folder.glob("tilec-*.tar.gz")
    run("tar", "-xf", archive, "-C", folder)
    shutil.rmtree(folder / "_CPack_Packages")
    moved = (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "my tools")
    if (BUILD / "cuda").exists():
        (moved / "cuda").symlink_to(BUILD / "cuda")
    return moved


def check_it_stands_alone(prefix):
    for file in [*prefix.glob("bin/*"), *prefix.glob("lib/*.so")]:
        dynamic = run("readelf", "--dynamic", file)
        assert re.findall(r"R(?:UN)?PATH.*\[(.*)\]", dynamic) == ["$ORIGIN/../lib"]
        assert not re.search("LLVM|MLIR|cuda", dynamic)
    for file in prefix.glob("lib/cmake/tilec/*"):
        assert str(HERE.parents[1]) not in file.read_text()
    assert "libtilec.so" not in run("readelf", "--dynamic", prefix / "lib/libtilec_runtime.so")


def check_the_runtime_is_small(prefix):
    symbols = run("nm", "--size-sort", "--demangle", BUILD / "lib/libtilec_runtime.so").splitlines()
    emulator = sum(int(line.split()[0], 16) for line in symbols if "tilec::emulator::" in line)
    assert (prefix / "lib/libtilec_runtime.so").stat().st_size - emulator < 1e6


def check_the_five_ops(prefix, folder):
    tilec, kernels = prefix / "bin/tilec", prefix / "share/tilec/kernels"
    heads = dict.fromkeys(["gdn_recompute_w_u", "gdn_chunk_fwd_h", "gdn_chunk_fwd_o"], "K=16,V=16")
    for op, sizes in ({"causal_conv1d": "W=4", "fp8_quant": "G=16"} | heads).items():
        run(tilec, "compile", kernels / f"{op}.cpp", "--set", sizes, cwd=folder)
        assert list(folder.glob(f"{op}.*.cubin"))
    assert ": ok" in run(tilec, "check", kernels / "fp8_quant.cpp", "--set", "G=16,T=2,H=32")
    assert (kernels / "selftest/cases.json").exists()
    assert "--hl" in run(prefix / "bin/tile-opt", "--help")


def check_a_project(prefix, source, language, main, generator):
    shutil.copytree(HERE / "inputs", source)
    (source / "main.c").rename(source / main)
    build = source / "build"
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLANGUAGE={language}", f"-DMAIN={main}"]
    run("cmake", "-S", source, "-B", build, "-G", generator, *settings)
    run("cmake", "--build", build)
    assert run(build / "app") == "448 1, 1.00 2.00\n" + OVERLAP
    assert "libtilec.so" not in run("readelf", "--dynamic", build / "app")

    assert "Compiling the kernel" not in run("cmake", "--build", build)
    (source / "amount.h").write_text("constexpr int amount = 449;")
    assert re.findall(r"Compiling the kernel (\w+)", run("cmake", "--build", build)) == ["shift"]
    assert run(build / "app") == "896 449, 2.00 3.00\n" + OVERLAP

    table = '{"version": 1, "rows": [{"config": {"num_warps": 1}}]}'
    (source / "shift.configs.json").write_text(table)
    assert re.findall(r"Compiling the kernel (\w+)", run("cmake", "--build", build)) == ["shift"]


def check_compiling_at_run_time(source):
    def jit(file):
        environment = os.environ | {"TILEC_CACHE": str(source / "cache")}
        return run(source / "build/jit", file, cwd=source, env=environment)

    assert jit("shift.cpp") == "shift compiled 469\n"
    assert jit("shift.cpp") == "shift cached 469\n"
    assert jit("absent.cpp").startswith(f"refused: cannot read {source}/absent.cpp")


def check_the_documented_project(prefix, source):
    page = (prefix / "share/doc/tilec/c_and_cpp.md").read_text()
    project, code = re.findall(r"```c(?:make)?\n(.*?)```", page, re.DOTALL)[:2]
    source.mkdir()
    (source / "CMakeLists.txt").write_text(project)
    (source / "main.c").write_text(code + "int main(void) { return 0; }")
    run("cmake", "-S", source, "-B", source / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", source / "build")


# One test, so that the archive is made once however many workers there are.
def test_the_archive(prefix, tmp_path):
    check_it_stands_alone(prefix)
    check_the_runtime_is_small(prefix)
    check_the_five_ops(prefix, tmp_path)
    check_a_project(prefix, tmp_path / "in c [1]", "C", "main.c", "Unix Makefiles")
    check_a_project(prefix, tmp_path / "in c++ [1]", "CXX", "main.cpp", "Ninja")
    check_compiling_at_run_time(tmp_path / "in c++ [1]")
    check_the_documented_project(prefix, tmp_path / "documented")
