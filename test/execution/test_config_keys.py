"""A config changes speed, not meaning. Each case also shows that its key reached the code."""

import re

import pytest
from execution.devices import PLAIN
from execution.formats import whole

BASE = {"block_sizes": [32, 32, 32], "num_warps": 4, "num_stages": 2}


def checked_matmul(device, config):
    kernel = device.load(PLAIN / "matmul.cpp", BASE | config, dtype="f16", M=70, N=72, K=168)
    a, b = whole(70, 168, bound=3), whole(168, 72, bound=3)
    kernel.check({"a": a, "b": b}, {"c": a @ b})
    (launch,) = kernel.variants[0]["launches"]
    (ptx,) = kernel.folder.glob("*.ptx")
    return launch, ptx.read_text()


@pytest.mark.parametrize("warps", [1, 2, 8, 16, 32])
def test_num_warps(device, warps):
    launch, _ = checked_matmul(device, {"num_warps": warps})
    assert launch["threads"] == 32 * warps


@pytest.mark.parametrize(
    ("blocks", "tiles"),
    [([1, 128, 16], 70), ([17, 48, 65], 10), ([100, 3, 24], 24), ([64, 64, 1], 4)],
    ids=str,
)
def test_block_sizes(device, blocks, tiles):
    launch, _ = checked_matmul(device, {"block_sizes": blocks})
    assert launch["grid"] == [tiles, 1, 1]


@pytest.mark.parametrize("config", [{"num_stages": 5}, {"range_num_stages": [0, 5]}], ids=str)
def test_stages(device, config):
    launch, ptx = checked_matmul(device, config)
    operand_bytes = 2 * 32 * 32 * 2
    assert "cp.async" in ptx
    assert launch["shared_bytes"] >= 4 * operand_bytes


@pytest.mark.parametrize("factor", [2, 4])
def test_range_unroll_factors(device, factor):
    _, rolled = checked_matmul(device, {})
    _, unrolled = checked_matmul(device, {"range_unroll_factors": [0, factor]})
    assert unrolled.count("mma.sync") >= factor * rolled.count("mma.sync") > 0


def test_maxnreg(device):
    config = {"block_sizes": [64, 64, 32], "num_warps": 2}
    free, _ = checked_matmul(device, config)
    capped, _ = checked_matmul(device, config | {"maxnreg": 48})
    assert capped["registers"] <= 48 < free["registers"]


def test_the_least_maxnreg_still_compiles_a_dot(device):
    launch, ptx = checked_matmul(device, {"maxnreg": 24})
    assert "mma.sync" in ptx
    assert launch["registers"] <= 32


@pytest.mark.parametrize(
    ("policies", "hints"),
    [(["first", "last"], ["first", "last"]), ({"b": "last"}, ["last"])],
    ids=str,
)
def test_load_eviction_policies(device, policies, hints):
    _, ptx = checked_matmul(device, {"load_eviction_policies": policies, "num_stages": 1})
    assert set(re.findall(r"evict_(first|last)", ptx)) == set(hints)


def test_a_prefetched_load_takes_no_eviction_hint(device):
    """ptxas 13 miscompiles a cp.async that has one."""
    _, ptx = checked_matmul(device, {"load_eviction_policies": ["first", "last"]})
    assert "cp.async" in ptx
    assert "cache_hint" not in ptx


@pytest.mark.parametrize("pid_type", ["persistent_blocked", "persistent_interleaved"])
def test_a_persistent_grid_reuses_its_ring(device, pid_type):
    config = {"pid_type": pid_type, "block_sizes": [16, 16, 32], "num_stages": 3}
    launch, _ = checked_matmul(device, config | {"l2_groupings": [2]})
    assert "sm_count" in str(launch["grid"])
