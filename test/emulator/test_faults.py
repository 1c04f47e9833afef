"""The smallest kernel that shows each fault, beside its cure where it has one."""

import re

import numpy as np
import pytest
from clang_ptx import compile_cuda
from emulation import Fault, kernel, launch, on_device, poisoned

# Each thread's word of shared memory is at %r0 and of `out` at %rd0. %r1 and %rd1 are those of the
# same lane in the other warp, and %r2 that of the next lane. %p0 is set in warp 0, %p1 in thread 0.
PROLOGUE = """
    mad.lo.u32 %r0, %t, 4, %s; xor.b32 %r1, %r0, 128; xor.b32 %r2, %r0, 4;
    mad.wide.u32 %rd0, %t, 4, %out; xor.b64 %rd1, %rd0, 128;
    setp.lt.u32 %p0, %t, 32; setp.eq.u32 %p1, %t, 0;"""
FILL = "st.shared.b32 [%r0], %t; bar.sync 0;"
COPY = "cp.async.ca.shared.global [%r0], [%rd0], 4; cp.async.commit_group;"
MBARRIER = "@%p1 mbarrier.init.shared.b64 [%s+512], 1; bar.sync 0;"
WAIT = "{ SPIN: mbarrier.try_wait.parity.shared.b64 %p2, [%s+512], 0; @!%p2 bra SPIN; }"
BULK_LOAD = """@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [%s+512], 256;
    @%p1 cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%s], [%out], 256, [%s+512];
    """
# Warp 1 reads a slot and releases it; warp 0 then refills it.
RING = f"""{FILL} @%p1 mbarrier.init.shared.b64 [%s+520], 32; {MBARRIER}
    @%p0 bra PRODUCE;
    ld.shared.b32 %r3, [%r0]; <CURE> mbarrier.arrive.shared.b64 _, [%s+520];
    st.global.b32 [%rd0+256], %r3; ret;
    PRODUCE: {WAIT.replace("512", "520")} {BULK_LOAD} {WAIT}"""


def run(body, seed=0):
    out = on_device(np.arange(128, dtype=np.uint32))
    launch(kernel(PROLOGUE + body, target="sm_100a"), out, threads=64, shared=1024, seed=seed)


@pytest.mark.parametrize(
    ("body", "cure", "message"),
    [
        (
            FILL + "st.shared.b32 [%r0], 1; <CURE> ld.shared.b32 %r3, [%r1];",
            "bar.sync 0;",
            "race on",
        ),
        (
            FILL + "ld.shared.b32 %r3, [%r1]; <CURE> st.shared.b32 [%r0], 1;",
            "bar.sync 0;",
            "race on",
        ),
        ("st.shared.b32 [%r0], %t; <CURE> st.shared.b32 [%r1], %t;", "bar.sync 0;", "race on"),
        (
            "st.shared.b32 [%r0], %t; <CURE> ld.shared.b32 %r3, [%r2];",
            "bar.warp.sync -1;",
            "not ordered after the write by thread",
        ),
        (
            FILL + "@%p0 st.shared.b32 [%r0], 99; <CURE> @!%p0 ld.shared.b32 %r3, [%r1];",
            "@%p0 bar.arrive 3, 64; @!%p0 bar.sync 3, 64;",
            "race on",
        ),
        (
            COPY + "<CURE> ld.shared.b32 %r3, [%r0];",
            "cp.async.wait_group 0;",
            "needs cp.async.wait_group",
        ),
        (
            COPY + "cp.async.wait_group 1; <CURE> ld.shared.b32 %r3, [%r0];",
            "cp.async.commit_group; cp.async.wait_group 1;",
            "needs cp.async.wait_group",
        ),
        (
            FILL + COPY + "cp.async.wait_group 0; <CURE> ld.shared.b32 %r3, [%r1];",
            "bar.sync 0;",
            "race on shared",
        ),
        (
            "st.global.b32 [%rd0], 999; <CURE> ld.global.b32 %r3, [%rd1];",
            "bar.sync 0;",
            "on global",
        ),
        ("st.global.b32 [%rd0], %t; <CURE> st.global.b32 [%rd1], %t;", "bar.sync 0;", "on global"),
        (MBARRIER + BULK_LOAD + "<CURE>", WAIT, "exits while this bulk copy"),
        (
            MBARRIER + "<CURE>" + WAIT,
            "@%p1 mbarrier.arrive.shared.b64 _, [%s+512];",
            "lacks 1 of 1",
        ),
        (RING, "add.u32 %r3, %r3, 1;", "released while the load"),
        (RING, "fence.proxy.async;", "released while the load"),
        (
            FILL.replace("bar", "<CURE> bar")
            + """@%p1 cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], 256;
            cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;""",
            "fence.proxy.async.shared::cta;",
            "missing proxy fence",
        ),
    ],
)
def test_hazard_and_cure(body, cure, message):
    for seed in range(20):
        with pytest.raises(Fault, match=message):
            run(body.replace("<CURE>", ""), seed)
        run(body.replace("<CURE>", cure), seed)


