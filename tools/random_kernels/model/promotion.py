"""Which dtype an operation has."""

import math
from typing import TypeAlias

import numpy as np

from random_kernels.model.dtypes import (
    FLOATS,
    DType,
    Literal,
    bf16,
    bits,
    boolean,
    e2m1,
    e8m0,
    f16,
    f32,
    f64,
    float_limits,
    i32,
    i64,
    largest,
    rounded,
)

# All that decides an operand's part in promotion: a traced value's dtype, or a literal itself.
Kind: TypeAlias = "DType | Literal"


class KernelError(Exception):
    """The language makes this an error."""


def is_unsigned(x: Kind) -> bool:
    """Whether it is a literal that only an unsigned C++ type holds."""
    return isinstance(x, int) and x >= 1 << 63


def equals_exactly(dtype: DType, literal: Literal) -> bool:
    if math.isnan(literal):
        return dtype in FLOATS and dtype != e2m1
    return bool(rounded(literal, dtype).item() == literal)


def holds(dtype: DType, literal: Literal) -> bool:
    if isinstance(literal, bool):
        return literal or dtype != e8m0
    if dtype == boolean:
        return False
    if isinstance(literal, int):
        return equals_exactly(dtype, literal)
    if dtype not in FLOATS:
        return False
    size = literal if dtype == e8m0 else abs(literal)
    is_normal = float(float_limits(dtype).smallest_normal) <= size <= largest(dtype)
    return is_normal or equals_exactly(dtype, literal)


def own_type(literal: Literal) -> DType:
    if isinstance(literal, int):
        return boolean if isinstance(literal, bool) else i64
    if abs(float(rounded(literal, f32))) in (0, math.inf) and not equals_exactly(f32, literal):
        raise KernelError(f"f32 cannot hold {literal}")
    return f32


def _type_beside(x: Kind, other: Kind) -> DType:
    if not isinstance(x, Literal):
        return x
    if not isinstance(other, Literal) and other == f64:
        return f64
    own = own_type(x)
    if isinstance(other, Literal):
        return own
    if holds(other, x):
        return other
    if other in FLOATS:
        return f32
    return i32 if other != boolean and other.itemsize < 4 and holds(i32, x) else own


def common_type(left: Kind, right: Kind) -> DType:
    a, b = _type_beside(left, right), _type_beside(right, left)
    if a == b:
        return a
    a, b = (f32 if x == e8m0 else x for x in (a, b))
    if boolean in (a, b):
        return b if a == boolean else a
    if a in FLOATS and b in FLOATS:
        return f32 if bits(a) == bits(b) else max(a, b, key=bits)
    if a not in FLOATS and b not in FLOATS:
        return _common_integer(a, b)
    real, integer = (a, b) if a in FLOATS else (b, a)
    return real if real in (bf16, f64) or (real == f16 and integer.itemsize == 1) else f32


def _common_integer(a: DType, b: DType) -> DType:
    for dtype in (a, b, i32, i64):
        if np.can_cast(a, dtype) and np.can_cast(b, dtype):
            return dtype
    raise KernelError(f"no dtype holds both {a} and {b}")


def widened(dtype: DType) -> DType:
    """There is no arithmetic on a single byte, or on an integer of two."""
    if dtype in FLOATS:
        return dtype if dtype.itemsize > 1 else f32
    return dtype if dtype.itemsize > 2 else i32


def arithmetic_types(left: Kind, right: Kind) -> tuple[DType, DType]:
    """The dtype that the operands are converted to, and that of the result."""
    result = widened(common_type(left, right))
    traced = {x for x in (left, right) if not isinstance(x, Literal)}
    has_wide_integer = any(x not in FLOATS and x.itemsize > 1 for x in traced)
    return f32 if result == bf16 and has_wide_integer else result, result
