"""kernels/examples, against NumPy."""

import numpy as np
import pytest
from execution.devices import SHIPPED
from execution.formats import normal, rounded, whole
from execution.test_functions import philox

BF16 = {"rtol": 2**-8, "atol": 1e-5}
F32 = {"rtol": 1e-5, "atol": 1e-4}


def bf16(*shape, seed=0):
    return normal(*shape, dtype="bf16", seed=seed)


def softmax_of(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


# Each gives the sizes to fix, the inputs, the results and the tolerance.


def add():
    x, y = bf16(5000), bf16(5000, seed=1)
    return {}, {"x": x, "y": y}, {"z": x + y}, BF16


def softmax():
    x = bf16(13, 1000)
    return {"N": 1000}, {"x": x}, {"y": softmax_of(x)}, {"rtol": 2**-8}


def rms_norm():
    x, weight = bf16(13, 200), bf16(200)
    rstd = 1 / np.sqrt((x * x).mean(-1) + 0.25)
    inputs = {"x": x, "weight": weight, "epsilon": 0.25}
    return {"N": 200}, inputs, {"y": x * rstd[:, None] * weight, "rstd": rstd}, BF16


def rms_norm_backward():
    x, weight, dy = bf16(300, 24), bf16(24), bf16(300, 24, seed=1)

    def loss(x):
        return (x / np.sqrt((x * x).mean(-1, keepdims=True)) * weight * dy).sum(-1)

    # A tiny imaginary step gives the derivative, with none of the kernel's algebra.
    dx = np.stack([loss(x + 1e-30j * step).imag * 1e30 for step in np.eye(24)], -1)
    rstd = 1 / np.sqrt((x * x).mean(-1))
    inputs = {"dy": dy, "x": x, "weight": weight, "rstd": rstd}
    return {"N": 24}, inputs, {"dx": dx, "dweight": (dy * x * rstd[:, None]).sum(0)}, BF16


def layer_norm():
    x, weight, bias = bf16(13, 100) + 4, bf16(100), bf16(100, seed=1)
    x = rounded(x, "bf16")
    y = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias
    return {"N": 100}, {"x": x, "weight": weight, "bias": bias}, {"y": y}, BF16


def cross_entropy():
    logits, labels = 4 * bf16(5, 3000), np.array([2999, -100, 0, 17, 2500])
    logits[4, :2048] = -np.inf
    loss = -np.log(softmax_of(logits)[np.arange(5), labels]) * (labels >= 0)
    return {}, {"logits": logits, "labels": labels}, {"loss": loss}, F32


def rope():
    x, positions, angles = bf16(21, 3, 48), whole(21) + 4, normal(9, 24)
    turned = (x[..., :24] + 1j * x[..., 24:]) * np.exp(1j * angles[positions, None])
    inputs = {"x": x, "positions": positions, "cos": np.cos(angles), "sin": np.sin(angles)}
    return {"D": 48}, inputs, {"y": np.concatenate([turned.real, turned.imag], -1)}, BF16


def embedding():
    ids, table = whole(70, bound=10) + 10, bf16(21, 200)
    return {}, {"ids": ids, "table": table}, {"y": table[ids]}, {}


def swiglu():
    x = bf16(13, 400)
    return {}, {"x": x}, {"y": x[:, :200] / (1 + np.exp(-x[:, :200])) * x[:, 200:]}, BF16


def dropout():
    x = bf16(2000)
    kept = np.array([philox(7, i // 4)[i % 4] for i in range(2000)]) >= 2**30
    assert 0.7 < kept.mean() < 0.8
    return {}, {"x": x, "p": 0.25, "seed": 7}, {"y": x * kept / 0.75}, BF16


def cumsum():
    x = whole(7, 2500)
    return {}, {"x": x}, {"y": x.cumsum(-1)}, {}


def segment_mean():
    table, ids, offsets = normal(20, 72), whole(90, bound=9) + 9, [0, 0, 1, 80, 90]
    mean = [table[part].sum(0) / max(len(part), 1) for part in np.split(ids, offsets)[1:-1]]
    return {}, {"table": table, "ids": ids, "offsets": offsets}, {"mean": mean}, F32


def split_k_matmul():
    a, b = whole(20, 1200), whole(1200, 40)
    return {}, {"a": a, "b": b}, {"c": a @ b}, {}


def fp8_matmul():
    a, b = normal(70, 208, dtype="e4m3"), normal(40, 208, dtype="e4m3")
    inputs = {"a": a, "b": b, "a_scales": normal(70), "b_scales": normal(40)}
    c = a @ b.T * np.outer(inputs["a_scales"], inputs["b_scales"])
    # Hopper's tensor cores keep 14 bits or so of a sum of 8-bit products.
    return {}, inputs, {"c": c}, {"rtol": 2**-8, "atol": 2**-5}


def grouped_gemm():
    a, b, offsets = whole(200, 72), whole(4, 72, 40), [0, 3, 3, 150, 200]
    c = np.concatenate([part @ b[g] for g, part in enumerate(np.split(a, offsets)[1:-1])])
    return {}, {"a": a, "b": b, "offsets": offsets}, {"c": rounded(c, "bf16")}, {}


def moe_routing():
    logits = normal(37, 60)
    experts = (-logits).argsort(kind="stable")[:, :6]
    weights = softmax_of(np.take_along_axis(logits, experts, 1))
    results = {
        "weights": weights,
        "experts": experts,
        "counts": np.bincount(experts.flat, None, 60),
    }
    return {"E": 60, "k": 6, "count": True}, {"logits": logits}, results, F32


def sampling():
    logits, draws, tokens = 3 * normal(4, 20000), np.array([0, 0.3, 0.7, 0.999]), []
    for row, draw in zip(logits, draws, strict=True):
        ids = (-row).argsort()[:50]
        ids = ids[: np.searchsorted(softmax_of(row[ids]).cumsum(), 0.9) + 1]
        tokens.append(ids[np.searchsorted(softmax_of(row[ids]).cumsum(), draw)])
    return {"V": 20000}, {"logits": logits, "draws": draws, "p": 0.9}, {"tokens": tokens}, {}


def sort():
    x = whole(37, 50, bound=20)
    return {"N": 50}, {"x": x}, {"values": np.sort(x), "indices": x.argsort(kind="stable")}, {}


def batched_matmul():
    a, b = whole(7, 20, 40), whole(7, 40, 24)
    return {"M": 20, "N": 24}, {"a": a, "b": b}, {"c": rounded(a @ b, "bf16")}, {}


def group_norm():
    x, weight, bias = bf16(2, 3, 5, 300), bf16(3, 5), bf16(3, 5, seed=1)
    normed = (x - x.mean((2, 3), keepdims=True)) / np.sqrt(x.var((2, 3), keepdims=True) + 1e-5)
    y = normed * weight[..., None] + bias[..., None]
    return {"C": 5}, {"x": x, "weight": weight, "bias": bias}, {"y": y}, BF16


LESSONS = [add, softmax, rms_norm, rms_norm_backward, layer_norm, cross_entropy, rope, embedding]
LESSONS += [swiglu, dropout, cumsum, segment_mean, split_k_matmul, fp8_matmul, grouped_gemm]
LESSONS += [moe_routing, sampling, sort, batched_matmul, group_norm]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.__name__)
def test_example(anywhere, lesson):
    settings, inputs, expected, tolerance = lesson()
    kernel = anywhere.load(SHIPPED / f"examples/{lesson.__name__}.cpp", **settings)
    kernel.check(inputs, expected, **tolerance)
