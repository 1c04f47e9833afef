"""`tilec tune`. The search itself is tested without a GPU, in test/unit."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest
from execution.devices import SHIPPED
from execution.memory import gpu_arch

needs_gpu = pytest.mark.skipif(not gpu_arch(), reason="there is no GPU")


def test_a_table_with_comments_is_not_rewritten(tilec):
    (tilec.folder / "scale.configs.json").write_text('// Mine.\n{"version": 1, "rows": []}')
    tilec.refuses("tune scale.cpp", "scale.configs.json has comments")


def test_a_users_file_is_not_taken_for_the_log(tilec):
    Path("scale.tuning").write_text("1 warp was slow.\n")
    tilec.refuses("tune scale.cpp", "scale.tuning is not a log of tilec's")


@pytest.fixture
def fake_gpu(tilec, monkeypatch):
    """A driver whose kernels do nothing, and a kernel for which that is right."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tilec.program().parents[1] / "test/runtime"))
    Path("idle.cpp").write_text("""
        #include <tilec/hl.h>
        HL_KERNEL(scale) {
          auto x = hl::inout("x", hl::i32, {64});
          for (auto i : hl::tile(64))
            x[i] = x[i] | x[i];
        }""")


def test_a_table_keeps_its_notes_its_link_and_its_mode(tilec, fake_gpu):
    other = {"_why": "measured", "arch": "sm_80", "config": {"_note": [1], "num_warps": 2}}
    table = {"_comment": "Mine.", "version": 1, "owner": {"team": "a"}, "rows": [other]}
    Path("shared.json").write_text(json.dumps(table))
    os.chmod("shared.json", 0o600)
    os.symlink("shared.json", "idle.configs.json")
    tilec("tune idle.cpp --budget 0")
    written = json.loads(Path("shared.json").read_text())
    assert written["rows"].pop()["arch"] == "sm_90a"
    assert written == table
    assert os.readlink("idle.configs.json") == "shared.json"
    assert stat.S_IMODE(os.stat("shared.json").st_mode) == 0o600


def test_a_failure_of_the_machine_is_no_verdict_on_a_config(tilec, fake_gpu):
    ptxas = Path("toolkit/bin/ptxas")
    ptxas.parent.mkdir(parents=True)
    ptxas.write_text("#!/bin/sh\nkill -KILL $$\n")
    ptxas.chmod(0o755)
    tilec.refuses("tune idle.cpp --budget 0", "ptxas was stopped by a signal", CUDA_HOME="toolkit")
    assert "best of 1 configs" in tilec("tune idle.cpp --budget 0").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--budget -1", "--budget must be a finite number"),
        ("--shape M=1,N", "--shape takes name=value, not 'N'"),
    ],
)
def test_bad_usage(tilec, flags, message):
    tilec.refuses(f"tune scale.cpp {flags}", message, status=2)


@needs_gpu
def test_each_shape_gets_a_row_that_compile_uses(tilec):
    """The kernel adds into an argument, so a candidate is wrong unless that is restored."""
    report = tilec("tune scale.cpp --set M=300 --shape N=64 --shape N=1000 --budget 1").stdout
    assert len(re.findall(r"[\d.]+ us .* best of \d+ configs", report)) == 2
    rows = json.loads((tilec.folder / "scale.configs.json").read_text())["rows"]
    assert [row["set"] for row in rows] == [{"M": 300, "N": n, "dtype": "f32"} for n in (64, 1000)]
    assert not (tilec.folder / "scale.tuning").exists()

    tilec(f"compile scale.cpp --set M=300,N=1000 --arch {gpu_arch()} -o out")
    assert tilec.variants()[0]["config"] == rows[1]["config"]


@needs_gpu
def test_no_config_of_a_deep_fp8_matmul_is_taken_for_wrong(tilec):
    shutil.copy(SHIPPED / "examples/fp8_matmul.cpp", tilec.folder)
    tilec("tune fp8_matmul.cpp --shape M=1024,N=1024,K=4096 --budget 6")
    (row,) = json.loads(Path("fp8_matmul.configs.json").read_text())["rows"]
    assert row["config"].get("mma") != "sync"


@pytest.mark.skipif(gpu_arch() in (None, "sm_80", "sm_86", "sm_89"), reason="it needs clusters")
def test_a_candidate_that_writes_half_of_a_large_output_is_rejected(tilec, wrap_ptxas):
    """Odd CTAs leave at once in every candidate without a cluster, so those look the fastest."""
    toolkit = wrap_ptxas(r"""
        leave='{ .reg .pred odd; .reg .b32 cta; mov.u32 cta, %ctaid.x; and.b32 cta, cta, 1;'
        leave+=' setp.eq.u32 odd, cta, 1; @odd exit; }'
        for file in "$@"; do
          if [[ $file == *.ptx ]] && ! grep -q reqnctapercluster "$file"; then
            sed -i "s/^{\$/{ $leave/" "$file"
          fi
        done""")
    shutil.copy(SHIPPED / "examples/matmul.cpp", tilec.folder)
    command = """tune matmul.cpp --shape M=4096,N=14336,K=4096 --config '{"num_ctas": 2}'"""
    assert "far from a checked" in tilec(f"{command} --budget 20", 70, CUDA_HOME=toolkit).stderr
    (row,) = json.loads(Path("matmul.configs.json").read_text())["rows"]
    assert row["config"]["num_ctas"] > 1


def test_a_range_of_sizes_gets_a_row(tilec, fake_gpu):
    Path("idle.cpp").write_text(
        Path("idle.cpp")
        .read_text()
        .replace("64", "N")
        .replace("auto x", 'auto [N] = hl::dims("N"); auto x')
    )
    tilec("tune idle.cpp --shape N=1..64 --shape N=65.. --budget 0")
    rows = json.loads(Path("idle.configs.json").read_text())["rows"]
    assert [row["set"] for row in rows] == [{"N": [1, 64]}, {"N": [65, None]}]
    tilec.refuses("tune idle.cpp --shape N=60..70 --budget 0", "N=60..70 overlaps N=1..64 of row 1")
    tilec.refuses("tune idle.cpp --shape N=9..8", "N=9..8 is an empty range", status=2)
