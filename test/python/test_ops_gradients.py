"""The ops' gradients, against float64 autograd of their definitions."""

from itertools import pairwise

import pytest
import tilec
from python import differentiable as exact
from python.differentiable import check_gradients, delta_rule_inputs, normal
from tilec import ops
from tilec.ops import _custom_op, _delta_rule_plan
from tilec.ops._norm import normalise

# An empty sequence, one of a token and one of three chunks, with padding on both sides.
OFFSETS = [2, 2, 3, 135]
LENGTH = 138


def packed(torch, device, offsets=OFFSETS, **keywords):
    """Our function and its definition."""
    named = keywords | {"output_final_state": True, "use_qk_l2norm_in_kernel": True}
    given = torch.tensor(offsets, device=device)
    return (
        lambda **x: ops.chunk_gated_delta_rule(**x, **named, cu_seqlens=given),
        lambda **x: exact.delta_rule(**x, **named, spans=list(pairwise(offsets))),
    )


@pytest.mark.parametrize("decay", [0, 0.02, 8])
def test_packed_sequences_with_grouped_heads(torch, device, decay):
    inputs = delta_rule_inputs(device, (1, LENGTH), (1, 2, 64, 64), states=3, decay=decay)
    for name in ("q", "k", "v", "g", "beta"):
        inputs[name][:, : OFFSETS[0]] = inputs[name][:, OFFSETS[-1] :] = torch.nan
    gradients = check_gradients(*packed(torch, device), inputs)
    for name in ("q", "k", "v", "g", "beta"):
        assert not gradients[name][:, : OFFSETS[0]].any()
        assert not gradients[name][:, OFFSETS[-1] :].any()


def test_unsorted_offsets_give_the_gradients_of_sorted_ones(torch, device):
    inputs = delta_rule_inputs(device, (1, LENGTH), (1, 2, 64, 64), states=3)
    results = []
    for offsets in ([70, -5, 900, 3], [70, 70, LENGTH, LENGTH]):
        named = {name: x.clone().requires_grad_() for name, x in inputs.items()}
        o, state = packed(torch, device, offsets)[0](**named)
        ones = [torch.ones_like(o), torch.ones_like(state)]
        results.append(torch.autograd.grad([o, state], list(named.values()), ones))
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_f16_with_gates_inside_and_states_that_are_v_first(device):
    inputs = delta_rule_inputs(device, (2, 70), (1, 1, 96, 192), "float16", states=2)
    inputs |= {"initial_state": inputs["initial_state"].mT, "g": normal(device, (2, 70, 1))}
    inputs |= {"A_log": normal(device, 1, "float32") - 3, "dt_bias": normal(device, 1, "float32")}
    named = {"use_gate_in_kernel": True, "use_beta_sigmoid_in_kernel": True, "state_v_first": True}
    check_gradients(
        lambda **x: ops.chunk_gated_delta_rule(**x, **named, scale=0.3)[0],
        lambda **x: exact.delta_rule(**x, **named, scale=0.3)[0],
        inputs,
    )


def test_f32_token_by_token_with_no_gates(device):
    inputs = delta_rule_inputs(device, (1, 70), (1, 1, 32, 16), "float32")
    check_gradients(
        lambda **x: ops.fused_recurrent_gated_delta_rule(**x)[0],
        lambda **x: exact.delta_rule(**x)[0],
        {name: inputs[name] for name in "qkv"},
    )


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr(_delta_rule_plan, "LONG", 1)
    _custom_op.forget_plans()
    yield
    _custom_op.forget_plans()


def test_sequences_in_pieces(torch, device, in_pieces):
    inputs = delta_rule_inputs(device, (1, 270), (1, 1, 64, 32), states=3, decay=0)
    check_gradients(*packed(torch, device, [1, 70, 70, 269]), inputs)


