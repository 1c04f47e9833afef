"""Offsets past 2^31 elements. Only the ends of each tensor ever reach the host."""

import math

import numpy as np
import pytest
from benchmark import recurrence
from benchmark.ops import CHUNK, OPS, tolerance_used
from benchmark.runtime import Pointer
from execution.devices import POISON, SHIPPED
from execution.formats import STORAGE, decode, encode
from execution.memory import GpuBuffer, gpu_free_bytes
from execution.test_gated_delta_rule import assert_close, drawn


def need_gigabytes(count):
    if gpu_free_bytes() < count * 1e9:
        pytest.skip(f"the GPU has less than {count} GB free")


def test_a_pointwise_op_reaches_the_last_element(gpu):
    need_gigabytes(3)
    kernel = gpu.load("memory:negate")
    # The second suits the aligned variant.
    for size in (2**31 + 1, 2**31 + 16):
        x = GpuBuffer(size + 1, 0)
        x.write(size - 2, np.array([True]))
        kernel.launch(Pointer(x.address, (size,), "bool"))
        assert x.read(0, 2).tolist() == [1, 1]
        assert x.read(size - 3, 4).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("fixed", [{}, {"M": 3, "N": 2**30}], ids=["dynamic", "fixed"])
def test_rows_that_are_far_apart(gpu, fixed):
    need_gigabytes(7)
    width, ends = 2**30, np.arange(24, dtype=np.float16).reshape(3, 8)
    x, y = GpuBuffer(3 * width * 2, POISON), GpuBuffer(ends.nbytes, POISON)
    for row, end in enumerate(ends, 1):
        x.write(row * width * 2 - end.nbytes, end)
    kernel = gpu.load("memory:row_ends", **fixed)
    kernel.launch(Pointer(x.address, (3, width), "f16"), Pointer(y.address, (3, 8), "f16"))
    np.testing.assert_array_equal(y.read(0, ends.nbytes).view(np.float16), ends.ravel())


def run_on_ends(kernel, inputs, expected, full_shape):
    """Each array is the first and last parts of a tensor. An input has zeros between them."""
    buffers, pointers, places = {}, [], {}
    dtypes = {each["name"]: each["dtype"] for each in kernel.variants[0]["parameters"]}
    for name, ends in (inputs | expected).items():
        shape, dtype = full_shape(ends.shape), dtypes[name]
        size = STORAGE[dtype].itemsize * math.prod(shape)
        buffers[name] = GpuBuffer(size, 0 if name in inputs else POISON)
        pointers.append(Pointer(buffers[name].address, shape, dtype))
        first, last = encode(ends, dtype).reshape(2, -1)
        places[name] = [(0, first), (size - last.nbytes, last)]
    for name in inputs:
        for offset, part in places[name]:
            buffers[name].write(offset, part)

    kernel.launch(*pointers)
    results = {}
    for name, ends in expected.items():
        read = [buffers[name].read(at, part.nbytes).view(part.dtype) for at, part in places[name]]
        results[name] = decode(np.concatenate(read), dtypes[name]).reshape(ends.shape)
    return results


def test_states_that_pass_the_limit_before_any_input_does(gpu):
    """Chunks of zeros leave the state alone, so only the first and last count."""
    need_gigabytes(27)
    op, chunks = OPS["gdn_chunk_fwd_h"], 4097
    short, long = ((1, count * CHUNK, 32, 128, 128) for count in (2, chunks))
    inputs = op.inputs(short)
    expected = op.reference(short, inputs)

    def full_shape(shape):
        return (1, shape[1] // 2 * chunks, *shape[2:])

    kernel = gpu.load(SHIPPED / "gdn_chunk_fwd_h.cpp", **op.sizes(long))
    for name, actual in run_on_ends(kernel, inputs, expected, full_shape).items():
        assert tolerance_used(actual, expected[name]) <= 1, name


def test_a_forward_pass_over_half_a_million_tokens(gpu):
    """Tokens of zeros leave the state alone, so only the first and last chunks count."""
    need_gigabytes(14)
    chunks, inputs = 8193, drawn([2 * CHUNK], HV=32, K=128, V=128)
    expected = recurrence.run(inputs)
    inputs["cu_seqlens"][1] = chunks * CHUNK

    def full_shape(shape):
        return (chunks * CHUNK, *shape[1:]) if shape[0] == 2 * CHUNK else shape

    kernel = gpu.load(SHIPPED / "gated_delta_rule.cpp", K=128, V=128)
    assert_close(run_on_ends(kernel, inputs, expected, full_shape), expected)
