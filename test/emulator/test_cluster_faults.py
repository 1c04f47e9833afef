"""The smallest kernels for what Triton's clusters leave out, and for each report on clusters."""

import itertools

import numpy as np
import pytest
from emulation import Fault, kernel, launch, on_device, poisoned

# Each thread's word of shared memory is at %r0, and the same word of the other CTA at %r1. An
# mbarrier is at %r2, and the other CTA's at %r3. %p0 is set in rank 0, and %p1 in thread 0.
PROLOGUE = """.reg .b32 %rank, %other; mov.u32 %rank, %cluster_ctarank; xor.b32 %other, %rank, 1;
    mad.lo.u32 %r0, %t, 4, %s; mapa.shared::cluster.u32 %r1, %r0, %other;
    add.u32 %r2, %s, 512; mapa.shared::cluster.u32 %r3, %r2, %other;
    setp.eq.u32 %p0, %rank, 0; setp.eq.u32 %p1, %t, 0;
    mad.lo.u32 %r4, %rank, 32, %t; mad.wide.u32 %rd0, %r4, 4, %out;
    @%p1 mbarrier.init.shared.b64 [%r2], 1; bar.sync 0;"""
SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
RELAXED_SYNC = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
WAIT = (
    "{ SPIN: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p2, [%r2], 0; @!%p2 bra SPIN; }"
)
ARRIVE = "@%p1 mbarrier.arrive{}.shared::cluster.b64 _, [%r3];".format
EXPECT = "@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [%r2], {};".format
OUTPUT = "ld.shared.b32 %r5, [%r0]; st.global.b32 [%rd0], %r5;"
FILL = "st.shared.b32 [%r0], %r4;"
SIGNALS = "mbarrier::complete_tx::bytes"
SEND = f"st.async.shared::cluster.{SIGNALS}.b32 [%r1], %r4, [%r3];"
ALLOCATE = "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%s], {};".format
FREE = "ld.shared.b32 %r6, [%s]; tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r6, 32;"
CANCEL = f"@%p1 clusterlaunchcontrol.try_cancel.async.shared::cta.{SIGNALS}.b128 [%s], [%r2];"
QUERY = """.reg .b128 answer; ld.shared.b128 answer, [%s];
    clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p3, answer;"""
OWN, SWAPPED = np.arange(64), np.arange(64) ^ 32


def run(body, seed=0):
    out = on_device(np.zeros(128, np.uint32))
    ptx = kernel(PROLOGUE + body, target="sm_100a")
    launch(ptx, out, grid=(2,), cluster=(2,), shared=1024, seed=seed)
    return out[:64]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{SYNC} st.shared::cluster.b32 [%r1], %r4; {SYNC}", SWAPPED),
        (
            f"""{SYNC} cvt.u64.u32 %rd1, %r0; cvta.shared.u64 %rd1, %rd1;
            mapa.u64 %rd1, %rd1, %other; st.b32 [%rd1], %r4; {SYNC}""",
            SWAPPED,
        ),
        (f"{FILL} {SYNC} red.shared::cluster.add.u32 [%r1], %r4; {SYNC}", OWN + SWAPPED),
        (
            f"{SYNC} {EXPECT(128)} {SEND} {WAIT}",
            SWAPPED,
        ),
        (
            f"""{FILL} {SYNC} {EXPECT(128)}
            red.async.relaxed.cluster.shared::cluster.{SIGNALS}.add.u32 [%r1], %r4, [%r3];
            {WAIT}""",
            OWN + SWAPPED,
        ),
        (
            f"""st.shared.b32 [%r0+128], %r4; fence.proxy.async; {SYNC} {EXPECT(128)}
            @%p1 cp.async.bulk.shared::cluster.shared::cta.{SIGNALS} [%r1], [%s+128], 128, [%r3];
            {WAIT} {SYNC}""",
            SWAPPED,
        ),
        (
            f"""{FILL} st.shared.b32 [%r0+128], %r4; fence.proxy.async; {SYNC} {EXPECT(128)}
            @%p1 cp.reduce.async.bulk.shared::cluster.shared::cta.{SIGNALS}.max.u32
                [%r1], [%s+128], 128, [%r3];
            {WAIT} {SYNC}""",
            OWN | 32,
        ),
        ("getctarank.shared::cluster.u32 %r5, %r1; st.shared.b32 [%r0], %r5;", SWAPPED // 32),
    ],
)
def test_exchange(body, expected):
    for seed in range(10):
        np.testing.assert_array_equal(run(body + OUTPUT, seed), expected)


