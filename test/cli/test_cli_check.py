"""`tilec check` passes a right kernel, and fails for each thing that it looks for."""

import re

import numpy as np
import pytest


def test_says_what_it_checked(tilec):
    report = tilec("check scale.cpp --set M=3 --sample N=77 --device emulator --arch sm_90").stdout
    assert re.fullmatch(r"scale \(M=3, N=77\) on .*emulator.*, sm_90a: ok, using .*\n", report)


def test_takes_sizes_from_an_input_or_picks_them(tilec):
    np.save("x.npy", np.ones((2, 9)))
    assert "(M=2, N=9)" in tilec("check scale.mlir --input x=x.npy --input factor=2").stdout
    assert re.search(r"N=[1-9]\d*\) on .*: ok", tilec("check scale.mlir --set M=1").stdout)
    assert "(M=200, N=184)" in tilec("check scale.mlir").stdout


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("K=4", "the kernel has no size K; it has M, N"),
        ("M=1000000", "nothing gives a value for N: add --set or --sample"),
        ("M=100000000,N=100000000", "does not fit in this machine's memory"),
    ],
)
def test_sizes_that_cannot_be_sampled(tilec, sizes, message):
    tilec.refuses(f"check scale.mlir --sample {sizes}", message)


@pytest.mark.parametrize("device", ["emulator", "reference"])
@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("unwritten", "in 'y', 1 of 8 elements are never written"),
        ("race", "faulty.cpp:25: error: this is a race: tiles 0 and 1 of the grid both touch"),
        ("needs_positive_input", "say what valid inputs are with hl::sample"),
    ],
)
def test_fails_on_a_faulty_kernel(tilec, kernel, message, device):
    tilec.refuses(f"check faulty.cpp --kernel {kernel} --device {device}", message)


def test_draws_inputs_as_the_kernel_says(tilec):
    command = "check faulty.cpp --kernel needs_positive_input --set sampled=true"
    assert ": ok" in tilec(command).stdout


def test_tolerances_and_seeds(tilec):
    tilec("compile faulty.cpp --kernel imprecise --emit hl -o .")
    # tf32 keeps 11 bits, so a sum of 16 products near 1 is off by about a thousandth.
    assert ": ok" in tilec("check imprecise.mlir --atol 0.05 --rtol 0").stdout
    tight = "check imprecise.mlir --atol 1e-6 --rtol 1e-6"
    first, again, other = (tilec(f"{tight} --seed {n}", status=1).stderr for n in (1, 1, 2))
    assert re.search(r"in 'y', \d+ of 256 elements are wrong; element \d+ is .*, not ", first)
    assert first == again != other


def check_tolerance(tilec, kernel, settings, status=0, config="{}"):
    command = f"check tolerances.cpp --kernel {kernel} --arch sm_90a --config '{config}'"
    return tilec(command + "".join(f" --set {each}" for each in settings.split()), status)


@pytest.mark.parametrize(
    ("kernel", "settings", "fault"),
    [
        ("softmax", "", "factor=0"),
        ("softmax", "", "factor=1.02"),
        ("rows_of_many_scales", "", "factor=2"),
        ("causal_mask", "", "least=-1e38"),
        ("deep_matmul", "dtype=f32", "factor=1.02"),
        ("deep_matmul", "dtype=bf16", "factor=1.001"),
        ("deep_matmul", "dtype=e4m3", "factor=1.02"),
        ("deep_matmul", "dtype=e4m3 positive=true", "factor=1.01"),
        ("quantised", "", "bias=0.1"),
    ],
)
def test_the_default_tolerance_tells_right_from_wrong(tilec, kernel, settings, fault):
    config = '{"dot_precision": "tf32"}'
    right = check_tolerance(tilec, kernel, settings, 0, config)
    assert ": ok" in right.stdout
    assert "zeros would have passed" not in right.stderr
    wrong = check_tolerance(tilec, kernel, f"{settings} {fault}", 1, config)
    assert "elements are wrong" in wrong.stderr


def test_says_when_it_can_tell_nothing(tilec):
    remark = "'y' is smaller than its tolerance on these inputs, so zeros would have passed"
    assert remark in check_tolerance(tilec, "only_rounding_error", "").stderr


@pytest.mark.parametrize(
    ("kernel", "faulty", "sound", "tensor"),
    [
        ("unwritten_scratch", "update=0", "zeroed=true", "sums"),
        ("unwritten_scratch", "update=1", "update=2", "sums"),
        ("unwritten_output", "kept=1", "kept=0", "y"),
    ],
)
def test_a_result_may_not_depend_on_unwritten_memory(tilec, kernel, faulty, sound, tensor):
    message = rf"tolerances.cpp:\d+: error: this reads '{tensor}' before it is written, and 'y' dep"
    assert re.search(message, check_tolerance(tilec, kernel, faulty, 1).stderr)
    assert ": ok" in check_tolerance(tilec, kernel, sound).stdout


def test_bench_reports_the_bandwidth_of_its_arguments(tilec):
    process = tilec.start("bench scale.mlir --set M=1024,N=1024")
    report, error = process.communicate()
    if "NVIDIA driver" in error or "NO_DEVICE" in error:
        pytest.skip("there is no GPU")
    time, bandwidth = map(float, re.search(r"([\d.]+) us, (\d+) GB/s", report).groups())
    # x and y move once, and the inout both ways.
    assert bandwidth == pytest.approx(4 * 4 * 1024 * 1024 / time / 1e3, rel=0.01)
