"""Subscripts of tiles, and the operations that regroup their lanes."""

import numpy as np
import pytest
from execution.formats import whole


@pytest.mark.parametrize(
    ("dtype", "shape", "block"),
    [("f32", (32, 64), 16), ("bf16", (6, 21), 5), ("e4m3", (3, 8), 32), ("i64", (9, 16), 1)],
    ids=str,
)
def test_parts_of_a_tile_are_zero_outside_it(anywhere, dtype, shape, block):
    m, n = shape
    kernel = anywhere.load("shapes:parts", {"block_sizes": [block]}, dtype=dtype, M=m, N=n)
    x, picks = whole(m, n), np.array([2, -1, m, 0, 2])
    # Negative indices reach the padding too.
    tile = np.pad(x + 1, ((0, 99), (0, 99)))
    for at in (2, -1, 7):
        expected = {
            "row": tile[at, :n],
            "column": tile[:m, 2],
            "element": [tile[1, at]],
            "aligned": tile[:m, 8 * at + np.arange(8)],
            "anywhere": tile[:m, at + np.arange(11)],
            "taken": tile[picks, 1:4],
            "zipped": tile[picks, np.arange(5)],
            "copy": x + 1,
        }
        kernel.check({"x": x, "at": at, "picks": picks}, expected)


@pytest.mark.parametrize("shape", [(16, 32), (5, 14)], ids=str)
def test_assigning_to_a_part_of_a_variable(anywhere, shape):
    m, n = shape
    x, at = whole(m, n), 3
    tile = x.copy()
    tile[at] = np.arange(n)
    tile[:, 8:16] *= 2
    tile[at : at + 2, 3:8] = tile[:2, :5]
    tile[0, 1] = 50
    tile = tile.cumsum(0)
    tile[1, :-1] = np.arange(n - 1) // 4
    anywhere.load("shapes:updates", M=m, N=n).check({"x": x, "at": at}, {"x": tile})


@pytest.mark.parametrize("sizes", [(2, 32), (3, 4), (5, 3)], ids=str)
def test_reshape_permute_concat_and_stack(anywhere, sizes):
    (a, b), m = sizes, 11
    x = whole(m, a * b, bound=99)
    tile = x + 1
    flipped = tile.reshape(m, a, b).swapaxes(1, 2)
    expected = {
        "split": flipped,
        "merged": flipped.reshape(m, -1),
        "joined": np.concatenate([tile, -tile, np.full((m, 3), 5)], 1),
        "stacked": np.stack([tile, tile * 2, tile * 3], -1),
        "flat": np.pad(tile, ((0, 1), (0, 0))).reshape(3, -1),
    }
    kernel = anywhere.load("shapes:regroupings", {"block_sizes": [6]}, A=a, B=b)
    kernel.check({"x": x}, expected)
