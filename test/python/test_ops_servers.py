"""`tilec.ops.vllm` and `tilec.ops.sglang`, called as those servers call them, against float64.

All cases have the sizes of one layer, and so share its kernels.
"""

import inspect
import os
import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import tilec
from numpy.testing import assert_array_equal
from python.definitions import convolved, delta_rule, log_decay, sigmoid
from python.libraries import ROUNDOFF, Torch
from tilec.ops import _custom_op, _kernels, sglang, vllm

H, HV, K, V, W, DRAFTS = 1, 2, 32, 16, 4, 3
D = 2 * H * K + HV * V
SIZES = {"key_heads": H, "value_heads": HV, "key_dim": K, "value_dim": V}
# Each server, and the index by which it pads.
SERVERS = pytest.mark.parametrize(
    ("server", "null"), [(vllm, 0), (sglang, -1)], ids=["vllm", "sglang"]
)


@pytest.fixture
def t(torch, device):
    return Torch(torch, device)


class Layer:
    """The tensors of a batch of packed tokens. q, k, v, a and b are columns of projections."""

    def __init__(self, t, tokens, slots=8):
        self.t = t
        self.mixed = t.normal((tokens, D + 32), "bfloat16")[:, :D]
        columns = self.mixed.split([H * K, H * K, HV * V], 1)
        self.q, self.k, self.v = (
            x.unflatten(1, (-1, n))[None] for x, n in zip(columns, (K, K, V), strict=True)
        )
        self.b, self.a = t.normal((tokens, 2 * HV), "bfloat16").chunk(2, 1)
        self.A_log, self.dt_bias = t.uniform(HV, "float32", -4, -2), t.normal(HV, "bfloat16")
        # A page holds more than its state.
        self.pool = t.normal((slots, HV * V * K + 64), "float32")[:, 64:].view(slots, HV, V, K)
        self.g = t.array(log_decay(*map(t.wide, (self.a, self.A_log, self.dt_bias))), "float32")[
            None
        ]
        self.beta = t.array(sigmoid(t.wide(self.b)), "float32")[None]
        self.weight = t.normal((D, W), "bfloat16")

    def expected(self, begin, end, state, beta=None, l2norm=True):
        """The states have V first."""
        tokens = self.q, self.k, self.v, self.g, self.beta if beta is None else beta
        tokens = [self.t.wide(x)[0, begin:end] for x in tokens]
        o, states = delta_rule(*tokens, state.swapaxes(1, 2), l2norm)
        return o, states.swapaxes(2, 3)


def integers(t, *values):
    return t.array(values, "int32")


def check_chunked(t, actual, expected, dtype):
    t.check(actual, expected, dtype, 2 * ROUNDOFF["bfloat16"] * abs(expected).max())


def conv_pool(t, server, slots=8):
    """vLLM's is channel-last, with room for drafts."""
    if server is vllm:
        return t.normal((slots, W - 1 + DRAFTS, D), "bfloat16").mT
    return t.normal((slots, D, W - 1), "bfloat16")


@SERVERS
def test_packed_decode(t, server, null):
    x, slots = Layer(t, 5), [3, null, 8, 1, -7]
    x.mixed[1] = np.nan
    out, after, o = t.normal((5, 1, HV, V), "bfloat16"), t.wide(x.pool), np.zeros((5, 1, HV, V))
    beta = x.beta.bfloat16() if server is sglang else x.beta
    for b in (0, 3):
        o[b], (_, after[slots[b]]) = x.expected(b, b + 1, after[slots[b]], beta)
    results = server.fused_recurrent_gated_delta_rule_packed_decode(
        x.mixed, x.a, x.b, x.A_log, x.dt_bias, K**-0.5, x.pool, out, integers(t, *slots), True
    )
    assert results[0] is out
    t.check(out, o, "bfloat16")
    t.check(x.pool, after, "float32")