def test_storing_one_value_from_many_threads_is_no_race():
    body = """st.shared.b32 [%s], 7; ld.shared.b32 %r0, [%s];
        st.global.b32 [%out], %r0; ld.global.b32 %r1, [%out]; red.global.add.u32 [%out+4], %r1;"""
    for seed in range(20):
        out = on_device(np.uint32([0, 0]))
        launch(kernel(body), out, threads=128, shared=4, seed=seed)
        assert out.tolist() == [7, 7 * 128]


ALLOCATE = "@!%p0 ret; tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], {};".format
TENSOR_LOAD = (
    "ld.shared.b32 %r3, [%s]; tcgen05.ld.sync.aligned.32x32b.x1.b32 {{%r4}}, [%r3+{}];".format
)


def multiply_twice(second, waits):
    """An m128n32k32 product of zeros, and then one of the given kind, M, N and first column."""

    def product(kind, m, n, column):
        shape = 1 << 4 | n // 8 << 17 | m // 16 << 24
        return f"@%p1 tcgen05.mma.cta_group::1.kind::{kind} [%r3+{column}], %rd1, %rd1, {shape}, 0;"

    def wait(parity):
        return f"""@%p1 tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [%s+512];
            W{parity}: mbarrier.try_wait.parity.shared.b64 %p2, [%s+512], {parity};
            @!%p2 bra W{parity};"""

    # With both of its strides zero, an operand is the first 128 bytes over and over.
    body = f"""setp.eq.u32 %p1, %t, 0; mad.lo.u32 %r0, %t, 4, %s; st.shared.b32 [%r0], 0;
        tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+520], 64;
        @%p1 mbarrier.init.shared.b64 [%s+512], 1; fence.proxy.async; bar.sync 0;
        ld.shared.b32 %r3, [%s+520]; shr.u32 %r1, %s, 4; mov.b64 %rd1, {{%r1, {1 << 14}}};
        {product("f8f6f4", 128, 32, 0)} {wait(0) * waits} {product(*second)} {wait(int(waits))}
        tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r3, 64;"""
    launch(kernel(body, (), "sm_100a"), shared=1024)


@pytest.mark.parametrize(
    "second",
    [("f16", 128, 32, 0), ("f8f6f4", 64, 32, 0), ("f8f6f4", 128, 16, 0), ("f8f6f4", 128, 32, 16)],
    ids=str,
)
def test_products_that_differ_need_a_wait_between_them(second):
    with pytest.raises(Fault, match=r"race on an accumulator.* after the m128n32k32 .*\.commit"):
        multiply_twice(second, waits=False)
    multiply_twice(second, waits=True)


