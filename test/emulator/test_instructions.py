"""Single instructions, against values worked out by hand or by exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from emulation import from_bf16, kernel, launch, on_device, poisoned

LANES = np.arange(32)


def apply(instruction, *inputs):
    """Runs it on each element. The inputs are in %r1, %r2, ..., and the result goes to %r0."""
    count = len(inputs[0])
    padded = -(-count // 32) * 32
    words = np.stack([np.resize(np.asarray(x).view(np.uint32), padded) for x in inputs], 1)
    loads = "".join(f"ld.global.b32 %r{i + 1}, [%rd0+{4 * i}];" for i in range(len(inputs)))
    body = f"""mov.u32 %r9, %ctaid.x; mad.lo.u32 %r9, %r9, 32, %t;
        mad.wide.u32 %rd0, %r9, {4 * len(inputs)}, %in; mad.wide.u32 %rd1, %r9, 4, %out;
        {loads} {instruction}; st.global.b32 [%rd1], %r0;"""
    out = poisoned(padded, np.uint32)
    launch(kernel(body, ("in", "out"), "sm_100a"), on_device(words), out, grid=(padded // 32,))
    return out[:count]


def bits(value):
    return int(np.float32(value).view(np.uint32))


NAN, INF, MAX = 0x7FFFFFFF, 0x7F800000, 0x7F7FFFFF


@pytest.mark.parametrize(
    ("instruction", "inputs", "expected"),
    [
        ("prmt.b32 %r0, %r1, %r2, 0x7f41", (0x03020100, 0x87060504), 0x87FF0401),
        ("prmt.b32.f4e %r0, %r1, %r2, 7", (0x03020100, 0x87060504), 0x06050403),
        ("lop3.b32 %r0, %r1, %r2, %r3, 0xca", (0xFF00, 0x1234, 0x5678), 0x1278),
        ("bfe.s32 %r0, %r1, 4, 8", (0xF81,), 0xFFFFFFF8),
        ("bfe.s32 %r0, %r1, 28, 8", (0x90000000,), 0xFFFFFFF9),
        ("bfe.u32 %r0, %r1, 28, 8", (0x90000000,), 9),
        ("bfi.b32 %r0, %r1, %r2, 8, 4", (0xAB, 0x11111111), 0x11111B11),
        ("shf.r.clamp.b32 %r0, %r1, %r2, 40", (1, 2), 2),
        ("shf.l.wrap.b32 %r0, %r1, %r2, 36", (0xA0000000, 2), 0x2A),
        ("shl.b32 %r0, %r1, 32", (1,), 0),
        ("shr.s32 %r0, %r1, 99", (0x80000000,), 0xFFFFFFFF),
        ("szext.clamp.s32 %r0, %r1, 4", (0x1C,), 0xFFFFFFFC),
        ("szext.wrap.u32 %r0, %r1, 36", (0x1C,), 0xC),
        ("add.s16x2 %r0, %r1, %r2", (0x0001FFFF, 0x00020001), 0x00030000),
        ("min.s16x2 %r0, %r1, %r2", (0x0001FFFF, 0x80000001), 0x8000FFFF),
        ("bfind.s32 %r0, %r1", (0xFFFFFFF0,), 3),
        ("bfind.shiftamt.u32 %r0, %r1", (0x100,), 23),
        ("div.s32 %r0, %r1, -2", (1,), 0),
        ("div.s32 %r0, %r1, -1", (0x80000000,), 0x80000000),
        ("max.relu.s32 %r0, %r1, -3", (0xFFFFFFFF,), 0),
        ("sub.cc.u32 %r5, %r1, 1; subc.u32 %r0, %r2, 0", (0, 5), 4),
        ("mad.lo.cc.u32 %r5, %r1, %r1, %r1; madc.hi.u32 %r0, %r1, %r1, 0", (2**32 - 1,), 2**32 - 1),
        ("mov.b32 {_, %h0}, %r1; mov.b32 %r0, {%h0, 7}", (0x12345678,), 0x00071234),
        ("cvt.sat.s8.s32 %r0, %r1", (2**32 - 200,), 0xFFFFFF80),
        ("cvt.rzi.s32.f32 %r0, %r1", (bits(3e9),), 0x7FFFFFFF),
        ("cvt.rzi.u32.f32 %r0, %r1", (bits(-5),), 0),
        ("cvt.rni.s32.f32 %r0, %r1", (bits(2.5),), 2),
        ("cvt.rmi.s32.f32 %r0, %r1", (NAN,), 0),
        ("cvt.rz.f32.u32 %r0, %r1", (2**24 + 3,), bits(2**24 + 2)),
        ("cvt.rn.f32.u64 %r0, 0x1000001000000001", (0,), bits(2**60 + 2**37)),
        ("cvt.rna.tf32.f32 %r0, %r1", (0x3F801000,), 0x3F802000),
        ("cvt.rn.tf32.f32 %r0, %r1", (0x3F801000,), 0x3F800000),
        ("cvt.rna.tf32.f32 %r0, %r1", (MAX,), INF),
        ("cvt.rna.satfinite.tf32.f32 %r0, %r1", (MAX,), 0x7F7FE000),
        ("cvt.rn.bf16x2.f32 %r0, %r1, %r2", (0x3F818000, 0x3F808000), 0x3F823F80),
        ("cvt.rn.bf16x2.f32 %r0, %r1, %r2", (MAX, 0xFFC00001), 0x7F807FFF),
        ("cvt.rn.satfinite.bf16x2.f32 %r0, %r1, %r2", (MAX, 0xFF800000), 0x7F7FFF7F),
        ("cvt.rn.relu.f16x2.f32 %r0, %r1, %r2", (bits(-1), bits(2)), 0x4000),
        ("cvt.rz.f16x2.f32 %r0, %r1, %r2", (bits(1e6), bits(-1e-9)), 0x7BFF8000),
        ("add.ftz.f32 %r0, %r1, %r2", (0x00400000, 0x00400000), 0),
        ("add.f32 %r0, %r1, %r2", (0x00400000, 0x00400000), 0x00800000),
        ("add.sat.f32 %r0, %r1, 0.75", (bits(0.5),), bits(1)),
        ("sub.f32 %r0, %r1, %r1", (INF,), NAN),
        ("sub.rm.f32 %r0, %r1, %r1", (bits(1),), 0x80000000),
        ("max.f32 %r0, %r1, %r2", (NAN, INF), INF),
        ("max.NaN.f32 %r0, %r1, %r2", (INF, 0xFFC00000), NAN),
        ("min.f32 %r0, %r1, %r2", (0, 0x80000000), 0x80000000),
        ("max.f32 %r0, %r1, %r2, %r3", (bits(1), bits(2), bits(3)), bits(3)),
        # 3 * 87 = 261 lies midway between two bf16s, and only the tiny addend breaks the tie.
        ("fma.rn.bf16x2 %r0, %r1, %r2, %r3", (0x40404040, 0x42AE42AE, 0x00800000), 0x43834382),
        ("set.ltu.u32.f32 %r0, %r1, %r2", (NAN, 0), 0xFFFFFFFF),
        ("set.gt.f16x2.f16x2 %r0, %r1, %r2", (0x40003C00, 0x3C004000), 0x3C000000),
        ("setp.lt.xor.s32 %p0|%p1, %r1, 0, 1; selp.b32 %r0, 1, 2, %p1", (2**31,), 1),
        ("testp.infinite.f32 %p0, %r1; selp.b32 %r0, 1, 2, %p0", (INF,), 1),
    ],
)
def test_by_hand(instruction, inputs, expected):
    assert hex(apply(instruction, *np.uint32(inputs)[:, None])[0]) == hex(expected)


def round_to_grid(values, grid, mode):
    """The index in `grid`, the ascending magnitudes of a format, that each magnitude rounds to."""
    below = np.searchsorted(grid, values, "right") - 1
    above = np.minimum(np.searchsorted(grid, values), len(grid) - 1)
    excess = (values - grid[below]) - (grid[above] - values)
    up = {"rz": False, "rp": True, "rn": (excess > 0) | ((excess == 0) & (below % 2 == 1))}[mode]
    return np.where(up, above, below)


GRIDS = {
    "f16": np.arange(0x7C00, dtype=np.uint16).view(np.float16),
    "bf16": from_bf16(np.arange(0x7F80)),
    "e5m2": (np.arange(0x7C, dtype=np.uint16) << 8).view(np.float16),
    "e4m3": [(code % 8 + 8 * (code >= 8)) * 2.0 ** (max(code // 8, 1) - 10) for code in range(127)],
}


def around(grid):
    """Every value of a format, every midpoint, and the f32s on either side of those."""
    points = np.float32([*grid, *(grid[:-1] + grid[1:]) / 2])
    return np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, grid[-1])])


@pytest.mark.parametrize("mode", ["rn", "rz", "rp"])
@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_narrowing_to_16_bits(name, mode):
    grid = np.float64(GRIDS[name])
    values = np.float32(around(grid))
    expected = round_to_grid(values, grid, mode)
    convert = "cvt.{}.{}.f32 %h0, %r1; cvt.u32.u16 %r0, %h0".format
    np.testing.assert_array_equal(apply(convert(mode, name), values), expected)
    mirrored = "rm" if mode == "rp" else mode
    np.testing.assert_array_equal(apply(convert(mirrored, name), -values), expected | 0x8000)


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
def test_fp8_from_every_f16_and_back(name):
    grid, values = np.float64(GRIDS[name]), np.float32([*GRIDS["f16"], np.inf])
    codes = round_to_grid(np.minimum(values, grid[-1]), grid, "rn")
    narrow = f"cvt.rn.satfinite.{name}x2.f32 %h0, %r1, %r2;"
    packed = apply(narrow + "cvt.u32.u16 %r0, %h0", -values, values)
    np.testing.assert_array_equal(packed, (codes | 0x80) << 8 | codes)
    widened = apply(narrow + f"cvt.rn.f16x2.{name}x2 %r0, %h0", -values, values)
    np.testing.assert_array_equal(widened.view(np.float16)[::2], grid[codes])


@pytest.mark.parametrize("mode", ["rn", "rz", "rm", "rp"])
@pytest.mark.parametrize(
    ("instruction", "exact"),
    [
        ("add.{}.f32 %r0, %r1, %r2", lambda a, b, c: a + b),
        ("mul.{}.f32 %r0, %r1, %r2", lambda a, b, c: a * b),
        ("div.{}.f32 %r0, %r1, %r2", lambda a, b, c: a / b),
        ("fma.{}.f32 %r0, %r1, %r2, %r3", lambda a, b, c: a * b + c),
    ],
)
def test_rounding_modes(instruction, exact, mode):
    rng = np.random.default_rng(0)
    inputs = np.float32(rng.normal(size=(3, 512)) * 2.0 ** rng.integers(-40, 40, (3, 512)))
    results = apply(instruction.format(mode), *inputs).view(np.float32)
    for result, operands in zip(results, inputs.T, strict=True):
        value = exact(*map(Fraction, operands.tolist()))
        below, here, above = (
            Fraction(float(np.nextafter(result, toward))) for toward in (-np.inf, result, np.inf)
        )
        if mode == "rn":
            assert (below + here) / 2 <= value <= (here + above) / 2
        elif mode == "rm" or (mode == "rz" and value > 0):
            assert here <= value < above
        else:
            assert below < value <= here


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("shfl.sync.up.b32 %r0, %r1, 3, 0, -1", np.where(LANES < 3, LANES, LANES - 3)),
        ("shfl.sync.down.b32 %r0, %r1, 2, 0x181f, -1", LANES + 2 * (LANES % 8 < 6)),
        ("shfl.sync.idx.b32 %r0, %r1, 1, 0x1c1f, -1", LANES // 4 * 4 + 1),
        ("shfl.sync.up.b32 %r5|%p0, %r1, 1, 0x1000, -1; selp.b32 %r0, 1, 0, %p0", LANES % 16 > 0),
        ("setp.lt.u32 %p0, %r1, 5; vote.sync.ballot.b32 %r0, !%p0, -1", 0xFFFFFFE0),
        ("setp.lt.u32 %p0, %r1, 5; vote.sync.all.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1", 0),
        ("redux.sync.add.u32 %r0, %r1, -1", 496),
        (
            "and.b32 %r2, %r1, 16; shl.b32 %r2, 0xffff, %r2; redux.sync.max.u32 %r0, %r1, %r2",
            LANES | 15,
        ),
        ("cvt.rn.f32.u32 %r2, %r1; redux.sync.max.NaN.f32 %r0, %r2, -1", bits(31)),
        ("elect.sync _|%p0, -1; selp.b32 %r0, 1, 0, %p0", LANES == 0),
        ("setp.lt.u32 %p0, %r1, 5; bar.red.popc.u32 %r0, 0, %p0", 5),
        (
            "mov.b32 %r0, 0; setp.ge.u32 %p0, %r1, 4; @%p0 bra END; activemask.b32 %r0; END:",
            15 * (LANES < 4),
        ),
    ],
)
def test_across_lanes(instruction, expected):
    np.testing.assert_array_equal(apply(instruction, np.uint32(LANES)), expected)


def test_a_collective_waits_for_lanes_whose_branch_is_laid_out_after_it():
    code = """setp.lt.u32 %p0, %r1, 16; @%p0 bra COLD;
        JOIN: shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra END;
        COLD: add.u32 %r1, %r1, 100; bra JOIN;
        END:"""
    np.testing.assert_array_equal(apply(code, np.uint32(LANES)), (LANES ^ 16) + 100 * (LANES >= 16))


@pytest.mark.parametrize(
    ("instruction", "start", "expected"),
    [
        ("red.global.add.f32 [%out], 0f3F000000", 0, bits(1280)),
        ("red.global.add.noftz.f16x2 [%out], 0x3c000000", 0, 0x68000000),
        ("neg.s32 %r0, %t; atom.relaxed.gpu.global.min.s32 %r1, [%out], %r0", 5, 2**32 - 63),
        ("atom.global.inc.u32 %r1, [%out], 999", 0, 2560 % 1000),
        ("atom.acq_rel.global.cas.b32 %r1, [%out], 7, 9", 7, 9),
        ("atom.global.cas.b32 %r1, [%out], 7, 9", 6, 6),
    ],
)
def test_atomics_of_2560_threads(instruction, start, expected):
    out = on_device(np.uint32([start]))
    launch(kernel(instruction + ";"), out, grid=(40,), threads=64)
    assert out[0] == expected


def test_cp_async_fills_what_it_does_not_read_with_zeros():
    body = """mad.lo.u32 %r0, %t, 16, %s; mad.wide.u32 %rd0, %t, 16, %out; rem.u32 %r1, %t, 17;
        cp.async.cg.shared.global [%r0], [%in], 16, %r1; cp.async.wait_all;
        ld.shared.v2.b64 {%rd1, %rd2}, [%r0]; st.global.v2.b64 [%rd0], {%rd1, %rd2};"""
    source, out = on_device(np.arange(1, 17, dtype=np.uint8)), poisoned((32, 16), np.uint8)
    launch(kernel(body, ("in", "out")), source, out, shared=512)
    np.testing.assert_array_equal(out, np.where(np.arange(16) < LANES[:, None] % 17, source, 0))
