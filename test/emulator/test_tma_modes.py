"""TMA's reductions, gathers and scatters, from Triton 3.9."""

import functools

import numpy as np
import pytest
from emulation import Fault, TensorMap, from_bf16, kernel, launch, on_device, to_bf16
from triton_ptx import Descriptor, compile_triton

REDUCTIONS = {"add": np.add, "min": np.minimum, "max": np.maximum, "xor": np.bitwise_xor}
CTAS = 16


def reduce_tiles(operation, dtype):
    """The target is smaller than a tile, and lies inside an array that must not change."""
    values = np.random.default_rng(0).integers(-8, 8, (CTAS + 1, 16, 32))
    stored = to_bf16(values) if dtype == "bf16" else values.astype(dtype)
    whole = on_device(stored[0])
    source = Descriptor(on_device(stored[1:].reshape(-1, 32)), (16, 32))
    arguments = [source, Descriptor(whole[:13, :24], (16, 32))]
    compiled = compile_triton("reduce_tiles", arguments, {"operation": operation}, 90, (CTAS,))
    assert "cp.reduce.async.bulk.tensor.2d" in compiled.ptx
    return compiled, whole, from_bf16(stored) if dtype == "bf16" else stored


@pytest.mark.parametrize(
    ("operation", "dtype"),
    [
        ("add", "float32"),
        ("add", "bf16"),
        ("add", "float16"),
        ("min", "int32"),
        ("max", "uint32"),
        ("xor", "int32"),
    ],
)
def test_reduction(operation, dtype):
    compiled, whole, values = reduce_tiles(operation, dtype)
    compiled.run()
    expected = values[0].copy()
    expected[:13, :24] = REDUCTIONS[operation].reduce(values)[:13, :24]
    np.testing.assert_array_equal(from_bf16(whole) if dtype == "bf16" else whole, expected)


def test_a_reduction_that_the_element_type_lacks():
    compiled = reduce_tiles("add", "float32")[0]
    with pytest.raises(Fault, match=r"no \.max for a tensor map of f32"):
        compiled.run(compiled.ptx.replace("cta.add", "cta.max"))


def test_a_reduction_is_a_store_to_its_source():
    compiled = reduce_tiles("add", "float32")[0]
    with pytest.raises(Fault, match="exits while this bulk copy"):
        compiled.run(compiled.ptx.replace("cp.async.bulk.commit_group;", ""))


def test_reductions_of_a_range_from_two_warps_do_not_race():
    body = """mad.lo.u32 %r0, %t, 4, %s; st.shared.b32 [%r0], %t; fence.proxy.async; bar.sync 0;
        elect.sync _|%p0, -1;
        @%p0 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [%s], 256;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    out = on_device(np.ones(64, np.uint32))
    launch(kernel(body), out, grid=(5,), threads=64, shared=256)
    np.testing.assert_array_equal(out, 1 + 10 * np.arange(64))


@functools.cache
def move_rows():
    """Some rows lie outside the source or the target, and so do the last columns."""
    rng = np.random.default_rng(0)
    source = on_device(rng.normal(size=(50, 72)).astype(np.float16))
    target = on_device(np.full((40, 72), np.nan, np.float16))
    gathered, scattered = np.int32(rng.integers(-4, 54, 32)), np.int32(rng.permutation(44)[:32])
    arguments = [Descriptor(source, (1, 64)), Descriptor(target, (1, 64))]
    arguments += [on_device(gathered), on_device(scattered), np.int32(16)]
    expected = np.full((44, 72), np.nan)
    expected[scattered, 16:] = np.pad(source, ((0, 4), (0, 0)))[gathered, 16:]
    return compile_triton("move_rows", arguments, {"rows": 32}, 100, (1,)), target, expected[:40]


def test_gather_and_scatter():
    compiled, target, expected = move_rows()
    assert "tile::gather4" in compiled.ptx
    assert "tile::scatter4" in compiled.ptx
    compiled.run()
    np.testing.assert_array_equal(target, expected)


def test_a_gather_needs_a_box_of_one_row():
    compiled, target, _ = move_rows()
    options = {"threads": compiled.threads, "shared": compiled.shared}
    with pytest.raises(Fault, match="a box of one row, not 4"):
        launch(compiled.ptx, TensorMap(target, (4, 64)), *compiled.arguments[1:], **options)