@pytest.mark.parametrize("second", [("f8f6f4", 128, 32, 0), ("f16", 128, 32, 32)], ids=str)
def test_products_that_are_alike_or_apart_need_no_wait(second):
    multiply_twice(second, waits=False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("ld.global.b32 %r3, [%rd0+260];", r"out-of-bounds.* offset 512 of buffer 0 \(512 bytes\)"),
        ("st.global.b32 [%rd0+-4], %t;", "out-of-bounds.* offset -4 of buffer 0"),
        ("st.shared.b32 [%r0+772], %t;", "out-of-bounds access to 4 bytes of shared"),
        (".local .b32 a[2]; st.local.b32 [a+8], %t;", "out-of-bounds access to 4 bytes of local"),
        ("ld.param.b64 %rd2, [out+8];", "out-of-bounds access to 8 bytes of parameter"),
        ("ld.global.v2.b32 {%r3, %r4}, [%rd0];", "misaligned access to global.* 8 bytes"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [%s+8];", "misaligned access to shared"),
        ("st.shared.b16 [%r0], 1; ld.shared.b32 %r3, [%r0];", "read of unwritten shared"),
        ("st.shared.b32 [%s], %t;", "race on shared memory at 0x400"),
        ("@%p0 bar.sync 1; @!%p0 bar.sync 2;", "deadlock.*\n  warp 0 waits.*\n  warp 1 waits"),
        ("@%p1 bra L; shfl.sync.idx.b32 %r3, %t, 0, 31, -1; L: bar.sync 0;", "deadlock"),
        ("@%p1 bar.sync 0;", "guard keeps lanes 0xfffffffe out"),
        ("bar.sync 16;", "no barrier 16"),
        ("vote.sync.ballot.b32 %r3, %p0, 0xffff;", "not in its own member mask"),
        ("FOREVER: bra FOREVER;", "seems endless"),
        ("trap;", "traps"),
        ("setmaxnreg.dec.sync.aligned.u32 40;", "needs a whole warpgroup"),
        (MBARRIER + "@%p1 mbarrier.arrive.shared.b64 _, [%s+512], 2;", "too many arrivals"),
        (MBARRIER + "st.shared.b64 [%s+512], 0; bar.sync 0;" + WAIT, "no mbarrier is initialised"),
        (ALLOCATE(32), "never freed"),
        (ALLOCATE(48), "powers of two"),
        (ALLOCATE(32) + ALLOCATE(64), "follows a smaller one"),
        (ALLOCATE(512) + ALLOCATE(32), "deadlock"),
        (ALLOCATE(32) + TENSOR_LOAD(0), "read of unwritten tensor memory"),
        (ALLOCATE(32) + TENSOR_LOAD(32), "column .* is not allocated"),
        (ALLOCATE(32) + TENSOR_LOAD(32 << 16), "warp 0 reaches lanes 0 to 31, not lane 32"),
        ("@!%p0 ret; tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 32;", "no allocation"),
        ("ret; frobnicate.b32 %r3;", "unknown instruction frobnicate.b32"),
        ("ret; add.sat.s32 %r3, %t, %t;", r"unknown instruction: add with \.sat"),
        ("add.u32 %r3, %t;", "too few operands"),
        ("add.u32 %r3, %t, %t, %t;", "too many operands"),
        ("add.u32 %r64, %t, %t;", "%r64 is not declared"),
        ("add.u64 %rd2, %rd0, %t;", "%t has 32 bits where 64 are needed"),
        ("{ INNER: } bra INNER;", "label INNER is not defined"),
        ("add.u32 %r3, %t, 0x;", "malformed number"),
        ("add.u32 %r3 %t, 1;", r"malformed PTX at line \d+: expected ';', found '%t'"),
    ],
)
def test_fault(body, message):
    with pytest.raises(Fault, match=message):
        run(body)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": (0,)}, "empty or too large"),
        ({"grid": (1, 65536)}, "empty or too large"),
        ({"threads": 1056}, "1 to 1024 threads"),
        ({"shared": 227 * 1024 + 1}, "sm_90 has 232448"),
        ({"entry": "other"}, "no kernel named other"),
    ],
)
def test_launch_that_a_gpu_would_refuse(options, message):
    with pytest.raises(Fault, match=message):
        launch(kernel(""), poisoned(1), **options)


