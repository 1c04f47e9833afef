"""Functions, shifts, random numbers, inline PTX and printing."""

import math

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.devices import KERNELS, tilec
from execution.formats import INTEGERS, STORAGE, normal, rounded, whole


def test_functions_of_reals(anywhere):
    x = rounded(np.r_[4 * normal(200), 0.5, 1.5, -2.5, 1e-6, 80, -80, -140, np.nan], "f32")
    with np.errstate(invalid="ignore"):
        sigmoid, softplus = 1 / (1 + np.exp(-x)), np.logaddexp(x, 0)
    expected = [np.expm1(x), np.log2(abs(x)), np.log1p(abs(x)), np.vectorize(math.erf)(x)]
    expected += [np.sin(x), np.cos(x), np.floor(x), np.ceil(x), np.rint(x), abs(x) ** 1.5]
    expected += [sigmoid, x * sigmoid, softplus, np.maximum(x, 0), 2**x, np.isnan(x)]
    anywhere.load("functions:reals").check({"x": x}, {"y": expected}, rtol=2**-21, atol=2**-126)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_fast_functions_are_close_and_flush_subnormal_numbers(anywhere, dtype):
    edges = [
        0,
        -0.0,
        88,
        89,
        -87,
        -88,
        1e-38,
        -1e-38,
        1.2e-38,
        8e37,
        -1e38,
        np.inf,
        -np.inf,
        np.nan,
    ]
    x = rounded(np.r_[10 * normal(100), edges], dtype)

    def flushed(values):
        return values * (abs(values) >= 2**-126)

    with np.errstate(divide="ignore", over="ignore"):
        powers, reciprocals = flushed(np.exp(x)), flushed(1 / flushed(x))
    powers[powers >= 2.0**128] = np.inf
    kernel = anywhere.load("functions:approximations", dtype=dtype)
    results = kernel.run({"x": x}, {"powers": x.shape, "reciprocals": (2, len(x))})
    # A 16-bit operand gives a result of its own dtype.
    rounding = 0 if dtype == "f32" else 2**-8
    for result in results.values():
        np.testing.assert_array_equal(result, rounded(result, dtype))
    np.testing.assert_allclose(results["reciprocals"], [reciprocals] * 2, 2**-23 + rounding)
    bound = (2 + np.nan_to_num(abs(x)).clip(max=100)) * 2**-23 + rounding
    assert np.isclose(results["powers"], powers, bound, 0, equal_nan=True).all()


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_shift_past_the_width_loses_every_bit(anywhere, dtype):
    by = np.arange(-3, 70).astype(STORAGE[dtype])
    x = whole(len(by), bound=2**30).astype(STORAGE[dtype])
    mixed = ((np.fmod(x, 1000) << 4 | 5) >> 1 ^ 1 << by) & 0xFFF
    expected = {"y": [x << by, x >> by, mixed]}
    anywhere.load("functions:shifts", dtype=dtype).check({"x": x, "by": by}, expected)


def philox(key, counter):
    words, keys = [counter & 0xFFFFFFFF, counter >> 32, 0, 0], [key & 0xFFFFFFFF, key >> 32]
    for _ in range(10):
        first, second = divmod(words[0] * 0xD2511F53, 2**32), divmod(words[2] * 0xCD9E8D57, 2**32)
        words = [second[0] ^ words[1] ^ keys[0], second[1], first[0] ^ words[3] ^ keys[1], first[1]]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words


def test_random_numbers_are_philox_whatever_the_tiles(anywhere):
    # The known answer that Philox's authors publish.
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    kernel = anywhere.load("functions:random_numbers", {"block_sizes": [600]})
    for seed, first in ((0, 0), (2**40 + 3, 2**35 + 1)):
        offsets = np.arange(first, first + 1000)

        def stream(numbers, seed=seed):
            return np.array([philox(seed, n // 4)[n % 4] for n in numbers.tolist()], np.uint32)

        radii, angles = ((stream(2 * offsets + i) >> 8) / 2**24 for i in (0, 1))
        expected = {
            "bits": stream(offsets).view(np.int32),
            "uniform": (stream(offsets) >> 8) / 2**24,
            "normal": np.sqrt(-2 * np.log(1 - radii)) * np.cos(2 * np.pi * angles),
        }
        inputs = {"seed": seed, "first": first}
        if anywhere.name == "reference":
            kernel = anywhere.load("functions:random_numbers", N=1000)
        kernel.check(inputs, expected, atol=4e-6)


def test_inline_ptx(anywhere):
    x, index = whole(70, bound=99).astype(np.int32), np.arange(70)
    expected = [np.bitwise_count(x.view(np.uint32)), np.maximum(x, 0) + 0.5, index, index % 2]
    anywhere.load("functions:inline_ptx").check({"x": x}, {"y": expected})


def test_bad_inline_ptx_is_the_users_error(anywhere):
    with pytest.raises(TilecError, match=r"(?s)functions.cpp:\d+: error: .*PTX.*popcount"):
        anywhere.load("functions:bad_ptx").run({"x": [0]}, {})


def test_print_gives_a_line_for_each_valid_lane(anywhere, tmp_path):
    np.save(tmp_path / "x.npy", [[0.5, -1], [2, np.inf], [256, 0.375]])
    flags = [
        "--input",
        f"x={tmp_path / 'x.npy'}",
        "--device",
        anywhere.name,
        "-o",
        tmp_path / "out",
    ]
    printed = tilec("run", KERNELS / "functions.cpp", "--kernel=printing", *flags)
    lines = ["[0, 0]: 0 0.5", "[0, 0]: 1 256", "[0, 1]: 0 -1", "[0, 1]: 1 0.375"]
    lines += ["[1, 0]: 0 2", "[1, 1]: 0 inf"]
    kept = sorted(line for line in printed.splitlines() if not line.startswith("ran "))
    assert kept == [f'100% "x"{line}' for line in lines] + ["last: 3 1"]


def test_print_gives_every_digit_of_an_f64_and_a_u64(anywhere, tmp_path):
    flags = ["--kernel=wide_printing", "--device", anywhere.name, "-o", tmp_path]
    printed = tilec("run", KERNELS / "functions.cpp", *flags).splitlines()
    kept = sorted(line for line in printed if not line.startswith("ran "))
    assert kept == [f"wide[{i}]: {i / 3:.17g} {2**64 - 1 - i}" for i in range(2)]
