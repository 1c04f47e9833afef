"""`hl::when` and `hl::whileLoop`."""

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.devices import PLAIN
from execution.formats import whole


def test_branches_carry_variables_and_hold_barriers(anywhere):
    x = whole(9, 4, 200)
    taken = x.sum(-1) > 0
    y = ((x - x.max(-1, keepdims=True)) * taken[..., None]).sum(1)
    counts = 10 * taken[:, 1::2].sum(1) + (~taken).sum(1)
    anywhere.load("conditions:branches").check({"x": x}, {"y": y, "counts": counts})


def collatz(n):
    return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def test_a_while_loop_runs_until_its_condition_fails_or_not_at_all(anywhere):
    x = [1] * 100 + list(range(1, 130))
    kernel = anywhere.load("conditions:collatz", {"block_sizes": [100]})
    kernel.check({"x": x}, {"steps": [collatz(n) for n in x], "ran": np.arange(len(x)) >= 100})


def test_the_evaluator_reports_a_loop_that_never_ends(reference):
    with pytest.raises(TilecError, match=r"conditions.cpp:\d+: error: this loop is still running"):
        reference.load("conditions:collatz").run({"x": [0]}, {})


def check_segment_mean(device):
    table, ids = whole(20, 100), whole(300, bound=9) + 9
    offsets = [0, 7, 7, 8, 290, 290, 300]
    mean = [table[part].sum(0) / max(len(part), 1) for part in np.split(ids, offsets)[1:-1]]
    inputs = {"table": table, "ids": ids, "offsets": offsets, "used": [10]}
    kernel = device.load(PLAIN / "segment_mean.cpp", D=100)
    kernel.check(inputs, {"mean": mean, "used": [14]}, rtol=2**-23)


def test_segment_mean(target):
    check_segment_mean(target)


def test_segment_mean_on_the_evaluator(reference):
    check_segment_mean(reference)
