"""`num_ctas`: multicast loads, CTA pairs on Blackwell, and reductions across a cluster."""

import numpy as np
import pytest
from execution.devices import PLAIN, SHIPPED, run_tilec, source_flags
from execution.formats import normal, whole

MULTICAST, PAIRS = "bytes.multicast::cluster", "tcgen05.mma.cta_group::2"
SHARING = {"num_ctas": 2, "cluster_reductions": False}
TILES = {"block_sizes": [128, 128, 32], "num_warps": 4, "num_stages": 2} | SHARING
PERSISTENT = {"pid_type": "persistent_interleaved"}


@pytest.mark.parametrize(
    "config",
    [
        {},
        PERSISTENT | {"l2_groupings": [2], "epilogue_subtile": 4},
        {"pid_type": "persistent_blocked", "num_ctas": 4, "num_stages": 3},
        {"range_warp_specializes": [False, False], "num_stages": 3},
        {"block_sizes": [128, 64, 64], "num_ctas": 8, "num_stages": 1},
    ],
    ids=str,
)
def test_a_matmul_whose_tiles_do_not_fill_the_clusters(native, config):
    config = TILES | config
    kernel = native.load(PLAIN / "matmul.cpp", config, dtype="f16", M=300, N=264, K=104)
    has_mma_warp = native.arch == "sm_100a" and "range_warp_specializes" not in config
    is_paired = has_mma_warp and config["num_ctas"] == 2
    assert (PAIRS in kernel.ptx, MULTICAST in kernel.ptx) == (is_paired, not is_paired)
    assert kernel.variants[0]["launches"][0]["cluster"] == config["num_ctas"]
    a, b = whole(300, 104, bound=3), whole(104, 264, bound=3)
    kernel.check({"a": a, "b": b}, {"c": a @ b})


def test_dynamic_sizes_and_a_loop_that_does_not_run(native):
    kernel = native.load(PLAIN / "matmul.cpp", TILES | PERSISTENT, dtype="f16")
    for m, n, k in [(1, 8, 8), (640, 136, 40), (130, 8, 0), (0, 8, 8)]:
        a, b = whole(m, k, bound=3), whole(k, n, bound=3)
        kernel.check({"a": a, "b": b}, {"c": a @ b})


def test_two_dots_that_share_their_left_operand(native):
    kernel = native.load("pipelines:gated", PERSISTENT | SHARING, M=300, N=64, K=192)
    assert (PAIRS if native.arch == "sm_100a" else MULTICAST) in kernel.ptx
    a, b, c = whole(300, 192), whole(192, 64), whole(192, 64, seed=1)
    kernel.check({"a": a, "b": b, "c": c}, {"y": (a @ b) * (a @ c)})


def test_a_shared_load_under_a_condition(native):
    kernel = native.load("pipelines:conditional", SHARING, kind=1, M=300, K=320)
    assert MULTICAST in kernel.ptx or PAIRS in kernel.ptx
    a, b, kept = whole(300, 320), whole(320, 64), np.array([0, 1, 1, 0, 1])
    kernel.check({"a": a, "b": b, "kept": kept}, {"y": (a * kept.repeat(64)) @ b})


@pytest.mark.parametrize(("ctas", "sizes"), [(4, {"K": 512}), (8, {}), (2, {"K": 104})], ids=str)
def test_a_deep_product_is_divided_along_k(native, ctas, sizes):
    config = {"block_sizes": [64, 64, 32], "num_ctas": ctas, "cluster_reductions": True}
    kernel = native.load(PLAIN / "matmul.cpp", config, dtype="f16", bias=True, M=70, N=64, **sizes)
    assert "ld.shared::cluster" in kernel.ptx
    # Without a fixed K, some of the CTAs get no iteration.
    k = sizes.get("K", 168)
    a, b, bias = whole(70, k, bound=2), whole(k, 64, bound=2), whole(64)
    kernel.check({"a": a, "b": b, "bias": bias}, {"c": a @ b + bias})


@pytest.mark.parametrize("length", [40000, 33001])
def test_a_long_row_is_read_once(native, length):
    config = {"block_sizes": [1], "num_ctas": 4, "num_warps": 16}
    kernel = native.load(SHIPPED / "examples/softmax.cpp", config, dtype="f32", N=length)
    # A thread's 32 elements take that many loads at most.
    assert kernel.ptx.count("ld.global") <= (32 if length % 4 else 8)
    x = normal(2, length)
    kernel.check({"x": x}, {"y": np.exp(x) / np.exp(x).sum(1, keepdims=True)}, rtol=1e-5)


def test_a_launch_may_ask_for_its_own_cluster_to_hold_a_row(native):
    config = {"launches": {"0": {"num_ctas": 4, "num_warps": 16}}}
    kernel = native.load(SHIPPED / "examples/softmax.cpp", config, dtype="f32", N=40000)
    assert kernel.variants[0]["launches"][0]["cluster"] == 4
    x = normal(2, 40000)
    kernel.check({"x": x}, {"y": np.exp(x) / np.exp(x).sum(1, keepdims=True)}, rtol=1e-5)


def test_loops_that_are_divided_among_loops_that_are_not(native):
    kernel = native.load("clusters", {"num_ctas": 4, "cluster_reductions": True})
    assert kernel.variants[0]["launches"][0]["cluster"] == 4
    x, start = whole(6, 200), whole(6)
    total, peak = start + x.sum(1), x.max(1)
    expected = {
        "total": total,
        "count": np.ones(6),
        "y": x - peak[:, None],
        "last": x[:, -1] + total,
    }
    kernel.check({"x": x, "start": start}, expected)


@pytest.mark.parametrize(
    ("source", "config", "arch", "remark"),
    [
        (PLAIN / "matmul.cpp", {}, "sm_80", "num_ctas is 1, not 2: sm_80 has no clusters"),
        (PLAIN / "matmul.cpp", {"num_ctas": 16}, "sm_90a", "num_ctas is 8, not 16"),
        (PLAIN / "matmul.cpp", {"indexing": "pointer"}, "sm_90a", "num_ctas gains nothing"),
        ("pipelines:conditional", {"cluster_reductions": True}, "sm_90a", "has no effect: no loop"),
        (
            PLAIN / "matmul.cpp",
            PERSISTENT | {"cluster_reductions": True},
            "sm_90a",
            "takes only one",
        ),
        ("boxes:moved", {}, "sm_90a", "not 2: no inner loop loads the same tiles"),
    ],
)
def test_a_cluster_that_cannot_be_had_gets_a_remark(source, config, arch, remark):
    flags = source_flags(source, {"num_ctas": 2} | config, {})
    assert remark in run_tilec("compile", *flags, "--arch", arch, "--emit", "hlgpu").stderr
