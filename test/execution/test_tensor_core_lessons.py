"""The examples whose dots each target does in its own way, against NumPy at ragged sizes."""

import numpy as np
import pytest
from execution.devices import SHIPPED
from execution.formats import normal, rounded, whole
from execution.test_lessons import bf16, softmax_of

EXAMPLES = SHIPPED / "examples"
SCALE = 1 / 8
# Both attention's weights and its result are rounded to bf16.
ATTENTION = {"rtol": 2**-8, "atol": 2**-8}


def scores_of(q, k, visible):
    return np.where(visible, q @ k.swapaxes(-1, -2) * SCALE, -np.inf)


def test_matmul(target):
    a, b = whole(70, 136), whole(136, 40)
    kernel = target.load(EXAMPLES / "matmul.cpp")
    kernel.check({"a": a, "b": b}, {"c": rounded(a @ b, "bf16")})


@pytest.mark.parametrize("causal", [True, False])
def test_attention(target, causal):
    q, k, v = (bf16(2, 150, 32, seed=seed) for seed in range(3))
    o = softmax_of(scores_of(q, k, np.tri(150) if causal else True)) @ v
    kernel = target.load(EXAMPLES / "attention.cpp", D=32, causal=causal)
    kernel.check({"q": q, "k": k, "v": v, "scale": SCALE}, {"o": o}, **ATTENTION)


def test_attention_varlen_keeps_a_nan_within_its_sequence(target):
    offsets = [0, 3, 3, 150, 157, 200]
    q, k, v = bf16(200, 4, 32), bf16(200, 2, 32), bf16(200, 2, 32, seed=1)
    k[150:157] = v[150:157] = np.nan
    inputs = {"q": q, "k": k, "v": v, "cu_seqlens": offsets, "max_seqlen": np.zeros(147)}
    kernel = target.load(EXAMPLES / "attention_varlen.cpp", D=32)
    for window in (20, 200):
        o, lse = np.zeros((4, 200, 32)), np.zeros((4, 200))
        for tokens in filter(len, np.split(np.arange(200), offsets)):
            gaps = tokens[:, None] - tokens
            keys, values = (x[tokens].repeat(2, 1).swapaxes(0, 1) for x in (k, v))
            scores = scores_of(q[tokens].swapaxes(0, 1), keys, (gaps >= 0) & (gaps < window))
            o[:, tokens], lse[:, tokens] = (
                softmax_of(scores) @ values,
                np.log(np.exp(scores).sum(-1)),
            )
        expected = {"o": o.swapaxes(0, 1), "lse": lse}
        kernel.check(inputs | {"window": window, "scale": SCALE}, expected, **ATTENTION)


@pytest.mark.parametrize("causal", [True, False])
def test_attention_backward(target, causal):
    q, k, v, dout = (bf16(2, 150, 32, seed=seed) for seed in range(4))
    scores = scores_of(q, k, np.tri(150) if causal else True)
    weights = softmax_of(scores)
    dweights = dout @ v.swapaxes(1, 2)
    dscores = SCALE * weights * (dweights - (weights * dweights).sum(-1, keepdims=True))
    expected = {"dq": dscores @ k, "dk": dscores.swapaxes(1, 2) @ q}
    expected["dv"] = weights.swapaxes(1, 2) @ dout
    inputs = {"q": q, "k": k, "v": v, "o": weights @ v, "dout": dout, "scale": SCALE}
    inputs["lse"] = np.log(np.exp(scores).sum(-1))
    kernel = target.load(EXAMPLES / "attention_backward.cpp", D=32, causal=causal)
    # The saved output is a third thing that is rounded.
    kernel.check(inputs, expected, rtol=2**-8, atol=2**-7)


@pytest.mark.parametrize("gather", [False, True])
def test_paged_decode(target, gather):
    q, k, v = bf16(3, 2, 3, 32), bf16(30, 16, 2, 32), bf16(30, 16, 2, 32, seed=1)
    table, lengths = np.random.default_rng(0).permutation(30).reshape(3, 10), np.array([150, 1, 64])
    keys, values = (x[table].reshape(3, 160, 2, 32).swapaxes(1, 2) for x in (k, v))
    o = softmax_of(scores_of(q, keys, np.arange(160) < lengths.reshape(3, 1, 1, 1))) @ values
    inputs = {"q": q, "k": k, "v": v, "block_table": table, "seq_lens": lengths, "scale": SCALE}
    kernel = target.load(
        EXAMPLES / "paged_decode.cpp", D=32, G=3, Page=16, gather=gather, one_launch=gather
    )
    kernel.check(inputs, {"o": o}, **ATTENTION)


def test_moe_gemm(target):
    x, w, experts = bf16(50, 136), bf16(3, 2, 40, 136) / 8, [2, 0]
    tokens = whole(2, 64, bound=24) + 25
    tokens[1, 37:] = -1
    rows = np.where(tokens[..., None] >= 0, x[tokens], 0)
    gate, up = (rows @ w[experts, half].swapaxes(1, 2) for half in (0, 1))
    inputs = {"x": x, "w": w, "tokens": tokens, "experts": experts}
    kernel = target.load(EXAMPLES / "moe_gemm.cpp", BM=64)
    kernel.check(inputs, {"y": gate / (1 + np.exp(-gate)) * up}, rtol=2**-8, atol=1e-5)


def test_fp8_block_gemm(target):
    a, b, a_scales, b_scales = whole(70, 272), whole(136, 272), normal(3, 70), normal(2, 3)
    left = a * a_scales.T.repeat(128, 1)[:, :272]
    right = b * b_scales.repeat(128, 0).repeat(128, 1)[:136, :272]
    inputs = {"a": a, "b": b, "a_scales": a_scales, "b_scales": b_scales}
    kernel = target.load(EXAMPLES / "fp8_block_gemm.cpp")
    kernel.check(inputs, {"c": left @ right.T}, rtol=2**-8, atol=1e-4)


def test_w4a16(target):
    x, scales = bf16(19, 384), bf16(3, 72)
    codes = np.random.default_rng(0).integers(16, size=(72, 384))
    words = (codes.reshape(72, 48, 8) << np.arange(0, 32, 4)).sum(-1).astype(np.int32)
    y = x @ ((codes - 8) * scales.T.repeat(128, 1)).T
    kernel = target.load(EXAMPLES / "w4a16.cpp")
    kernel.check({"x": x, "w": words, "scales": scales}, {"y": y}, rtol=2**-8, atol=1e-4)


def test_conv2d(target):
    x, filters = whole(2, 3, 70, 24), whole(40, 3, 3, 24)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), (1, 2)
    )
    y = rounded(np.einsum("bhwcij,fijc->bhwf", windows, filters), "bf16")
    target.load(EXAMPLES / "conv2d.cpp").check({"x": x, "filters": filters}, {"y": y})


def test_nearest_centroid(target):
    points, centroids = whole(150, 32), whole(200, 32)
    inputs = {"points": points, "centroids": centroids, "squares": (centroids**2).sum(1)}
    nearest = ((points[:, None] - centroids) ** 2).sum(-1).argmin(1)
    target.load(EXAMPLES / "nearest_centroid.cpp", D=32).check(inputs, {"nearest": nearest})
