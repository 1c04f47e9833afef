"""What sets the targets of compute capability 8.6 and 8.9 apart from sm_80."""

import pytest
from execution.devices import SHIPPED, Device
from execution.formats import FP8, whole
from execution.test_bytes import check_fp8


@pytest.mark.parametrize("arch", ["sm_86", "sm_89"])
def test_a_ring_is_only_as_deep_as_fits_in_99_kib(tmp_path, arch):
    def load(arch):
        config = {"block_sizes": [128, 128, 64], "num_stages": 5, "num_warps": 8}
        device = Device("emulator", arch, tmp_path)
        kernel = device.load(SHIPPED / "examples/matmul.cpp", config, dtype="f16", N=128, K=384)
        return kernel, max(
            each["launches"][0]["shared_bytes"] for each in kernel.with_general().variants
        )

    kernel, shared_bytes = load(arch)
    assert f".target {arch}" in kernel.ptx
    assert shared_bytes <= 99 * 1024 < load("sm_80")[1]
    a, b = whole(130, 384, bound=2), whole(384, 128, bound=2)
    kernel.check({"a": a, "b": b}, {"c": a @ b})


@pytest.mark.parametrize("dtype", FP8)
def test_sm_89_converts_fp8_with_its_own_instructions(tmp_path, dtype):
    device = Device("emulator", "sm_89", tmp_path)
    check_fp8(device, dtype)
    (ptx,) = tmp_path.glob("*/*.aligned-*.ptx")
    assert f"cvt.rn.satfinite.{dtype}x2.f32" in ptx.read_text()
