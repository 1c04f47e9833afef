"""Each operator and conversion, in each dtype."""

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.formats import DTYPES, FLOATS, INTEGERS, ROUNDOFF, STORAGE, normal, rounded, whole

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
# Among them are subnormals, ties and overflows for each float dtype.
EDGES = [0, -0.0, 1, -1, 0.5, -2.5, 3.5, np.inf, -np.inf, np.nan, 1e-40, 3e-7, 65504, 65520, 3e38]
EDGES += [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1 + 3 * 2**-11, 2**31, -(2**31), 1e19, -1e19]


def samples(dtype):
    if dtype == "bool":
        return np.array([False, True, True])
    if dtype in FLOATS:
        return rounded([*EDGES, *(10 * normal(12))], dtype)
    limits = np.iinfo(STORAGE[dtype])
    ordinary = [0, 1, -1, 2, -2, 7, -7, 100, 257, 2049, -2051, 65519, 65520, 2**24 + 1, -123456789]
    return np.array([*ordinary, limits.min, limits.max, limits.max // 3], STORAGE[dtype])


def pairs(dtype):
    return (grid.ravel() for grid in np.meshgrid(samples(dtype), samples(dtype)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_and_comparisons(anywhere, dtype):
    """Integers wrap, floats round once, and arithmetic on bools is done in int."""
    inputs = dict(zip("ab", pairs(dtype), strict=True))
    a, b = (x.astype(np.int32) if dtype == "bool" else x for x in inputs.values())
    numbers = [a + b, a - b, a * b, np.maximum(a, b), np.minimum(a, b), -a, abs(a)]
    expected = {
        "numbers": rounded([*numbers, np.where(a < b, b, a)], dtype),
        "truths": [a == b, a != b, a < b, a <= b, a > b, a >= b],
    }
    anywhere.load("operators:arithmetic", dtype=dtype).check(inputs, expected)


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_bitwise_and_logical_operators(anywhere, dtype):
    a, b = pairs(dtype)
    p, q = a != 0, b != 0
    expected = {"bits": [a & b, a | b, a ^ b, ~a], "truths": [~p, p & q, p | q, ~p | q]}
    anywhere.load("operators:logic", dtype=dtype).check({"a": a, "b": b}, expected)


def quotients(a, b):
    """Truncated, the remainder, rounded down and rounded up, in Python's unbounded integers."""
    a, b = a.astype(object), np.asarray(b).astype(object)
    down, up = a // b, -(-a // b)
    truncated = np.where(down < 0, up, down)
    rows = np.array([truncated, a - truncated * b, down, up])
    return (rows % 2**64).astype(np.uint64).astype(np.int64)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division(anywhere, dtype):
    a, b = pairs(dtype)
    a, b = a[b != 0], b[b != 0]
    expected = np.concatenate([quotients(a, b), quotients(a, -2), quotients(a, 7)])
    kernel = anywhere.load("operators:division", dtype=dtype)
    kernel.check({"a": a, "b": b}, {"y": rounded(expected, dtype)})


def test_division_of_constants(anywhere):
    expected = np.repeat([[0], [0], [-1], [-1], [-2], [3], [-1], [-3]], 5, axis=1)
    anywhere.load("operators:folded_division", N=5).check({}, {"y": expected})


def test_dividing_by_zero_spoils_only_its_own_lane(device):
    a, b = np.array([7, 8, -9, 10]), np.array([2, 0, 2, 0])
    y = device.load("operators:division").run({"a": a, "b": b}, {"y": (12, 4)})["y"]
    np.testing.assert_array_equal(y[:4, ::2], quotients(a[::2], b[::2]))


def test_the_evaluator_reports_dividing_by_zero(reference):
    with pytest.raises(TilecError, match=r"operators\.cpp:\d+.*divides by zero"):
        reference.load("operators:division").run({"a": [1], "b": [0]}, {})


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_division_is_correctly_rounded(anywhere, dtype):
    a, b = pairs(dtype)
    kernel = anywhere.load("operators:division", dtype=dtype)
    kernel.check({"a": a, "b": b}, {"y": rounded([a / b, a / 3], dtype)})


@pytest.mark.parametrize("dtype", [*FLOATS, "i32"])
def test_functions(anywhere, dtype):
    """Those of an integer are f32."""
    x = np.concatenate([samples(dtype), rounded(np.linspace(-80, 80, 321), dtype)])
    real, result = x.astype(np.float64), dtype if dtype in FLOATS else "f32"
    exact = [f(real) for f in (np.exp, np.exp2, np.log, np.sqrt, lambda x: 1 / np.sqrt(x), np.tanh)]
    anywhere.load("operators:functions", dtype=dtype).check(
        {"x": x},
        {"y": rounded(exact, result)},
        rtol=6 * ROUNDOFF["f32"] if result == "f32" else 2 * ROUNDOFF[result],
        atol=1e-44,
    )


def test_only_literals_adapt_to_the_other_operand(anywhere):
    h, b, n = normal(50, dtype="f16"), normal(50, dtype="bf16", seed=1), whole(50, bound=99)
    expected = [
        rounded(h * rounded(0.1, "f16"), "f16"),
        rounded(3 - b, "bf16"),
        h * b,
        n * 0.5,
        rounded(n + h, "f32"),
        n * 2**40,
        (n > 0).astype(int) + (h > 0),
        np.clip(h, -0.5, 1),
        np.trunc(((n + 5) * 3 - n) / 2),
    ]
    anywhere.load("operators:literals").check({"h": h, "b": b, "n": n}, {"y": expected})


def converted(x, dtype):
    if dtype not in INTEGERS or x.dtype.kind != "f":
        return rounded(x, dtype)
    limits = np.iinfo(STORAGE[dtype])
    truncated = [int(value) for value in np.nan_to_num(x)]
    return np.array([min(max(value, limits.min), limits.max) for value in truncated])


@pytest.mark.parametrize("dtype", DTYPES)
def test_conversions(anywhere, dtype):
    """Floats round to nearest even, and become integers by truncating and saturating."""
    x = samples(dtype)
    if dtype == "f16":
        x = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float64)
    expected = {f"as_{to}": np.stack(2 * [converted(x, to)]) for to in DTYPES}
    anywhere.load("conversions:convert", dtype=dtype).check({"x": x}, expected)


def test_a_result_fits_f16_though_its_bf16_operands_do_not(anywhere):
    a, b = x = 2.0 ** np.array([[16, 20, -30, 17], [16, -20, -30, 17]]) * [[1], [-1]]
    expected = rounded([a + b, a - b, a * b, a / b, a / 257], "f16")
    anywhere.load("conversions:bf16_to_f16").check({"x": x}, {"y": expected})


def test_scalars_of_every_dtype(anywhere):
    integers = {"flag": True, "big": -(2**62) - 1, "small": -(2**31) + 5}
    floats = {"half": 1 + 2**-10, "brain": -(2.0**100), "single": 1 + 2**-23}
    expected = {
        "integers": np.array(list(integers.values()), np.int64),
        "floats": np.repeat(list(floats.values()), 5).reshape(3, 5),
    }
    anywhere.load("conversions:scalars").check(integers | floats, expected)
