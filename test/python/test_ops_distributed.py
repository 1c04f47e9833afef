"""Processes that share a packed row over Gloo give the results and gradients of one."""

from itertools import pairwise

import pytest
import tilec
import torch
from python import differentiable as exact
from python.libraries import ROUNDOFF
from tilec import ops

# Of three ranks, the second is inside one sequence, and the third starts with one token of it.
OFFSETS = [0, 5, 5, 47, 145, 146, 216]
SHARED = ("weight", "A_log", "dt_bias")
KEYWORDS = {"use_qk_l2norm_in_kernel": True, "use_gate_in_kernel": True}


def layer(convolve, recur, x, weight, **named):
    mixed = convolve(x.mT, weight, activation="silu").mT
    return recur(*mixed.unflatten(2, (3, 32)).split(1, 2), **named, **KEYWORDS)[0]


def inputs_and_weights():
    inputs = exact.delta_rule_inputs("cpu", (1, OFFSETS[-1]), (1, 1, 32, 32))
    inputs = {"g": inputs["g"], "beta": inputs["beta"] / 8}
    inputs |= {
        "x": exact.normal("cpu", (1, OFFSETS[-1], 96)),
        "weight": exact.normal("cpu", (96, 4)),
    }
    inputs |= {"A_log": torch.tensor([-6.0]), "dt_bias": torch.tensor([0.5])}
    return inputs, exact.normal("cpu", (1, OFFSETS[-1], 1, 32))


def run_rank(rank, ranks, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/group", None, ranks, rank)
    context = ops.build_cp_context(torch.tensor(OFFSETS), torch.distributed.group.WORLD)
    inputs, weights = inputs_and_weights()
    own = {name: x if name in SHARED else x.chunk(ranks, 1)[rank] for name, x in inputs.items()}
    exchanged, gather = [], torch.distributed.all_gather
    torch.distributed.all_gather = lambda *x: (exchanged.append(x[1].shape), gather(*x))
    results, _ = exact.results_and_gradients(
        lambda **x: layer(
            lambda *a, **b: ops.causal_conv1d_fn(*a, **b, cp_context=context),
            lambda *a, **b: ops.chunk_gated_delta_rule(*a, **b, cp_context=context),
            **x,
        ),
        own,
        [weights.chunk(ranks, 1)[rank]],
    )
    # The convolution's halo, and a summary for each direction. No size is a length.
    assert exchanged == [(3, 96), (1, 64, 32), (1, 64, 32)]
    torch.save(results, folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_layer_across_ranks(tmp_path, monkeypatch, ranks):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(run_rank, (ranks, tmp_path), ranks)
    parts = [torch.load(tmp_path / f"{rank}.pt") for rank in range(ranks)]

    inputs, weights = inputs_and_weights()
    ids = torch.bucketize(torch.arange(OFFSETS[-1]), torch.tensor(OFFSETS), right=True)[None]
    expected, _ = exact.results_and_gradients(
        lambda **x: layer(
            lambda *a, **b: exact.convolved(*a, **b, seq_idx=ids),
            lambda *a, **b: exact.delta_rule(*a, **b, spans=list(pairwise(OFFSETS))),
            **x,
        ),
        {name: x.double() for name, x in inputs.items()},
        [weights.double()],
    )
    for name, right in expected.items():
        pieces = [part[name].double() for part in parts]
        actual = sum(pieces) if name in SHARED else torch.cat(pieces, 1)
        assert (actual - right).norm() < 3 * ROUNDOFF["bfloat16"] * right.norm(), name


@pytest.fixture
def group(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/group", None, 1, 0)
    yield torch.distributed.group.WORLD
    torch.distributed.destroy_process_group()


def test_mistakes(group):
    with pytest.raises(tilec.Error, match="'cu_seqlens' must start at 0, and must not decrease"):
        ops.build_cp_context(torch.tensor([0, 5, 3]), group)
    with pytest.raises(tilec.Error, match="ends at 0, expected a positive multiple of the 1 ranks"):
        ops.build_cp_context(torch.tensor([0, 0]), group)

    context = ops.build_cp_context(torch.tensor([0, 8]), group)
    inputs = exact.delta_rule_inputs("cpu", (1, 9), (1, 1, 16, 16))
    with pytest.raises(tilec.Error, match=r"'q' has shape .* each rank one row of 8 tokens"):
        ops.chunk_gated_delta_rule(**inputs, cp_context=context)
    with pytest.raises(tilec.Error, match="'output_final_state' cannot go with 'cp_context'"):
        ops.chunk_gated_delta_rule(**inputs, cp_context=context, output_final_state=True)
    x, weight = torch.ones(1, 2, 8), torch.ones(2, 4)
    with pytest.raises(tilec.Error, match="'seq_idx' cannot go with 'cp_context'"):
        ops.causal_conv1d_fn(x, weight, seq_idx=torch.zeros(1, 8), cp_context=context)
    zigzag = type(context)(**vars(context) | {"layout": "zigzag"})
    with pytest.raises(tilec.Error, match="has the layout 'zigzag', expected 'contiguous'"):
        ops.causal_conv1d_fn(x, weight, cp_context=zigzag)
