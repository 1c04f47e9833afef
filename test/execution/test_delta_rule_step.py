"""Gated DeltaNet's decode step, against its definition in float64."""

import numpy as np
import pytest
from benchmark.runtime import Pointer, TilecError
from execution.devices import POISON, SHIPPED
from execution.formats import ROUNDOFF, encode, normal, rounded
from execution.memory import GpuBuffer, gpu_free_bytes

STEP = SHIPPED / "gated_delta_rule_step.cpp"


def token(B, H, HV, K, V, dtype="bf16", beta_dtype="bf16", seed=0):
    return {
        "q": normal(B, H, K, dtype=dtype, seed=seed),
        "k": rounded(normal(B, H, K, seed=seed + 100) / np.sqrt(K), dtype),
        "v": normal(B, HV, V, dtype=dtype, seed=seed + 200),
        "g": -np.abs(normal(B, HV, seed=seed)),
        "beta": rounded(1 / (1 + np.exp(normal(B, HV, seed=seed + 100))), beta_dtype),
    }


def step(pool, indices, q, k, v, g, beta, l2norm=False, scale=None):
    """Gives o and the new pool."""
    pool, o = pool.copy(), np.zeros(v.shape)
    if l2norm:
        q, k = (x / np.sqrt((x * x).sum(2, keepdims=True) + 1e-6) for x in (q, k))
    for b, n in np.ndindex(g.shape):
        if 0 <= indices[b] < len(pool):
            state, head = pool[indices[b], n], n // (v.shape[1] // k.shape[1])
            state *= np.exp(g[b, n])
            state += np.outer(k[b, head], beta[b, n] * (v[b, n] - k[b, head] @ state))
            o[b, n] = q[b, head] @ state * (scale or k.shape[2] ** -0.5)
    return o, pool


def assert_close(o, states, expected, dtype="bf16"):
    np.testing.assert_allclose(o, expected[0], ROUNDOFF[dtype], 5e-6)
    np.testing.assert_allclose(states, expected[1], 0, 5e-6)


@pytest.mark.parametrize(("K", "V"), [(64, 256), (128, 128), (256, 64)])
def test_only_the_valid_indices_are_touched(native, K, V):
    kernel = native.load(STEP, K=K, V=V)
    indices, pool = np.array([2, -1, 3, 0, -(2**31), 2**31 - 1]), normal(3, 2, K, V)
    inputs = token(6, 1, 2, K, V)
    # Padding may hold anything.
    inputs["v"][1] = np.nan
    results = kernel.run(inputs | {"indices": indices, "state": pool}, {"o": (6, 2, V)})
    assert_close(results["o"], results["state"], step(pool, indices, **inputs))
    np.testing.assert_array_equal(results["state"][1], pool[1])

    nothing = {name: x[:0] for name, x in (inputs | {"indices": indices}).items()}
    kernel.check(nothing | {"state": pool}, {"o": np.empty((0, 2, V)), "state": pool})


def test_several_tokens_with_every_option_on_views(native):
    options = {"dtype": "f16", "beta_dtype": "f32", "l2norm": True, "has_scale": True}
    kernel = native.load(STEP, H=2, HV=6, K=64, V=64, **options)
    pool = exact = normal(3, 6, 64, 64)
    # As columns of one projection, and pages that hold more than a state.
    strides = dict.fromkeys("qkv", (640, 64, 1)) | {"g": (12, 2), "beta": (1, 2)}
    for seed, (indices, page) in enumerate([([2, 0], 25_000), ([0, 2], 25_001), ([1, 0], 25_000)]):
        inputs = token(2, 2, 6, 64, 64, "f16", "f32", seed) | {"scale": 0.25}
        inputs["k"][0, 0] *= seed > 0
        results = kernel.run(
            inputs | {"indices": indices, "state": pool},
            {"o": (2, 6, 64)},
            strides=strides | {"state": (page, 64 * 64, 64, 1)},
        )
        expected = step(exact, indices, l2norm=True, **inputs)
        assert_close(results["o"], results["state"], expected, "f16")
        pool, exact = results["state"], expected[1]


def test_without_a_pool_and_with_ragged_heads(native):
    kernel = native.load(STEP, K=100, V=72, has_indices=False, l2norm=True)
    inputs, initial = token(2, 2, 2, 100, 72), normal(2, 2, 100, 72)
    shapes = {"o": (2, 2, 72), "final_state": initial.shape}
    results = kernel.run(inputs | {"initial_state": initial}, shapes)
    assert_close(results["o"], results["final_state"], step(initial, [0, 1], l2norm=True, **inputs))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"H": 2, "HV": 3}, "HV must be a multiple of the key heads H"),
        ({"has_dt_bias": True}, "has_dt_bias needs has_A_log"),
        ({"has_accepted": True}, "has_accepted needs slot_per_token"),
        ({"slot_per_token": True, "has_indices": False}, "slot_per_token needs has_indices"),
    ],
)
def test_what_is_refused(device, settings, message):
    with pytest.raises(TilecError, match=message):
        device.load(STEP, K=64, V=64, **settings)


def test_a_slot_past_32_bit_offsets(gpu):
    if gpu_free_bytes() < 10e9:
        pytest.skip("the GPU has less than 10 GB free")
    inputs, state, slot = token(1, 1, 1, 64, 64, "f32", "f32"), normal(1, 1, 64, 64), 2**19
    offset, size = slot * 4 * state.size, 4 * state.size
    pool, o = GpuBuffer(offset + size, POISON), GpuBuffer(4 * 64, POISON)
    pool.write(offset, encode(state, "f32"))
    buffers, pointers = [], []
    for values, dtype in [*((x, "f32") for x in inputs.values()), (np.array([slot]), "i32")]:
        buffers.append(GpuBuffer(4 * values.size, POISON))
        buffers[-1].write(0, encode(values, dtype))
        pointers.append(Pointer(buffers[-1].address, values.shape, dtype))
    gpu.load(STEP, K=64, V=64, dtype="f32").launch(
        *pointers, Pointer(pool.address, (slot + 1, 1, 64, 64)), Pointer(o.address, (1, 1, 64))
    )
    result = o.read(0, 4 * 64).view(np.float32).reshape(1, 1, 64)
    after = pool.read(offset, size).view(np.float32).reshape(state.shape)
    assert_close(result, after, step(state, [0], **inputs), "f32")