def verify_in_vllm(x, offsets, slots, accepted=None):
    t = x.t
    return vllm.fused_sigmoid_gating_delta_rule_update(
        *(x.A_log, x.a, x.b, x.dt_bias, x.q, x.k, x.v),
        initial_state=x.pool,
        cu_seqlens=integers(t, *offsets),
        ssm_state_indices=integers(t, *slots),
        num_accepted_tokens=accepted and integers(t, *accepted),
        use_qk_l2norm_in_kernel=True,
    )[0]


def test_vllm_verifies_drafts_into_a_slot_for_each_token(t):
    # The requests from the third on are empty, null, or have accepted too few or too many.
    offsets, accepted = [1, 5, 7, 7, 8, 9, 10], [3, 1, 1, 1, 0, 5]
    slots = [[4, 2, 7, 0], [1, 3, 5, 6], [4, 4, 4, 4], [0, 8, 8, 8], [8] * 4, [8] * 4, [9] * 4]
    x = Layer(t, 12, slots=9)
    after, o = t.wide(x.pool), np.zeros((1, 12, HV, V))
    o[0, 1:5], (_, *after_each, _) = x.expected(1, 5, after[7].copy())
    after[[4, 2, 7]] = after_each
    o[0, 5:7], (_, after[1], after[3]) = x.expected(5, 7, after[1].copy())
    t.check(verify_in_vllm(x, offsets, slots, accepted), o, "bfloat16")
    t.check(x.pool, after, "float32")


def test_a_later_token_never_affects_an_earlier_one(torch, device):
    results = []
    for last in (None, np.nan):
        x = Layer(Torch(torch, device), 4)
        if last:
            x.mixed[3] = x.a[3] = x.b[3] = last
        o = verify_in_vllm(x, [0, 4], [[1, 2, 3, 4]], [1])
        results.append([o[0, :3], x.pool[:4]])
    assert all(map(torch.equal, *results))


def update_in_sglang(x, offsets, slots, **named):
    return sglang.fused_sigmoid_gating_delta_rule_update(
        *(x.A_log, x.a, x.dt_bias, 1.0, 20.0, x.q, x.k, x.v, x.b, x.pool, integers(x.t, *slots)),
        **{"use_qk_l2norm_in_kernel": True, "cu_seqlens": integers(x.t, *offsets)} | named,
    )


def test_sglang_verifies_drafts_into_a_buffer(t):
    x, buffer = Layer(t, 9), t.normal((4, 4, HV, V, K), "float32")
    before, kept, o = t.wide(x.pool), t.wide(buffer), np.zeros((1, 9, HV, V))
    o[0, :4], (_, *kept[2]) = x.expected(0, 4, before[0])
    o[0, 4:6], _ = x.expected(4, 6, before[5])
    result = update_in_sglang(
        *(x, [0, 4, 6, 8], [0, 5, -1]),
        disable_state_update=True,
        intermediate_states_buffer=buffer,
        intermediate_state_indices=integers(t, 2, 4, 1),
        cache_steps=4,
        retrieve_parent_token=None,
    )
    t.check(result, o, "bfloat16")
    t.check(buffer, kept, "float32")
    assert_array_equal(t.wide(x.pool), before)


@pytest.mark.parametrize("lengths", [[130, 0, 3, 70], [65, 1, 0, 31, 32, 2, 2, 1]], ids=str)
def test_sglang_prefills_its_pool_and_tracks_a_chunk(t, lengths):
    """The second batch is mostly of short sequences, which go token by token."""
    count, offsets = len(lengths), np.cumsum([0, *lengths])
    x, slots = Layer(t, offsets[-1] + 2, slots=9), [0, 4, 4, -1, 2, 9, 7, 8][:count]
    slots[1:3] = [4, 4] if lengths[1] == 0 else [4, 5]
    chunks, tracked = [1, 0, 0, 0, -1, 0, 1, 0][:count], t.normal((count, HV, V, K), "float32")
    after, kept, o = t.wide(x.pool), t.wide(tracked), np.zeros((1, len(x.a), HV, V))
    padding = [n for n in range(count) if not 0 <= slots[n] < 9]
    for n, (begin, end) in enumerate(pairwise(offsets)):
        if n in padding:
            x.mixed[begin:end] = np.nan
        elif end > begin:
            o[0, begin:end], states = x.expected(begin, end, after[slots[n]].copy())
            after[slots[n]] = states[-1]
            if 0 <= chunks[n] * 64 < end - begin:
                kept[n] = states[chunks[n] * 64]
    result, *_ = sglang.chunk_gated_delta_rule(
        *(x.q, x.k, x.v, x.g, x.beta, None, x.pool, integers(t, *slots), integers(t, *offsets)),
        use_qk_l2norm_in_kernel=True,
        track_state=tracked,
        track_chunk_idx=integers(t, *chunks),
    )
    check_chunked(t, result, o, "bfloat16")
    check_chunked(t, x.pool, after, "float32")
    live = [n for n in range(count) if n not in padding]
    check_chunked(t, tracked[live], kept[live], "float32")


