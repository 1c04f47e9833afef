"""The emulator against the GPU, on the same PTX and inputs, within the bounds that the docs give.

The random kernels show that everything else gives the same bits.
"""

import numpy as np
import pytest
from execution.devices import Device
from execution.formats import normal


def on_both(gpu, source, inputs, shapes, **settings):
    devices = (gpu, Device("emulator", gpu.arch, gpu.scratch))
    return [device.load(source, **settings).run(inputs, shapes) for device in devices]


def test_approximate_functions(gpu):
    x = np.exp(np.linspace(-20, 4, 1 << 16)).astype(np.float32)
    real, emulated = on_both(gpu, "operators:functions", {"x": x}, {"y": (6, x.size)})
    ulps = abs(real["y"] - emulated["y"]) / np.spacing(abs(real["y"]).astype(np.float32))
    worst = dict(zip(("exp", "exp2", "log", "sqrt", "rsqrt", "tanh"), ulps.max(1), strict=True))
    print(worst)
    assert worst.pop("log") == worst.pop("sqrt") == 0
    assert max(worst.values()) <= 4


@pytest.mark.parametrize(
    ("dtype", "precision"),
    [("f16", -1), ("bf16", -1), ("f32", 0), ("f32", 1), ("f32", 2), ("f32", 3)],
    ids=["f16", "bf16", "ieee", "tf32x3", "bf16x3", "tf32"],
)
def test_dots(gpu, dtype, precision):
    a, b = normal(64, 128, dtype=dtype), normal(128, 64, dtype=dtype)
    settings = {"M": 64, "N": 64, "K": 128, "dtype": dtype, "named": precision}
    real, emulated = on_both(gpu, "dots:single", {"a": a, "b": b}, {"c": (64, 64)}, **settings)
    worst = (abs(real["c"] - emulated["c"]) / (abs(a) @ abs(b))).max()
    print(worst)
    # Each of the 128 terms may lose a unit in the last place of the sum.
    assert worst <= (0 if precision == 0 else 128 * 2.0**-23)
