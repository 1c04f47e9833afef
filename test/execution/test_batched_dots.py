"""Dots on batches of matrices, and on vectors."""

import numpy as np
import pytest
from execution.devices import ENGINES
from execution.formats import whole


@pytest.mark.parametrize(
    ("devices", "dtype", "blocks", "warps"),
    [
        ("sm_90a", "bf16", (1, 64, 64), 4),
        ("sm_100a", "f16", (1, 128, 32), 4),
        ("sm_90a", "bf16", (4, 16, 16), 4),
        ("sm_80", "f32", (3, 5, 24), 1),
        ("sm_100a", "f16", (2, 64, 16), 8),
    ],
    indirect=["devices"],
    ids=str,
)
def test_each_matrix_of_a_ragged_batch_has_its_own_product(devices, dtype, blocks, warps):
    q, k, v = whole(5, 70, 16, bound=2), whole(5, 75, 16, bound=2), whole(5, 75, 16, seed=1)
    scores = q @ k.swapaxes(1, 2) + 1
    y = scores @ v - scores.max(-1, keepdims=True)
    config = {"block_sizes": blocks, "num_warps": warps}
    for device in devices:
        kernel = device.load("batches:chained", config, dtype=dtype, D=16)
        kernel.check({"q": q, "k": k, "v": v}, {"y": y})
        if device.name == "emulator" and device.arch in ENGINES:
            assert (ENGINES[device.arch] in kernel.ptx) == (blocks[0] == 1)


@pytest.mark.parametrize(
    ("devices", "dtype", "depth"),
    [("sm_80", "bf16", 20), ("sm_90a", "f32", 3), ("sm_100a", "f32", 9)],
    indirect=["devices"],
    ids=str,
)
def test_batches_broadcast_and_a_vector_loses_its_axis_as_in_numpy(devices, dtype, depth):
    a, b, v = whole(3, 1, 6, depth), whole(3, depth, 10), whole(depth)
    expected = {
        "pairs": a @ b,
        "column": a @ v + np.arange(6),
        "row": np.stack(3 * [v @ b]),
        "inner": 3 * [v @ v + 1],
    }
    for device in devices:
        kernel = device.load("batches:ranks", {"block_sizes": [2]}, dtype=dtype, M=6, K=depth, N=10)
        kernel.check({"a": a, "b": b, "v": v}, expected)
