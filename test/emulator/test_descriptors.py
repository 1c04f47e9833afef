"""Operand layouts that neither Triton nor Gluon emits, laid out here by reshaping."""

import numpy as np
import pytest
from emulation import Fault, kernel, launch, on_device, poisoned, to_bf16

B_OFFSET = 4096

# Copies 8 KiB of `image` to shared memory, and makes descriptors of its halves in %rd1 and %rd2.
STAGE = """mad.wide.u32 %rd0, %t, 64, %image; mad.lo.u32 %r60, %t, 64, %s;""" + "".join(
    f"ld.global.v2.b64 {{%rd1, %rd2}}, [%rd0+{i}]; st.shared.v2.b64 [%r60+{i}], {{%rd1, %rd2}};"
    for i in range(0, 64, 16)
)


def run(body, a_image, b_image, a_fields, b_fields, out):
    image = on_device(np.zeros(2 * B_OFFSET, np.uint8))
    image[: a_image.nbytes] = a_image.ravel().view(np.uint8)
    image[B_OFFSET:][: b_image.nbytes] = b_image.ravel().view(np.uint8)
    descriptors = f"""shr.u32 %r60, %s, 4; cvt.u64.u32 %rd0, %r60;
        add.u64 %rd1, %rd0, {a_fields}; add.u64 %rd2, %rd0, {b_fields + B_OFFSET // 16};
        fence.proxy.async; bar.sync 0;"""
    ptx = kernel(STAGE + descriptors + body, ("image", "out"), "sm_100a")
    launch(ptx, image, out, threads=128, shared=2 * B_OFFSET + 16)


def offsets(leading, stride):
    return leading // 16 << 16 | stride // 16 << 32


def registers(count):
    return "{" + ", ".join(f"%r{i}" for i in range(count)) + "}"


def store_registers(count):
    stores = "".join(f"st.global.b32 [%rd0+{4 * i}], %r{i};" for i in range(count))
    return f"mad.wide.u32 %rd0, %t, {4 * count}, %out; {stores}"


def small_integers(*shape):
    return np.random.default_rng(shape).integers(-8, 8, shape).astype(np.float32)


@pytest.mark.parametrize("transposed", [0, 1])
def test_unswizzled_core_matrices(transposed):
    a, b = small_integers(64, 16), small_integers(16, 16)

    def image(matrix):
        """Blocks of 8x8, neighbours along K side by side."""
        blocks = to_bf16(matrix).reshape(-1, 8, 2, 8)
        return blocks.transpose((0, 2, 3, 1) if transposed else (0, 2, 1, 3))

    body = f"""wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16 {registers(8)}, %rd1, %rd2,
            0, -1, 1, {transposed}, {transposed};
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; {store_registers(8)}"""
    # Warp, row of 8, column pair; then the registers: column block, row block, column.
    out = poisoned((4, 8, 4, 2, 2, 2))
    run(body, image(a), image(b), offsets(128, 256), offsets(128, 256), out)
    np.testing.assert_array_equal(out.transpose(0, 4, 1, 3, 2, 5).reshape(64, 16), -a @ b.T)


def fill_and_load(fill, columns):
    """Runs `fill` on the tensor memory at %r60, waits for it, and stores that many columns."""
    return f"""setp.lt.u32 %p0, %t, 32; setp.eq.u32 %p1, %t, 0;
        @%p0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+8200], 32;
        @%p1 mbarrier.init.shared.b64 [%s+8192], 1; bar.sync 0; ld.shared.b32 %r60, [%s+8200];
        {fill}
        @%p1 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%s+8192];
        SPIN: mbarrier.try_wait.parity.shared.b64 %p2, [%s+8192], 0; @!%p2 bra SPIN;
        and.b32 %r61, %t, 96; mad.lo.u32 %r61, %r61, 65536, %r60;
        tcgen05.ld.sync.aligned.32x32b.x{columns}.b32 {registers(columns)}, [%r61];
        tcgen05.wait::ld.sync.aligned; {store_registers(columns)} bar.sync 0;
        @%p0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r60, 32;"""


def test_mn_major_tf32_with_32_byte_atoms():
    a, b = small_integers(128, 8), small_integers(32, 8)

    def image(matrix):
        """Slabs of 32 rows. In each, a line per k, whose four atoms are permuted by k."""
        atoms = matrix.reshape(-1, 4, 8, 8).transpose(0, 3, 1, 2)
        k, atom = np.ogrid[:8, :4]
        return atoms[:, k, atom ^ k % 4]

    shape = 1 << 4 | 2 << 7 | 2 << 10 | 3 << 15 | 32 // 8 << 17 | 128 // 16 << 24
    fill = f"@%p1 tcgen05.mma.cta_group::1.kind::tf32 [%r60], %rd1, %rd2, {shape}, 0;"
    body = fill_and_load(fill, 32)
    out, fields = poisoned((128, 32)), offsets(1024, 512) | 1 << 46 | 1 << 61
    run(body, image(a), image(b), fields, fields, out)
    np.testing.assert_array_equal(out, a @ b.T)


def copy_and_load(shape, source, after_copy=""):
    """The first four columns of tensor memory after a tcgen05.cp of rows of 16 bytes."""
    body = fill_and_load(f"@%p1 tcgen05.cp.cta_group::1.{shape} [%r60], %rd1; {after_copy}", 4)
    out, fields = poisoned((4, 32, 4)), offsets(0, 128) | 1 << 46
    run(body, source, source, fields, fields, out)
    return out


@pytest.mark.parametrize(
    ("shape", "quarters"),
    [
        ("128x128b", [0, 1, 2, 3]),
        ("64x128b.warpx2::02_13", [0, 1, 0, 1]),
        ("64x128b.warpx2::01_23", [0, 0, 1, 1]),
    ],
)
def test_narrow_copies_to_tensor_memory(shape, quarters):
    source = small_integers(4, 32, 4)
    np.testing.assert_array_equal(copy_and_load(shape, source), source[quarters])


SCALED_PRODUCT = f"""@%p1 tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale
    [%r60+16], %rd1, %rd2, {1 << 27 | 1 << 23 | 16 // 8 << 17}, [%r60], [%r60], 0;"""


def test_scales_must_be_in_every_32_lanes():
    source = small_integers(4, 32, 4)
    copy_and_load("32x128b.warpx4", source, SCALED_PRODUCT)
    with pytest.raises(Fault, match="repeated in each 32 lanes"):
        copy_and_load("128x128b", source, SCALED_PRODUCT)


def test_a_copy_may_not_overwrite_an_unfinished_accumulator():
    copy = "@%p1 tcgen05.cp.cta_group::1.128x128b [%r60+28], %rd1;"
    with pytest.raises(Fault, match=r"race on tensor memory at column.*tcgen05\.mma"):
        copy_and_load("32x128b.warpx4", small_integers(4, 32, 4), SCALED_PRODUCT + copy)
