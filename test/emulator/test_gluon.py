"""Forms that Triton's own heuristics never pick, asked for through its Gluon dialect."""

import re

import numpy as np
import pytest
from emulation import on_device, poisoned
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton_ptx import compile_triton
from witnesses import random_matrix


@gluon.jit
def pointers(base, rows: gl.constexpr, columns: gl.constexpr, layout: gl.constexpr):
    i = gl.arange(0, rows, gl.SliceLayout(1, layout))
    j = gl.arange(0, columns, gl.SliceLayout(0, layout))
    return base + i[:, None] * columns + j[None, :]


@gluon.jit
def stage(base, rows: gl.constexpr, columns: gl.constexpr, layout: gl.constexpr):
    blocked: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
    values = gl.load(pointers(base, rows, columns, blocked))
    tile = gl.allocate_shared_memory(values.dtype, [rows, columns], layout, values)
    hopper.fence_async_shared()
    return tile


@gluon.jit
def new_mbarrier(count: gl.constexpr):
    barrier = gl.allocate_shared_memory(gl.int64, [1], hopper.mbarrier.MBarrierLayout())
    hopper.mbarrier.init(barrier, count=count)
    return barrier


@gluon.jit
def hopper_product(a, b, c, m: gl.constexpr, shared: gl.constexpr):
    layout: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16])
    zeros = gl.zeros([m, 64], gl.float32, layout)
    product = hopper.warpgroup_mma(stage(a, m, 64, shared), stage(b, 64, 64, shared), zeros)
    gl.store(pointers(c, m, 64, layout), product)


@gluon.jit
def blackwell_product(a, b, c, m: gl.constexpr, shared: gl.constexpr, shape: gl.constexpr):
    """Adds to c, so that the accumulator goes in by tcgen05.st and comes out by tcgen05.ld."""
    cells: gl.constexpr = blackwell.TensorMemoryLayout((m, 64), 1)
    layout: gl.constexpr = blackwell.get_tmem_reg_layout(gl.float32, (m, 64), cells, 4, shape)
    total = blackwell.allocate_tensor_memory(gl.float32, [m, 64], cells)
    total.store(gl.load(pointers(c, m, 64, layout)))
    left, right, done = stage(a, m, 64, shared), stage(b, 64, 64, shared), new_mbarrier(1)
    blackwell.tcgen05_mma(left, right, total, mbarriers=[done])
    hopper.mbarrier.wait(done, 0, deps=[left, right])
    gl.store(pointers(c, m, 64, layout), total.load(layout))


def check_product(function, capability, m, shared, **constants):
    rng = np.random.default_rng(0)
    a, exact_a = random_matrix(rng, (m, 64), "bf16")
    b, exact_b = random_matrix(rng, (64, 64), "bf16")
    c = on_device(rng.normal(size=(m, 64)).astype(np.float32))
    expected = exact_a @ exact_b + (c if function is blackwell_product else 0)
    constants = {"m": m, "shared": shared, **constants}
    kernel = compile_triton(function, [on_device(a), on_device(b), c], constants, capability, (1,))
    kernel.run()
    np.testing.assert_allclose(c, expected, rtol=0, atol=2e-5)
    return kernel.ptx


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("swizzle", [32, 64, 128])
def test_every_swizzle_in_both_majors(swizzle, transposed):
    shared = gl.NVMMASharedLayout(swizzle, 16, transposed=transposed)
    check_product(hopper_product, 90, 128, shared)
    check_product(blackwell_product, 100, 128, shared, shape="32x32b")


@pytest.mark.parametrize("m", [64, 128])
@pytest.mark.parametrize("shape", ["16x64b", "16x128b", "16x256b"])
def test_tensor_memory_shapes(shape, m):
    ptx = check_product(blackwell_product, 100, m, gl.NVMMASharedLayout(128, 16), shape=shape)
    assert f"tcgen05.ld.sync.aligned.{shape}" in ptx
    assert f"tcgen05.st.sync.aligned.{shape}" in ptx


@gluon.jit
def chained_product(a, b, c, m: gl.constexpr, shared: gl.constexpr):
    dtype: gl.constexpr = a.dtype.element_ty
    cells: gl.constexpr = blackwell.TensorMemoryLayout((m, 64), 1)
    moved: gl.constexpr = blackwell.get_tmem_reg_layout(dtype, (m, 64), cells, 4, "16x128b")
    left = blackwell.allocate_tensor_memory(
        dtype, [m, 64], cells, gl.load(pointers(a, m, 64, moved))
    )
    total = blackwell.allocate_tensor_memory(gl.float32, [m, 64], cells)
    right, done = stage(b, 64, 64, shared), new_mbarrier(1)
    blackwell.tcgen05_mma(left, right, total, use_acc=False, mbarriers=[done])
    hopper.mbarrier.wait(done, 0, deps=[right])
    layout: gl.constexpr = blackwell.get_tmem_reg_layout(gl.float32, (m, 64), cells, 4)
    gl.store(pointers(c, m, 64, layout), total.load(layout))


@pytest.mark.parametrize("m", [64, 128])
@pytest.mark.parametrize(("dtype", "bits"), [("bf16", 16), ("tf32", 32), ("e5m2", 8)])
def test_a_left_operand_in_tensor_memory(dtype, bits, m):
    rng = np.random.default_rng(0)
    (a, exact_a), (b, exact_b) = (random_matrix(rng, (rows, 64), dtype) for rows in (m, 64))
    c = on_device(np.full((m, 64), np.nan, np.float32))
    constants = {"m": m, "shared": gl.NVMMASharedLayout(64, bits, transposed=True)}
    kernel = compile_triton(chained_product, [on_device(a), on_device(b), c], constants, 100, (1,))
    assert "tcgen05.st.sync.aligned.16x128b" in kernel.ptx
    assert re.search(r"tcgen05\.mma\S+ \[[^]]+\], \[", kernel.ptx)
    kernel.run()
    np.testing.assert_allclose(c, exact_a @ exact_b, rtol=0, atol=2e-5)


@gluon.jit
def copy_through_mbarrier(source, target):
    by_rows: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])
    by_columns: gl.constexpr = gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1])
    tile = gl.allocate_shared_memory(gl.float32, [32, 32], gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))
    landed = new_mbarrier(128)
    async_copy.async_copy_global_to_shared(tile, pointers(source, 32, 32, by_rows))
    async_copy.mbarrier_arrive(landed, increment_count=False)
    hopper.mbarrier.wait(landed, 0)
    gl.store(pointers(target, 32, 32, by_columns), tile.load(by_columns))


def test_cp_async_completing_on_an_mbarrier():
    source, target = on_device(np.arange(1024, dtype=np.float32)), poisoned(1024)
    kernel = compile_triton(copy_through_mbarrier, [source, target], {}, 90, (1,))
    assert "cp.async.mbarrier.arrive.noinc" in kernel.ptx
    kernel.run()
    np.testing.assert_array_equal(target, source)
