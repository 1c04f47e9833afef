"""e8m0, e2m1 and `hl::scaledDot`, against ml_dtypes and float64."""

import numpy as np
import pytest
from benchmark import runtime
from execution.devices import SHIPPED, Device
from execution.formats import encode, normal, pack_e2m1, rounded, unpack_e2m1, whole

EXAMPLES = SHIPPED / "examples"


def draw(dtype, *shape, seed=0):
    """Gives an operand's values, and what is passed for it. Sums of their products are exact."""
    if dtype != "e2m1":
        return (whole(*shape, seed=seed) / 2,) * 2
    pairs = (whole(*shape[:-1], shape[-1] // 2, bound=200, seed=seed) % 256).astype(np.uint8)
    return unpack_e2m1(pairs), pairs


def draw_scales(dtype, *shape, seed=0):
    numbers = whole(*shape, bound=2, seed=seed)
    return 2.0 ** numbers.clip(-1, 1) if dtype == "e8m0" else (numbers + 2) * 0.75


def in_chunks(scales, padding):
    """The blocked order, from its definition."""
    rows, count = scales.shape
    chunks = np.full((-(-rows // 128), -(-count // 4), 512), padding, float)
    r, s = np.indices(scales.shape)
    chunks[r // 128, s // 4, 16 * (r % 32) + 4 * (r % 128 // 32) + s % 4] = scales
    return chunks


def test_every_f16_is_converted_as_ml_dtypes_does_and_every_code_has_its_value(everywhere):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    powers = 2.0 ** np.arange(-127, 127)
    x = np.r_[halves[np.isfinite(halves) & (halves != 0)], powers, powers * 1.499, powers * 1.5]
    # Here it saturates where ml_dtypes gives NaN, and a NaN has no e2m1.
    beyond = [0, -0.0, 1e-44, 3e38, np.inf, np.nan]
    expected = {"e8m0": np.r_[encode(x, "e8m0"), 0, 0, 0, 254, 254, 255]}
    expected["e2m1"] = pack_e2m1(np.r_[x, beyond[:-1], 6])
    codes = np.arange(256, dtype=np.uint8)
    expected |= {"powers": [*powers, 2.0**127, np.nan], "values": unpack_e2m1(codes)}
    inputs = {"x": np.r_[x, beyond], "bytes": codes, "pairs": codes}
    everywhere.load("block_scaled:conversions").check(inputs, expected)


def test_each_access_to_e2m1_counts_elements(anywhere):
    x, pairs = draw("e2m1", 4, 38)
    y = [np.r_[0, 0, x[1, :-2]], x[1], np.r_[x[2, 4:10], [0] * 32] + 38]
    y += [np.where(np.arange(38) % 3, 0.5, x[3]), np.maximum(x[0], x[3])]
    expected = {"y": y, "copy": pack_e2m1(np.r_[x[0, :35], 0, 0, 0])}
    anywhere.load("block_scaled:accesses").check({"x": pairs}, expected)


def check_scaled_dot(device, left, right, scale, depth, rows=128, columns=16):
    m, n, k, used, run = 140, 36, 192, 133, 32 if scale == "e8m0" else 16
    (a, given_a), (b, given_b) = draw(left, m, k), draw(right, k, n)
    a_scales, b_scales = draw_scales(scale, m, k // run), draw_scales(scale, k // run, n)
    if scale == "e8m0":
        # The ends of the range cancel.
        a_scales[:, 0], b_scales[0] = 2.0**120, 2.0**-120
    a_scales[:, -(-used // run) :] = b_scales[-(-used // run) :] = a_scales[3, 1] = np.nan
    c = (a * a_scales.repeat(run, 1))[:, :used] @ (b * b_scales.repeat(run, 0))[:used]
    settings = {"left": left, "right": right, "scale": scale, "depth": depth, "columns": columns}
    kernel = device.load("block_scaled:scaled_dot", {"block_sizes": [rows]}, Used=used, **settings)
    kernel.check({"a": given_a, "b": given_b, "a_scales": a_scales, "b_scales": b_scales}, {"c": c})
    return kernel


@pytest.mark.parametrize(
    "case",
    [("e5m2", "e2m1", "e8m0", 96), ("e2m1", "e2m1", "e8m0", 64), ("e2m1", "e2m1", "e4m3", 64)],
    ids=str,
)
def test_what_is_past_the_loops_end_counts_for_nothing(anywhere, case):
    check_scaled_dot(anywhere, *case)


def test_several_instructions_share_an_operands_scales(tmp_path):
    device = Device("emulator", "sm_100a", tmp_path)
    assert ".block_scale" in check_scaled_dot(device, "e4m3", "e5m2", "e8m0", 32, rows=256).ptx


@pytest.mark.parametrize(("depth", "rows"), [(16, 128), (64, 64)])
def test_a_dot_too_small_for_native_scales_is_decoded(depth, rows, tmp_path):
    device = Device("emulator", "sm_100a", tmp_path)
    assert ".block_scale" not in check_scaled_dot(device, "e2m1", "e2m1", "e4m3", depth, rows).ptx


@pytest.mark.parametrize(
    "case",
    [
        ("e4m3", "e5m2", "e8m0", 192, 64),
        ("e2m1", "e2m1", "e8m0", 128, 8),
        ("e2m1", "e2m1", "e4m3", 64, 128),
    ],
    ids=str,
)
def test_mma_sync_takes_scales_on_sm_120f(case, tmp_path):
    assert ".block_scale" in check_scaled_dot(Device("emulator", "sm_120f", tmp_path), *case).ptx


def test_the_blocked_matmul_on_sm_120f(tmp_path):
    check_matmul(Device("emulator", "sm_120f", tmp_path), "nvfp4", True)


def test_the_evaluator_reports_a_negative_scale(reference):
    settings = {"left": "e2m1", "right": "e2m1", "scale": "e4m3", "Used": 16}
    inputs = {"a": np.zeros((2, 8)), "b": np.zeros((16, 1)), "a_scales": [[1], [-1]]}
    with pytest.raises(runtime.TilecError, match="this has a negative scale"):
        kernel = reference.load("block_scaled:scaled_dot", **settings)
        kernel.run(inputs | {"b_scales": [[1, 1]]}, {})


def check_matmul(device, name, blocked, config=None):
    dtype, scale, run = ("e4m3", "e8m0", 32) if name == "mxfp8" else ("e2m1", "e4m3", 16)
    m, n, k = 130, 264, 416
    (a, given_a), (b, given_b) = draw(dtype, m, k), draw(dtype, n, k)
    a_scales, b_scales = draw_scales(scale, m, k // run), draw_scales(scale, n, k // run)
    c = (a * a_scales.repeat(run, 1)) @ (b * b_scales.repeat(run, 1)).T
    if blocked:
        a_scales, b_scales = in_chunks(a_scales, np.nan), in_chunks(b_scales, np.nan)
    inputs = {"a": given_a, "b": given_b, "a_scales": a_scales, "b_scales": b_scales, "alpha": 1}
    kernel = device.load(EXAMPLES / f"{name}_matmul.cpp", config, blocked=blocked)
    assert (".block_scale" in kernel.ptx) == device.arch.startswith(("sm_100", "sm_120f"))
    kernel.check(inputs, {"c": rounded(c, "bf16")})


@pytest.mark.parametrize(("name", "blocked"), [("mxfp8", False), ("nvfp4", True)])
def test_the_matmuls(target, name, blocked):
    check_matmul(target, name, blocked)


def test_an_instruction_of_256_columns(tmp_path):
    device = Device("emulator", "sm_100f", tmp_path)
    check_matmul(device, "nvfp4", False, {"block_sizes": [128, 256]})


def runs_to_quantize(run):
    sizes = 2.0 ** whole(130, 160 // run, 1, bound=3)
    sizes[0, 0] = 0
    return normal(130, 160 // run, run, dtype="bf16") * sizes


def test_the_mxfp8_quantizer(anywhere):
    x = runs_to_quantize(32)
    scales = 2 ** np.ceil(np.log2(np.maximum(abs(x).max(-1) / 448, 2.0**-127)))
    codes = rounded(x / scales[..., None], "e4m3").reshape(130, 160)
    expected = {"codes": codes, "scales": in_chunks(scales, 2.0**-127)}
    kernel = anywhere.load(EXAMPLES / "mxfp8_quant.cpp", blocked=True)
    kernel.check({"x": x.reshape(130, 160)}, expected)


def test_the_nvfp4_quantizer(anywhere):
    x, global_scale = runs_to_quantize(16).astype(np.float32), np.float32(50)
    scales = rounded(abs(x).max(-1) / 6 * global_scale, "e4m3").astype(np.float32)
    codes = x * (global_scale / np.where(scales, scales, np.inf))[..., None]
    expected = {"codes": pack_e2m1(codes.reshape(130, 160)), "scales": scales}
    inputs = {"x": x.reshape(130, 160), "global_scale": global_scale}
    anywhere.load(EXAMPLES / "nvfp4_quant.cpp").check(inputs, expected)
