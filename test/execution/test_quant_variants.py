"""fp8_quant under its options. Codes and scales must equal those of a true division in f32."""

import numpy as np
import pytest
from benchmark.runtime import Pointer, TilecError
from execution.devices import POISON, SHIPPED
from execution.formats import decode, encode, fp8_values, normal, rounded
from execution.memory import GpuBuffer, gpu_free_bytes

QUANT = SHIPPED / "fp8_quant.cpp"


def quantise(x, size, eps=1e-10, ue8m0=False):
    groups = x.astype(np.float32).reshape(len(x), x.shape[1] // size, size)
    scales = np.maximum(np.abs(groups).max(2), np.float32(eps)) / np.float32(448)
    if ue8m0:
        scales = np.exp2(np.ceil(np.log2(np.maximum(scales, 1e-10), dtype=float))).astype(
            np.float32
        )
    with np.errstate(invalid="ignore"):
        return rounded(groups / scales[..., None], "e4m3").reshape(x.shape), scales


def check(kernel, x, size, how=None, **options):
    codes, scales = quantise(x, size, **options)
    results = kernel.run({"x": x}, {"x_q": x.shape, "x_s": scales.shape}, **(how or {}))
    np.testing.assert_array_equal(results["x_s"], scales)
    np.testing.assert_array_equal(results["x_q"], codes)
    zeros = codes == 0
    np.testing.assert_array_equal(np.signbit(results["x_q"][zeros]), np.signbit(codes[zeros]))
    return results


def spread(rows, hidden, dtype):
    """Each row has a magnitude of its own."""
    exponents = np.linspace(-12, 12, rows) * (1 if dtype == "f16" else 9)
    return rounded(normal(rows, hidden) * np.exp2(exponents)[:, None], dtype)


@pytest.mark.parametrize(("dtype", "size"), [("bf16", 128), ("f16", 512)])
def test_sixteen_bit_rows(native, dtype, size):
    kernel = native.load(QUANT, G=size, dtype=dtype, out_dtype="e4m3")
    for rows in (7, 0):
        check(kernel, spread(rows, 4096, dtype), size)


def test_quotients_beside_every_tie(native):
    """Here a product with the reciprocal gives other codes."""
    values = fp8_values("e4m3")[:127]
    ties = np.append((values[:-1] + values[1:]) / 2, [0, 0])
    random = np.random.default_rng(0)
    rows = 20_000 if native.name == "gpu" else 100
    largest = (random.uniform(1, 2, rows) * np.exp2(random.integers(-66, 127, rows)))[:, None]
    near = (ties * (largest.astype(np.float32) / np.float32(448))).astype(np.float32)
    x = np.hstack([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf), -near])
    x[:, -1:] = largest
    results = check(native.load(QUANT, G=512, out_dtype="e4m3", eps=1e-20), x, 512, eps=1e-20)
    products = x * (1 / results["x_s"].astype(np.float32))
    assert (rounded(products, "e4m3") != results["x_q"]).sum() > rows


def test_scales_and_their_reciprocals_are_those_of_a_division(device):
    """The GPU takes every significand."""
    bits = np.arange(2**23, dtype=np.uint32)[:: -1 if device.name == "gpu" else -1021]
    largest = (bits | 127 << 23).view(np.float32)
    # A product with one half is exact, so it shows the reciprocal itself.
    x = np.stack([largest, np.full_like(largest, 0.5)], 1)
    scales = largest[:, None] / np.float32(448)
    expected = {"x_q": np.minimum(x * (1 / scales), 448), "x_s": scales}
    device.load(QUANT, G=2).check({"x": x}, expected)


