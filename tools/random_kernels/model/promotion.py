"""Which dtype an operation has."""

import math
from typing import TypeAlias

from random_kernels.model.dtypes import (
    FLOATS,
    DType,
    Literal,
    bf16,
    boolean,
    f16,
    f32,
    float_limits,
    i8,
    i32,
    i64,
    largest,
    rounded,
    u8,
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
        return dtype in FLOATS
    return bool(rounded(literal, dtype).item() == literal)


def holds(dtype: DType, literal: Literal) -> bool:
    if isinstance(literal, bool):
        return True
    if dtype == boolean:
        return False
    if isinstance(literal, int):
        return equals_exactly(dtype, literal)
    if dtype not in FLOATS:
        return False
    is_normal = float(float_limits(dtype).smallest_normal) <= abs(literal) <= largest(dtype)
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
    own = own_type(x)
    if isinstance(other, Literal):
        return own
    if holds(other, x):
        return other
    if other in FLOATS:
        return f32
    return i32 if other in (i8, u8) and holds(i32, x) else own


def common_type(left: Kind, right: Kind) -> DType:
    a, b = _type_beside(left, right), _type_beside(right, left)
    if a == b or boolean in (a, b):
        return b if a == boolean else a
    if (a in FLOATS) == (b in FLOATS):
        if a.itemsize == b.itemsize:
            return f32 if a in FLOATS else i32
        return a if a.itemsize > b.itemsize else b
    real, integer = (a, b) if a in FLOATS else (b, a)
    return real if real == bf16 or (real == f16 and integer.itemsize == 1) else f32


def widened(dtype: DType) -> DType:
    """There is no arithmetic on a single byte."""
    return dtype if dtype.itemsize > 1 else f32 if dtype in FLOATS else i32


def arithmetic_types(left: Kind, right: Kind) -> tuple[DType, DType]:
    """The dtype that the operands are converted to, and that of the result."""
    result = widened(common_type(left, right))
    traced = {x for x in (left, right) if not isinstance(x, Literal)}
    return f32 if result == bf16 and traced & {i32, i64} else result, result
