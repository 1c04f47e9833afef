"""hl::sort, hl::argsort, hl::topk and hl::histogram."""

import numpy as np
import pytest
from execution.formats import STORAGE, normal, rounded, whole

SPECIALS = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, -1e-40, 6e-8, -3e38]


def data(dtype, *shape):
    """Has many equal elements, and the dtype's extremes."""
    rng = np.random.default_rng(shape)
    if dtype == "bool":
        return whole(*shape) > 0
    if dtype[0] in "iu":
        info = np.iinfo(STORAGE[dtype])
        x = rng.integers(info.min, info.max, shape, STORAGE[dtype])
        common = np.array([info.min, info.max, 0, 1, info.max - 1], x.dtype)
        return np.where(rng.random(shape) < 0.4, rng.choice(common, shape), x)
    x = np.where(rng.random(shape) < 0.3, whole(*shape), normal(*shape))
    return rounded(np.where(rng.random(shape) < 0.1, rng.choice(SPECIALS, shape), x), dtype)


def order_of(x, axis, descending):
    if not descending:
        return x.argsort(axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, kind="stable"), axis)


def check(kernel, inputs, expected):
    """Tells -0 from 0."""
    results = kernel.run(inputs, {name: x.shape for name, x in expected.items()})
    for name, x in expected.items():
        np.testing.assert_array_equal(results[name], x, err_msg=name)
        assert (np.signbit(results[name]) == np.signbit(x))[x == 0].all(), name


@pytest.mark.parametrize(
    ("devices", "dtype", "blocks", "warps", "axis", "descending"),
    [
        ("sm_90a", "f32", (4, 100), 4, 1, False),
        ("sm_100a", "f32", (1, 1000), 8, 1, True),
        ("sm_86", "f32", (20, 3), 2, 0, True),
        ("sm_80", "bf16", (3, 300), 4, 1, True),
        ("sm_90a", "f16", (32, 16), 4, 0, False),
        ("sm_80", "e5m2", (2, 20), 1, 1, False),
        ("sm_100a", "i64", (2, 200), 4, 1, True),
        ("sm_90a", "i32", (5, 1), 1, 1, False),
        ("sm_80", "u8", (8, 7), 4, 1, True),
        ("sm_100a", "bool", (7, 8), 1, 0, False),
    ],
    indirect=["devices"],
    ids=str,
)
def test_a_sort_is_stable_and_stops_at_a_ragged_edge(
    devices, dtype, blocks, warps, axis, descending
):
    x = data(dtype, blocks[0] * 3 // 2 + 1, blocks[1] * 3 // 2 + 1)
    values, indices = np.zeros_like(x), np.zeros(x.shape, int)
    for top in (0, blocks[0]):
        for left in (0, blocks[1]):
            box = np.s_[top : top + blocks[0], left : left + blocks[1]]
            indices[box] = order_of(x[box], axis, descending)
            values[box] = np.take_along_axis(x[box], indices[box], axis)
    config = {"block_sizes": blocks, "num_warps": warps}
    for device in devices:
        kernel = device.load("sorts:tiles", config, dtype=dtype, axis=axis, descending=descending)
        check(kernel, {"x": x}, {"values": values, "indices": indices})


@pytest.mark.parametrize(
    ("devices", "dtype", "width", "k", "config"),
    [
        ("sm_90a", "f32", 250, 6, {"block_sizes": [8]}),
        ("sm_100a", "bf16", 1500, 40, {"block_sizes": [1], "num_warps": 8}),
        ("sm_80", "i32", 70, 1, {"block_sizes": [2]}),
        ("sm_90a", "f32", 1000, 10, {"block_sizes": [2], "reduction_loops": [128]}),
        ("sm_80", "i64", 333, 3, {"block_sizes": [3], "reduction_loops": [24]}),
    ],
    indirect=["devices"],
    ids=str,
)
def test_topk_is_the_start_of_a_reversed_sort(devices, dtype, width, k, config):
    x, factors = data(dtype, 5, width), np.where(whole(width) < 0, -1, 1)
    # All of the largest in one place of the pieces, none but ties, and none but the least value.
    x[1], x[2], x[3] = np.arange(width) % 8 == 3, factors, 0
    if dtype[0] != "i":
        x[3] = -np.inf * factors
    for device in devices:
        kernel = device.load("sorts:largest", config, dtype=dtype, N=width, k=k)
        for length in (width, width - 19, max(k - 1, 1)):
            products = (x * factors.astype(x.dtype))[:, :length]
            indices = order_of(products, 1, descending=True)[:, :k]
            found = {"values": np.take_along_axis(products, indices, 1), "indices": indices}
            found = {name: np.pad(y, [(0, 0), (0, k - y.shape[1])]) for name, y in found.items()}
            check(kernel, {"x": x, "factors": factors, "length": length}, found)


@pytest.mark.parametrize(
    ("devices", "dtype", "width", "bins", "config"),
    [
        ("sm_90a", "i32", 100, 37, {"block_sizes": [8]}),
        ("sm_80", "i64", 3, 1, {"block_sizes": [2]}),
        ("sm_100a", "u8", 500, 256, {"block_sizes": [3], "reduction_loops": [64]}),
    ],
    indirect=["devices"],
    ids=str,
)
def test_a_histogram_counts_only_valid_elements_that_have_a_bin(
    devices, dtype, width, bins, config
):
    x = whole(13, width, bound=bins + 2).astype(STORAGE[dtype])
    if dtype == "i64":
        x[::2] += 1 << 32
    counts = [(x == i).sum() for i in range(bins)]
    for device in devices:
        kernel = device.load("sorts:counts", config, dtype=dtype, N=width, bins=bins)
        kernel.check({"x": x}, {"y": counts})
