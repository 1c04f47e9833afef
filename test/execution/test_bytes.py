"""The 8-bit dtypes."""

import numpy as np
import pytest
from execution.formats import FP8, STORAGE, encode, fp8_values, normal, rounded, whole


def check_fp8(device, dtype):
    with np.errstate(invalid="ignore"):
        halves = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
        # These would round twice by way of f16.
        x = np.r_[halves, np.nextafter(halves[::61], 0), np.nextafter(halves[::64], np.inf), 1e30]
        x = x.astype(np.float32)
        expected = {"codes": encode(x, dtype), "values": fp8_values(dtype)}
        device.load("bytes:fp8", dtype=dtype).check({"bits": np.arange(256), "x": x}, expected)


@pytest.mark.parametrize("dtype", FP8)
def test_every_f16_becomes_the_nearest_code_and_every_code_its_value(target, dtype):
    assert rounded(126.24, "e4m3") == 128
    check_fp8(target, dtype)


@pytest.mark.parametrize("dtype", FP8)
def test_the_evaluator_gives_the_same_codes(reference, dtype):
    check_fp8(reference, dtype)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_bytes_are_computed_in_i32_and_floats_saturate_into_them(anywhere, dtype):
    limits = np.iinfo(STORAGE[dtype])
    x, s = np.arange(limits.min, limits.max + 1), limits.max - 1
    narrow = [
        (x + 200).astype(STORAGE[dtype]),
        np.trunc(x * 1.5 - 20).clip(limits.min, limits.max),
        np.where(np.arange(256) % 2, 100, x + 1),
        np.full(256, limits.max),
    ]
    expected = {"wide": [x * s, -x >> 1, x > 100, np.full(256, x.sum())], "narrow": narrow}
    anywhere.load("bytes:integers", dtype=dtype).check({"x": x, "s": s}, expected)


def test_an_all_zero_group_has_zero_codes_and_a_positive_power_of_two_scale(anywhere):
    x = normal(3, 32) * [[0], [1], [2**20]]
    scales = 2 ** np.ceil(np.log2(np.maximum(abs(x).max(1), 1e-10) / 448))
    expected = {"codes": rounded(x / scales[:, None], "e4m3"), "scales": scales}
    anywhere.load("bytes:power_of_two_scales").check({"x": x}, expected)


@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_dots(target, dtype):
    kernel = target.load("bytes:products", {"block_sizes": [64, 64, 64]}, dtype=dtype)
    for shape in ((70, 144), (3, 5)):
        a, b = whole(*shape), whole(*shape, seed=1)
        kernel.check({"a": a, "b": b}, {"c": (a + 1) @ b.T})
