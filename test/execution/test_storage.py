"""Strides, zeroed outputs and scratch."""

import numpy as np
import pytest
from benchmark.runtime import Pointer, TilecError
from execution.devices import POISON
from execution.formats import whole
from execution.memory import GpuBuffer, gpu_free_bytes


def any_strides_result(x):
    y = np.zeros_like(x)
    y[:-1] = x[:-1] + x[1:] + np.pad(x, ((0, len(x)), (0, 0)))[: 2 * len(x) - 2 : 2]
    return {"y": y}


@pytest.mark.parametrize("fixed", [{}, {"M": 12, "N": 128, "dtype": "f16"}], ids=str)
def test_a_strided_tensor_is_as_a_dense_copy(device, fixed):
    kernel, x = device.load("storage:any_strides", **fixed), whole(12, 128)
    # A token stride of 514, the first columns of a wider tensor, a transpose, and a flip.
    for strides in ((128, 1), (514, 1), (192, 1), (1, 12), (-256, 2)):
        for name in "xy":
            kernel.check({"x": x}, any_strides_result(x), strides={name: strides})
    kernel.check({"x": x}, any_strides_result(x), strides={"x": (192, 1)}, misaligned="x")
    repeated = x[:1].repeat(12, 0)
    kernel.check({"x": repeated}, any_strides_result(repeated), strides={"x": (0, 1)})


def test_the_evaluator_zeroes_an_output(reference):
    x = whole(12, 5)
    reference.load("storage:any_strides").check({"x": x}, any_strides_result(x))


def test_declared_strides_are_used_and_required(device):
    kernel = device.load("storage:declared_strides")
    for m, n in ((9, 64), (4, 7)):
        x = whole(m, n)
        kernel.check({"x": x}, {"y": 2 * x}, strides={"x": (n + 4, 1), "y": (1, m)})
    with pytest.raises(TilecError, match=r"'x'.*stride"):
        kernel.run({"x": x}, {"y": x.shape}, strides={"y": (1, m)})


def test_the_evaluator_follows_declared_strides(reference):
    x = whole(4, 7)
    reference.load("storage:declared_strides").check({"x": x}, {"y": 2 * x})


def test_a_row_stride_of_2_to_the_30(gpu):
    if gpu_free_bytes() < 3e9:
        pytest.skip("the GPU has less than 3 GB free")
    rows = np.arange(48, dtype=np.uint8).reshape(3, 16)
    x, y = GpuBuffer(2**31 + 16, POISON), GpuBuffer(48, POISON)
    for i, row in enumerate(rows):
        x.write(i * 2**30, row)
    gpu.load("storage:far_rows").launch(
        Pointer(x.address, (3, 16), "u8", (2**30, 1)), Pointer(y.address, (3, 16), "u8")
    )
    np.testing.assert_array_equal(y.read(0, 48), rows.ravel())


@pytest.mark.parametrize("block", [3, 32])
def test_launches_share_scratch_whose_shape_the_config_decides(anywhere, block):
    kernel = anywhere.load("storage:two_stages", {"block_sizes": [block, 16]}, N=40)
    for rows in (100, 0):
        x = whole(rows, 40)
        kernel.check({"x": x, "scale": 3}, {"y": 3 * x.sum(0)})
