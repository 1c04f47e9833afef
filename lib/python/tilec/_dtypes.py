"""Imports nothing, so that the benchmark can link to this file and do without the extension."""

# What the three libraries call each dtype that an argument can have, in the order of tilec_dtype.
DTYPES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
    "i8": "int8",
    "u8": "uint8",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "i16": "int16",
    "u16": "uint16",
    "u32": "uint32",
    "u64": "uint64",
    "f64": "float64",
    "e8m0": "float8_e8m0fnu",
}
