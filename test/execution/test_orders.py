"""Tiles of uneven length are reordered, and each is still computed once."""

import itertools

import numpy as np
import pytest


@pytest.mark.parametrize("shrinks", [False, True])
@pytest.mark.parametrize("pid_type", ["flat", "persistent_interleaved", "persistent_blocked"])
def test_every_tile_is_taken_once(device, pid_type, shrinks):
    kernel = device.load("orders", {"pid_type": pid_type}, shrinks=shrinks)
    # The last round of pairs may be empty, hold single tiles, or hold pairs and a half.
    for rows, length in [*itertools.product((1, 3), range(1, 10)), (67, 7), (33, 9)]:
        numbers = np.arange(1, length + 1)
        sums = np.cumsum(numbers[::-1])[::-1] if shrinks else np.cumsum(numbers)
        kernel.check({"y": np.zeros((rows, length))}, {"y": np.tile(sums, (rows, 1))})
