"""PTX from another compiler gives right results, and raises no false alarm."""

import numpy as np
import pytest
from witnesses import Attention, Matmul

# The block's extent along the contiguous axis picks the swizzle: 32, 64 or 128 bytes.
WITNESSES = [
    Matmul("bf16", (64, 64, 64)),
    Matmul("bf16", (128, 128, 32), warps=8, transposed="b"),
    Matmul("bf16", (64, 32, 16), transposed="a", stages=1),
    Matmul("f16", (128, 16, 32), transposed="ab"),
    Matmul("tf32", (64, 64, 32)),
    Matmul("tf32", (128, 64, 16), transposed="b"),
    Matmul("e5m2", (64, 64, 64), transposed="b"),
    Matmul("bf16", (128, 128, 64), tma=True),
    Matmul("bf16", (64, 32, 32), tma=True, transposed="ab"),
    Matmul("f16", (64, 16, 16), tma=True),
    Matmul("bf16", (128, 256, 64), tma=True, warps=8, stages=2, transposed="a"),
    Matmul("tf32", (128, 64, 32), tma=True, transposed="b"),
    Matmul("tf32", (64, 64, 16), tma=True, stages=1),
    Matmul("bf16", (128, 128, 64), tma=True, specialize=True, transposed="b"),
    Attention("bf16", (64, 64, 64)),
    Attention("tf32", (64, 32, 32), stages=2),
    Attention("bf16", (128, 64, 64), tma=True, warps=8),
    Attention("f16", (128, 64, 32), tma=True, stages=2),
]

MMA = {80: "mma.sync", 90: "wgmma.mma_async", 100: "tcgen05.mma", 120: "mma.sync"}


def name_of(witness):
    options = [key for key in ("tma", "specialize") if getattr(witness, key)]
    block = "x".join(map(str, witness.block))
    return "-".join([type(witness).__name__, witness.dtype, block, *options])


def check(witness, capability):
    kernel, out, expected, tolerance = witness.build(capability)
    assert MMA[capability] in kernel.ptx
    assert ("cp.async.bulk.tensor" in kernel.ptx) == witness.tma
    assert ("setmaxnreg" in kernel.ptx) == witness.specialize
    for seed in range(3):
        out.fill(np.nan)
        kernel.run(seed=seed)
        np.testing.assert_allclose(out, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("capability", [90, 100])
@pytest.mark.parametrize("witness", WITNESSES, ids=name_of)
def test_hopper_and_blackwell(witness, capability):
    check(witness, capability)


@pytest.mark.parametrize("witness", [w for w in WITNESSES if not w.tma], ids=name_of)
def test_ampere(witness):
    check(witness, 80)


@pytest.mark.parametrize(
    "witness", [Matmul("e5m2", (64, 64, 64)), Matmul("bf16", (64, 64, 32), tma=True)], ids=name_of
)
def test_consumer_blackwell(witness):
    check(witness, 120)
