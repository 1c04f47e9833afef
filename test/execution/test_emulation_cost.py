"""What it costs to emulate each op's largest test shape. `pytest -s` shows the figures."""

import math

import numpy as np
import pytest
from benchmark.compiler import measure_cost
from benchmark.ops import OPS, tolerance_used
from execution.devices import BUILD, SHIPPED, compile_folder, source_flags


@pytest.mark.parametrize("name", OPS)
def test_the_largest_test_shape_takes_under_5_s_and_1_gb(name, tmp_path):
    op = OPS[name]
    shape = max(op.untimed_shapes, key=math.prod)
    flags = source_flags(SHIPPED / f"{name}.cpp", None, op.sizes(shape))
    compile_folder(tmp_path / "out", flags, "sm_100a")
    command = [BUILD / "bin/tilec", "run", tmp_path / "out", "--device=emulator", "-o", tmp_path]
    inputs = op.inputs(shape)
    for tensor, values in inputs.items():
        np.save(tmp_path / tensor, values)
        command.append(f"--input={tensor}={tmp_path / tensor}.npy")

    cost = measure_cost(command)
    print(f"\n{name} {op.settings(shape)}: {cost.seconds:.2f} s, {cost.peak_megabytes:.0f} MB")
    for tensor, expected in op.reference(shape, inputs).items():
        assert tolerance_used(np.load(tmp_path / f"{tensor}.npy"), expected) <= 1
    assert cost.seconds < 5
    assert cost.peak_megabytes < 1000