def test_a_pool_keeps_its_state_for_the_precise_walk(t):
    """One key at a beta of 2 is more than 16 bits can do, in the first head only."""
    x, tracked = Layer(t, 80), t.normal((1, HV, V, K), "float32")
    x.k[:], x.g[..., 0], x.beta[..., 0] = x.k[0, 0].clone(), 0, 1.99
    o, states = x.expected(0, 80, t.wide(x.pool)[3])
    out, places = t.normal((1, 90, HV, V), "bfloat16"), integers(t, *range(89, 9, -1))
    sglang.chunk_gated_delta_rule(
        *(
            x.q,
            x.k,
            x.v,
            x.g,
            x.beta,
            None,
            x.pool,
            integers(t, 3),
            integers(t, 0, 80),
            False,
            True,
        ),
        **{"track_state": tracked, "track_chunk_idx": integers(t, 1)},
        **{"out": out, "output_indices": places},
    )
    check_chunked(t, out[0, 10:].flip(0), o, "bfloat16")
    check_chunked(t, x.pool[3], states[-1], "float32")
    check_chunked(t, tracked[0], states[64], "float32")


def test_vllm_prefills_with_checkpoints_into_its_buffer(t):
    x, offsets, at = Layer(t, 300), [0, 140, 204, 300], [128, 64, 60]
    x.k.div_(x.k.float().norm(dim=3, keepdim=True))
    states, checkpoints = x.pool[:3].contiguous(), t.normal((3, HV, V, K), "float32")
    buffer, kept = t.normal(310 * HV * V, "bfloat16"), t.wide(checkpoints)
    each = [
        x.expected(*ends, t.wide(state), l2norm=False)
        for ends, state in zip(pairwise(offsets), states, strict=True)
    ]
    kept[0] = each[0][1][128]
    o, final = vllm.chunk_gated_delta_rule(
        *(x.q, x.k, x.v, x.g, x.beta, None, states, True),
        # A prefill that follows decodes gets its metadata as a view that is not aligned.
        cu_seqlens=integers(t, 9, *offsets)[1:],
        core_attn_out=buffer,
        checkpoint_state=checkpoints,
        checkpoint_offsets=integers(t, *at),
    )
    assert o.data_ptr() == buffer.data_ptr()
    check_chunked(t, o[0], np.concatenate([o for o, _ in each]), "bfloat16")
    check_chunked(t, final, np.array([states[-1] for _, states in each]), "float32")
    check_chunked(t, checkpoints, kept, "float32")
    assert_array_equal(t.wide(checkpoints)[1:], kept[1:])


def convolve_prefill(x, server, pool, offsets, slots, continues):
    return server.causal_conv1d_fn(
        *(x.mixed.T, x.weight, None, pool, integers(x.t, *offsets)),
        cache_indices=integers(x.t, *slots),
        has_initial_state=x.t.array(continues, "bool"),
    )


