"""Dots by wgmma and tcgen05: each source of operands, each layout, and what limits them."""

import contextlib
import os
import random

import numpy as np
import pytest
from benchmark import runtime
from execution.devices import ENGINES, KERNELS, PLAIN, SHIPPED, Device, source_flags, tilec
from execution.formats import normal, whole
from execution.test_dots import ACCURACY

MATMUL, ATTENTION = SHIPPED / "examples/matmul.cpp", SHIPPED / "examples/attention.cpp"
INSTRUCTIONS = {"wgmma": "wgmma.mma_async", "tcgen05": "tcgen05.mma"}


def load(device, source, config, **settings):
    """Also shows that every dot is on the target's own engine."""
    kernel = device.load(source, {"mma": ENGINES[device.arch]} | config, **settings)
    assert INSTRUCTIONS[ENGINES[device.arch]] in kernel.ptx
    assert "mma.sync" not in kernel.ptx
    return kernel


def check_matmul(kernel, m=264, n=328, k=200):
    a, b = whole(m, k, bound=1), whole(k, n, bound=1)
    kernel.check({"a": a, "b": b}, {"c": a.astype(float) @ b})


def check_attention(kernel, *shape):
    q, k, v = (normal(*shape, dtype="bf16", seed=seed) for seed in range(3))
    scores = np.where(np.tri(shape[1]), q @ k.swapaxes(1, 2) / 8, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    expected = weights / weights.sum(-1, keepdims=True) @ v
    inputs = {"q": q, "k": k, "v": v, "scale": 1 / 8}
    kernel.check(inputs, {"o": expected}, rtol=2**-8, atol=2**-7)


@pytest.mark.parametrize(
    ("arch", "instruction"),
    [
        ("sm_90a", "wgmma.mma_async"),
        ("sm_100a", "tcgen05.mma"),
        ("sm_100f", "tcgen05.mma"),
        ("sm_120", "mma.sync"),
        ("sm_80", "mma.sync"),
    ],
)
def test_each_target_has_its_engine_by_default(arch, instruction, tmp_path):
    kernel = Device("emulator", arch, tmp_path).load(PLAIN / "matmul.cpp")
    assert instruction in kernel.ptx
    check_matmul(kernel)


def test_sm_120_has_tma_and_roles(tmp_path):
    config = {"indexing": "tensor_descriptor", "range_warp_specializes": [None, True]}
    kernel = Device("emulator", "sm_120", tmp_path).load(PLAIN / "matmul.cpp", config)
    assert "cp.async.bulk.tensor" in kernel.ptx
    check_matmul(kernel)


@pytest.mark.parametrize(
    ("blocks", "warps"),
    [
        ([64, 16, 16], 4),
        ([64, 64, 32], 16),
        ([64, 16, 64], 8),
        ([128, 256, 64], 8),
        ([256, 64, 128], 4),
        ([64, 512, 16], 8),
        ([256, 64, 16], 32),
    ],
    ids=str,
)
def test_each_way_of_sharing_a_tile(native, blocks, warps):
    config = {"block_sizes": blocks, "num_warps": warps}
    check_matmul(load(native, MATMUL, config, dtype="f16", M=264, N=328, K=200))


def test_wgmma_on_eight_columns(native):
    kernel = native.load(MATMUL, {"block_sizes": [64, 8, 32], "num_warps": 4}, M=264, N=328, K=200)
    assert ("m64n8k16" in kernel.ptx) == (native.arch == "sm_90a")
    check_matmul(kernel)


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_a_dot_of_few_rows_is_transposed(native, dtype):
    config = {"block_sizes": [16, 128, 32], "num_warps": 4}
    check_matmul(load(native, MATMUL, config, dtype=dtype, M=40, N=328, K=200), m=40)


@pytest.mark.parametrize("stages", [1, 2, 4])
@pytest.mark.parametrize(
    "config",
    [
        {"indexing": "pointer"},
        {"indexing": {"a": "pointer"}},
        {"range_warp_specializes": [False]},
        {"range_unroll_factors": [2, 3]},
    ],
    ids=str,
)
def test_each_way_of_filling_a_ring(native, config, stages):
    base = {"block_sizes": [64, 16, 32], "pid_type": "persistent_interleaved", "num_stages": stages}
    check_matmul(load(native, MATMUL, base | config, M=520, N=328, K=200), m=520)


@pytest.mark.parametrize(("asked", "columns"), [(None, 128), (False, 64)])
def test_range_multi_buffers(asked, columns, tmp_path):
    config = {"block_sizes": [64, 64, 32], "pid_type": "persistent_blocked"}
    device = Device("emulator", "sm_100a", tmp_path)
    kernel = load(device, MATMUL, config | {"range_multi_buffers": [asked]})
    (allocation,) = (line for line in kernel.ptx.splitlines() if "tcgen05.alloc" in line)
    assert allocation.endswith(f", {columns};")
    check_matmul(kernel, 1400, 1400, 72)


@pytest.mark.parametrize("precision", ["tf32x3", "bf16x3", "tf32"])
def test_f32_keeps_its_precision(native, precision):
    kernel = load(native, "dots:single", {"dot_precision": precision}, M=100, N=24, K=64)
    a, b = normal(100, 64), normal(64, 24)
    c = kernel.run({"a": a, "b": b}, {"c": (100, 24)})["c"]
    error = (abs(c - a @ b) / (abs(a) @ abs(b))).max()
    assert ACCURACY[precision] / 32 < error < ACCURACY[precision]


@pytest.mark.parametrize("indexing", ["pointer", "tensor_descriptor"])
@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_fp8(native, dtype, indexing):
    config = {"indexing": indexing}
    kernel = load(native, "dots:single", config, dtype=dtype, M=100, N=48, K=96)
    assert ("kind::f8f6f4" if native.arch == "sm_100a" else f".{dtype}.{dtype}") in kernel.ptx
    a, b = whole(100, 96), whole(96, 48)
    kernel.check({"a": a, "b": b}, {"c": a @ b})


@pytest.mark.parametrize("indexing", ["pointer", "tensor_descriptor"])
def test_a_deep_fp8_dot_is_as_precise_as_a_shallow_one(native, indexing):
    # After a product of 2^16, a sum of 14 bits drops every product of 1.
    kernel = load(native, "dots:single", {"indexing": indexing}, dtype="e4m3", M=64, N=32, K=1000)
    a, b = np.zeros((64, 1000)), np.ones((1000, 32))
    a[:, 0], b[0], a[:, 128:] = 256, 256, whole(64, 1000 - 128, bound=1)
    kernel.check({"a": a, "b": b}, {"c": a @ b})


@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_the_emulator_has_an_h100s_fp8_sums(tmp_path, dtype):
    # The file holds operands of every size, subnormal ones included, and what an H100 made of them.
    measured = np.load(KERNELS / "fp8_sums_on_h100.npz")
    emulator = Device("emulator", "sm_90a", tmp_path)
    kernel = load(emulator, "dots:single", {}, dtype=dtype, M=64, N=32, K=128)
    a, b, c = (measured[f"{dtype}_{name}"] for name in "abc")
    assert (c != (a.astype(float) @ b).astype("f")).mean() > 0.5
    kernel.check({"a": a, "b": b}, {"c": c})


@pytest.mark.parametrize("warps", [4, 8])
@pytest.mark.parametrize("dtype", ["f16", "f32"])
@pytest.mark.parametrize("indexing", ["pointer", "tensor_descriptor"])
def test_a_product_becomes_each_operand_of_another(native, indexing, dtype, warps):
    config = {"indexing": indexing, "num_warps": warps, "dot_precision": "tf32"}
    rows = 100 if dtype == "f16" else 60
    kernel = load(native, "dots:chained", config, dtype=dtype, M=rows, K=64)
    a, b = whole(rows, 64, bound=1), whole(rows, 64, bound=1, seed=1)
    scores = a @ b.T
    expected = {"left": scores @ b + scores.T @ a, "right": a.T @ scores + scores.sum(0)}
    kernel.check({"a": a, "b": b}, expected)


def test_the_attention_example(target):
    kernel = target.load(ATTENTION, D=64)
    check_attention(kernel, 2, 333, 64)
    check_attention(kernel, 1, 5, 64)


def test_occupancy_bounds_registers_and_shared_memory(native):
    config = {"block_sizes": [128, 128, 64], "num_warps": 4, "num_stages": 8, "occupancy": 2}
    kernel = load(native, MATMUL, config)
    (launch,) = kernel.variants[0]["launches"]
    assert 2 * launch["threads"] * launch["registers"] <= 65536
    assert 64 << 10 < launch["shared_bytes"] <= 113 << 10
    check_matmul(kernel)


@pytest.mark.parametrize(("columns", "occupancy"), [(256, 2), (128, 3)])
def test_an_instruction_fits_the_registers_that_a_kernel_starts_with(native, columns, occupancy):
    """The accumulator fits only in those that a role then hands over."""
    config = {"block_sizes": [64, columns, 32], "num_warps": 4, "occupancy": occupancy}
    check_matmul(load(native, MATMUL, config, M=264, N=328, K=200))


def test_an_operand_and_a_sum_that_hold_the_same_values(native):
    a = whole(64, 64)
    kept = np.where(np.arange(64) >= 32, a + 1, 0)
    load(native, "dots:masked", {"num_warps": 4}).check({"a": a}, {"c": kept @ a + kept})


@pytest.mark.parametrize("launches", [{}, {"rows": {"mma": "wgmma"}}], ids=["all", "one"])
def test_too_few_registers_for_ptxas_are_no_failure(launches, tmp_path):
    """Each accumulator fits in 64, but not with the left operand beside it."""
    config = {"block_sizes": [64, 64, 64], "num_warps": 4, "maxnreg": 64, "launches": launches}
    named = tmp_path / "attention.cpp"
    named.write_text(ATTENTION.read_text().replace("hl::tile({H", 'hl::tile("rows", {H'))
    kernel = Device("emulator", "sm_90a", tmp_path).load(named, config, H=2, S=333, D=64)
    assert "mma.sync" in kernel.ptx and "wgmma" not in kernel.ptx
    check_attention(kernel, 2, 333, 64)


def test_compiling_many_dots_takes_time_in_proportion():
    """TMA has no room for all their operands, and there are many ways to reorder them."""

    def seconds(count):
        before = os.times().children_user
        flags = source_flags("dots:many", {}, {"count": count})
        # The longer one fits memory in the end, and is then refused for its length.
        with contextlib.suppress(runtime.TilecError):
            tilec("compile", *flags, "--arch=sm_90a", "--emit=hlgpu")
        return os.times().children_user - before

    assert seconds(400) < 20 * seconds(40)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_config(native, seed):
    """Some are past the registers, shared memory or tensor memory, and must still be right."""
    pick = random.Random(seed).choice
    flags = [None, True, False]
    config = {
        "block_sizes": [pick([64, 128, 256]), pick([32, 128, 256]), pick([16, 64, 128])],
        "num_warps": pick([8, 8, 16, 32]),
        "num_stages": pick([1, 2, 3, 9]),
        "pid_type": pick(["flat", "persistent_blocked"]),
        "indexing": pick([None, "tensor_descriptor", [pick(["pointer", ""]) for _ in range(6)]]),
        "maxnreg": pick([None, None, 32, 96]),
        "occupancy": pick([None, None, 2, 8]),
        "range_warp_specializes": [pick(flags) for _ in range(3)],
        "range_multi_buffers": [pick(flags)],
    }
    if seed % 2:
        check_matmul(native.load(MATMUL, config, M=264, N=328, K=200))
    else:
        config["block_sizes"][0] = min(config["block_sizes"][0], 128)
        check_attention(native.load(ATTENTION, config, H=2, S=333, D=64), 2, 333, 64)
