"""The plain five ops, a matmul and attention: the language by example."""

import numpy as np
import pytest
from benchmark.ops import OPS
from execution.devices import PLAIN
from execution.formats import FLOATS, ROUNDOFF, normal

RAGGED_SHAPES = {
    "causal_conv1d": (2, 5, 65, 4),
    "fp8_quant": (3, 300, 100),
    "gdn_recompute_w_u": (2, 65, 2, 48, 64),
    "gdn_chunk_fwd_h": (1, 200, 2, 48, 40),
    "gdn_chunk_fwd_o": (2, 65, 2, 64, 48),
}


@pytest.mark.parametrize("name", OPS)
def test_plain_op(anywhere, name):
    op, shape = OPS[name], RAGGED_SHAPES[name]
    kernel = anywhere.load(PLAIN / f"{name}.cpp", **op.sizes(shape))
    for decay in op.decays:
        inputs = op.inputs(shape, decay)
        kernel.check(inputs, op.reference(shape, inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("dtype", FLOATS)
def test_matmul(anywhere, dtype, bias):
    # One shape suits the aligned variant, and the other needs the general one.
    kernel = anywhere.load(PLAIN / "matmul.cpp", dtype=dtype, bias=bias)
    for m, n, k in ((130, 136, 200), (17, 3, 65)):
        inputs = {"a": normal(m, k, dtype=dtype), "b": normal(k, n, dtype=dtype)}
        if bias:
            inputs["bias"] = normal(n, dtype=dtype)
        product = inputs["a"] @ inputs["b"] + inputs.get("bias", 0)
        kernel.check(inputs, {"c": product}, rtol=ROUNDOFF[dtype], atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 200, 64), (1, 65, 48)], ids=str)
def test_attention(anywhere, shape):
    q, k, v = (normal(*shape, dtype="bf16", seed=seed) for seed in range(3))
    scores = np.where(np.tri(shape[1]), q @ k.swapaxes(1, 2) / 8, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    expected = weights / weights.sum(-1, keepdims=True) @ v
    # Both the weights and the result are rounded to bf16.
    anywhere.load(PLAIN / "attention.cpp", D=shape[2]).check(
        {"q": q, "k": k, "v": v, "scale": 1 / 8}, {"o": expected}, rtol=2**-8, atol=2**-7
    )