@pytest.mark.parametrize("ue8m0", [False, True])
def test_groups_of_zeros_and_of_extremes(native, ue8m0):
    groups = [
        [0, 0, 0, 0],
        [-0.0, 0, 1e-45, -1e-45],
        [1e-5, -2e-6, 0, -0.0],
        [448, -0.0, 126.24, -1e-45],
        [np.nextafter(np.float32(448), np.inf), 1, 2, 3],
        [np.finfo(np.float32).max, -1e38, -1, 1e-45],
        [np.inf, -1, 3e38, -0.0],
        [1, np.nan, 2, np.inf],
    ]
    kernel = native.load(QUANT, G=4, out_dtype="e4m3", eps=1e-4, ue8m0=ue8m0)
    results = check(kernel, np.array(groups, np.float32), 4, eps=1e-4, ue8m0=ue8m0)
    assert not results["x_q"][0].any()
    assert results["x_s"][0] == (2.0**-22 if ue8m0 else np.float32(1e-4) / np.float32(448))


def test_padded_scales_end_in_zeros(device):
    options = {"column_major_scales": True, "scale_alignment": 4, "padded_scales": True}
    kernel = device.load(QUANT, G=64, dtype="bf16", out_dtype="e4m3", **options)
    for rows in (1, 32, 35):
        x = spread(rows, 128, "bf16")
        codes, scales = quantise(x, 64)
        scales = np.pad(scales, [(0, -rows % 4), (0, 0)])
        kernel.check({"x": x}, {"x_q": codes, "x_s": scales}, strides={"x_s": (1, len(scales))})


@pytest.mark.parametrize(("alignment", "ue8m0"), [(1, False), (4, True)])
def test_strided_rows_and_column_major_scales(native, alignment, ue8m0):
    options = {"column_major_scales": True, "scale_alignment": alignment, "ue8m0": ue8m0}
    kernel = native.load(QUANT, G=64, dtype="bf16", out_dtype="e4m3", strided=True, **options)
    x, scales = spread(35, 128, "bf16"), {"x_s": (1, 35 + -35 % alignment)}
    for strides in ((192, 1), (514, 1), (1, 35)):
        check(kernel, x, 64, {"strides": {"x": strides} | scales}, ue8m0=ue8m0)
    check(kernel, x, 64, {"strides": scales, "misaligned": ["x"]}, ue8m0=ue8m0)
    check(kernel, x[:0], 64, ue8m0=ue8m0)
    with pytest.raises(TilecError, match=r"'x_s'.*strides"):
        check(kernel, x, 64)


def test_strided_groups_of_an_odd_size(device):
    kernel = device.load(QUANT, G=100, dtype="f16", out_dtype="e4m3", strided=True)
    check(kernel, spread(5, 300, "f16"), 100, {"strides": {"x": (304, 1)}})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"eps": 0.0}, "eps must be at least 1e-20"),
        ({"scale_alignment": 0}, "scale_alignment must be positive"),
        ({"out_dtype": "e5m2"}, "out_dtype must be f32 or e4m3"),
    ],
)
def test_what_is_refused(device, settings, message):
    with pytest.raises(TilecError, match=message):
        device.load(QUANT, G=128, **settings)


def test_rows_past_32_bit_offsets(gpu):
    if gpu_free_bytes() < 6e9:
        pytest.skip("the GPU has less than 6 GB free")
    rows, stride = spread(3, 128, "bf16"), 2**30
    x, x_q, x_s = (GpuBuffer(size, POISON) for size in (2**32 + 256, 3 * 128, 3 * 4))
    for index, row in enumerate(rows):
        x.write(2 * index * stride, encode(row, "bf16"))
    gpu.load(QUANT, G=128, dtype="bf16", out_dtype="e4m3", strided=True).launch(
        Pointer(x.address, (3, 128), "bf16", (stride, 1)),
        Pointer(x_q.address, (3, 128), "e4m3"),
        Pointer(x_s.address, (3, 1)),
    )
    codes, scales = quantise(rows, 128)
    np.testing.assert_array_equal(decode(x_q.read(0, 3 * 128), "e4m3"), codes.ravel())
    np.testing.assert_array_equal(x_s.read(0, 3 * 4).view(np.float32), scales.ravel())
