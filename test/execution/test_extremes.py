"""Reductions and conversions at the edges of a dtype."""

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
