"""Products that TMA adds to their tensor, or stores in pieces."""

import pytest
from execution.formats import whole

REDUCE = "cp.reduce.async.bulk.tensor"
PERSISTENT = {"pid_type": "persistent_interleaved"}


def check(device, config, adds=False, dtype="f32"):
    kernel = device.load("epilogues", config, adds=adds, dtype=dtype, M=136, N=264, K=72)
    a, b, c = whole(136, 72, bound=1), whole(72, 264, bound=1), whole(136, 264)
    kernel.check({"a": a, "b": b, "c": c}, {"c": a @ b + adds * c})
    return kernel


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "i32", "i64"])
def test_an_atomic_sum_of_a_product_goes_by_tma(native, dtype):
    kernel = check(native, {"block_sizes": [128, 32, 32]}, adds=True, dtype=dtype)
    assert REDUCE in kernel.ptx
    assert "red.global" not in kernel.ptx


def test_atomic_indexing_turns_that_off(native):
    config = {"block_sizes": [128, 32, 32], "atomic_indexing": "pointer"}
    assert REDUCE not in check(native, config, adds=True).ptx


@pytest.mark.parametrize(("count", "warps", "adds"), [(2, 4, False), (4, 8, False), (8, 8, True)])
def test_subtiles_need_less_shared_memory(native, count, warps, adds):
    config = PERSISTENT | {"block_sizes": [128, 128, 32], "num_warps": warps, "num_stages": 2}
    launches = [
        check(native, config | {"epilogue_subtile": each}, adds).variants[0]["launches"][0]
        for each in (None, count)
    ]
    buffers, tile_bytes = 1 if count == 2 else 2, 128 * 128 * 4
    saved = launches[0]["shared_bytes"] - launches[1]["shared_bytes"]
    assert saved == tile_bytes - buffers * tile_bytes // count
