"""Ranges, carried variables and grids."""

import numpy as np
import pytest
from execution.formats import whole

PID_TYPES = ("flat", "xyz", "persistent_blocked", "persistent_interleaved")


def test_what_a_range_knows(anywhere):
    index = np.arange(3, 29)
    number = (index - 3) // 7
    begin = 3 + 7 * number
    end = np.minimum(begin + 7, 29)
    expected = np.full((5, 30), -1)
    expected[:, index] = [begin, end, number, index, index - 5 + end + 2]
    kernel = anywhere.load("loops:range_fields", {"block_sizes": [7]})
    kernel.check({"y": np.full((5, 30), -1)}, {"y": expected})


@pytest.mark.parametrize("stages", [1, 4])
def test_spans_that_are_empty_backwards_or_past_the_end(anywhere, stages):
    x, offsets = whole(200, 24), np.array([0, 64, 64, 128, 129, 100, 133, 230])
    initial = whole(7, 24)
    final = initial + [x[offsets[s] : offsets[s + 1]].sum(0) for s in range(7)]
    kernel = anywhere.load("loops:packed", {"block_sizes": [16], "num_stages": stages})
    kernel.check({"x": x, "offsets": offsets, "initial": initial}, {"final": final})


@pytest.mark.parametrize("unroll", [1, 3])
def test_variables_carried_through_nested_loops(anywhere, unroll):
    kernel = anywhere.load("loops:nested", {"range_unroll_factors": [1, unroll, unroll]})
    for rounds in (0, 2, 6):
        x = whole(rounds, 37, bound=2)
        a, b, trips = np.zeros(37), np.ones(37), np.zeros(37)
        for outer in range(rounds):
            for inner in range(outer):
                a, b, trips = b, a + b * x[inner], trips + 1
            a = a - x[outer]
        kernel.check({"x": x}, {"y": [a, b, trips]})


def test_a_carried_variable_keeps_the_lanes_that_a_short_tile_lacks(anywhere):
    x = whole(29)
    expected = np.pad(x + 1, (0, 7)).reshape(3, 12).sum(0)
    anywhere.load("loops:folded").check({"x": x}, {"y": expected})


def test_scalar_axes(anywhere):
    x, y = whole(3, 11, 4), whole(3, 11, 4, seed=1)
    expected = y + (x.cumsum(2) - x).sum(0) * np.arange(1, 4)[:, None, None]
    kernel = anywhere.load("loops:scalar_axes", {"block_sizes": [8]})
    kernel.check({"x": x, "y": y}, {"y": expected})


def check_visits(kernel, shape):
    x = whole(*shape)
    kernel.check({"x": x}, {"x": x + np.arange(x.size).reshape(shape)})


@pytest.mark.parametrize(
    ("order", "grouping"), [([0, 1, 2], 1), ([2, 0, 1], 3), ([1, 2, 0], 8)], ids=str
)
@pytest.mark.parametrize("pid_type", PID_TYPES)
def test_every_tile_is_visited_once(device, pid_type, order, grouping):
    config = {"pid_type": pid_type, "loop_orders": [order], "l2_groupings": [grouping]}
    config |= {"block_sizes": [2, 3, 5], "num_sm_multiplier": grouping, "num_warps": 1}
    kernel = device.load("loops:visit", config)
    for shape in ((13, 20, 33), (1, 1, 1), (20, 2, 90), (4, 0, 9)):
        check_visits(kernel, shape)


@pytest.mark.parametrize("pid_type", PID_TYPES)
def test_grids_past_65535_in_any_axis(device, pid_type):
    config = {"pid_type": pid_type, "block_sizes": [1, 1, 1], "num_warps": 1}
    kernel = device.load("loops:visit", config)
    for shape in ((65537, 1, 1), (1, 65537, 1), (1, 1, 65537), (10923, 6, 1)):
        check_visits(kernel, shape)
