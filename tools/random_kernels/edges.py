"""Numbers at the edges of each dtype, as data and as C++ literals."""

import math
from functools import cache

import numpy as np

from random_kernels.model.dtypes import (
    BY_NAME,
    FLOATS,
    Array,
    DType,
    Literal,
    boolean,
    convert,
    float_limits,
    rounded,
)

ORDINARY = (1, 0, -1, 2, 3, 7, 31, 32, 64, -100, True, False, 2.0, 0.5, -2.5, 0.1, 0.001, 1000.0)
HUGE = (100_000, 131_072, 10**12, 1e12, -1e12, 2**32 - 1, 2**53 + 1, 2**63, 2**64 - 1, 1e19)
HUGE_AND_TINY = (*HUGE, 1e-6, 1e-30, 1e300, -1e-300, math.inf, -math.inf, math.nan)


@cache
def of(dtype: DType) -> tuple[Literal, ...]:
    """Those just inside and just outside what the dtype holds."""
    if dtype == boolean:
        return (True, False, 1, 0, 2, -1, 1.0, 0.5)
    if dtype not in FLOATS:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        integers = [n for n in (high, high + 1, high - 1, low, low - 1) if -(2**63) <= n < 2**64]
        return (*integers, float(high), high + 0.5, high - 0.5, low - 1.0)
    limits = float_limits(dtype)
    most, normal = float(limits.max), float(limits.smallest_normal)
    least = float(limits.smallest_subnormal)
    # The first integer that the dtype lacks is one above this.
    dense = 2 ** (limits.nmant + 1)
    # These lie just past half way between two values, so that rounding twice gives the wrong one.
    halfway = (dense + 1 + 2.0**-26, ((dense + 1) << 16) + 1, ((dense + 1) << 36) + 1)
    positive = [
        most,
        math.nextafter(most, math.inf),
        2 * most,
        normal,
        0.7 * normal,
        least,
        least / 3,
    ]
    positive += [dense, dense + 1, dense + 1.0, dense + 2, *halfway]
    positive += [int(most), int(most) + 1] if most < 2**63 else []
    positive = [x for x in positive if isinstance(x, float) or x < 2**63]
    return (*positive, *(-x for x in positive))


def in_cpp(literal: Literal) -> str:
    if isinstance(literal, bool):
        return str(literal).lower()
    if math.isnan(literal):
        return "(hl::inf - hl::inf)"
    if math.isinf(literal):
        return "hl::inf" if literal > 0 else "-hl::inf"
    if isinstance(literal, float):
        return repr(literal)
    if literal == -(2**63):
        return f"({literal + 1} - 1)"
    return f"{literal}{'ULL' if literal >= 2**63 else 'U' if literal == 2**32 - 1 else ''}"


@cache
def _elements(dtype: DType) -> Array:
    numbers = [*ORDINARY, *HUGE_AND_TINY, *(x for each in BY_NAME.values() for x in of(each))]
    return np.array([rounded(x, dtype) for x in numbers], dtype)


def draw(rng: np.random.Generator, dtype: DType, shape: list[int]) -> Array:
    """Half of the elements are near an edge of some dtype, and the rest are moderate."""
    moderate = convert(np.asarray(rng.normal(0, 4.0 ** rng.integers(-2, 5, shape))), dtype)
    elements = np.where(rng.random(shape) < 0.5, rng.choice(_elements(dtype), shape), moderate)
    return np.asarray(rng.random(shape) < 0.5) if dtype == boolean else elements
