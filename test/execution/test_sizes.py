"""Sizes that come from scalar arguments, from parts of shapes and from tunables."""

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.devices import source_flags, tilec


@pytest.mark.parametrize(
    ("devices", "pid_type"),
    [("sm_90a", "flat"), ("sm_80", "persistent_blocked")],
    indirect=["devices"],
)
def test_scalar_arguments_give_a_grid_its_lengths(devices, pid_type):
    for device in devices:
        kernel = device.load("sizes:corner", {"pid_type": pid_type})
        for rows, columns in [(9, 41), (-5, -70), (30, 100)]:
            x = np.zeros((11, 70))
            x[: max(rows, 0), : max(columns - 1, 0)] = 1
            kernel.check({"rows": rows, "x": np.zeros_like(x), "columns": columns}, {"x": x})


def test_multiples_and_exact_fractions_reveal_sizes(anywhere):
    kernel = anywhere.load("sizes:scaled")
    kernel.check({"x": np.zeros((15, 6), int)}, {"sizes": [5, 12]})
    with pytest.raises(TilecError, match=r"has shape \[16, 6\], expected"):
        kernel.run({"x": np.zeros((16, 6), int)}, {"sizes": (2,)})
    with pytest.raises(TilecError, match="K must be a multiple of 4"):
        kernel.run({"x": np.zeros((15, 5), int)}, {"sizes": (2,)})


@pytest.mark.parametrize(
    ("tunables", "block", "steps"),
    [({"steps": 3}, 8, 0), ({"width": 6}, 12, 1), ({"width": 6, "steps": 3}, 12, 3)],
    ids=str,
)
def test_a_tunable_can_be_a_size_or_an_unroll_count(device, tunables, block, steps):
    y = (np.arange(30) // block + 1) * block + 1000 * steps
    device.load("sizes:unrolled", tunables).check({"y": np.zeros(30)}, {"y": y})


def test_a_choice_that_cannot_be_traced_fails_only_the_configs_that_make_it():
    with pytest.raises(TilecError, match=r"sizes.cpp:\d+: error: a block size must be between 1"):
        tilec("compile", *source_flags("sizes:unrolled", {"width": 0}, {}), "--emit=hl")


def test_ir_is_right_only_for_the_choices_that_it_was_traced_for(tmp_path):
    traced = tmp_path / "traced.mlir"
    traced.write_text(
        tilec("compile", *source_flags("sizes:unrolled", {"width": 6}, {}), "--emit=hl")
    )
    with pytest.raises(TilecError, match="'width' cannot be 4: this IR was traced for 6"):
        tilec("compile", traced, "--emit=hlgpu", '--config={"width": 4}')
