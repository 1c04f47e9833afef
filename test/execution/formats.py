"""The language's dtypes in NumPy, which has no bf16 or fp8."""

import ml_dtypes
import numpy as np

FLOATS = ("f32", "f16", "bf16")
INTEGERS = ("i32", "i64")
DTYPES = (*FLOATS, *INTEGERS, "bool")
STORAGE = dict(zip(DTYPES, map(np.dtype, ("f4", "f2", "u2", "i4", "i8", "?")), strict=True))
FP8 = ("e4m3", "e5m2")
BYTES = ("i8", "u8", *FP8)
STORAGE |= dict(zip(BYTES, map(np.dtype, ("i1", "u1", "u1", "u1")), strict=True))
OTHERS = ("i16", "u16", "u32", "u64", "f64", "e8m0")
STORAGE |= dict(zip(OTHERS, map(np.dtype, ("i2", "u2", "u4", "u8", "f8", "u1")), strict=True))
# The most that rounding to nearest changes a normal number, relatively.
ROUNDOFF = {"f32": 2.0**-24, "f16": 2.0**-11, "bf16": 2.0**-8}


def fp8_values(dtype):
    """What each of the 256 codes stands for."""
    codes = np.arange(256)
    if dtype == "e5m2":
        with np.errstate(invalid="ignore"):
            return (codes.astype(np.uint16) << 8).view(np.float16).astype(np.float64)
    exponent, fraction = codes >> 3 & 15, (codes & 7) / 8
    magnitude = np.where(exponent, (1 + fraction) * 2.0 ** (exponent - 7), fraction * 2.0**-6)
    return np.where(codes & 127 == 127, np.nan, np.where(codes >> 7, -magnitude, magnitude))


def encode_fp8(values, dtype):
    """The code of the nearest finite value, and the even one from half way."""
    table = fp8_values(dtype)[:128]
    table = table[np.isfinite(table)]
    middles, magnitude = (table[:-1] + table[1:]) / 2, np.abs(values)
    below, above = (np.searchsorted(middles, magnitude, side) for side in ("left", "right"))
    codes = np.where(below % 2, above, below) | np.signbit(values) << 7
    return np.where(np.isnan(values), 0x7F, codes).astype(np.uint8)


def encode(values, dtype):
    """As a tensor holds them, rounded to nearest even."""
    if dtype in FP8:
        return encode_fp8(np.asarray(values, np.float64), dtype)
    if dtype == "e8m0":
        return np.asarray(values, np.float32).astype(ml_dtypes.float8_e8m0fnu).view(np.uint8)
    with np.errstate(over="ignore"):
        if dtype != "bf16":
            return np.array(values, order="C").astype(STORAGE[dtype])
        single = np.array(values, order="C").astype(np.float32)
    bits = single.view(np.uint32).astype(np.uint64)
    nearest = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(single), 0x7FFF, nearest).astype(np.uint16)


def decode(stored, dtype):
    """Floats as float64, and the rest as they are."""
    if dtype in FP8:
        return fp8_values(dtype)[stored]
    if dtype == "e8m0":
        return stored.view(ml_dtypes.float8_e8m0fnu).astype(np.float64)
    if dtype == "bf16":
        stored = np.asarray(stored.astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return stored.astype(np.float64) if dtype in FLOATS else stored


def pack_e2m1(values):
    """Rounds, and puts each two neighbours along the last axis into a byte."""
    codes = np.asarray(values, np.float32).astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    return codes[..., ::2] | codes[..., 1::2] << 4


def unpack_e2m1(pairs):
    codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(*pairs.shape[:-1], -1)
    return codes.astype(np.uint8).view(ml_dtypes.float4_e2m1fn).astype(np.float64)


def rounded(values, dtype):
    return decode(encode(values, dtype), dtype)


def normal(*shape, dtype="f32", seed=0):
    return rounded(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def whole(*shape, bound=4, seed=0):
    """Small whole numbers, whose sums and products are exact in any order."""
    return np.random.default_rng([seed, *shape]).integers(-bound, bound + 1, shape)
