"""Integer and block-scaled MMAs from Triton 3.9, and the conversions that feed them."""

import functools
import re

import ml_dtypes
import numpy as np
import pytest
from emulation import Fault, from_bf16, on_device, poisoned
from scaled_witness import build_scaled
from test_instructions import apply
from triton_ptx import Descriptor, compile_triton

INTEGER_MMA = {80: r"mma\.sync\S+s32\.s8", 90: r"wgmma\S+s32\.s8", 100: r"tcgen05\.mma\S+kind::i8"}
SATURATE, A_IS_SIGNED, B_IS_SIGNED = 1 << 3, 1 << 7, 1 << 10


@functools.cache
def integer_matmul(capability):
    rng = np.random.default_rng(0)
    a, b = (on_device(rng.integers(-128, 128, (rows, 192), np.int8)) for rows in (64, 32))
    arguments = [a, b, poisoned((64, 32), np.int32), np.int32(192)]
    constants = {"m": 64, "n": 32}
    kernel = compile_triton("integer_matmul", arguments, constants, capability, (1,), num_stages=1)
    assert re.search(INTEGER_MMA[capability], kernel.ptx)
    return kernel


def flip_descriptor(ptx, bits):
    pattern = r"((?:@\S+ )?tcgen05\.mma[^,]+,[^,]+,[^,]+, )([^,]+)([^;]*;)"
    return re.sub(pattern, rf"{{ .reg .b32 other; xor.b32 other, \2, {bits}; \1other\3 }}", ptx)


@pytest.mark.parametrize("saturates", [False, True])
@pytest.mark.parametrize("types", ["s8.s8", "u8.s8", "s8.u8", "u8.u8"])
@pytest.mark.parametrize("capability", INTEGER_MMA)
def test_integer_product(capability, types, saturates):
    """Triton emits only signed operands, so the other forms are edits of its PTX."""
    kernel = integer_matmul(capability)
    a_is_unsigned, b_is_unsigned = (name == "u8" for name in types.split("."))
    ptx = re.sub(
        r"(\.satfinite)?\.s32\.s8\.s8(\.satfinite)?",
        ".satfinite" * saturates + ".s32." + types,
        kernel.ptx,
    )
    flips = SATURATE * saturates | A_IS_SIGNED * a_is_unsigned | B_IS_SIGNED * b_is_unsigned
    a, b, c = kernel.arguments[:3]
    c[...] = np.random.default_rng(1).choice([-(2**31) + 999, -1, 2**24 + 1, 2**31 - 999], c.shape)
    left = np.int64(a.view(np.uint8) if a_is_unsigned else a)
    right = np.int64(b.view(np.uint8) if b_is_unsigned else b)
    expected = np.int64(c)
    for k in range(0, 192, 32):
        expected += left[:, k : k + 32] @ right[:, k : k + 32].T
        if saturates:
            expected = expected.clip(-(2**31), 2**31 - 1)
    kernel.run(flip_descriptor(ptx, flips))
    np.testing.assert_array_equal(c, expected.astype(np.int32))


scaled = functools.cache(build_scaled)


@pytest.mark.parametrize(
    ("name", "n", "capability", "form"),
    [
        ("mxfp8", 128, 100, r"(?s)tcgen05\.cp\S+32x128b.*kind::mxf8f6f4\.block_scale"),
        ("mxfp4", 128, 100, r"(?s)tcgen05\.cp\S+32x128b.*kind::mxf4\.block_scale"),
        ("nvfp4", 256, 100, r"(?s)tcgen05\.cp\S+32x128b.*kind::mxf4nvf4\.block_scale"),
        ("mxfp8", 128, 120, r"mma\.sync\S+kind::mxf8f6f4\.block_scale\.scale_vec::1X"),
        ("mxfp4", 128, 120, r"mma\.sync\S+block_scale\.scale_vec::2X"),
        ("nvfp4", 128, 120, r"mma\.sync\S+block_scale\.scale_vec::4X\S+ue4m3"),
    ],
)
def test_scaled_product(name, n, capability, form):
    kernel, out, expected = scaled(name, n, capability)
    assert re.search(form, kernel.ptx)
    for seed in range(2):
        out.fill(np.nan)
        kernel.run(seed=seed)
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("bits", "message"),
    [
        (1 << 29, "must be multiples of 2"),
        (1 << 23, "ue4m3 scales need blocks of 16"),
        (1 << 15, "must be K-major"),
        (1 << 26, "reserved bits"),
        (1 << 9, "operand type 5"),
    ],
)
def test_corrupt_scaled_descriptor(bits, message):
    kernel = scaled("mxfp4", 128, 100)[0]
    with pytest.raises(Fault, match=message):
        kernel.run(flip_descriptor(kernel.ptx, bits))


