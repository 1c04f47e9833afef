"""The gated delta rule's functions, against its recurrence in float64."""

import re
from itertools import pairwise

import numpy as np
import pytest
import tilec
from numpy.testing import assert_array_equal
from python.libraries import ROUNDOFF
from tilec.ops import (
    chunk_gated_delta_rule,
    fused_recurrent_gated_delta_rule,
    gated_delta_rule_step,
)

H, HV, K, V = 1, 2, 64, 128
WITH_STATE = {"output_final_state": True, "use_qk_l2norm_in_kernel": True}


def tokens(library, *lead, dtype="bfloat16"):
    """As in a model, q, k and v are columns of one projection."""
    row = library.normal((*lead, 2 * H * K + HV * V), dtype, K**-0.5)
    return {
        "q": row[..., : H * K].reshape(*lead, H, K),
        "k": row[..., H * K : 2 * H * K].reshape(*lead, H, K),
        "v": row[..., 2 * H * K :].reshape(*lead, HV, V),
        "g": library.uniform((*lead, HV), "float32", -0.05, 0),
        "beta": library.uniform((*lead, HV), dtype, 0, 1),
    }


def states(library, count, dtype="float32"):
    return library.normal((count, HV, K, V), dtype, K**-0.5)


def widened(library, arrays):
    return {name: library.wide(array) for name, array in arrays.items()}


def part(arrays, *index):
    return {name: array[index] for name, array in arrays.items()}


