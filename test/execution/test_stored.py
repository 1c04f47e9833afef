"""What tilec 0.1.0 wrote still opens, and means the same.

stored/ has its output for the two sources there, which must never be written again: a compiled
folder less its cubins and header, `hl` IR, and a config table beside that IR.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from execution.devices import BUILD, Compiled, Device, tilec, variants_in
from execution.formats import rounded, whole

STORED = Path(__file__).with_name("stored")
EVERY_OP = STORED / "every_op.mlir"


def check_packed(kernel):
    x, bias, index = whole(20, 8), whole(8, 8), np.arange(20)[:, None]
    for begin, length in [(0, 3), (6, 8), (17, 5), (4, 0)]:
        inside = (index >= begin) & (index < begin + length)
        inputs = {"x": np.where(inside, x, np.nan), "bias": bias, "begin": begin, "length": length}
        expected = {
            "y": inputs["x"] + bias[(index[:, 0] - begin) % 8],
            "total": (x * inside).sum(0),
        }
        kernel.check(inputs, expected)
        kernel.check(inputs, expected, misaligned="x")


def test_a_folder_with_tensor_maps_runs():
    kernel = Compiled("emulator", STORED / "packed")
    starts = [each["start"] for each in kernel.variants[0]["launches"][0]["tensor_maps"]]
    assert starts[:3] == [["*", -8, 8], 0, ["*", -8, 8]]
    check_packed(kernel)


def test_its_ptx_runs_on_a_gpu(gpu, tmp_path):
    if gpu.arch != "sm_90a":
        pytest.skip("it was compiled for sm_90a")
    folder = shutil.copytree(STORED / "packed", tmp_path / "packed")
    ptxas = Path(os.environ.get("CUDA_HOME", BUILD / "cuda"), "bin/ptxas")
    for ptx in folder.glob("*.ptx"):
        command = [
            ptxas if ptxas.exists() else "ptxas",
            "--gpu-name=sm_90a",
            ptx,
            "-o",
            ptx.with_suffix(".cubin"),
        ]
        subprocess.run(command, check=True)
    manifest = json.loads((folder / "packed.json").read_text())
    for variant in manifest["variants"]:
        variant["checksums"] = {}
    (folder / "packed.json").write_text(json.dumps(manifest))
    check_packed(Compiled("gpu", folder))


def test_its_variants_survive_a_compile_into_the_folder(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "packed", tmp_path / "packed")
    monkeypatch.chdir(STORED)
    tilec("compile", "packed.cpp", "--arch", "sm_80", "-o", folder)
    assert [each["arch"] for each in variants_in(folder)] == ["sm_90a", "sm_90a", "sm_80", "sm_80"]
    check_packed(Compiled("emulator", folder))


def check_every_op(kernel, factor):
    m, limit = 70, 5
    x, a, b = whole(m, 16).astype(float), whole(m, 48), whole(48, 16)
    order = np.random.default_rng(0).permutation(m)
    shifted = np.r_[x[2 : 2 + limit], np.zeros((m - limit, 16))]
    rows = [
        np.exp(x) / np.exp(x).sum(1, keepdims=True),
        x[:, ::-1].cumsum(1)[:, ::-1],
        np.maximum.accumulate(x, 1),
        x[order],
        rounded(x * 5, "e4m3")[order.argsort()],
        x.reshape(m, 4, 4).transpose(0, 2, 1).reshape(m, 16),
        np.c_[x[:, 8:], x[:, np.arange(8) // 2]],
        np.where(x > 0, shifted, -1),
    ]
    numbers = [
        x.argmax(1),
        x[:, 3].astype(np.float32).view(np.int32),
        [int(each).bit_count() for each in order],
        np.arange(m) - 2**limit,
    ]
    expected = {
        "product": a @ b * factor,
        "rows": rows,
        "numbers": numbers,
        "counts": [sum(range(0, m, 2)), sum(range(1, m, 2)), sum(range(m))],
        "pairs": x.sum(1).reshape(-1, 2).min(1),
    }
    inputs = {"x": x, "a": a, "b": b, "order": order, "limit": limit}
    kernel.check(inputs, expected, atol=1e-6)


def test_the_evaluator_runs_the_ir(reference):
    check_every_op(reference.load(EVERY_OP, {}), factor=1)


# Each row of the table has a `factor`, which shows in the result.
@pytest.mark.parametrize(("arch", "factor"), [("sm_89", 2), ("sm_90a", 4), ("sm_100f", 2)])
def test_the_ir_compiles_with_its_row_of_the_table(tmp_path, arch, factor):
    kernel = Device("emulator", arch, tmp_path).load(EVERY_OP, K=48)
    table = json.loads(EVERY_OP.with_suffix(".configs.json").read_text())
    (row,) = (each for each in table["rows"] if each.get("arch", "")[:4] == arch[:4])
    assert kernel.variants[0]["config"]["block_sizes"] == row["config"]["block_sizes"]
    check_every_op(kernel, factor)