@SERVERS
def test_the_conv_prefills_a_pool(t, server, null):
    offsets, slots = [2, 42, 43, 43, 50, 52, 55, 60], [3, 1, 3, null, 5, 7, 8]
    continues = [True, True, False, True, False, False, True]
    x, pool = Layer(t, 64), conv_pool(t, server)
    x.mixed[:2] = x.mixed[43:50] = np.nan
    after, y, tokens = t.wide(pool), np.zeros((D, 64)), t.wide(x.mixed).T
    for n in (0, 1, 4, 5):
        span, state = slice(offsets[n], offsets[n + 1]), after[slots[n], :, : W - 1]
        history = np.concatenate([state * continues[n], tokens[:, span]], 1)
        y[:, span], state[...] = (
            convolved(history, t.wide(x.weight), silu=True),
            history[:, 1 - W :],
        )
    result = convolve_prefill(x, server, pool, offsets, slots, continues)
    assert result.T.is_contiguous()
    t.check(result, y, "bfloat16")
    assert_array_equal(t.wide(pool), after)


@SERVERS
def test_the_conv_decodes_from_the_start_of_each_state(t, server, null):
    x, pool = Layer(t, 3), conv_pool(t, server)
    after, tokens = t.wide(pool), t.wide(x.mixed)
    history = np.concatenate([after[[5, 2], :, : W - 1], tokens[::2, :, None]], 2)
    after[[5, 2], :, : W - 1] = history[..., 1:]
    # vLLM's results replace its tokens, so there padding stays as it is.
    y = tokens * (server is vllm)
    y[::2] = convolved(history, t.wide(x.weight), silu=True)[..., 0]
    result = server.causal_conv1d_update(
        x.mixed, pool, x.weight, None, "silu", conv_state_indices=integers(t, 5, null, 2)
    )
    assert (result is x.mixed) == (server is vllm)
    t.check(result, y, "bfloat16")
    assert_array_equal(t.wide(pool), after)


def convolve_drafts(x, pool, offsets, slots, accepted):
    return vllm.causal_conv1d_update(
        *(x.mixed, pool, x.weight, None, "silu", integers(x.t, *slots)[:, 0]),
        *(integers(x.t, *accepted), integers(x.t, *offsets), DRAFTS + 1),
    )


def test_vllms_conv_continues_from_the_accepted_drafts(t):
    """Two requests run for three rounds, beside three that must do nothing."""
    pool, weight = conv_pool(t, vllm), Layer(t, 1).weight
    untouched, histories = t.wide(pool)[3:], list(t.wide(pool)[1:3, :, : W - 1])
    accepted = [1, 1]
    for lengths, then in [([4, 2], [3, 2]), ([1, 4], [1, 4]), ([3, 3], [1, 1])]:
        offsets = np.cumsum([0, *lengths, 0, 2, 2])
        x = Layer(t, offsets[-1])
        x.weight, y = weight, t.wide(x.mixed)
        for n, (begin, end) in enumerate(pairwise(offsets[:3])):
            history = np.concatenate([histories[n], y[begin:end].T], 1)
            y[begin:end] = convolved(history, t.wide(weight), silu=True).T
            histories[n] = history[:, then[n] : then[n] + W - 1]
        slots = [[slot, 7] for slot in range(1, 6)]
        t.check(convolve_drafts(x, pool, offsets, slots, [*accepted, 1, 0, 5]), y, "bfloat16")
        accepted = then
    assert_array_equal(t.wide(pool)[3:], untouched)


@pytest.mark.parametrize("shared", [False, True])
def test_sglangs_conv_keeps_a_window_for_each_draft(t, shared):
    S, pool, weight = 5, conv_pool(t, sglang), Layer(t, 1).weight
    x = t.normal((3, S, D), "bfloat16").mT
    if shared:
        windows = t.normal((3, D, S + W - 2), "bfloat16").unfold(2, W - 1, 1).swapaxes(1, 2)
    else:
        windows = t.normal((3, S, D, W - 1), "bfloat16")
    after, kept, y = t.wide(pool), t.wide(windows), np.zeros((3, D, S))
    history = np.concatenate([after[[0, 6]], t.wide(x)[:2]], 2)
    y[:2], after[[0, 6]] = convolved(history, t.wide(weight), silu=True), history[..., S:]
    kept[2] = [history[0, :, s + 1 : s + W] for s in range(S)]
    result = sglang.causal_conv1d_update(
        *(x, pool, weight, None, "silu"),
        conv_state_indices=integers(t, 0, 6, -1),
        intermediate_conv_window=windows,
        intermediate_state_indices=integers(t, 2, 3, 0),
    )
    assert result.mT.is_contiguous()
    t.check(result, y, "bfloat16")
    assert_array_equal(t.wide(pool), after)
    assert_array_equal(t.wide(windows), kept)


