"""Literals and sizes beside values whose dtype cannot hold them."""

import numpy as np
import pytest
from execution.formats import rounded


def test_a_narrow_float_is_widened_for_what_it_cannot_hold(anywhere):
    x, n = rounded([0, 0.001, 1000], "f16"), 70000
    y = [x * 100000, x / 131072, x / n, x * n, x * 1e-9, x + 2049]
    y += [[0, -1e30, -1e30], [n] * 3, np.clip(x, 1e-8, 1e9), [0, 1e5, 1e5], x * 2.0**64]
    y += [[-1] * 3, [1] * 3, [0, n, 0]]
    kernel = anywhere.load("literals:narrow_floats")
    kernel.check({"x": x, "long": np.zeros(n, bool)}, {"y": y}, rtol=2**-23)


def test_integers_stay_exact(anywhere):
    x = np.array([4097, 16777217, 16777216])
    hashed = (x.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)).astype(np.int64)
    y = [x * x, [1] * 3, x, [0, 1, 0], [0, 1, 0], [1] * 3, [1] * 3, hashed, x + 2**32 - 1]
    y += [[10**12 + 1] * 3, [200, -1, -1], [0, *x[1:]], [16777217] * 3, [10**12] * 3]
    anywhere.load("literals:integers").check({"x": x, "bytes": [200] * 3}, {"y": y})


CONVERTED = {
    "f32": [1.0625, 16842752, 2**60 + 2**37, -np.inf, 0, 2.0**64, -np.inf],
    "bf16": [1.0625, 16908288, 2**60, -np.inf, 0, 2.0**64, -np.inf],
    "e4m3": [1.125, 448, 448, -448, 0, 448, -448],
    "e5m2": [1, 57344, 57344, -57344, 0, 57344, -np.inf],
    "i32": [1, 16842753, 1, -(2**31), 0, -1, -(2**31)],
    "u8": [1, 1, 1, 0, 0, 255, 0],
    "bool": [True] * 7,
}


@pytest.mark.parametrize("dtype", CONVERTED)
def test_a_stored_literal_is_converted_once_from_its_exact_value(device, dtype):
    device.load("literals:conversions", dtype=dtype).check({}, {"y": CONVERTED[dtype]})
