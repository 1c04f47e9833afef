"""The gated delta rule's functions, against its recurrence in float64."""

import re
from itertools import pairwise

import numpy as np
import pytest
import tilec
from numpy.testing import assert_array_equal
from python.definitions import delta_rule, log_decay, sigmoid
from python.libraries import ROUNDOFF, NumPy
from tilec.ops import (
    chunk_gated_delta_rule,
    fused_recurrent_gated_delta_rule,
    gated_delta_rule_step,
    set_batch_invariant,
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
    o, final = np.empty_like(v), np.empty_like(state)
    for b in range(len(v)):
        o[b], (*_, final[b]) = delta_rule(q[b], k[b], v[b], g[b], beta[b], state[b], l2norm)
    return o * (scale * K**0.5), final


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
    given, state = tokens(library, 1, 135), states(library, 4)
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


@pytest.mark.parametrize(("length", "has_state"), [(1, True), (9, False)])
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
    given["g"] = log_decay(given["g"], library.wide(A_log), library.wide(dt_bias))
    given["beta"] = (1 + negative) * sigmoid(given["beta"])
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


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_the_state_before_each_chunk(library, dtype):
    """f32 goes token by token, and keeps all its digits."""
    given, state = tokens(library, 1, 133, dtype=dtype), states(library, 3)
    o, final, h = chunk_gated_delta_rule(
        *given.values(),
        initial_state=state,
        cu_seqlens=library.array([0, 130, 130, 133], "int64"),
        return_intermediate_states=True,
        **WITH_STATE,
    )
    given, state = widened(library, given).values(), library.wide(state)
    first, before = delta_rule(*[x[0, :130] for x in given], state[0])
    last, after = delta_rule(*[x[0, 130:] for x in given], state[2])
    for actual, expected, stored in [
        (o[0], np.concatenate([first, last]), dtype),
        (final, np.array([before[-1], state[1], after[-1]]), "float32"),
        (h[0], np.array([*before[::64], state[2]]), dtype),
    ]:
        library.check(
            actual, expected, stored, max(2 * ROUNDOFF[dtype] * abs(expected).max(), 1e-5)
        )


def test_prefill_on_a_bf16_pool_with_raw_gates(library):
    """Most sequences are short, so both kernels have a part in it."""
    offsets, slots = [0, 70, 72, 72, 112, 113, 115, 118, 119], [2, 0, 2, 5, 1, 4, 2**32 + 3, 6]
    continues, pool = [1, 0, 0, 0, 1, 1, 1, 1], states(library, 7, "bfloat16")
    given = tokens(library, 1, 120) | {"g": library.normal((1, 120, HV), "bfloat16")}
    A_log, out = library.uniform(HV, "float32", -4, -2), library.normal((1, 120, HV, V), "bfloat16")
    q, k, v, g, beta = (x[0] for x in widened(library, given).values())
    exact = q, k, v, log_decay(g, library.wide(A_log), 0), sigmoid(beta)
    o, after = np.zeros(out.shape), library.wide(pool)
    for n in (0, 1, 3, 4, 7):
        span = slice(offsets[n], offsets[n + 1])
        o[0, span], (*_, after[slots[n]]) = delta_rule(
            *[x[span] for x in exact], after[slots[n]] * continues[n]
        )
    result, _ = chunk_gated_delta_rule(
        **given,
        **{"use_qk_l2norm_in_kernel": True, "use_beta_sigmoid_in_kernel": True},
        **{"use_gate_in_kernel": True, "A_log": A_log, "pool": pool, "padding_index": 4},
        cu_seqlens=library.array(offsets, "int32"),
        state_indices=library.array(slots, "int64"),
        has_initial_state=library.array(continues, "bool"),
        out=out,
    )
    assert result is out
    for actual, expected in [(out, o), (pool, after)]:
        library.check(actual, expected, "bfloat16", 2 * ROUNDOFF["bfloat16"] * abs(expected).max())


def test_long_sequences_in_a_crowd_of_short_ones():
    """One CTA walks sequences 1, 33 and 1057, and finds the last in its second group."""
    library, lengths = NumPy(np), np.zeros(1060, int)
    lengths[[1, 2, 33, 40, 1057]] = 70, 3, 32, 31, 40
    offsets = np.cumsum([0, *lengths])
    given = tokens(library, 1, offsets[-1])
    o, _ = chunk_gated_delta_rule(**given, cu_seqlens=offsets, use_qk_l2norm_in_kernel=True)
    exact, zeros = widened(library, given), np.zeros((1, HV, K, V))
    spans = [np.s_[:, begin:end] for begin, end in pairwise(offsets) if begin < end]
    expected = np.concatenate([recurrence(**part(exact, *x), state=zeros)[0] for x in spans], 1)
    library.check(o, expected, "bfloat16", 2 * ROUNDOFF["bfloat16"] * abs(expected).max())


def test_wrong_arguments(library):
    given, state = tokens(library, 2, 3), states(library, 2)
    offsets, single = library.array([0, 3], "int32"), part(given, slice(1))

    def refuses(message, function=chunk_gated_delta_rule, **named):
        with pytest.raises(tilec.Error, match=re.escape(message)):
            function(**given | named)

    refuses(
        "'k' has dtype bf16, expected f32, as in 'q'", q=library.normal((2, 3, H, K), "float32")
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
    refuses("'head_first' is not supported", head_first=True)
    refuses("'use_gate_in_kernel' needs 'g' and 'A_log'", use_gate_in_kernel=True)
    refuses("'allow_neg_eigval' needs 'use_beta_sigmoid_in_kernel'", allow_neg_eigval=True)
    for name in ("gk", "gv"):
        refuses(f"'{name}' is not supported", fused_recurrent_gated_delta_rule, **{name: state})
    refuses("'head_first' is not supported", head_first=True)
    refuses("cannot go with 'state_v_first'", state_v_first=True, transpose_state_layout=True)
    refuses("needs a 'chunk_size' of 64", return_intermediate_states=True, chunk_size=32)
    refuses("'pool' and 'state_indices' go together", pool=state)
    refuses("'checkpoint_state' and 'checkpoint_offsets' go together", checkpoint_state=state)
    refuses("'pool' cannot go with", pool=state, state_indices=offsets, output_final_state=True)
    with pytest.warns(DeprecationWarning, match="is now called 'state_v_first'"):
        refuses("[B, HV, V, K] with V", initial_state=state, transpose_state_layout=True)


def test_with_batch_invariance_a_short_sequence_has_the_same_bits_in_a_crowd():
    library = NumPy(np)
    crowd = tokens(library, 8, 3)
    alone = {name: x[:1] for name, x in crowd.items()}

    def first_states():
        results = (chunk_gated_delta_rule(**x, **WITH_STATE) for x in (alone, crowd))
        return {state[0].tobytes() for _, state in results}

    assert len(first_states()) == 2
    set_batch_invariant()
    try:
        assert len(first_states()) == 1
    finally:
        set_batch_invariant(False)