@pytest.mark.parametrize(
    "offsets", [[9, 2, 2**31 - 1, 5], [-4, 200, 0, 40], [30, 30, 7, 7]], ids=str
)
def test_unsorted_offsets_touch_nothing_outside_and_leave_nothing_unwritten(
    torch, offsets, monkeypatch
):
    """The emulator faults on an access outside its arguments. New arrays are full of NaN."""
    t, allocator = Torch(torch, "cpu"), tilec._arrays._Torch.allocator
    monkeypatch.setattr(
        tilec._arrays._Torch,
        "allocator",
        lambda *given: lambda beside: allocator(*given)(beside).fill_(np.nan),
    )
    _custom_op.forget_plans()
    x, tracked = Layer(t, 50), t.normal((3, HV, V, K), "float32")
    results = [
        verify_in_vllm(x, offsets, [[1, 2], [3, 99], [-5, 4]], [1, 2**31 - 1, -(2**31)]),
        convolve_prefill(x, vllm, conv_pool(t, vllm), offsets, [1, 2, 99], [True] * 3),
        sglang.chunk_gated_delta_rule(
            *(
                x.q,
                x.k,
                x.v,
                x.g,
                x.beta,
                None,
                x.pool,
                integers(t, 5, 6, 99),
                integers(t, *offsets),
            ),
            **{"use_qk_l2norm_in_kernel": True, "track_state": tracked},
            track_chunk_idx=integers(t, 0, 2**31 - 1, -5),
        )[0],
        # The emulator reports requests that overlap within a CTA, so empty ones lie between them.
        convolve_drafts(x, conv_pool(t, vllm, 16), np.repeat(offsets, 4), np.c_[1:16], [2] * 15),
    ]
    _custom_op.forget_plans()
    assert all(result.isfinite().all() for result in [*results, x.pool, tracked])


def test_the_norm_modules_have_their_servers_defaults(t):
    x, z = t.normal((3, HV, V), "bfloat16"), t.normal((3, HV + 1, V), "bfloat16")[:, 1:]
    gate, rows = t.wide(z) * sigmoid(t.wide(z)), t.wide(x)

    def normalised(rows):
        return rows / np.sqrt((rows * rows).mean(-1, keepdims=True) + 1e-5)

    for kind, y in [
        (vllm.RMSNormGated, normalised(rows * gate)),
        (sglang.RMSNorm, normalised(rows) * gate),
    ]:
        t.check(kind(V, device=x.device, dtype=x.dtype)(x, z), y, "bfloat16")


