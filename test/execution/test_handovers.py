"""Ordered atomics, signals and waits."""

import re

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.devices import BUILD, SHIPPED, Device, run_tilec, source_flags
from execution.formats import normal, rounded, whole

NO_RELEASE, NO_ACQUIRE, TOO_LATE = 1, 2, 3


def split_product():
    a, b = whole(100, 3, 72), whole(3, 72, 64, seed=1)
    return {"a": a, "b": b}, {"c": np.einsum("msk,skn->mn", a, b)}


def wavefront():
    x = whole(4, 3, 512)
    y = np.pad(x, ((1, 0), (1, 0), (0, 0)))
    for m, n in np.ndindex(4, 3):
        y[m + 1, n + 1] += y[m, n + 1] + y[m + 1, n]
    return {"x": x}, {"y": y[1:, 1:]}


def test_the_last_arrival_reads_the_stored_parts(everywhere):
    everywhere.load("handovers:last_arrival", N=64).check(*split_product())


def test_the_last_arrival_of_a_persistent_grid_reads_a_sum(device):
    config = {"pid_type": "persistent_blocked"}
    device.load("handovers:last_arrival", config, N=64, adds=True).check(*split_product())


def test_a_wavefront(anywhere):
    anywhere.load("handovers:wavefront").check(*wavefront())


def test_a_lock(anywhere):
    x = whole(50, 300)
    anywhere.load("handovers:locked").check({"x": x}, {"sums": x.sum(0)})


@pytest.mark.parametrize("flaw", [NO_RELEASE, NO_ACQUIRE])
@pytest.mark.parametrize(
    ("kernel", "settings"),
    [("last_arrival", {"N": 64}), ("last_arrival", {"N": 64, "adds": True}), ("wavefront", {})],
)
def test_check_reports_a_missing_half(kernel, settings, flaw):
    flags = source_flags(f"handovers:{kernel}", None, settings | {"flaw": flaw})
    sizes = "M=3,N=3" if kernel == "wavefront" else "M=70,K=40,Splits=3"
    with pytest.raises(TilecError, match=r"cpp:\d+: error: this is a race: .*first must release"):
        run_tilec("check", *flags, "--sample", sizes, "--device=reference")


@pytest.mark.parametrize("flaw", [NO_RELEASE, NO_ACQUIRE])
def test_the_emulator_reports_a_missing_half(tmp_path, flaw):
    kernel = Device("emulator", "sm_90a", tmp_path).load("handovers:wavefront", flaw=flaw)
    with pytest.raises(TilecError, match=r"race on global memory.* of CTA or cluster 0"):
        kernel.check(*wavefront())


@pytest.mark.parametrize(
    ("name", "message"),
    [("reference", "this wait can never end"), ("emulator", r"(?s)deadlock.*ld\.acquire")],
)
def test_a_wait_for_a_later_tile_is_reported(tmp_path, name, message):
    kernel = Device(name, "sm_90a", tmp_path).load("handovers:wavefront", flaw=TOO_LATE)
    with pytest.raises(TilecError, match=message):
        kernel.check(*wavefront())


def test_tiles_that_wait_start_in_order_whatever_the_config_asks():
    config = {"pid_type": "persistent_blocked", "loop_orders": [[0, 1]], "num_ctas": 2}
    done = run_tilec("explain", *source_flags("handovers:wavefront", config, {}))
    assert "the tiles of a launch that waits start in order" in done.stderr
    assert re.search("num_ctas is 1, not 2: the launch has ordered atomics", done.stderr)


@pytest.mark.parametrize("workers", [5, 132])
def test_stream_k(device, workers):
    a, b = whole(200, 456), whole(456, 136, seed=1)
    kernel = device.load(SHIPPED / "examples/stream_k_matmul.cpp", {"workers": workers})
    kernel.check({"a": a, "b": b}, {"c": rounded(a @ b, "bf16")})


def test_a_scan_in_one_pass(anywhere):
    x = normal(5000)
    kernel = anywhere.load(SHIPPED / "examples/long_scan.cpp", block=256, group=7)
    kernel.check({"x": x}, {"y": x.cumsum()}, atol=1e-4)


@pytest.mark.parametrize("example", ["stream_k_matmul", "long_scan"])
def test_a_thousand_runs_on_a_busy_gpu_give_the_same_bits(gpu, example):
    import torch
    from benchmark.launching import bind_kernel

    torch.manual_seed(0)
    if example == "long_scan":
        inputs = [torch.randn(1 << 24, device="cuda")]
        expected = inputs[0].double().cumsum(0)
    else:
        inputs = [torch.randn(x, device="cuda").bfloat16() for x in ((640, 8192), (8192, 896))]
        expected = inputs[0].double() @ inputs[1].double()
    result = torch.empty_like(expected, dtype=inputs[0].dtype)
    folder = gpu.load(SHIPPED / f"examples/{example}.cpp").folder
    launch = bind_kernel(BUILD, folder, [*inputs, result])
    launch()
    torch.testing.assert_close(result.double(), expected, rtol=2**-8, atol=0.05)

    first, differences = result.clone(), torch.zeros((), dtype=torch.int64, device="cuda")
    other, ballast = torch.cuda.Stream(), torch.ones(1 << 26, device="cuda")
    for _ in range(1000):
        with torch.cuda.stream(other):
            ballast.sin_()
        result.fill_(torch.nan)
        launch()
        differences += (result != first).sum()
    assert differences == 0
