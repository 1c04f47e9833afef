"""Triton 3.9's PTX for clusters gives right results, and is reported once it is sabotaged."""

import functools
import re

import numpy as np
import pytest
from cluster_witnesses import (
    asynchronous_store,
    blackwell_ring,
    hopper_multicast,
    plain_matmul,
    softmax,
    work_stealing,
)
from emulation import Fault
from scaled_witness import build_scaled

# Each with what its PTX must have.
WITNESSES = {
    "hopper_multicast": (hopper_multicast, r"cp\.async\.bulk\S+multicast"),
    "blackwell_multicast": (lambda: blackwell_ring(2, 128, False), r"cta_group::1\S+multicast"),
    "pair": (lambda: blackwell_ring(2, 128, True), r"mma\.cta_group::2"),
    "pairs_of_64_rows": (lambda: blackwell_ring(4, 64, True), r"bulk\S+cta_group::2\S+multicast"),
    "scaled_pair": (lambda: build_scaled("nvfp4", 256, pair=True), r"cp\.cta_group::2"),
    "plain_matmul": (lambda: plain_matmul(90), r"\.reqnctapercluster 2"),
    "softmax": (lambda: softmax(4), r"ld\.shared::cluster"),
    "asynchronous_store": (asynchronous_store, r"st\.async"),
}


@functools.cache
def build(name):
    return WITNESSES[name][0]()


@pytest.mark.parametrize("name", WITNESSES)
def test_right_result(name):
    kernel, out, expected = build(name)
    assert re.search(WITNESSES[name][1], kernel.ptx)
    for seed in range(4):
        out.fill(np.nan)
        kernel.run(seed=seed)
        np.testing.assert_allclose(out, expected, rtol=2e-6 if name == "softmax" else 0)


@pytest.mark.parametrize("ctas", [1, 2])
def test_cluster_launch_control(ctas):
    kernel, visits, owners = work_stealing(ctas)
    assert ("multicast::cluster::all" in kernel.ptx) == (ctas == 2)

    def run(seed):
        visits.fill(0)
        kernel.run(seed=seed)
        assert (visits == 1).all()
        # A cluster that ran did its own tile.
        np.testing.assert_array_equal(owners[owners], owners)
        return tuple(owners)

    runs = {run(seed) for seed in range(8)}
    assert len(runs) > 4
    assert run(0) in runs


def check_reported(kernel, pattern, replacement, message, which=None):
    """Replaces every match of `pattern`, or only the one numbered `which`."""
    matches = list(re.finditer(pattern, kernel.ptx))
    assert matches
    ptx = kernel.ptx
    for match in matches[::-1] if which is None else [matches[which]]:
        ptx = ptx[: match.start()] + match.expand(replacement) + ptx[match.end() :]
    for seed in range(5):
        with pytest.raises(Fault, match=rf"(?s)^\S+\.py:\d+: .*({message})"):
            kernel.run(ptx, seed)


CLUSTER_BARRIER = r"(?s)barrier\.cluster\.arrive.*?barrier\.cluster\.wait[^;]*;"
WAIT = r"mbarrier\.try_wait\S+ complete[^;]*;"
NO_WAIT = "mov.pred complete, 1;"


@pytest.mark.parametrize(
    ("name", "which", "message"),
    [
        ("softmax", 0, "may not have started"),
        ("softmax", 1, "race on shared"),
        ("softmax", 2, "race on shared"),
        ("softmax", 3, "access to a CTA that (has|may have) exited"),
        ("hopper_multicast", 0, "may not have started"),
    ],
)
def test_removed_cluster_barrier(name, which, message):
    check_reported(build(name)[0], CLUSTER_BARRIER, "", message, which)