@SERVERS
def test_after_warming_up_nothing_compiles(torch, server, null, monkeypatch):
    """Only the choice of kernels is under test, so none is compiled or launched."""
    warmed, used = set(), set()
    monkeypatch.setattr(_kernels, "prepare", lambda *job: warmed.add(job[:3]))
    sizes = SIZES | {"value_heads": 8, "key_dim": 128, "value_dim": 128, "dtype": torch.bfloat16}
    count = server.warm_up(**sizes, draft_tokens=DRAFTS, checkpoints=True, arch="sm_90a")
    assert count == len(warmed)

    def steps(plan, results):
        used.update((x.op, "sm_90a", _kernels.settings_for(x, "sm_90a")) for x in plan.requests)
        return plan._calls, [], [x.source if x else -1 for x in results]

    monkeypatch.setattr(_custom_op.Plan, "steps", steps)
    for name, value in {"HV": 8, "K": 128, "V": 128, "D": 1280}.items():
        monkeypatch.setitem(globals(), name, value)
    _custom_op.forget_plans()
    t = Torch(torch, "cpu")
    for lengths in ([1], [700], [1] * 3, [5, 300], [2] * 40, [1] * 30 + [500], [100] * 9):
        count, offsets = len(lengths), np.cumsum([0, *lengths])
        x, slots, pool = Layer(t, offsets[-1], slots=1), [0] * count, conv_pool(t, server, 1)
        convolve_prefill(x, server, pool, offsets, slots, [True] * count)
        tokens, cu_seqlens = (x.q, x.k, x.v, x.g, x.beta), integers(t, *offsets)
        if server is vllm:
            states = x.pool.expand(count, -1, -1, -1).contiguous()
            vllm.chunk_gated_delta_rule(*tokens, None, states, True, cu_seqlens.long())
            verify_in_vllm(x, offsets, slots)
            verify_in_vllm(x, offsets, [[0] * 4] * count, slots)
            convolve_drafts(x, pool, offsets, [[0]] * count, slots)
        else:
            indices = integers(t, *slots)
            sglang.chunk_gated_delta_rule(*tokens, None, x.pool, indices, cu_seqlens, False, True)
            update_in_sglang(x, offsets, slots)
        each = integers(t, *[0] * len(x.a))
        server.causal_conv1d_update(x.mixed, pool, x.weight, None, "silu", conv_state_indices=each)
        server.fused_recurrent_gated_delta_rule_packed_decode(
            x.mixed,
            x.a,
            x.b,
            x.A_log,
            x.dt_bias,
            0.1,
            x.pool,
            x.v.transpose(0, 1).contiguous(),
            each,
            True,
        )
    _custom_op.forget_plans()
    assert len(used) >= 8
    assert used <= warmed


def test_the_delta_rule_compiles_its_general_variant_only_to_warm_up(tmp_path, monkeypatch):
    def kinds(folder):
        return {file.name.split(".")[-2].split("-")[0] for file in folder.rglob("*.cubin")}

    monkeypatch.setattr(_kernels, "_prepared", set())
    job = "gated_delta_rule", "sm_90a", frozenset({"H": 1, "HV": 1, "K": 16, "V": 16}.items())
    assert kinds(_kernels._compiled(*job).folder) == {"aligned"}
    _kernels.prepare(*job, tmp_path)
    assert kinds(tmp_path) == kinds(_kernels._compiled(*job).folder) == {"aligned", "general"}


def test_a_warmed_folder_needs_no_compiler(torch, tmp_path):
    def calls(batch, length):
        x = torch.empty(batch, length, V, dtype=torch.bfloat16)
        tilec.ops.rms_norm_gated(x, x, x[0, 0])

    assert tilec.ops.warm_up(calls, folder=tmp_path / "kernels", arch=_kernels.arch_of(-1)) == 1
    script = f"""
import sys
sys.modules["torch"] = None
import ml_dtypes, numpy as np, tilec.ops
tilec.ops.use_folder("kernels")
x = np.full((5, {V}), 30, ml_dtypes.bfloat16)
print(tilec.ops.rms_norm_gated(x, x, x[0]).sum(dtype=np.float32))
tilec.ops.rms_norm_gated(x, x, None)
"""
    bare = os.environ | {"TILEC_CXX": "/none", "TILEC_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=bare, capture_output=True, text=True
    )
    assert done.stdout == f"{5 * V * 900}.0\n"
    assert "/none" in done.stderr.splitlines()[-1]
    with pytest.raises(tilec.Error, match="there is no folder"):
        tilec.ops.use_folder(tmp_path / "other")


