"""Reductions and conversions at the edges of a dtype."""

from fractions import Fraction

import numpy as np
import pytest
from execution.formats import rounded


@pytest.mark.parametrize(("dtype", "large"), [("i32", 10**8), ("i64", 10**18)])
def test_a_mean_of_integers_does_not_wrap(anywhere, dtype, large):
    x = np.array([[large] * 64, [-large] * 64, [large + 1, -large] * 32])
    anywhere.load("extremes:means", dtype=dtype).check({"x": x}, {"y": [large, -large, 0.5]}, 1e-6)


def check_infinities(device):
    for sign in (1, -1):
        x = np.array([1, 1, sign * np.inf, 1])
        rows = [x.argmax(), x.max(), x.argmin(), x.min(), x.cumsum(), np.maximum.accumulate(x)]
        rows += [x > 60000, [-np.inf, *x[1:]], np.roll(x, 2), [x[2], *x[1:]], x]
        codes = x.astype(np.float16).view(np.uint16) >> 8
        y = [np.broadcast_to(row, 4) for row in rows]
        device.load("extremes:infinities").check({"codes": codes}, {"y": y})


def test_e5m2_keeps_its_infinities(target):
    check_infinities(target)


def test_e5m2_keeps_its_infinities_on_the_evaluator(reference):
    check_infinities(reference)


def nearest_bf16(n):
    step = 1 << max(abs(n).bit_length() - 8, 0)
    return float(round(Fraction(n, step)) * step)


def check_integers_to_bf16(device, dtype, width):
    """At each size, the integers at and around a tie that rounds down and one that rounds up."""
    ties = [tie << shift for shift in range(width - 9) for tie in (0x101, 0x103)]
    x = [sign * (tie + step) for sign in (1, -1) for tie in ties for step in (-1, 0, 1)]
    x += [0, 16842753, 2 ** (width - 1) - 1, -(2 ** (width - 1))]
    twice = rounded(np.array(x).astype(np.float32), "bf16")
    expected = {"once": [nearest_bf16(n) for n in x], "twice": twice}
    device.load("extremes:to_bf16", dtype=dtype).check({"x": x}, expected)


@pytest.mark.parametrize(("dtype", "width"), [("i32", 32), ("i64", 64)])
def test_an_integer_is_rounded_once_to_bf16(target, dtype, width):
    check_integers_to_bf16(target, dtype, width)


@pytest.mark.parametrize(("dtype", "width"), [("i32", 32), ("i64", 64)])
def test_an_integer_is_rounded_once_to_bf16_on_the_evaluator(reference, dtype, width):
    check_integers_to_bf16(reference, dtype, width)