def test_slot_refilled_while_another_cta_reads_it():
    """Only the barrier before the loop is left."""
    kernel = build("hopper_multicast")[0]
    first_trip = r"setp.eq.u32 first, trips, 0; add.u32 trips, trips, 1;"
    ptx = re.sub(
        r"(\.reg \.pred)",
        r".reg .pred first; .reg .b32 trips; mov.u32 trips, 0; \1",
        kernel.ptx,
        count=1,
    )
    ptx = re.sub(r"barrier\.cluster\.arrive\.relaxed", first_trip + r"@first \g<0>", ptx)
    ptx = re.sub(r"barrier\.cluster\.wait", r"@first \g<0>", ptx, count=1)
    second = list(re.finditer(CLUSTER_BARRIER, ptx))[1]
    ptx = ptx[: second.start()] + "bar.sync 0;" + ptx[second.end() :]
    for seed in range(5):
        with pytest.raises(Fault, match=r"race on shared memory at \w+ of rank|of rank \d \("):
            kernel.run(ptx, seed)


def test_barrier_of_the_cta_alone():
    message = r"race on shared.* of rank \d.*needs a cluster barrier"
    check_reported(build("softmax")[0], CLUSTER_BARRIER, "bar.sync 0;", message, 1)


def test_relaxed_barrier_before_a_remote_load():
    arrive = r"barrier\.cluster\.arrive"
    check_reported(build("softmax")[0], arrive, r"\g<0>.relaxed", "missing release", 0)


def test_removed_fence_after_the_mbarriers_are_initialised():
    fence = r"@\S+ fence\.mbarrier_init[^;]*;"
    check_reported(build("pair")[0], fence, "", r"missing fence\.mbarrier_init")


def test_removed_remote_arrival():
    """The odd CTA of the pair no longer arrives at its leader's mbarrier."""
    arrival = r"@(\S+) (mbarrier\.arrive\.expect_tx\.shared::cluster[^;]*;)"
    only_leader = r"{ .reg .pred go; setp.eq.and.u32 go, %cluster_ctarank, 0, \1; @go \2 }"
    check_reported(build("pair")[0], arrival, only_leader, "deadlock.*rank 0:.*lacks 1 of 2")


def test_commit_that_frees_the_slot_in_one_cta_only():
    commit = r"(tcgen05\.commit[^,]*), %rs\d+;"
    check_reported(build("pair")[0], commit, r"\1, 1;", "deadlock", 0)


def test_slot_that_waits_for_only_one_of_its_readers():
    """Each CTA's commit stays at home, and its count is lowered to match."""
    kernel = build("blackwell_multicast")[0]
    ptx = re.sub(r"(mbarrier\.init[^,]*), 2;", r"\1, 1;", kernel.ptx)
    ptx = re.sub(r"(tcgen05\.commit\S+)\.multicast::cluster([^,]*), %rs\d+;", r"\1\2;", ptx)
    for seed in range(5):
        with pytest.raises(Fault, match=r"race on shared.* of rank \d"):
            kernel.run(ptx, seed)


def test_removed_wait_before_the_scales_are_copied():
    message = r"(race on|unwritten) shared.*at PTX line \d+ `[^`]*tcgen05\.cp"
    # The loop is rotated, so its first wait is the last in the text.
    check_reported(build("scaled_pair")[0], WAIT, NO_WAIT, message, -1)


def test_scales_refilled_before_their_copy_is_done():
    """The commit moves to before the copies, and so no longer covers them."""
    kernel = build("scaled_pair")[0]
    commit = re.search(r"tcgen05\.commit[^,]*", kernel.ptx)[0]
    copies_alone = re.sub(r"@\S+ tcgen05\.(mma|commit)[^;]*;", "", kernel.ptx)
    moved = rf"{{ .reg .b16 both; mov.b16 both, 3; \1 {commit}, both; }} \g<0>"
    early = re.sub(r"(@\S+) tcgen05\.cp", moved, copies_alone, count=1)
    with pytest.raises(Fault, match=r"race on shared.* after the access by .*tcgen05\.cp"):
        kernel.run(early)


def test_rank_in_a_matrix_descriptor():
    """Triton cuts the address with bfe. These layouts do not read the LBO that it spoils."""
    cut = r"bfe\.u32\s+(%r\d+), (%r\d+), 4, 15;"
    check_reported(build("hopper_multicast")[0], cut, r"shr.u32 \1, \2, 4;", "rank leaks into")