def test_wrong_arguments(torch):
    t = Torch(torch, "cpu")
    x, two, pool = Layer(t, 2), integers(t, 1, 2), conv_pool(t, vllm)
    given = {
        name: getattr(x, name)
        for name in ["q", "k", "v", "g", "beta", "a", "b", "A_log", "dt_bias", "weight"]
    }
    given |= dict.fromkeys(["initial_state", "initial_state_source"], x.pool)
    given |= dict.fromkeys(
        ["ssm_state_indices", "initial_state_indices", "conv_state_indices"], two
    )
    given |= dict.fromkeys(["cu_seqlens", "query_start_loc"], integers(t, 0, 1, 2))
    given |= {"mixed_qkv": x.mixed, "x": x.mixed, "conv_state": pool, "conv_states": pool}
    given |= {"bias": None, "scale": 1.0, "softplus_beta": 1.0, "softplus_threshold": 20.0}
    out = t.normal((2, 1, HV, V), "bfloat16")

    def refuses(function, message, **changes):
        parameters = inspect.signature(function).parameters
        named = {name: value for name, value in given.items() if name in parameters}
        if "threshold" in parameters:
            del named["beta"]
        with pytest.raises(tilec.Error, match=re.escape(message)):
            function(**named | changes)

    unsupported = {
        vllm.causal_conv1d_fn: {"pad_slot_id": 3, "block_size_to_align": 8},
        vllm.causal_conv1d_update: {"initial_state_idx": two},
        vllm.chunk_gated_delta_rule: {"head_first": True},
        vllm.fused_recurrent_gated_delta_rule: {"inplace_final_state": False, "gk": two},
        vllm.fused_sigmoid_gating_delta_rule_update: {"is_kda": True, "beta": 2.0}
        | {"threshold": 5.0, "beta_scale": 0},
        sglang.causal_conv1d_fn: {"output_split_size": 32},
        sglang.causal_conv1d_update: {"cache_seqlens": two, "retrieve_next_token": two},
        sglang.chunk_gated_delta_rule: {"head_first": True},
        sglang.fused_sigmoid_gating_delta_rule_update: {"is_kda": True, "lower_bound": 0.0}
        | {"softplus_beta": 2.0, "softplus_threshold": 1.0, "retrieve_parent_token": two}
        | {"cache_ring": True, "u_states_buffer": two},
    }
    for function, arguments in unsupported.items():
        for name, value in arguments.items():
            refuses(function, f"argument '{name}' is not supported", **{name: value})

    decode = vllm.fused_recurrent_gated_delta_rule_packed_decode
    refuses(decode, "'mixed_qkv' has 90 columns, expected", mixed_qkv=x.mixed[:, :90], out=out)
    refuses(decode, "'out' has shape [2, 2, 2, 16], expected [2, 1,", out=out.repeat(1, 2, 1, 1))
    refuses(decode, "'out' is written, and must be contiguous", out=x.v.transpose(0, 1))
    refuses(decode, "'out' has shape [2, 1, 2, 16], expected", initial_state=x.pool.mT, out=out)
    update = vllm.fused_sigmoid_gating_delta_rule_update
    refuses(update, "'ssm_state_indices' cannot be None", ssm_state_indices=None)
    refuses(update, "'ssm_state_indices' has 1 rows, expected 2 or", ssm_state_indices=two[:1])
    refuses(update, "'a' has 1 rows, expected 2 or more", a=x.a[:1], b=x.b[:1])
    refuses(update, "'num_accepted_tokens' needs a state index for each", num_accepted_tokens=two)
    chunk = vllm.chunk_gated_delta_rule
    refuses(chunk, "'core_attn_out' has 32 elements, expected 64", core_attn_out=out[0])
    refuses(chunk, "'checkpoint_state' must be contiguous", checkpoint_state=x.pool)
    conv = vllm.causal_conv1d_update
    refuses(conv, "a width of 1, and vLLM has widths 2 to 7", weight=x.weight[:, :1])
    refuses(
        conv, "'conv_state' has 2 entries for each channel, expected 3", conv_state=pool[..., :2]
    )
    refuses(conv, "needs 7 to keep 5 tokens", num_accepted_tokens=two, max_query_len=5)
    chunk = sglang.chunk_gated_delta_rule
    refuses(chunk, "'track_state' and 'track_chunk_idx' go together", track_chunk_idx=two)
    refuses(chunk, "'out' and 'output_indices' go together", out=out)
    refuses(
        *(sglang.causal_conv1d_update, "has room for 1 tokens, expected 2 or more"),
        x=t.normal((2, D, 2), "bfloat16"),
        intermediate_conv_window=t.normal((2, 1, D, W - 1), "bfloat16"),
        intermediate_state_indices=two,
    )
    with pytest.raises(tilec.Error, match="'beta_scale' is not supported"):
        sglang.warm_up(**SIZES, dtype=torch.bfloat16, beta_scale=2)
