"""The whole forward pass, against the recurrence taken token by token in float64."""

import numpy as np
import pytest
from benchmark import recurrence
from execution.devices import ENGINES, SHIPPED, Device
from execution.formats import ROUNDOFF, rounded

SOURCE = SHIPPED / "gated_delta_rule.cpp"
COMPILED = {}


@pytest.fixture
def kernel(native):
    """With heads of 64, compiled once for each device."""
    key = native.name, native.arch
    if key not in COMPILED:
        COMPILED[key] = native.load(SOURCE, K=64, V=64)
    return COMPILED[key]


def drawn(lengths, H=1, HV=2, K=64, V=64, kind="model", dtype="bf16"):
    inputs = recurrence.sample(lengths, H, HV, K, V, kind)
    narrow = {name: rounded(inputs[name], dtype) for name in ("q", "k", "v", "beta")}
    return inputs | narrow | {name: rounded(inputs[name], "f32") for name in ("g", "initial_state")}


def normalised(inputs):
    lengths = {x: np.sqrt((inputs[x] ** 2).sum(-1, keepdims=True) + 1e-6) for x in "qk"}
    return inputs | {x: inputs[x] / length for x, length in lengths.items()}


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
    kernel = target.load(SOURCE, K=128, V=128)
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
def test_bf16_keeps_its_range(native, l2norm):
    kernel = native.load(SOURCE, K=64, V=64, l2norm=l2norm)
    inputs = drawn([64], HV=1)
    scales = 2.0 ** np.arange(-32, 32)[:, None, None]
    inputs |= {"q": inputs["q"] * scales, "k": inputs["k"] * (scales[::-1] if l2norm else 1)}
    expected = recurrence.run(normalised(inputs) if l2norm else inputs)
    sizes = abs(expected["o"]).max(-1, keepdims=True)
    assert_close({"o": run(kernel, inputs)["o"] / sizes}, {"o": expected["o"] / sizes})


@pytest.mark.parametrize("arch", ["sm_80", "sm_120"])
def test_the_widest_heads_fit_a_smaller_card(arch, tmp_path):
    inputs = drawn([70], HV=1, K=256, V=32)
    kernel = Device("emulator", arch, tmp_path).load(SOURCE, K=256, V=32, HV=1)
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
    results, expected = run(kernel, inputs), recurrence.run(inputs)
    assert np.isfinite(results["o"][3:68]).all()
    assert_close(results, expected)


def test_bad_offsets_touch_nothing_outside_the_tensors(kernel):
    """The emulator faults on a stray access, and `run` looks for a store beside each output."""
    inputs = drawn([40, 30, 30], HV=1)
    for offsets, clamped in [([-9, 40, 2**31 - 1, 7], [0, 40, 100, 100]), ([0, 0, 0, -1], [0] * 4)]:
        results = run(kernel, inputs | {"cu_seqlens": np.array(offsets)})
        expected = recurrence.run(inputs | {"cu_seqlens": np.array(clamped)})
        np.testing.assert_array_equal(np.isnan(results["o"]), np.isnan(expected["o"]))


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
