"""Block-scaled matmuls from Triton, on data whose every partial sum is exact."""

import ml_dtypes
import numpy as np
from emulation import on_device, poisoned
from triton_ptx import Descriptor, compile_triton

# The elements' type, the length of a block along K, and the scales' type.
FORMATS = {
    "mxfp8": ("e4m3", 32, ml_dtypes.float8_e8m0fnu),
    "mxfp4": ("e2m1", 32, ml_dtypes.float8_e8m0fnu),
    "nvfp4": ("e2m1", 16, ml_dtypes.float8_e4m3fn),
}
TRIPS = 3


def _operand(rng, name, rows, depth):
    """The stored elements, the scales in chunks of 128 rows by 4, and the values that they mean."""
    element, block, scale_type = FORMATS[name]
    codes = rng.integers(0, 16, (rows, depth), np.uint8)
    values = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float64)
    packed = codes[:, ::2] | codes[:, 1::2] << 4
    stored = packed if element == "e2m1" else values.astype(ml_dtypes.float8_e4m3fn)
    choices = [0.5, 1, 1.5, 2, 3] if name == "nvfp4" else [0.25, 0.5, 1, 2]
    scales = rng.choice(choices, (rows, depth // block))
    chunks = scales.astype(scale_type).reshape(rows // 128, 4, 32, -1, 4).transpose(0, 3, 2, 1, 4)
    chunks = chunks.reshape(1, rows // 128, -1, 2, 256)
    chunks = chunks if name == "nvfp4" else chunks.view(np.uint8)
    return on_device(stored), on_device(chunks), values * scales.repeat(block, 1)


def build_scaled(name, n, capability=100, pair=False, b_name=None):
    """The kernel, its output and the right output. A trip takes 128 bytes of each row of A."""
    rng, (element, block, _), m = np.random.default_rng(0), FORMATS[name], 256 if pair else 128
    b_name = b_name or name
    depth = 256 if element == "e2m1" else 128
    a, a_scales, exact_a = _operand(rng, name, m, TRIPS * depth)
    b, b_scales, exact_b = _operand(rng, b_name, n, TRIPS * depth)
    count, out = depth // block, poisoned((m, n))

    def describe(array, shape, swizzle, split):
        return Descriptor(array, shape, swizzle, [split]) if pair else Descriptor(array, shape)

    arguments = [
        describe(a, (m, 128), 128, [1, 0]),
        describe(a_scales, (1, m // 128, count // 4, 2, 256), 0, [0, 1, 0, 0, 0]),
        describe(b, (n, b.shape[1] // TRIPS), 128, [1, 0]),
        describe(b_scales, (1, n // 128, count // 4, 2, 256), 0, [0] * 5),
        out,
        np.int32(TRIPS),
    ]
    constants = {"a_type": element, "b_type": FORMATS[b_name][0], "count": count}
    function = "scaled_pair_matmul" if pair else "scaled_matmul"
    options = {"num_ctas": 1 + pair, "num_stages": 2, "num_warps": 4 if capability == 100 else 8}
    kernel = compile_triton(function, arguments, constants, capability, (1,), **options)
    return kernel, out, exact_a @ exact_b.T
