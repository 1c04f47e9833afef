"""Reductions, and what infinities and NaNs may and may not reach."""

import numpy as np
import pytest
from execution.formats import FLOATS, whole


@pytest.mark.parametrize(
    ("dtype", "shape", "warps"),
    [
        ("f32", (3, 17, 48), 8),
        ("f32", (1, 65, 1), 1),
        ("f16", (5, 2, 100), 4),
        ("bf16", (33, 3, 4), 2),
        ("i32", (2, 3, 5), 32),
        ("i64", (7, 9, 6), 4),
        ("bool", (3, 2, 33), 4),
    ],
    ids=str,
)
def test_each_axis(anywhere, dtype, shape, warps):
    # Their sums are too large for a narrow float, and those of i64 for an i32.
    x = (
        whole(*shape, bound=100) + 101
        if dtype in ("f16", "i32")
        else whole(*shape, bound=100) - 101
    )
    x = {"i64": x * (2**40 + 1), "bool": x % 3 == 0}.get(dtype, x)
    expected = {f"y{i}": np.stack([x.sum(i), x.max(i), x.min(i)]) for i in range(3)}
    settings = dict(zip("ABC", shape, strict=True), result="f32" if dtype in FLOATS else "i64")
    kernel = anywhere.load("reductions:each_axis", {"num_warps": warps}, dtype=dtype, **settings)
    kernel.check({"x": x}, expected)


def row_results(x):
    with np.errstate(invalid="ignore"):
        return {"y": [x.sum(1), x.mean(1), x.max(1), (-x).min(1), (x / x).sum(1)]}


def test_only_the_real_columns_count(anywhere):
    x = whole(9, 48) - 5.0
    anywhere.load("reductions:rows", N=48).check({"x": x}, row_results(x), rtol=2**-23)


@pytest.mark.parametrize("dtype", FLOATS)
def test_one_nan_among_infinities_wins_from_any_lane(anywhere, dtype):
    x = np.concatenate([np.where(np.eye(64), np.nan, np.inf), np.full((1, 64), -np.inf)])
    anywhere.load("reductions:rows", dtype=dtype, N=64).check({"x": x}, row_results(x))


@pytest.mark.parametrize(("dtype", "tiny"), [("f16", 2.0**-24), ("bf16", 2.0**-133)])
def test_extremes_of_widened_rows(anywhere, dtype, tiny):
    x = whole(5, 200) - 20.0
    x[1], x[2, 199], x[3, 7], x[4] = -x[1], np.nan, -np.inf, x[4] * tiny
    kernel = anywhere.load("reductions:widened_extremes", dtype=dtype, N=200)
    kernel.check({"x": x}, {"y": [x.max(1), x.min(1), abs(x).max(1), abs(x).min(1)]})


def test_reducing_ragged_tiles_to_a_scalar(anywhere):
    kernel = anywhere.load("reductions:total", {"block_sizes": [6, 48]})
    for shape in ((17, 100), (1, 1), (0, 5)):
        x = whole(*shape) - 5.0
        kernel.check({"x": x}, {"y": [(x + 1).sum(), x.max(initial=-np.inf)]})


def test_the_side_not_chosen_has_no_effect(anywhere):
    nan, inf = np.nan, np.inf
    x = [0, 4, -4, inf, nan]
    expected = [[0, 0.25, -0.25, 0, nan], [0, 2, -4, inf, nan], [0, 4, -4, inf, -1]]
    anywhere.load("reductions:unchosen").check({"x": x}, {"y": expected})


def test_chained_minimums_keep_their_negations(target):
    x = whole(3, 300, bound=100)
    expected = [(-x).min(0), np.maximum(abs(x[0]), x[1])]
    target.load("reductions:least_negated").check({"x": x}, {"y": expected})


def test_reducing_every_axis(anywhere):
    x = whole(5, 48) - 9
    y = [(x + 1).sum(), x.max() + 1, x.min() + 1, x.mean() + 1, 0]
    anywhere.load("reductions:every_axis").check({"x": x}, {"y": y, "count": x.size}, rtol=2**-21)