OVERRUN = """#line 1 "dé jà/kernel.cu"
    static DEVICE float last(const float *x, int i) {
      return x[i + 1];
    }
    KERNEL shift(const float *x, float *y) { y[INDEX] = last(x, INDEX); }"""


def test_a_fault_names_the_source_line_instruction_cta_and_thread():
    ptx = compile_cuda(OVERRUN)
    with pytest.raises(Fault) as fault:
        launch(ptx, poisoned(256), poisoned(640), grid=(10,), threads=64)
    place = r"at PTX line (\d+) `ld\.global.*` in shift, CTA \(3, 0, 0\), thread 63"
    found = re.fullmatch(rf".*dé jà/kernel\.cu:2: out-of-bounds .*\n  {place}", str(fault.value))
    assert found, fault.value
    assert "ld.global" in ptx.splitlines()[int(found[1]) - 1]


def test_ptx_truncated_anywhere_in_a_kernel_is_refused():
    ptx = compile_cuda(OVERRUN)
    for length in range(ptx.index("}", ptx.index("ret;")) + 1):
        with pytest.raises(Fault, match=r"malformed PTX at line \d+|no kernel named shift"):
            launch(ptx[:length], poisoned(33), poisoned(32), entry="shift")


def test_the_seed_picks_the_schedule_and_repeats_it():
    body = """mad.wide.u32 %rd0, %t, 4, %out; atom.global.add.u32 %r0, [%out+1024], 1;
        st.global.b32 [%rd0], %r0;"""

    def tickets(seed):
        out = on_device(np.zeros(257, np.uint32))
        launch(kernel(body), out, threads=256, seed=seed)
        return tuple(out)

    assert tickets(1) == tickets(1)
    assert len({tickets(seed) for seed in range(10)}) > 5


# CTA 0's second warp stores a word, and CTA 1's loads it. Thread 0 of each uses the flag.
HANDOVER = """mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p1, %t, 32;
    setp.ne.u32 %p2, %r0, 0; @%p2 bra SECOND;
    @%p1 st.global.b32 [%out], 7; {}; ret;
    SECOND: {}; @%p1 ld.global.b32 %r1, [%out]; @%p1 st.global.b32 [%out+8], %r1;""".format
RELEASE = "@%p0 red.release.gpu.global.add.u32 [%out+4], 1"
ACQUIRE = "@%p0 ld.acquire.gpu.global.b32 %r2, [%out+4]"
BARRIER, FENCE = "bar.sync 0", "fence.acq_rel.gpu"


def hand_over(first, second):
    out = on_device(np.zeros(4, np.uint32))
    launch(kernel(HANDOVER(";".join(first), ";".join(second))), out, grid=(2,), threads=64)
    return out[2]


def test_a_release_and_an_acquire_order_two_ctas():
    assert hand_over([BARRIER, RELEASE], [ACQUIRE, BARRIER]) == 7
    signal, look = RELEASE.replace("release", "relaxed"), ACQUIRE.replace("acquire", "relaxed")
    assert hand_over([BARRIER, FENCE, signal], [look, FENCE, BARRIER]) == 7


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([RELEASE], [ACQUIRE, BARRIER]),
        ([BARRIER, RELEASE], [ACQUIRE]),
        ([BARRIER, RELEASE.replace("gpu", "cta")], [ACQUIRE, BARRIER]),
        ([BARRIER, RELEASE], [ACQUIRE.replace("+4", "+12"), BARRIER]),
    ],
)
def test_a_race_between_two_ctas(first, second):
    with pytest.raises(Fault, match=r"race on global memory.* of CTA or cluster 0"):
        hand_over(first, second)
