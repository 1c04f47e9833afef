"""Dots of i8 and u8, whose sums are exact."""

import numpy as np
from execution.devices import SHIPPED, Device

INT8_MATMUL = SHIPPED / "examples/int8_matmul.cpp"
INSTRUCTIONS = {"sm_90a": "k32.s32.s8.s8", "sm_100a": "kind::i8"}


def draw(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max + 1, shape)


def check_example(kernel):
    # One shape suits the aligned variant, and the other needs the general one.
    for m, n, k in ((130, 72, 1104), (3, 17, 65)):
        a, b = draw(np.int8, m, k), draw(np.int8, n, k)
        # No f32 holds this sum of the first shape.
        a[0], b[0], a[0, 0], b[0, 0] = -128, -128, 1, 1
        kernel.check({"a": a, "b": b}, {"c": a @ b.T})


def test_the_example_is_on_tensor_cores(target):
    kernel = target.load(INT8_MATMUL)
    assert INSTRUCTIONS.get(target.arch, "m16n8k32.row.col.s32.s8.s8.s32") in kernel.ptx
    check_example(kernel)


def test_sm_100f_has_only_mma_sync(tmp_path):
    kernel = Device("emulator", "sm_100f", tmp_path).load(INT8_MATMUL, {"block_sizes": [64] * 3})
    assert "mma.sync" in kernel.ptx and "tcgen05" not in kernel.ptx
    check_example(kernel)


def test_signs_mix_and_sums_wrap(everywhere):
    m, n, k = 40, 16, 40
    a, b = draw(np.int8, m, k), draw(np.uint8, k, n)
    start = np.where(draw(np.int8, m, n) < 0, -(2**31), 2**31 - 1)
    c = [a @ b + start, a % 256 @ b, (a + 1) % 256 @ (b + 1).astype(np.int8), a[:, :5] @ b[:5] + 7]
    kernel = everywhere.load("integer_dots", M=m, N=n, K=k)
    kernel.check({"a": a, "b": b, "start": start}, {"c": np.array(c).astype(np.int32)})