def recurrence(q, k, v, g, beta, state, scale=K**-0.5, l2norm=True):
    if l2norm:
        q, k = (x / np.sqrt((x * x).sum(-1, keepdims=True) + 1e-6) for x in (q, k))
    q, k, o = q.repeat(HV // H, 2), k.repeat(HV // H, 2), np.empty_like(v)
    for t in range(v.shape[1]):
        state = state * np.exp(g[:, t, :, None, None])
        residual = v[:, t] - np.einsum("bhk,bhkv->bhv", k[:, t], state)
        state = state + np.einsum("bhk,bh,bhv->bhkv", k[:, t], beta[:, t], residual)
        o[:, t] = scale * np.einsum("bhk,bhkv->bhv", q[:, t], state)
    return o, state


def check(library, results, expected, dtype="bfloat16"):
    """The chunked form rounds its products' operands, each by a roundoff of the largest value."""
    for actual, wanted, stored in zip(results, expected, (dtype, "float32"), strict=True):
        library.check(actual, wanted, stored, 2 * ROUNDOFF[dtype] * abs(wanted).max(initial=0))


@pytest.mark.parametrize(("batch", "length"), [(2, 65), (3, 1), (2, 0), (0, 5)])
def test_a_batch(library, batch, length):
    given, state = tokens(library, batch, length), states(library, batch)
    before = library.wide(state)
    results = chunk_gated_delta_rule(**given, initial_state=state, **WITH_STATE)
    check(library, results, recurrence(**widened(library, given), state=before))
    assert_array_equal(library.wide(state), before)


@pytest.mark.parametrize("index", ["int32", "int64"])
def test_packed_sequences(library, index):
    offsets = [0, 64, 64, 65, 135]
    given, state = tokens(library, 1, 135), states(library, 4, "bfloat16")
    results = chunk_gated_delta_rule(
        **given, initial_state=state, cu_seqlens=library.array(offsets, index), **WITH_STATE
    )
    given, state = widened(library, given), library.wide(state)
    alone = [
        recurrence(**part(given, slice(1), slice(*ends)), state=state[n : n + 1])
        for n, ends in enumerate(pairwise(offsets))
    ]
    outputs, finals = zip(*alone, strict=True)
    check(library, results, [np.concatenate(outputs, 1), np.concatenate(finals)])
    assert_array_equal(library.wide(results[1])[1], state[1])


@pytest.mark.parametrize(("length", "has_state"), [(1, True), (1, False), (9, False)])
def test_f16_with_a_scale_and_every_default(library, length, has_state):
    zeros = library.array(np.zeros((2, HV, K, V)), "float16") if has_state else None
    q, k, v, *_ = tokens(library, 2, length, dtype="float16").values()
    o, final = fused_recurrent_gated_delta_rule(q, k, v, scale=0.5, initial_state=zeros)
    assert final is None
    ones = np.ones((2, length, HV))
    expected, _ = recurrence(
        *map(library.wide, (q, k, v)), 0 * ones, ones, np.zeros((2, HV, K, V)), 0.5, l2norm=False
    )
    library.check(o, expected, "float16", 2 * ROUNDOFF["float16"] * abs(expected).max())


@pytest.mark.parametrize(("length", "negative"), [(1, True), (20, False)])
def test_raw_gates_and_transposed_states(library, length, negative):
    given = tokens(library, 2, length)
    given |= {name: library.normal((2, length, HV), "bfloat16") for name in ("g", "beta")}
    A_log, dt_bias = library.uniform(HV, "float32", -4, -2), library.normal(HV, "bfloat16")
    state = library.normal((2, HV, V, K), "float32", K**-0.5)
    results = fused_recurrent_gated_delta_rule(
        **given,
        **WITH_STATE,
        initial_state=state,
        state_v_first=True,
        use_gate_in_kernel=True,
        A_log=A_log,
        dt_bias=dt_bias,
        use_beta_sigmoid_in_kernel=True,
        allow_neg_eigval=negative,
    )
    given = widened(library, given)
    given["g"] = -np.exp(library.wide(A_log)) * np.log1p(np.exp(given["g"] + library.wide(dt_bias)))
    given["beta"] = (1 + negative) / (1 + np.exp(-given["beta"]))
    o, final = recurrence(**given, state=library.wide(state).swapaxes(2, 3))
    check(library, results, [o, final.swapaxes(2, 3)])
    assert library.strides(results[1]) == (HV * V * K, V * K, K, 1)


def test_steps_on_a_pool_continue_a_prefill(library):
    given, pool = tokens(library, 3, 12), states(library, 4)
    initial, untouched = states(library, 3), library.wide(pool)[1::2]
    o, final = recurrence(**widened(library, given), state=library.wide(initial))
    o[1] = 0
    _, prefilled = chunk_gated_delta_rule(
        **part(given, slice(3), slice(10)), initial_state=initial, **WITH_STATE
    )
    pool[2], pool[0] = prefilled[0], prefilled[2]
    for t, index, padding in [(10, "int32", -1), (11, "int64", 2**32 + 1)]:
        last = gated_delta_rule_step(
            **part(given, slice(3), t),
            state=pool,
            indices=library.array([2, padding, 0], index),
            use_qk_l2norm_in_kernel=True,
        )
    check(library, [last[::2], pool[[2, 0]]], [o[::2, -1], final[::2]])
    assert not library.wide(last)[1].any()
    assert_array_equal(library.wide(pool)[1::2], untouched)


def test_wrong_arguments(library):
    given, state = tokens(library, 2, 3), states(library, 2)
    offsets, single = library.array([0, 3], "int32"), part(given, slice(1))

    def refuses(message, function=chunk_gated_delta_rule, **named):
        with pytest.raises(tilec.Error, match=re.escape(message)):
            function(**given | named)

    refuses("'q' has dtype f32, expected bf16 or f16", q=library.normal((2, 3, H, K), "float32"))
    refuses(
        "'v' has dtype f16, expected bf16, as in 'q'", v=library.normal((2, 3, 2, V), "float16")
    )
    refuses("'q' has rank 3, expected rank 4: [B, T, H, K]", q=given["q"][0])
    refuses("[2, 3, 1], expected [B, T, HV] with HV = 2, as in 'v'", g=given["g"][..., :1])
    three = library.normal((2, 3, 3, K), "bfloat16")
    refuses("HV must be a multiple of the key heads H", q=three, k=three)
    refuses("'cu_seqlens' needs a batch of 1, but 'q' has 2", cu_seqlens=offsets)
    refuses("expected [N+1] with N = 0 or more", **single, cu_seqlens=offsets[:0])
    refuses("N = 1, as in 'cu_seqlens'", **single, cu_seqlens=offsets, initial_state=state)
    refuses("[B, HV, K, V] with B = 2, as in 'q'", initial_state=state[:1])
    refuses("[B, HV, V, K] with V = 128, as in 'v'", initial_state=state, state_v_first=True)
    refuses("'cp_context' is not supported", cp_context=object())
    refuses("'use_gate_in_kernel' needs 'g' and 'A_log'", use_gate_in_kernel=True)
    refuses("'allow_neg_eigval' needs 'use_beta_sigmoid_in_kernel'", allow_neg_eigval=True)
    for name in ("gk", "gv"):
        refuses(f"'{name}' is not supported", fused_recurrent_gated_delta_rule, **{name: state})
    refuses(
        "'state' has dtype bf16, expected f32",
        gated_delta_rule_step,
        **part(given, slice(2), 0),
        state=states(library, 2, "bfloat16"),
        indices=offsets,
    )
    with pytest.raises(TypeError, match="unexpected keyword argument 'head_first'"):
        chunk_gated_delta_rule(**given, head_first=True)