def test_e2m1_beside_an_8_bit_operand():
    """TMA pads it on the way to shared memory."""
    kernel, out, expected = build_scaled("mxfp8", 128, b_name="mxfp4")
    assert "kind::mxf8f6f4" in kernel.ptx
    kernel.run()
    np.testing.assert_array_equal(out, expected)


def test_copy_to_tensor_memory():
    source = on_device(np.arange(128 * 32, dtype=np.float32).reshape(128, 32))
    target = poisoned(source.shape)
    arguments = [Descriptor(array, array.shape, 128) for array in (source, target)]
    kernel = compile_triton("through_tensor_memory", arguments, {}, 100, (1,))
    assert "128x256b" in kernel.ptx
    kernel.run()
    np.testing.assert_array_equal(target, source)


HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


def test_conversions_of_e2m1():
    values = HALVES[~np.isnan(HALVES)]
    narrow = "{ .reg .b8 x; cvt.rn.satfinite.e2m1x2.f32 x, %r1, %r2; cvt.u32.u8 %r0, x; }"
    codes = values.clip(-6, 6).astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    np.testing.assert_array_equal(
        apply(narrow, values, values[::-1].copy()), codes << 4 | codes[::-1]
    )
    assert apply(narrow, np.float32([np.nan]), np.float32([-np.nan])) == 0x77

    widen = "{ .reg .b8 x; mov.b32 {x, _, _, _}, %r1; cvt.rn.f16x2.e2m1x2 %r0, x; }"
    pairs = np.arange(256, dtype=np.uint32)
    expected = np.uint8([pairs % 16, pairs // 16]).T.ravel().view(ml_dtypes.float4_e2m1fn)
    np.testing.assert_array_equal(apply(widen, pairs), expected.astype(np.float16).view(np.uint32))


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize(("rounding", "round_exponent"), [("rz", np.floor), ("rp", np.ceil)])
def test_conversion_to_ue8m0(rounding, round_exponent, finite):
    bits = np.arange(0, 2**15, dtype=np.uint32)
    values = from_bf16(bits)
    with np.errstate(divide="ignore", invalid="ignore"):
        exponents = round_exponent(np.log2(np.float64(values)))
    codes = np.uint32(np.where(np.isnan(values), 255, (exponents + 127).clip(0, 255 - finite)))
    convert = f"cvt.{rounding}{'.satfinite' * finite}.ue8m0x2.{{}}; cvt.u32.u16 %r0, %h0".format
    expected = codes << 8 | codes[::-1]
    from_f32 = apply(convert("f32 %h0, %r1, %r2"), values, values[::-1].copy())
    np.testing.assert_array_equal(from_f32, expected)
    np.testing.assert_array_equal(
        apply(convert("bf16x2 %h0, %r1"), bits << 16 | bits[::-1]), expected
    )


def test_conversion_from_ue8m0():
    codes = np.arange(256, dtype=np.uint8)
    widen = "cvt.u16.u32 %h0, %r1; cvt.rn.bf16x2.ue8m0x2 %r0, %h0"
    widened = from_bf16(apply(widen, np.uint32(codes.view(np.uint16))).view(np.uint16))
    np.testing.assert_array_equal(widened, codes.view(ml_dtypes.float8_e8m0fnu).astype(np.float32))
