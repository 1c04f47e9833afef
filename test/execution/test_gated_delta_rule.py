"""The whole forward pass, against the recurrence taken token by token in float64."""

import numpy as np
import pytest
from benchmark import recurrence
from benchmark.recurrence import normalised
from benchmark.runtime import TilecError
from execution.devices import ENGINES, SHIPPED, Device
from execution.formats import ROUNDOFF, rounded

SOURCE = SHIPPED / "gated_delta_rule.cpp"
COMPILED = {}


def compiled(device, **settings):
    """Once for each device and settings."""
    settings = {"dtype": "bf16", "l2norm": False} | settings
    key = device.name, device.arch, frozenset(settings.items())
    if key not in COMPILED:
        COMPILED[key] = device.load(SOURCE, **settings)
    return COMPILED[key]


@pytest.fixture
def kernel(native):
    return compiled(native, K=64, V=64)


def in_dtype(inputs, dtype):
    narrow = {name: rounded(inputs[name], dtype) for name in ("q", "k", "v", "beta")}
    return inputs | narrow | {name: rounded(inputs[name], "f32") for name in ("g", "initial_state")}


def drawn(lengths, H=1, HV=2, K=64, V=64, kind="model", dtype="bf16"):
    return in_dtype(recurrence.sample(lengths, H, HV, K, V, kind), dtype)


def run(kernel, inputs, **how):
    shapes = {"o": inputs["v"].shape, "final_state": inputs["initial_state"].shape}
    return kernel.run(inputs, shapes, **how)


def assert_close(results, expected, roundoff=ROUNDOFF["bf16"]):
    """Five roundings, of the state, the residual, two matrices and the result, add in squares."""
    for name, actual in results.items():
        np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected[name]))
        actual, right = np.nan_to_num(actual), np.nan_to_num(expected[name])
        assert recurrence.relative_error(actual, right) < 2 * roundoff, name
        assert abs(actual - right).max() < 4 * roundoff * abs(right).max(), name


def test_packed_sequences_of_any_length(target):
    kernel = compiled(target, K=128, V=128)
    for kind, lengths in [("model", [65, 0, 130, 1]), ("forgetful", [64, 0, 70])]:
        inputs = drawn(lengths, K=128, V=128, kind=kind)
        results = run(kernel, inputs)
        assert_close(results, recurrence.run(inputs))
        np.testing.assert_array_equal(results["final_state"][1], inputs["initial_state"][1])


@pytest.mark.parametrize(("K", "V"), [(64, 256), (256, 64), (100, 72)])
def test_other_head_sizes(native, K, V):
    inputs = drawn([70], HV=1, K=K, V=V)
    assert_close(run(native.load(SOURCE, K=K, V=V), inputs), recurrence.run(inputs))


def test_every_option(native):
    options = {"dtype": "f16", "beta_dtype": "f32", "l2norm": True, "has_scale": True}
    stateless = {"has_initial_state": False, "has_final_state": False}
    kernel = native.load(SOURCE, K=64, V=64, **options, **stateless)
    inputs = drawn([90, 30], H=2, HV=4, dtype="f16")
    inputs |= {"k": inputs["k"] * 16, "initial_state": 0 * inputs["initial_state"], "scale": 0.7}
    results = run(kernel, inputs)
    assert results.keys() == {"o"}
    assert_close(results, recurrence.run(normalised(inputs), scale=0.7), ROUNDOFF["f16"])


def test_hard_inputs(kernel):
    inputs = drawn([128], HV=1)
    # With one key throughout, the triangle's powers reach 10^17, and its inverse stays below 1.
    alike = {"k": inputs["k"][:1].repeat(128, 0), "beta": np.ones((128, 1)), "g": 0 * inputs["g"]}
    reset = {"g": np.where(np.arange(128)[:, None] == 70, -np.inf, inputs["g"])}
    # The roundings of a chunk's 64 tokens then all fall on that key, and add in squares.
    assert_close(run(kernel, inputs | alike), recurrence.run(inputs | alike), 8 * ROUNDOFF["bf16"])
    assert_close(run(kernel, inputs | reset), recurrence.run(inputs | reset))


@pytest.mark.parametrize("l2norm", [False, True])
def test_bf16_keeps_its_range(device, l2norm):
    kernel = compiled(device, K=128, V=128, l2norm=l2norm)
    inputs = drawn([64], HV=1, K=128, V=128)
    scales = 2.0 ** np.arange(-32, 32)[:, None, None]
    inputs |= {"q": inputs["q"] * scales, "k": inputs["k"] * (scales[::-1] if l2norm else 1)}
    expected = recurrence.run(normalised(inputs) if l2norm else inputs)
    sizes = abs(expected["o"]).max(-1, keepdims=True)
    assert_close({"o": run(kernel, inputs)["o"] / sizes}, {"o": expected["o"] / sizes})


def test_the_widest_heads_fit_an_a100(tmp_path):
    inputs = drawn([70], HV=1, K=256, V=32)
    kernel = Device("emulator", "sm_80", tmp_path).load(SOURCE, K=256, V=32, HV=1)
    assert_close(run(kernel, inputs), recurrence.run(inputs))


