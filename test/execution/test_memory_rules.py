"""Loads and stores. The harness surrounds every tensor with NaNs, and checks that they stay."""

import numpy as np
import pytest
from benchmark.ops import OPS
from benchmark.runtime import Pointer, TilecError
from execution.devices import SHIPPED
from execution.formats import DTYPES, rounded, whole


def check_copy(kernel, shape, dtype="f32", **how):
    x = rounded(whole(*shape, bound=1 if dtype == "bool" else 200), dtype)
    kernel.check({"x": x}, {"y": x, "transposed": x.T}, **how)


@pytest.mark.parametrize("dtype", DTYPES)
def test_both_variants_copy_and_transpose(device, dtype):
    kernel = device.load("memory:copy", {"block_sizes": [32, 64]}, dtype=dtype)
    assert sorted(variant["alignment"] == 16 for variant in kernel.with_general().variants) == [
        False,
        True,
    ]
    for shape in ((48, 80), (1, 1), (17, 65), (3, 128), (0, 16), (16, 0)):
        check_copy(kernel, shape, dtype)
    if dtype != "i64":
        for name in ("x", "y", "transposed"):
            check_copy(kernel, (48, 80), dtype, misaligned=[name])


@pytest.mark.parametrize("name", ["causal_conv1d", "gdn_chunk_fwd_h"])
def test_an_op_takes_any_one_tensor_off_alignment(device, name):
    op = OPS[name]
    shape, fixed = ((1, 8, 512, 4), {"W": 4}) if "conv" in name else ((1, 65, 1, 32, 32), {"K": 32})
    kernel, inputs = device.load(SHIPPED / f"{name}.cpp", **fixed), op.inputs(shape)
    expected = op.reference(shape, inputs)
    for tensor in [*inputs, *expected]:
        kernel.check(inputs, expected, rtol=1e-3, atol=1e-3, misaligned=[tensor])


def test_what_no_variant_can_take_is_refused(device):
    kernel = device.load("memory:copy", M=4, N=4)
    with pytest.raises(TilecError, match=r"'x'.*align"):
        check_copy(kernel, (4, 4), misaligned=["x"])
    outputs = Pointer(0x2000, (4, 4)), Pointer(0x3000, (4, 4))
    for strides in ((1, 4), (514, 1)):
        with pytest.raises(TilecError, match=r"'x'.*stride"):
            kernel.launch(Pointer(0x10000, (4, 4), strides=strides), *outputs)


def moved(x, down, right, outside):
    rows, columns = (
        [i + by for i in range(n)] for n, by in zip(x.shape, (down, right), strict=True)
    )
    inside = [[0 <= i < x.shape[0] and 0 <= j < x.shape[1] for j in columns] for i in rows]
    return np.where(inside, np.roll(x, (-down % x.shape[0], -right % x.shape[1]), (0, 1)), outside)


def test_an_index_outside_a_tensor_loads_zero_and_stores_nothing(anywhere):
    kernel = anywhere.load("memory:shifted", {"block_sizes": [8, 64], "num_warps": 1})
    x = whole(11, 72, bound=99)
    shifts = [(1, -3), (-2, 4), (0, 2**32), (-(2**63), 2**63 - 1)]
    if anywhere.name != "reference":
        shifts += [(0, 0), (0, 1), (0, -71), (11, 0), (2**32, 0), (0, -(2**31)), (2**61, 0)]
    for down, right in shifts:
        expected = {"loaded": moved(x, down, right, 0) + 1, "stored": moved(x, down, right, np.nan)}
        kernel.check({"x": x, "down": down, "right": right}, expected)


def test_slices_and_scalars_at_loaded_indices(anywhere):
    x, starts = np.arange(1.0, 21), np.array([0, 3, 14, 17, 20, -1, -6, 2**31 - 1, -(2**31)])
    indices = starts[:, None] + np.arange(6)
    y = np.where((indices >= 0) & (indices < 20), x[indices % 20], 0)
    anywhere.load("memory:windows").check({"x": x, "starts": starts}, {"y": y, "first": y[:, 0]})


@pytest.mark.parametrize("warps", [1, 8])
def test_an_instance_sees_its_own_stores(anywhere, warps):
    initial, steps = whole(3, 40, 40), np.array([1, -2, 2])
    x = initial.copy()
    for step in steps:
        x = x + x.swapaxes(1, 2) * step
        x[:, 0] = x[:, :, 39].copy()
        x[:, 1:] = x[:, 1:] - x[:, :-1]
    kernel = anywhere.load("memory:reloaded", {"num_warps": warps})
    kernel.check({"x": initial, "steps": steps}, {"x": x})


def test_assigning_to_a_named_load_stores_nothing(anywhere):
    x = whole(100)
    anywhere.load("memory:rebinding").check({"x": x}, {"x": 3 * x, "y": [x, x + 100]})


def test_launches_run_in_order(anywhere):
    kernel = anywhere.load("memory:two_launches")
    for rows in (65, 0):
        x = whole(rows, 100)
        kernel.check({"x": x}, {"doubled": 2 * x, "sums": 2 * x.sum(0)})


def test_the_evaluator_reports_a_race(reference):
    with pytest.raises(TilecError, match=r"race: tiles 0 and 1 .* element 4 of 'x'"):
        reference.load("memory:racing").run({"x": whole(8)}, {})


@pytest.mark.parametrize("name", OPS)
def test_an_op_on_empty_tensors(device, name):
    op = OPS[name]
    shape = op.untimed_shapes[0]
    empty = {"causal_conv1d": "S"}.get(name, "T")
    sizes = op.sizes(shape)
    nothing = tuple(0 if size == empty else value for size, value in sizes.items())
    fixed = {size: value for size, value in sizes.items() if size in ("W", "G", "K", "V")}
    kernel = device.load(SHIPPED / f"{name}.cpp", {"block_sizes": [16, 16]}, **fixed)
    inputs = op.inputs(nothing)
    kernel.check(inputs, {name: np.empty(s) for name, s in op.output_shapes(nothing).items()})
