"""What Triton's kernels leave out of TMA: high ranks, edges, and maps that the driver refuses."""

import numpy as np
import pytest
from emulation import Fault, TensorMap, kernel, launch, on_device, poisoned

TFLOAT32 = 11


def run(body, tensor_map, *buffers):
    """One thread runs `body`, with the map's address in %map."""
    body = ".reg .b64 %map; cvta.param.u64 %map, map;" + body
    ptx = kernel(body, ("out",) * len(buffers))
    ptx = ptx.replace("test(", "test(.param .align 64 .b8 map[128]" + ", " * len(buffers))
    launch(ptx, tensor_map, *buffers, threads=1, shared=8192)


def tensor_operand(start):
    return f"[%map, {{{', '.join(map(str, start[::-1]))}}}]"


def load_box(tensor_map, start, shape, offset=0):
    """The contents of shared memory after the load."""
    out = poisoned(shape)
    body = f"""mbarrier.init.shared.b64 [%s+8184], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [%s+8184], {out.nbytes};
        cp.async.bulk.tensor.{len(start)}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes
            [%s+{offset}], {tensor_operand(start)}, [%s+8184];
        SPIN: mbarrier.try_wait.parity.shared.b64 %p0, [%s+8184], 0; @!%p0 bra SPIN;
        cp.async.bulk.global.shared::cta.bulk_group [%out], [%s+{offset}], {out.nbytes};
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    run(body, tensor_map, out)
    return out


def store_ones(tensor_map, start, *others):
    body = f"""mov.b32 %r0, %s; add.u32 %r1, %s, 1024;
        FILL: st.shared.f32 [%r0], 1.0; add.u32 %r0, %r0, 4; setp.lt.u32 %p0, %r0, %r1;
        @%p0 bra FILL;
        fence.proxy.async;
        cp.async.bulk.tensor.2d.global.shared::cta.bulk_group {tensor_operand(start)}, [%s];
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    run(body, tensor_map, *others)


def counting(*shape):
    return on_device(np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape))


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize("rank", range(1, 6))
def test_a_load_fills_what_lies_outside(rank, fill):
    tensor = counting(*(3, 2, 4, 3, 8)[-rank:])[..., :6]
    box, start = (2, 3, 2, 5, 16)[-rank:], (2, -1, 1, -1, -4)[-rank:]
    padded = np.pad(tensor, 8, constant_values=fill)
    expected = padded[tuple(slice(8 + i, 8 + i + n) for i, n in zip(start, box, strict=True))]
    loaded = load_box(TensorMap(tensor, box, fills_with_nan=fill != 0), start, box)
    np.testing.assert_array_equal(loaded, expected)


def test_a_swizzle_follows_the_address_and_not_the_row_of_the_box():
    tensor = counting(8, 32)
    loaded = load_box(TensorMap(tensor, (8, 32), swizzle=3), (0, 0), (8, 8, 4), offset=256)
    row, piece = np.ogrid[:8, :8]
    np.testing.assert_array_equal(loaded, tensor.reshape(8, 8, 4)[row, piece ^ (row + 2) % 8])


def test_a_tfloat32_map_rounds_to_nearest_even():
    tensor = on_device(np.float32([1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-11 + 2**-20, -2]))
    loaded = load_box(TensorMap(tensor, (4,), element=TFLOAT32), (0,), 4)
    assert loaded.tolist() == [1, 1 + 2**-9, 1 + 2**-10, -2]


def test_a_store_clips_rows_exactly_and_columns_in_pieces_of_16_bytes():
    whole = on_device(np.zeros((6, 16), np.float32))
    store_ones(TensorMap(whole[:4, :10], (8, 16)), (2, 4))
    expected = np.zeros((6, 16))
    expected[2:4, 4:12] = 1
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize(
    ("start", "offset", "message"),
    [
        ((0, 1), 0, "inner coordinate 1 is 4 bytes into its row"),
        ((0, 0), 64, "needs 128 bytes of alignment"),
        ((0, 0), 8064, "out-of-bounds access to 256 bytes of shared"),
        ((0, 0, 0), 0, "has rank 2, and the copy 3"),
    ],
)
def test_bad_load(start, offset, message):
    with pytest.raises(Fault, match=message):
        load_box(TensorMap(counting(8, 8), (8, 8)), start, 64, offset)


@pytest.mark.parametrize("row", [4, 100])
def test_the_base_must_lie_inside_the_tensor(row):
    """Every element that is moved lies inside, and from row 100 none is moved."""
    allocation = counting(12, 8)
    tensor_map = TensorMap(allocation, (8, 8))
    tensor_map.memory = allocation[4:]
    message = r"the base of the tensor map, 0x\w+, lies outside its tensor"
    with pytest.raises(Fault, match=message):
        load_box(tensor_map, (row, 0), 64)
    with pytest.raises(Fault, match=message):
        store_ones(tensor_map, (row, 0))


def test_a_base_inside_a_neighbour_is_still_outside_the_tensor():
    allocation = counting(12, 8)
    tensor_map = TensorMap(allocation, (8, 8))
    tensor_map.memory = allocation[4:]
    with pytest.raises(Fault, match="lies outside its tensor"):
        store_ones(tensor_map, (4, 0), allocation[:4])


def test_a_store_may_not_start_before_the_tensor():
    with pytest.raises(Fault, match="negative coordinate"):
        store_ones(TensorMap(counting(8, 8), (8, 8)), (-1, 0))


@pytest.mark.parametrize(
    ("tensor", "box", "options", "message"),
    [
        (counting(8, 16)[:, 1:], (8, 8), {}, "base must be 16-byte aligned"),
        (counting(8, 9), (8, 8), {}, "stride 1 must be a multiple of 16 bytes .* not 36"),
        (counting(8, 8)[:0], (8, 8), {}, "extent 1 must be from 1"),
        (counting(8, 8), (257, 8), {}, "box extent 1 must be from 1 to 256"),
        (counting(8, 8), (8, 6), {}, "multiple of 16 bytes, not 24"),
        (counting(8, 32), (8, 32), {"swizzle": 2}, "128 bytes, and the swizzle spans 64"),
        (counting(8, 8), (8, 8), {"element": 3, "fills_with_nan": True}, "integers have no NaN"),
    ],
)
def test_map_that_the_driver_refuses(tensor, box, options, message):
    with pytest.raises(Fault, match=message):
        TensorMap(tensor, box, **options)