def test_special_registers():
    names = ["ctaid", "clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"]
    registers = [f"%{name}.{axis}" for name in names for axis in "xyz"]
    registers += ["%cluster_ctarank", "%cluster_nctarank"]
    body = """mad.lo.u32 %r0, %ctaid.z, 6, %ctaid.y; mad.lo.u32 %r0, %r0, 4, %ctaid.x;
        mad.wide.u32 %rd0, %r0, 68, %out;"""
    body += "".join(f"st.global.b32 [%rd0+{4 * i}], {name};" for i, name in enumerate(registers))
    out = poisoned((2, 6, 4, 17), np.uint32)
    launch(kernel(body), out, grid=(4, 6, 2), cluster=(2, 3, 1))
    for z, y, x in itertools.product(*map(range, out.shape[:3])):
        places = [x, y, z, x // 2, y // 3, z, 2, 2, 2, x % 2, y % 3, 0, 2, 3, 1]
        assert out[z, y, x].tolist() == [*places, y % 3 * 2 + x % 2, 6]


@pytest.mark.parametrize(
    ("body", "cure", "message"),
    [
        (f"<CURE> st.shared::cluster.b32 [%r1], 1; {SYNC}", SYNC, "may not have started"),
        (f"{SYNC} st.shared::cluster.b32 [%r1], 1; <CURE>", SYNC, "CTA that (has|may have) exited"),
        (f"{SYNC} {ARRIVE('')} <CURE>", WAIT, "CTA that (has|may have) exited"),
        (
            f"{FILL} {SYNC} ld.shared::cluster.b32 %r5, [%r1]; <CURE> {FILL} {SYNC}",
            ARRIVE("") + WAIT,
            r"race on shared.* of rank \d",
        ),
        (
            f"{FILL} {SYNC} st.shared::cluster.b32 [%r1], 1; <CURE> {ARRIVE('')} {WAIT} {OUTPUT}",
            "fence.acq_rel.cluster;",
            "missing release on shared",
        ),
        (
            f"""{SYNC} st.shared::cluster.b32 [%r1], 1;
            @%p1 mbarrier.arrive<CURE>.shared::cluster.b64 _, [%r3]; {WAIT} {OUTPUT}""",
            ".release.cluster",
            "missing release on shared",
        ),
        (
            f"<CURE> {RELAXED_SYNC} {ARRIVE('')} {WAIT}",
            "fence.mbarrier_init.release.cluster;",
            "missing fence.mbarrier_init",
        ),
        (
            "st.global.b32 [%rd0], 7; <CURE> xor.b64 %rd1, %rd0, 128; ld.global.b32 %r5, [%rd1];",
            SYNC,
            r"race on global.* of rank \d",
        ),
        (
            f"""{FILL} {SYNC} {EXPECT(128)} {SEND}
            <CURE> {SYNC} {OUTPUT}""",
            WAIT,
            "wait on the copy's mbarrier",
        ),
        (
            f"""st.shared.b32 [%r0+128], %r4; fence.proxy.async; {SYNC} {EXPECT(128)}
            @%p1 cp.async.bulk.shared::cluster.shared::cta.{SIGNALS} [%r1], [%s+128], 128, [%r3];
            {WAIT} <CURE> st.shared.b32 [%r0+128], 0; {SYNC}""",
            SYNC,
            "race on shared.* after the access by a bulk copy",
        ),
        (f"<CURE> {ALLOCATE(32)} {SYNC} {FREE}", SYNC, "may not have started"),
        (f"{EXPECT(16)} {CANCEL} <CURE> {QUERY}", WAIT, "wait on the copy's mbarrier"),
    ],
)
def test_hazard_and_cure(body, cure, message):
    for seed in range(20):
        with pytest.raises(Fault, match=message):
            run(body.replace("<CURE>", ""), seed)
        run(body.replace("<CURE>", cure), seed)


def test_a_flag_in_global_memory_orders_the_ctas():
    body = f"""{FILL} bar.sync 0; {RELAXED_SYNC} st.global.b32 [%rd0+256], %r4; bar.sync 0;
        mad.wide.u32 %rd2, %rank, 128, %out; xor.b64 %rd3, %rd2, 128; xor.b64 %rd1, %rd0, 128;
        @%p1 st.release.gpu.global.b32 [%rd2], 1;
        POLL: ld.acquire.gpu.global.b32 %r5, [%rd3]; setp.eq.u32 %p2, %r5, 0; @%p2 bra POLL;
        ld.global.b32 %r5, [%rd1+256]; {SYNC} st.global.b32 [%rd0], %r5;"""
    for seed in range(10):
        np.testing.assert_array_equal(run(body, seed), SWAPPED)


def test_the_barrier_does_not_wait_for_a_cta_that_has_exited():
    assert run(f"@%p0 ret; {SYNC} {FILL} {OUTPUT}")[32:].tolist() == list(range(32, 64))


MULTICAST = (
    f"@%p1 cp.async.bulk.shared::cluster.global.{SIGNALS}.multicast::cluster [%s], [%out], 16"
)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{SYNC} ld.shared.b32 %r5, [%r1];", "must be in the CTA's own shared memory"),
        (f"{SYNC} mbarrier.test_wait.parity.b64 %p2, [%r3], 0;", "CTA's own shared memory"),
        (
            "mapa.shared::cluster.u32 %r1, %r0, 2; st.shared::cluster.b32 [%r1], 0;",
            "out-of-bounds.* the cluster has 2 CTAs",
        ),
        (f"{SYNC} {MULTICAST}, [%r2], 5;", "mask 0x5 must name some of the cluster's 2 CTAs"),
        (
            f"{SYNC} st.async.shared::cluster.{SIGNALS}.b32 [%r1], 0, [%r2];",
            r"destination is in the CTA of rank \d, and its mbarrier",
        ),
        (f"{SYNC} mbarrier.arrive.shared::cluster.b64 _, [%r3+8];", "no mbarrier is initialised"),
        ("barrier.cluster.arrive; barrier.cluster.arrive;", "again without having waited"),
        ("barrier.cluster.wait;", "without having arrived"),
        (f"@%p0 bra SKIP; {SYNC} SKIP: {WAIT}", "(?s)deadlock.*rank 0:.*rank 1:.*cluster.wait"),
        (f"{SYNC} selp.b32 %r5, 32, 64, %p0; {ALLOCATE('%r5')}", "must act together"),
        (
            f"{SYNC} {ALLOCATE(32)} @%p0 bra LATE; {FREE} {SYNC} ret; LATE: {SYNC} {FREE}",
            "deadlock",
        ),
        (ALLOCATE(32) + ALLOCATE(32).replace("::2", "::1"), r"the same \.cta_group"),
        (f"{EXPECT(16)} {CANCEL} {WAIT} {QUERY} {CANCEL}", "may not make another"),
        (f"{FILL} bar.sync 0; {QUERY}", "not an answer"),
    ],
)
def test_fault(body, message):
    with pytest.raises(Fault, match=message):
        run(body)


@pytest.mark.parametrize(
    ("directive", "target", "grid", "cluster", "message"),
    [
        ("", "sm_90a", 3, 2, r"\(2, 1, 1\) do not divide the grid \(3, 1, 1\)"),
        ("", "sm_90a", 16, 16, "at most 8 CTAs, not 16"),
        ("", "sm_80", 2, 2, "at most 1 CTAs"),
        (".maxclusterrank 2", "sm_90a", 4, 4, "at most 2 CTAs"),
        (".reqnctapercluster 2, 1, 1", "sm_90a", 4, 4, r"requires clusters of \(2, 1, 1\)"),
        (".explicitcluster", "sm_90a", 4, None, "gives no cluster shape"),
        ("", "sm_100a", 3, 3, "uses CTA pairs"),
    ],
)
def test_launch_that_a_gpu_would_refuse(directive, target, grid, cluster, message):
    ptx = kernel(ALLOCATE(32), (), target).replace("test()", f"test() {directive}")
    with pytest.raises(Fault, match=message):
        launch(ptx, grid=(grid,), cluster=cluster and (cluster,))
