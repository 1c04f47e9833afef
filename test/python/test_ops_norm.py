"""The gated RMSNorm, against float64."""

import re

import numpy as np
import pytest
import tilec
from python.definitions import sigmoid
from python.libraries import Torch
from tilec.ops import rms_norm_gated, vllm


def normalised(x, eps):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps)


def test_heads_of_any_batch_with_a_gate_that_is_some_columns(library):
    weight = library.normal(16, "bfloat16")
    for lead in [(), (5,), (9, 3), (2, 0, 3), (2, 2, 3)]:
        x, g = library.normal((*lead, 16), "bfloat16"), library.normal((*lead, 48), "bfloat16", 30)
        gate = library.wide(g)[..., 32:]
        y = normalised(library.wide(x), 0.5) * library.wide(weight) * gate * sigmoid(gate)
        library.check(rms_norm_gated(x, g[..., 32:], weight, eps=0.5), y, "bfloat16")


def test_groups_with_a_bias_and_a_sigmoid_before_the_norm(torch, device):
    t = Torch(torch, device)
    x, z = t.normal((7, 200), "float16"), t.normal((7, 200), "float32")
    weight, bias = t.normal(200, "float32"), t.normal(200, "float32")
    y = normalised((t.wide(x) * sigmoid(t.wide(z))).reshape(7, 2, 100), 1e-6).reshape(7, 200)
    result = vllm.rmsnorm_fn(x, weight, bias, z, 1e-6, 100, False, "sigmoid")
    t.check(result, y * t.wide(weight) + t.wide(bias), "float16")


def test_wrong_arguments(torch):
    x = torch.ones(2, 8)
    for message, call in {
        "'activation' is 'relu', expected": lambda: rms_norm_gated(x, x, x[0], None, "relu"),
        "'residual' is not supported": lambda: rms_norm_gated(x, x, x[0], residual=x),
        "'prenorm' is not supported": lambda: rms_norm_gated(x, x, x[0], prenorm=True),
        "the gate has shape [1, 8], but 'x' has [2, 8]": lambda: rms_norm_gated(x, x[:1], x[0]),
        "'weight' has shape [2], expected [N] with N = 8": lambda: rms_norm_gated(x, x, x[:, 0]),
        "'group_size' is 3, expected a": lambda: vllm.rmsnorm_fn(x, x[0], None, group_size=3),
    }.items():
        with pytest.raises(tilec.Error, match=re.escape(message)):
            call()
