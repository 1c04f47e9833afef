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


def test_states_that_pass_the_limit_before_any_input_does(gpu):
    """Chunks of zeros leave the state alone, so only the first and last count."""
    need_gigabytes(27)
    op, chunks = OPS["gdn_chunk_fwd_h"], 4097
    short, long = ((1, count * CHUNK, 32, 128, 128) for count in (2, chunks))
    inputs = op.inputs(short)
    expected = op.reference(short, inputs)
    buffers, pointers = {}, []
    for name, ends in (inputs | expected).items():
        shape = (1, ends.shape[1] // 2 * chunks, *ends.shape[2:])
        buffers[name] = GpuBuffer(4 * math.prod(shape), 0 if name in inputs else POISON)
        pointers.append(Pointer(buffers[name].address, shape))
    for name, ends in inputs.items():
        for chunk, data in zip((0, chunks - 1), ends.reshape(2, -1), strict=True):
            buffers[name].write(chunk * data.nbytes, data)

    gpu.load(SHIPPED / "gdn_chunk_fwd_h.cpp", **op.sizes(long)).launch(*pointers)
    for name, ends in expected.items():
        for chunk, data in zip((0, chunks - 1), ends.reshape(2, -1), strict=True):
            actual = buffers[name].read(chunk * 4 * data.size, 4 * data.size).view(np.float32)
            assert tolerance_used(actual, data) <= 1, (name, chunk)


def test_a_forward_pass_over_half_a_million_tokens(gpu):
    """Tokens of zeros leave the state alone, so only the first and last chunks count."""
    need_gigabytes(14)
    chunks, inputs = 8193, drawn([2 * CHUNK], HV=32, K=128, V=128)
    expected = recurrence.run(inputs)
    inputs["cu_seqlens"][1] = chunks * CHUNK
    wide = {"g": "f32", "cu_seqlens": "i32", "initial_state": "f32", "final_state": "f32"}
    buffers, pointers, parts = {}, [], {}
    for name, ends in (inputs | expected).items():
        dtype, is_long = wide.get(name, "bf16"), len(ends) == 2 * CHUNK
        shape = (chunks * CHUNK, *ends.shape[1:]) if is_long else ends.shape
        data, size = encode(ends, dtype), STORAGE[dtype].itemsize * math.prod(shape)
        buffers[name] = GpuBuffer(size, 0 if name in inputs else POISON)
        pointers.append(Pointer(buffers[name].address, shape, dtype))
        first, last = data.reshape(2, -1)
        parts[name] = [(0, first), (size - last.nbytes, last)]
        for offset, part in parts[name] if name in inputs else []:
            buffers[name].write(offset, part)

    gpu.load(SHIPPED / "gated_delta_rule.cpp", K=128, V=128).launch(*pointers)
    for name, right in expected.items():
        read = [buffers[name].read(at, part.nbytes).view(part.dtype) for at, part in parts[name]]
        actual = decode(np.concatenate(read), wide.get(name, "bf16"))
        assert_close({name: actual.reshape(right.shape)}, expected)
