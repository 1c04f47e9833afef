"""Imports nothing, so that the benchmark can link to this file and do without the extension."""

# What the three libraries call each of the language's dtypes, in the order of tilec_dtype.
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
}
