"""Scans, and reductions with a combiner of the kernel's own."""

import numpy as np
import pytest
from execution.formats import whole


@pytest.mark.parametrize(
    ("dtype", "blocks", "warps"),
    [
        ("f32", (16, 128), 4),
        ("bf16", (3, 100), 8),
        ("i8", (1, 1), 1),
        ("bool", (40, 2), 2),
        ("f32", (1, 256), 8),
        ("f32", (256, 2), 16),
        # Each warp scans its own segment of a row first.
        ("f32", (16, 256), 8),
    ],
    ids=str,
)
def test_sums_stop_at_a_ragged_edge_from_either_end(anywhere, dtype, blocks, warps):
    x = whole(21, 150, bound=20) if dtype != "bool" else whole(21, 150) > 0
    y = np.zeros((4, *x.shape))
    for top in range(0, 21, blocks[0]):
        for left in range(0, 150, blocks[1]):
            box = np.s_[top : top + blocks[0], left : left + blocks[1]]
            for axis in (0, 1):
                y[2 * axis][box] = (x[box] + 1).cumsum(axis)
                y[2 * axis + 1][box] = np.flip(np.flip(x[box] + 1, axis).cumsum(axis), axis)
    kernel = anywhere.load("scans:sums", {"block_sizes": blocks, "num_warps": warps}, dtype=dtype)
    kernel.check({"x": x}, {"y": y})


@pytest.mark.parametrize("width", [1, 37, 1024])
def test_a_combiner_of_several_tiles_keeps_their_order(anywhere, width):
    a, b = whole(5, width, bound=40) + 41, whole(5, width, bound=40, seed=1) + 40
    states = np.zeros((2, 5, width), int)
    for history, order in zip(states, (range(width), range(width)[::-1]), strict=True):
        state = 0
        for i in order:
            history[:, i] = state = (a[:, i] * state + b[:, i]) % 101
    expected = {"states": states, "last": np.stack([states[0, :, -1], b[:, -1]], 1)}
    anywhere.load("scans:recurrence", N=width).check({"a": a, "b": b, "modulus": 101}, expected)


def test_argmax_takes_the_first_of_equals_or_a_nan(anywhere):
    x = whole(9, 48) - 5.0
    x[0, [7, 30]], x[1], x[2] = np.nan, -np.inf, np.inf
    with np.errstate(invalid="ignore"):
        expected = {
            "places": [x.argmax(1), x.argmin(1)],
            "centred": x - x.mean(1, keepdims=True),
            "products": np.where(x < -3, 2, 1).cumprod(1).astype(np.int64),
        }
    anywhere.load("scans:statistics", N=48).check({"x": x}, expected, atol=1e-6)