def test_a_lone_sequence_of_few_heads_is_split_finely(native):
    mma = ENGINES[native.arch]
    config = {"launches": {"sequences": {"block_sizes": [16], "num_warps": 4, "mma": mma}}}
    kernel = native.load(SOURCE, config, K=64, V=32)
    assert "mma.sync" not in kernel.ptx.split(".entry")[2]
    inputs = drawn([200], HV=1, V=32)
    assert_close(run(kernel, inputs), recurrence.run(inputs))


def test_nothing_reaches_a_sequence_from_outside_it(kernel):
    inputs = drawn([3, 65, 20, 12], HV=1)
    inputs |= {
        "cu_seqlens": inputs["cu_seqlens"][1:4],
        "initial_state": inputs["initial_state"][:2],
    }
    for name in ("q", "k", "v", "g", "beta"):
        inputs[name][:3] = inputs[name][68:] = np.nan
    results = run(kernel, inputs)
    assert np.isfinite(results["o"][:68]).all()
    assert_close(results, recurrence.run(inputs))


@pytest.mark.parametrize("offsets", [[0, 3], [70, 71, 71, 130], [200, 200], [90]], ids=str)
def test_tokens_outside_every_sequence_give_zeros(kernel, offsets):
    inputs = drawn([200], HV=1)
    states = inputs["initial_state"].repeat(len(offsets) - 1, 0)
    o = run(kernel, inputs | {"cu_seqlens": np.array(offsets), "initial_state": states})["o"]
    tokens = np.arange(200)
    assert np.isfinite(o).all()
    np.testing.assert_array_equal(o.any((1, 2)), (tokens >= offsets[0]) & (tokens < offsets[-1]))


def test_bad_offsets_touch_nothing_outside_the_tensors(kernel):
    """The emulator faults on a stray access, and `run` looks for a store beside each output."""
    inputs = drawn([40, 30, 30], HV=1)
    beyond, clamped = np.array([-9, 40, 2**31 - 1, 2**31 - 1]), np.array([0, 40, 100, 100])
    expected = recurrence.run(inputs | {"cu_seqlens": clamped})
    assert_close(run(kernel, inputs | {"cu_seqlens": beyond}), expected)
    # An element that is not written stays NaN.
    for unsorted in ([-9, 40, 2**31 - 1, 7], [0, 0, 0, -1], [70, 100, 0, 65]):
        results = run(kernel, inputs | {"cu_seqlens": np.array(unsorted)})
        assert all(np.isfinite(result).all() for result in results.values())


def test_more_sequences_than_one_search_covers(kernel):
    inputs = drawn([0, 1] * 20 + [70, 0, 2], HV=1)
    assert_close(run(kernel, inputs), recurrence.run(inputs))


def test_f32_is_refused(device):
    with pytest.raises(TilecError, match="q, k and v must all be bf16 or all f16"):
        device.load(SOURCE, K=64, V=64, dtype="f32")


def test_no_tokens_or_no_sequences(kernel):
    for lengths in ([0, 0], []):
        inputs = drawn(lengths)
        kernel.check(inputs, {"o": inputs["v"], "final_state": inputs["initial_state"]})


def test_slices_of_one_projection_and_misaligned_inputs(kernel):
    inputs = drawn([70])
    expected = recurrence.run(inputs)
    for pitch, misaligned in [(256, ()), (514, ()), (256, ("k", "o"))]:
        strides = dict.fromkeys("qkv", (pitch, 64, 1)) | {"g": (1, 70), "beta": (4, 1)}
        assert_close(run(kernel, inputs, strides=strides, misaligned=misaligned), expected)


def test_every_run_gives_the_same_bits(native, kernel, monkeypatch):
    inputs = drawn([200], HV=1)
    first = run(kernel, inputs)
    assert np.isfinite(first["o"]).all()
    for seed in range(1, 20 if native.name == "gpu" else 3):
        monkeypatch.setenv("TILEC_EMULATOR_SEED", str(seed))
        kernel.check(inputs, first)


def test_pieces_update_a_pool_and_repeat_in_f32_what_one_of_them_cannot_do(device):
    kernel = device.load(SOURCE, K=64, V=16, H=1, HV=1, pieces=8, has_indices=True)
    inputs = drawn([200, 0, 150], HV=1, V=16, kind="model")
    # Only the second of the first sequence's four pieces repeats a key at a beta of 2.
    inputs["k"][70:73], inputs["beta"][70:73] = inputs["k"][70], 2
    expected, pool = recurrence.run(inputs), inputs["initial_state"][::-1]
    given = inputs | {"state": pool, "indices": np.array([2, 1, 0])}
    results = kernel.run(given, {"o": inputs["v"].shape})
    assert_close({"o": results["o"], "final_state": results["state"][::-1]}, expected)
    assert recurrence.relative_error(results["state"][2], expected["final_state"][0]) < 1e-4
