"""i16, u16, u32, u64 and f64, and bitcasts between widths."""

import math
from fractions import Fraction

import numpy as np
import pytest
from execution.devices import Device
from execution.formats import STORAGE, rounded, unpack_e2m1, whole


def nearest(number, digits, least_exponent=-1000):
    """Rounds an integer or a float once, to a float with that many digits."""
    exponent = number.bit_length() if isinstance(number, int) else math.frexp(number)[1]
    step = Fraction(2) ** (max(exponent - 1, least_exponent) + 1 - digits)
    return float(round(Fraction(number) / step) * step)


def draw(dtype, count, seed=0):
    """Of every magnitude."""
    rng, limits = np.random.default_rng(seed), np.iinfo(STORAGE[dtype])
    numbers = rng.integers(limits.min, limits.max, count, limits.dtype, endpoint=True)
    return numbers >> (rng.integers(0, limits.bits, count) * (np.arange(count) % 2)).astype(
        limits.dtype
    )


def check_integers(device, dtype):
    limits = np.iinfo(STORAGE[dtype])
    x, y, s = draw(dtype, 50), draw(dtype, 50, seed=1) | 1, limits.max - 5
    # The last would round down to bf16 if it were rounded to f32 first.
    x[:4] = 0, limits.min, limits.max, (0x101 << limits.bits - 10) + 1
    # Python's integers neither wrap nor round.
    a, b = x.astype(object), y.astype(object)
    quotient = abs(a) // abs(b) * np.sign(a * b)
    doubled = [min(max(int(float(n) * 2 - 100), limits.min), limits.max) for n in a]
    z = [a * b + s, quotient, a - quotient * b, -(-a // b), np.maximum(a, b), np.minimum(a, s)]
    z += [a >> (b & 127), ~a, abs(a), a < b, a >= 2.5e9, max(a), min(a)]
    z += [a.cumsum(), a[7] + a.sum(), doubled]
    rows = [[int(n) % 2**limits.bits for n in np.broadcast_to(np.array(r, object), 50)] for r in z]
    reals = [[nearest(n, digits) for n in a] for digits in (53, 24, 8, 11)]
    reals[3] = rounded(reals[3], "f16")
    expected = {"z": np.array(rows, np.uint64).astype(limits.dtype), "reals": reals}
    inputs = {"x": x, "y": y, "s": np.array(s, limits.dtype)}
    device.load("dtypes:integers", dtype=dtype).check(inputs, expected)


@pytest.mark.parametrize("dtype", ["i16", "u16", "u32", "u64"])
def test_integers(anywhere, dtype):
    check_integers(anywhere, dtype)


@pytest.mark.parametrize("dtype", ["u32", "u64"])
def test_unsigned_integers_where_no_instruction_makes_them_bf16(dtype, tmp_path):
    check_integers(Device("emulator", "sm_80", tmp_path), dtype)


def test_doubles_keep_their_digits(anywhere):
    x, s = np.random.default_rng(0).normal(size=(20, 20)), 3 + 1e-12
    size = abs(x)
    y = [x * 0.1 + s, 1e300 / x, np.exp(x), np.expm1(x), np.log(size), np.log2(size)]
    y += [np.sqrt(size), size**-0.5, np.sin(x * 1e12), np.tanh(x), np.vectorize(math.erf)(x)]
    y += [size**1.1, 1 / (1 + np.exp(-x)), np.round(x * 1e10), size.mean(0), size.cumsum(1)]
    y += [x.max(), size @ rounded(size, "f32")]
    expected = {"y": [np.broadcast_to(row, x.shape) for row in y]}
    anywhere.load("dtypes:doubles").check({"x": x, "s": s}, expected, rtol=2e-15)


def test_a_double_is_rounded_once_and_saturates_as_an_integer(anywhere):
    # The digits, least exponent and largest value of f16, bf16, e4m3 and e2m1.
    formats = [(11, -14, np.inf), (8, -126, np.inf), (4, -6, 448), (2, 0, 6)]
    ties = [1 + odd * 2.0**-digits for digits, _, _ in formats for odd in (1, 3)]
    x = [sign * (tie + step) for sign in (1, -1) for tie in ties for step in (-1e-12, 0, 1e-12)]
    x += [0.0, 1e-300, 1000.0]
    y = [[np.clip(nearest(n, *form), -most, most) for n in x] for *form, most in formats]
    y += [np.trunc(x), np.trunc(x).clip(0)]
    huge = [[np.inf, np.inf, 448, 6, 2**31 - 1, 2.0**64], [np.nan] * 3 + [6, 0, 0]]
    expected = {"y": np.c_[y, np.transpose(huge)]}
    anywhere.load("dtypes:from_f64").check({"x": [*x, 1e300, np.nan]}, expected)


def test_atomics(anywhere):
    words, x = draw("u64", 100), whole(100, bound=2**40) / 8
    inputs, expected = {"words": words, "x": x}, {}
    for name, values in (("narrow", words.astype(np.uint32)), ("wide", words), ("reals", x)):
        inputs[name] = values[:3]
        total = np.r_[values, values[:1]].sum(dtype=values.dtype)
        expected[name] = np.array([total, values.max(), values.min()])
    inputs["reals"], expected["reals"] = x[:4], [*expected["reals"], np.nan]
    anywhere.load("dtypes:atomics").check(inputs, expected)


def test_a_bitcast_between_widths_is_numpys_view(anywhere):
    x = draw("u64", 70)
    column = x[:, None]
    expected = {"bytes": column.view(np.int8), "halves": column.view(np.uint16)}
    expected["nibbles"] = unpack_e2m1(column.view(np.uint8))
    expected["swapped"] = (x << 32 | x >> 32).view(np.int64)
    anywhere.load("dtypes:widths").check({"x": x}, expected)


def test_a_dot_of_bf16_and_converted_i16(native):
    a, b = whole(70, 72, bound=1), draw("i16", 72 * 40).reshape(72, 40)
    native.load("dtypes:bf16_by_i16").check({"a": a, "b": b}, {"c": a @ rounded(b, "bf16")})


def test_inline_ptx_on_packed_lanes(anywhere):
    x = whole(1001, bound=40)
    anywhere.load("dtypes:packed_lanes").check({"x": x}, {"y": x * x})


def test_a_negative_literal_is_a_nan_in_e8m0(anywhere):
    anywhere.load("dtypes:negative_scale").check({}, {"y": [np.nan] * 2})
