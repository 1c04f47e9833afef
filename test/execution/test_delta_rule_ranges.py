"""The forward pass at the extremes of its inputs, against the recurrence in float64."""

import numpy as np
import pytest
from benchmark import recurrence
from benchmark.recurrence import Ranges, normalised
from execution.formats import ROUNDOFF
from execution.test_gated_delta_rule import assert_close, compiled, in_dtype, run

# Corners of `benchmark.delta_rule_errors`, by dtype and l2norm. Each has its tokens, its ranges,
# and the errors that FLA 0.6.2 had there on an H100, in o and in the final state.
CORNERS = {
    ("bf16", False): [
        (16, Ranges(0, 1, 1, (0, -2), 1, False), 2.33e-03, 1.01e-06),
        (16, Ranges(0.001, 0.001, 1, -3, 0, False), 2.31e-03, 8.16e-05),
        (16, Ranges(30, 300, 2, -20, 1, False), 2.49e-03, 7.19e-08),
        (16, Ranges(30, 1, 1, -3, 0, False), 3.68e-03, 1.87e-03),
        (16, Ranges(3, 300, 2, 0, 1, True), 4.08e-03, 3.57e-03),
        (200, Ranges(3, 0.001, (0, 2), (0, -2), 1, True), 6.41e-03, 1.43e-02),
        # The output is within a factor of ten of the largest f32.
        (16, Ranges(30, 300, 0.5, -0.3, 1, True), 5.35e-03, 3.82e-03),
    ],
    ("bf16", True): [
        (16, Ranges(30, 0.001, 1, -20, 0, False), 3.73e-03, 1.55e-03),
        (16, Ranges((0, 30), 300, (0, 2), -1000, 1, False), 3.07e-03, 2.47e-03),
        (200, Ranges(1, 1, 2, 0, 1, True), 6.86e-03, 7.47e-03),
    ],
    ("f16", False): [
        (16, Ranges(0.001, 300, 0.01, 0, 0, False), 4.02e-04, 2.07e-04),
        (16, Ranges(30, 0.001, 0.01, -0.3, 1, False), 5.99e-04, 1.57e-03),
        (16, Ranges(30, 300, 2, -20, 0, False), 3.34e-04, 7.09e-08),
        (200, Ranges(1.5, 1, 0.5, 0, 1, True), 4.62e-04, 4.50e-04),
        (200, Ranges(0.001, 300, 2, -0.01, 1, True), 2.93e-04, 1.98e-06),
    ],
    ("f16", True): [
        (16, Ranges(30, 0.001, 1, -0.01, 0, False), 9.81e-04, 3.83e-04),
        (16, Ranges(30, 0.001, 0.01, -20, 0, False), 2.33e-01, 1.70e-03),
        (16, Ranges((0, 30), 300, 2, 0, 1, False), 4.47e-04, 3.50e-04),
        (16, Ranges(0.001, 300, 1, -3, 0, False), 4.74e-04, 2.61e-04),
        (200, Ranges(1, 300, 1, 0, 1, True), 5.05e-04, 4.23e-04),
    ],
}


def forward(device, inputs, dtype, l2norm):
    """Gives the results, and the right ones."""
    inputs = in_dtype(inputs, dtype)
    kernel = compiled(device, K=128, V=128, dtype=dtype, l2norm=l2norm)
    return run(kernel, inputs), recurrence.run(normalised(inputs) if l2norm else inputs)


def one_head(length, ranges):
    return recurrence.with_ranges(recurrence.draws(length, H=1, HV=1), ranges)


@pytest.mark.parametrize(("dtype", "l2norm"), CORNERS)
def test_errors_are_at_most_half_again_those_of_fla(device, dtype, l2norm):
    for length, ranges, *theirs in CORNERS[dtype, l2norm]:
        inputs = recurrence.with_ranges(recurrence.draws(length), ranges)
        results, expected = forward(device, inputs, dtype, l2norm)
        for (name, right), error in zip(expected.items(), theirs, strict=True):
            assert recurrence.relative_error(results[name], right) <= 1.5 * error, (name, ranges)


def test_f16_with_a_key_of_zeros(device):
    inputs = one_head(8, Ranges(key_norm=11, values=1, beta=1, g=-0.01))
    inputs["k"][3], inputs["v"][3] = 0, 70
    assert_close(*forward(device, inputs, "f16", l2norm=True), ROUNDOFF["f16"])


def test_f16_with_large_keys_and_small_values(device):
    inputs = one_head(100, Ranges(key_norm=113, values=0.001, beta=(0, 1), g=-0.01))
    assert_close(*forward(device, inputs, "f16", l2norm=True), ROUNDOFF["f16"])


def test_f16_with_a_state_beyond_its_range(device):
    inputs = one_head(20, Ranges(key_norm=1, values=1, beta=1, g=-0.01, state=1e5))
    inputs["q"] = inputs["q"] / 100
    assert_close(*forward(device, inputs, "f16", l2norm=False), ROUNDOFF["f16"])


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
@pytest.mark.parametrize("g", [-20, -np.inf])
def test_large_keys_that_decay_at_once(device, dtype, g):
    inputs = one_head(16, Ranges(key_norm=30 * 128**0.5, values=1, beta=1, g=g, state=1))
    assert_close(*forward(device, inputs, dtype, l2norm=False), ROUNDOFF[dtype])


@pytest.mark.parametrize("beta", [1.875, 1.99])
def test_a_repeated_token_that_barely_settles(device, beta):
    """Only the middle sequence needs the precise walk."""
    repeats = 1024 if device.name == "gpu" or beta == 1.99 else 128
    inputs = one_head(repeats + 8, Ranges(key_norm=11, values=1, beta=beta, g=0))
    for name in "qkv":
        inputs[name][4:-4] = inputs[name][4]
    inputs["cu_seqlens"] = np.array([0, 4, repeats + 4, repeats + 8])
    inputs["initial_state"] = inputs["initial_state"].repeat(3, 0)
    assert_close(*forward(device, inputs, "bf16", l2norm=True))
