"""The dtypes, and conversions between them."""

import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Literal = bool | int | float

f64: DType = np.dtype(np.float64)
f32: DType = np.dtype(np.float32)
f16: DType = np.dtype(np.float16)
bf16: DType = np.dtype(ml_dtypes.bfloat16)
e4m3: DType = np.dtype(ml_dtypes.float8_e4m3fn)
e5m2: DType = np.dtype(ml_dtypes.float8_e5m2)
e8m0: DType = np.dtype(ml_dtypes.float8_e8m0fnu)
e2m1: DType = np.dtype(ml_dtypes.float4_e2m1fn)
i8: DType = np.dtype(np.int8)
u8: DType = np.dtype(np.uint8)
i16: DType = np.dtype(np.int16)
u16: DType = np.dtype(np.uint16)
i32: DType = np.dtype(np.int32)
u32: DType = np.dtype(np.uint32)
i64: DType = np.dtype(np.int64)
u64: DType = np.dtype(np.uint64)
boolean: DType = np.dtype(np.bool_)

BY_NAME = {"f32": f32, "f16": f16, "bf16": bf16, "e4m3": e4m3, "e5m2": e5m2}
BY_NAME |= {"i8": i8, "u8": u8, "i32": i32, "i64": i64, "boolean": boolean}
BY_NAME |= {"i16": i16, "u16": u16, "u32": u32, "u64": u64, "f64": f64, "e8m0": e8m0, "e2m1": e2m1}
NAMES = {dtype: name for name, dtype in BY_NAME.items()}
FLOATS = frozenset((f64, f32, f16, bf16, e4m3, e5m2, e8m0, e2m1))


def float_limits(dtype: DType) -> np.finfo[Any]:
    """NumPy's own `finfo` does not know bf16 or the 8-bit floats."""
    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def largest(dtype: DType) -> float:
    return float(float_limits(dtype).max)


def bits(dtype: DType) -> int:
    return 4 if dtype == e2m1 else 8 * dtype.itemsize


def real_type(*dtypes: DType) -> DType:
    """The one in which functions of these are computed."""
    return f64 if f64 in dtypes else f32


def convert(x: Array, dtype: DType) -> Array:
    if x.dtype == dtype:
        return x
    if x.dtype in FLOATS:
        x = x.astype(real_type(x.dtype))
    if dtype == boolean:
        return np.asarray(x != 0)
    if dtype not in FLOATS:
        return _truncate(x, dtype) if x.dtype.kind == "f" else x.astype(dtype)
    if dtype in (f32, f64):
        return x.astype(dtype)
    if x.dtype != f32:
        x = _round_to_odd(x)
    if dtype == e8m0:
        x = np.where(x < 0, x, np.maximum(x, np.float32(2.0**-127)))
    if dtype == e2m1:
        x = np.where(np.isnan(x), np.float32(6), x)
    if dtype.itemsize == 1:
        x = np.asarray(np.clip(x, -largest(dtype), largest(dtype)))
    return x.astype(dtype)


def rounded(literal: Literal, dtype: DType) -> Array:
    """Converts from the literal's exact value."""
    if dtype == e5m2 and math.isinf(literal):
        return np.asarray(literal, dtype)
    with np.errstate(over="ignore"):
        return convert(np.asarray(literal), dtype)


def _truncate(x: Array, dtype: DType) -> Array:
    # A long double holds both ends of i64 exactly.
    limits = np.iinfo(dtype)
    exact = np.where(np.isnan(x), 0, x).astype(np.longdouble)
    return np.asarray(np.clip(exact, limits.min, limits.max)).astype(dtype)


def _round_to_odd(x: Array) -> Array:
    """An f32 that rounds to a narrower float as `x` itself does, which the nearest may not."""
    exact, nearest = x.astype(np.longdouble), x.astype(f32)
    other = np.nextafter(nearest, np.where(exact > nearest, np.inf, -np.inf).astype(f32))
    return np.where((exact == nearest) | (nearest.view(i32) & 1 == 1), nearest, other)
