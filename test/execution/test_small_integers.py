"""Integers of few bits become 16-bit floats in pairs, without the conversion instruction."""

import numpy as np
import pytest
from execution.devices import SHIPPED
from execution.formats import rounded


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_each_kind_of_bit_field(target, dtype):
    w = np.random.default_rng(0).integers(-(2**31), 2**31, 8192)
    signed, unsigned = w.astype(np.int8), w.astype(np.uint8)
    integers = [
        (w >> 4 & 15) - 8,
        w >> 28,
        w & 0x55,
        (w & 15) - (w >> 8 & 15),
        (w & 255) - 128,
        (w >> 24) + 100,
        w & 1023,
        w >> 22,
        (w & 7) + 1000,
        (w & 3) - 2,
        ((w & 15) + 120).astype(np.int8),
        signed,
        unsigned,
        unsigned >> 4,
    ]
    kernel = target.load("small_integers", dtype=dtype, N=len(w))
    inputs = {"words": w, "bytes": signed, "unsigned_bytes": unsigned}
    y = kernel.run(inputs, {"y": np.shape(integers)})["y"]
    np.testing.assert_array_equal(y, rounded(integers, dtype))
    np.testing.assert_array_equal(np.signbit(y), np.less(integers, 0))


def test_four_bit_weights_need_no_conversion_instruction(native):
    kernel = native.load(SHIPPED / "examples/w4a16.cpp", M=16, N=128, K=256)
    assert ".s32 " not in "".join(line for line in kernel.ptx.splitlines() if "cvt.rn" in line)
