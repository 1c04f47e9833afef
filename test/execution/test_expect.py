"""hl::expect."""

import re
import subprocess

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.devices import BUILD, Device, source_flags, tilec

PERSISTENT = {"pid_type": "persistent_interleaved", "expect_on_gpu": True}
IN_X = r"expectations\.cpp:10: .*hl::expect fails in tile \[1, 2\]: x must be 100% positive"


def ones(but_for=None):
    x = np.ones((7, 45))
    if but_for:
        x[but_for] = np.nan
    return x


@pytest.mark.parametrize(
    ("name", "arch", "config"),
    [
        ("reference", "sm_90a", {}),
        ("emulator", "sm_80", {}),
        ("emulator", "sm_90a", PERSISTENT),
        ("emulator", "sm_100a", {"num_warps": 1}),
    ],
    ids=str,
)
def test_a_failure_names_the_line_and_the_tile(tmp_path, name, arch, config):
    kernel = Device(name, arch, tmp_path).load("expectations", config)
    kernel.check({"x": ones(), "limit": 7}, {"y": ones()})
    with pytest.raises(TilecError, match=IN_X):
        kernel.run({"x": ones(but_for=(5, 44)), "limit": 7}, {"y": (7, 45)})
    with pytest.raises(TilecError, match=r"cpp:11: .*in tile \[2, 0\]: too many rows"):
        kernel.run({"x": ones(), "limit": 6}, {"y": (7, 45)})


def test_only_a_config_that_asks_gets_a_trap():
    def ptx(config):
        return tilec("compile", *source_flags("expectations", config, {}), "--emit=ptx")

    assert "trap;" in ptx(PERSISTENT)
    assert "trap;" not in ptx({})


def test_a_gpu_tests_it_only_if_the_config_asks(gpu, tmp_path):
    x = ones(but_for=(5, 44))
    gpu.load("expectations").check({"x": x, "limit": 7}, {"y": x})
    gpu.load("expectations", PERSISTENT).check({"x": ones(), "limit": 7}, {"y": ones()})
    # A trap spoils its process's context, so this has a process of its own.
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "limit.npy", 7)
    flags = [f"--input={name}={tmp_path / name}.npy" for name in ("x", "limit")]
    flags += [*source_flags("expectations", PERSISTENT, {}), "--device=gpu", "-o", tmp_path / "y"]
    done = subprocess.run([BUILD / "bin/tilec", "run", *flags], capture_output=True, text=True)
    assert done.returncode != 0
    assert re.search(IN_X, done.stdout), done.stdout + done.stderr
