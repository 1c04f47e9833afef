"""Loops that are split by their masks, index arithmetic in 32 bits, and packed sequences."""

import itertools

import numpy as np
import pytest
from execution.devices import ENGINES
from execution.formats import whole

# A load by TMA, and the copy of a tile that starts before its tensor.
LOAD, RARE_COPY = ".global.mbarrier::complete_tx", "cp.async.wait_all"
EXTREMES = [-(2**63), -(2**62), -(2**31) - 1, 2**31, 2**32 + 5, 2**62 + 1, 2**63 - 1]


def rows_of(x, first, length):
    """A part of x, in which the rows that x lacks are zero."""
    rows = np.arange(first, first + length)
    part = np.zeros((length, *x.shape[1:]))
    inside = (rows >= 0) & (rows < len(x))
    part[inside] = x[rows[inside]]
    return part, rows, inside


def test_packed_attention_keeps_out_its_neighbours(target):
    # The first sequence starts before the tensors, and ends in the first tile that reaches them.
    # The last runs past their end. The tokens between sequences are NaN.
    spans = np.array([(-69, 84), (17, 0), (19, 257), (280, 30)])
    rng = np.random.default_rng(0)
    q, k, v = (rng.normal(size=(300, 1, 64)).astype(np.float16) / 2 for _ in range(3))
    for x in (q, k, v):
        x[15:19] = x[276:280] = np.nan
    kernel = target.load("masks:packed_attention", {"num_warps": 4})
    assert (LOAD in kernel.ptx) == (target.arch in ENGINES)
    for window in (150, 2**31 - 1):
        expected = np.full(q.shape, np.nan)
        for first, length in spans[spans[:, 1] > 0]:
            (queries, rows, inside), (keys, *_), (values, *_) = (
                rows_of(x[:, 0], first, length) for x in (q, k, v)
            )
            gap = rows[:, None] - rows
            weights = np.where((gap >= 0) & (gap < window), 2 ** (queries @ keys.T), 0)
            expected[rows[inside], 0] = (weights @ values / weights.sum(1)[:, None])[inside]
        inputs = {"q": q, "k": k, "v": v, "spans": spans, "window": window}
        kernel.check(inputs, {"o": expected}, atol=2e-3)


def bands(row, reach, begin, end):
    """NumPy's integers wrap as the language's do."""
    rows = (np.arange(16) + np.int64(row))[:, None]
    half = np.int64(abs(row) // 2 * (1 if row > 0 else -1))
    masks = [
        (32, lambda n: (rows >= n) & (rows - n < reach)),
        (32, lambda n: ~((n > rows + reach) | (n < half))),
        (32, lambda n: (rows - n).astype(np.int32) >= 0),
        (24, lambda n: n * 3 - rows * 2 > reach),
        (32, lambda n: n < reach),
    ]
    y = np.zeros((5, 16), np.int32)
    for total, (block, mask) in zip(y, masks, strict=True):
        for first in range(begin, end, block):
            n = np.int64(first) + np.arange(min(block, end - first))
            terms = np.where(mask(n), (rows ^ n).astype(np.int32) | 1, 0)
            total[:] = total * 3 + terms.sum(1, dtype=np.int32)
    return y


def test_split_loops_at_any_bounds(device):
    kernel = device.load("masks:bands", {"num_warps": 1})
    spans = [(0, 256), (-70, 190), (5, 5), (40, 3), (90, 100)]
    cases = [
        (row, reach, *span)
        for row, reach, span in itertools.product((-40, 127, 128, 400), (-3, 47, 111), spans)
    ]
    cases += [(100, far, 0, 200) for far in EXTREMES] + [(far, 90, 0, 200) for far in EXTREMES]
    # The differences pass the ends of an i32, and the indices are near those of an i64.
    cases += [(2**31 + 60, 2**40, 0, 200), (-(2**31) + 100, 0, 0, 200)]
    cases += [(far + 120, 90, far, far + 200) for far in (-(2**63), 2**53, 2**62, 2**63 - 201)]
    for case in cases:
        inputs = dict(zip(("row", "reach", "begin", "end"), np.array(case), strict=True))
        kernel.check(inputs, {"y": bands(*case)})


def test_comparisons_of_indices_with_any_i64(device):
    kernel = device.load("masks:comparisons", {"num_warps": 1})
    assert "div.s64" not in kernel.ptx
    limits = np.array([*EXTREMES, -64, -1, 0, 63, 64, 71])[:, None]
    columns = np.arange(72)
    gap = np.arange(len(limits))[:, None] * 2 - columns
    for limit in (*EXTREMES, -72, -63, -40, 0, 14, 15):
        results = [gap < limit, limit <= gap, gap != limit, columns == limits, gap > limits]
        expected = np.broadcast_arrays(*results, (columns - 50) // 7)
        inputs = {"limits": limits[:, 0], "limit": limit, "divisor": 7, "columns": columns}
        kernel.check(inputs, {"y": np.array(expected)})


@pytest.mark.parametrize("specializes", [False, True])
def test_tma_loads_a_part_that_starts_before_its_tensor(native, specializes):
    config = {"indexing": "tensor_descriptor", "range_warp_specializes": [None, specializes]}
    kernel = native.load("masks:part_sums", config)
    assert LOAD in kernel.ptx
    assert RARE_COPY in kernel.ptx
    x, tokens = whole(2, 40, 2, 16), np.arange(40)[:, None, None]
    for begin, length in [
        (-3, 6),
        (-3, 30),
        (-19, 21),
        (-8, 50),
        (-100, 40),
        (-(2**62), 9),
        (4, 9),
    ]:
        given = np.where((tokens >= begin) & (tokens < begin + length), x, np.nan)
        expected = np.zeros((3, 8, 16))
        for b in range(2):
            part, *_ = rows_of(x[b, :, 1], begin, min(length, 40))
            for tile in np.pad(part, [(0, 40 - len(part)), (0, 0)]).reshape(5, 8, 16):
                expected[b] = expected[b] * 2 + tile
        for strides in [(1280, 32, 16, 1), (24, 200, 56, 1)]:
            inputs = {"x": given, "begin": begin, "length": length}
            kernel.check(inputs, {"y": expected}, strides={"x": strides})
