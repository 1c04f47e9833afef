"""What a C++ author can assign or swap in a loop or a condition, besides values."""

import numpy as np
import pytest


@pytest.mark.parametrize("flag", [0, 1])
def test_ranges_and_spans_are_carried_like_values(anywhere, flag):
    y = [[12, 16], [4, 4] if flag else [-4, -4], [1, 2], [76, 7], [21, 21]]
    anywhere.load("handles:ranges").check({"x": np.arange(8), "flag": flag}, {"y": y})


def test_a_body_may_reuse_an_outer_tensor_variable_that_nothing_else_sees(anywhere):
    anywhere.load("handles:reused_tensor").check({"x": np.arange(8)}, {"y": [10, 51, 92, 135]})


def test_swapping_vectors_is_carried(anywhere):
    y = [[1, 10, 0], [3, 20, 0], [4, 10, 7], [7, 20, 0]]
    anywhere.load("handles:vectors").check({}, {"y": y})
