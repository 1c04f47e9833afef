import numpy as np
import pytest
from benchmark.ops import CHUNK, DECAYS, OPS, tolerance_used

RECOMPUTE, FWD_H, FWD_O = (OPS[f"gdn_{x}"] for x in ("recompute_w_u", "chunk_fwd_h", "chunk_fwd_o"))


def gated_delta_rule(q, k, v, beta, g):
    """One head, token by token, with no chunks but for undoing g's running sums."""
    state = np.zeros((k.shape[1], v.shape[1]))
    states, corrections, outputs = [], [], []
    for t in range(len(k)):
        if t % CHUNK == 0:
            states.append(state)
        state = state * np.exp(g[t] - (g[t - 1] if t % CHUNK else 0))
        corrections.append(beta[t] * (v[t] - k[t] @ state))
        state = state + np.outer(k[t], corrections[-1])
        outputs.append(q[t] @ state / np.sqrt(k.shape[1]))
    return np.array(states), np.array(corrections), np.array(outputs)


@pytest.mark.parametrize("decay", DECAYS)
@pytest.mark.parametrize("tokens", [1, 64, 65, 200])
def test_the_chunked_ops_compose_to_the_recurrence(decay, tokens):
    shape = (2, tokens, 3, 16, 24)
    first = RECOMPUTE.inputs(shape, decay, seed=3)
    second = {"k": first["k"], "g": first["g"], **RECOMPUTE.reference(shape, first)}
    states = FWD_H.reference(shape, second)
    q = FWD_O.inputs(shape, decay, seed=3)["q"]
    o = FWD_O.reference(shape, {**second, **states, "q": q})["o"]

    tensors = [x.astype(float) for x in (q, first["k"], first["v"], first["beta"], first["g"])]
    for b, n in np.ndindex(2, 3):
        expected = gated_delta_rule(*(x[b, :, n] for x in tensors))
        for actual, wanted in zip((states["h"], states["v_new"], o), expected, strict=True):
            # Not tighter, because A is rounded to float32 on the way.
            np.testing.assert_allclose(actual[b, :, n], wanted, atol=1e-5)


def test_each_ops_inputs_are_the_previous_ones_outputs():
    shape = (1, 130, 2, 16, 24)
    for earlier, later in ((RECOMPUTE, FWD_H), (FWD_H, FWD_O)):
        for name, expected in earlier.reference(shape, earlier.inputs(shape)).items():
            np.testing.assert_allclose(later.inputs(shape)[name], expected, atol=1e-5)


def test_only_the_model_decay_keeps_the_state_alive():
    shape = (1, 128, 4, 16, 16)
    assert (np.exp(FWD_H.inputs(shape, "model")["g"][:, 63]) > 0.3).all()
    assert (FWD_H.inputs(shape, "contest")["g"][:, 63] < -1000).all()
    with pytest.raises(ValueError, match="the decay must be one of contest, model, not 'none'"):
        FWD_H.inputs(shape, "none")


def test_conv_is_causal():
    op, shape = OPS["causal_conv1d"], (2, 3, 10, 4)
    t = op.inputs(shape)
    y = op.reference(shape, t)["y"]
    for b, d in np.ndindex(2, 3):
        expected = np.convolve(t["x"][b, d], t["weight"][d, ::-1])[:10] + t["bias"][d]
        np.testing.assert_allclose(y[b, d], expected, atol=1e-5)


def test_quant_scales_each_group_to_448():
    x = np.array([[1, -2, 0, 0], [7, 3.5, 1, 4]], np.float32)
    outputs = OPS["fp8_quant"].reference((2, 4, 2), {"x": x})
    np.testing.assert_allclose(outputs["x_q"], [[224, -448, 0, 0], [448, 224, 112, 448]])
    np.testing.assert_allclose(outputs["x_s"] * 448, [[2, 1e-10], [7, 4]])


@pytest.mark.parametrize("op", OPS.values(), ids=OPS)
def test_inputs_are_dense_seeded_and_give_the_declared_outputs(op):
    shape = op.untimed_shapes[-1]
    inputs, again, other = (op.inputs(shape, seed=seed) for seed in (1, 1, 2))
    for name, x in inputs.items():
        assert x.dtype == np.float32 and x.flags.c_contiguous
        assert np.array_equal(x, again[name]) and not np.array_equal(x, other[name])
    outputs = op.reference(shape, inputs)
    assert [(name, x.shape) for name, x in outputs.items()] == [*op.output_shapes(shape).items()]
    assert all(x.dtype == np.float64 for x in outputs.values())


def test_tolerance_is_absolute_plus_relative_and_never_passes_nan():
    expected = np.full(100_000, -9.0)
    actual = expected.copy()
    assert tolerance_used(actual, expected) == 0
    actual[-1] += 0.02
    assert tolerance_used(actual, expected) == pytest.approx(2)
    for spoilt in (np.nan, np.inf):
        actual[0] = spoilt
        assert tolerance_used(actual, expected) == np.inf
        assert tolerance_used(actual, actual) == np.inf
    with pytest.raises(ValueError, match=r"the output has shape \(1,\), expected \(100000,\)"):
        tolerance_used(actual[:1], expected)