@pytest.mark.parametrize(
    ("channel_last", "dtype", "width", "options"),
    [
        (True, "bfloat16", 4, "silu bias initial final"),
        (False, "float32", 3, "silu initial seq_idx"),
        (True, "float16", 2, "bias seq_idx"),
        (False, "bfloat16", 4, "bias initial final"),
    ],
)
def test_the_convolution(torch, device, channel_last, dtype, width, options):
    named = {"activation": "silu" if "silu" in options else None}
    named["return_final_states"] = "final" in options
    # The first is longer than one CTA's part, and the others are shorter than a state.
    for length in (136 if channel_last else 2056, 1, 0) if "final" in options else [272]:
        x = normal(device, (2, length, 8) if channel_last else (2, 8, length), dtype)
        inputs = {"x": x.mT if channel_last else x, "weight": normal(device, (8, width), dtype)}
        if "bias" in options:
            inputs["bias"] = normal(device, 8, dtype)
        if "initial" in options:
            inputs["initial_states"] = normal(device, (2, 8, width - 1), dtype)
        if "seq_idx" in options:
            named["seq_idx"] = (normal(device, (2, length)) > 1).cumsum(1)
            named["seq_idx"][:, -5:], inputs["x"][..., -5:] = -1, torch.nan
        check_gradients(
            lambda **x: ops.causal_conv1d_fn(**x, **named),
            lambda **x: exact.convolved(**x, **named),
            inputs,
        )


@pytest.mark.parametrize(
    ("shape", "names", "options"),
    [
        ((300, 2, 24), "x gate weight", (None, False, True)),
        ((70, 32), "x gate weight bias", (16, True, False)),
        ((3, 16), "x", (None, False, True)),
    ],
)
def test_the_norm(device, shape, names, options):
    inputs = {x: normal(device, shape if x in ("x", "gate") else shape[-1]) for x in names.split()}

    def bound(function):
        return lambda **x: function(*map(x.get, ("x", "gate", "weight", "bias")), 1e-6, *options)

    check_gradients(bound(normalise), bound(exact.normalised), inputs)


def test_a_layer_compiled_checkpointed_under_autocast_and_in_a_graph(torch, device):
    def layer(x, projection, weight, gates, initial_state, gain):
        mixed = ops.causal_conv1d_fn((x @ projection).mT, weight, activation="silu").mT
        q, k, v = mixed.unflatten(2, (4, 64)).split([1, 1, 2], 2)
        o, state = ops.chunk_gated_delta_rule(
            *(q, k, v, -gates.abs(), gates.sigmoid().bfloat16(), None, initial_state, True, True)
        )
        return ops.rms_norm_gated(o, v, gain).float().sum() + state.sum()

    def checkpointed(*x):
        return torch.utils.checkpoint.checkpoint(layer, *x, use_reentrant=False)

    def gradients(function):
        with torch.autocast(device, torch.bfloat16, cache_enabled=False):
            loss = function(*inputs)
        return torch.autograd.grad(loss, inputs)

    shapes = (1, 9, 16), (16, 256), (256, 4), (1, 9, 2), (1, 2, 64, 64), 64
    inputs = [normal(device, shape, "float32").requires_grad_() for shape in shapes]
    expected = gradients(layer)
    torch.compiler.reset()
    for function in (checkpointed, torch.compile(layer, fullgraph=True, backend="aot_eager")):
        torch.testing.assert_close(gradients(function), expected, rtol=0, atol=0)
    if device == "cuda":
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            results = gradients(layer)
        graph.replay()
        torch.testing.assert_close(results, expected, rtol=0, atol=0)


def test_what_has_no_derivative(torch):
    inputs = delta_rule_inputs("cpu", (1, 1), (1, 1, 16, 16), states=1)
    inputs["v"].requires_grad_()
    pool = {"pool": inputs.pop("initial_state"), "state_indices": torch.zeros(1, dtype=torch.int32)}
    o, _ = ops.chunk_gated_delta_rule(**inputs, **pool)
    with pytest.raises(RuntimeError, match="gated_delta_rule with 'pool' has no derivative"):
        o.sum().backward()
    with pytest.raises(tilec.Error, match=r"'v' needs a gradient, but .* written in place"):
        ops.chunk_gated_delta_rule(**inputs, out=o.detach())

    x = normal("cpu", (3, 16)).requires_grad_()
    y = normalise(x, None, None, None, 1e-6, None, False, True)[0]
    (dx,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="rms_norm_gated_backward has no derivative"):
        dx.sum().backward()
