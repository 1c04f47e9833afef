"""`causal_conv1d_fn` and `causal_conv1d_update`, against float64."""

import re

import numpy as np
import pytest
import tilec
from numpy.testing import assert_array_equal
from python.definitions import convolved
from tilec.ops import causal_conv1d_fn, causal_conv1d_update, causal_conv1d_varlen_states


def after_zeros(x, weight):
    return np.pad(x, ((0, 0), (0, 0), (weight.shape[1] - 1, 0)))


@pytest.mark.parametrize(
    ("shape", "view", "strides"),
    [
        ((2, 16, 37), lambda x: x, (592, 37, 1)),
        ((2, 16, 74), lambda x: x[..., ::2], (592, 37, 1)),
        ((2, 37, 16), lambda x: x.swapaxes(1, 2), (592, 1, 16)),
        ((2, 37, 48), lambda x: x[..., 8:24].swapaxes(1, 2), (592, 1, 16)),
        ((2, 37, 514), lambda x: x[..., 2:18].swapaxes(1, 2), (592, 1, 16)),
        ((1, 2, 1026), lambda x: x, (2052, 1026, 1)),
    ],
    ids=["dense", "every other", "channel last", "some columns", "misaligned", "long"],
)
def test_y_is_laid_out_as_x_is(library, shape, view, strides):
    x = view(library.normal(shape, "bfloat16"))
    weight = library.normal((x.shape[1], 4), "bfloat16")
    y = causal_conv1d_fn(x, weight, activation="silu")
    x, weight = library.wide(x), library.wide(weight)
    library.check(y, convolved(after_zeros(x, weight), weight, silu=True), "bfloat16")
    assert library.strides(y) == strides


def test_states_carry_a_sequence_across_calls(library):
    x = library.normal((2, 21, 8), "float16").swapaxes(1, 2)
    weight, bias = library.normal((8, 3), "float32"), library.normal(8, "float32")
    state = library.normal((2, 8, 2), "float16")
    history = np.concatenate([library.wide(state), library.wide(x)], 2)
    expected = convolved(history, library.wide(weight), library.wide(bias))

    y, fresh = causal_conv1d_fn(x, weight, bias, None, state, True)
    library.check(y, expected, "float16")
    assert_array_equal(library.wide(fresh), history[..., -2:])
    for begin, end in [(0, 1), (1, 1), (1, 21)]:
        y, final = causal_conv1d_fn(x[..., begin:end], weight, bias, None, state, True, state)
        assert final is state
        library.check(y, expected[..., begin:end], "float16")
        assert_array_equal(library.wide(state), history[..., end : end + 2])


@pytest.mark.parametrize("index", ["int32", "int64"])
def test_packed_sequences_are_convolved_alone(library, index):
    lengths = [63, 65, 1, 129]
    x = library.normal((1, sum(lengths), 8), "bfloat16").swapaxes(1, 2)
    weight = library.normal((8, 4), "bfloat16")
    y = causal_conv1d_fn(x, weight, seq_idx=library.array([np.repeat(range(4), lengths)], index))
    sequences, weight = np.split(library.wide(x), np.cumsum(lengths)[:-1], 2), library.wide(weight)
    expected = [convolved(after_zeros(each, weight), weight) for each in sequences]
    library.check(y, np.concatenate(expected, 2), "bfloat16")


def test_updates_use_the_newest_entries_of_a_longer_state(library):
    x, weight = library.normal((2, 8, 5), "bfloat16"), library.normal((8, 5), "bfloat16")
    state = library.normal((2, 8, 6), "bfloat16")
    history = np.concatenate([library.wide(state), library.wide(x)], 2)
    expected = convolved(history[..., 2:], library.wide(weight), silu=True)
    for tokens, end in [(0, 1), (slice(1, 2), 2), (slice(2, 2), 2), (slice(2, 5), 5)]:
        y = causal_conv1d_update(x[..., tokens], state, weight, activation="swish")
        library.check(y, expected[..., tokens], "bfloat16")
        assert_array_equal(library.wide(state), history[..., end : end + 6])


@pytest.mark.parametrize("width", [8, 24], ids=["dense", "some columns"])
def test_an_update_touches_only_the_indexed_states(library, width):
    x, weight, bias = (library.normal(shape, "float16") for shape in [(6, 8), (8, 4), 8])
    memory = library.normal((5, 3, width), "float16")
    pool, after = memory[..., :8].swapaxes(1, 2), library.wide(memory)
    history = np.concatenate([library.wide(pool)[[3, 0]], library.wide(x)[:3:2, :, None]], 2)
    expected = np.zeros((6, 8))
    expected[:3:2] = convolved(history, library.wide(weight), library.wide(bias))[..., 0]
    after[[3, 0], :, :8] = history[..., 1:].swapaxes(1, 2)

    indices = library.array([3, -1, 0, 5, 2**32 + 1, -(2**32) + 2], "int64")
    y = causal_conv1d_update(x, pool, weight, bias, conv_state_indices=indices)
    library.check(y, expected, "float16")
    assert_array_equal(library.wide(memory), after)


@pytest.mark.parametrize("last", [False, True], ids=["first", "last"])
def test_only_the_first_packed_sequence_continues_a_state(library, last):
    x = (
        library.normal((2, 9, 8), "bfloat16").swapaxes(1, 2)
        if last
        else library.normal((2, 8, 9), "bfloat16")
    )
    weight, state = library.normal((8, 4), "bfloat16"), library.normal((2, 8, 3), "bfloat16")
    y = causal_conv1d_fn(
        x, weight, None, library.array([[3] * 2 + [0] * 7, [0] * 9], "int32"), state
    )
    x, weight = library.wide(x), library.wide(weight)
    expected = convolved(np.concatenate([library.wide(state), x], 2), weight)
    expected[:1, :, 2:] = convolved(after_zeros(x[:1, :, 2:], weight), weight)
    library.check(y, expected, "bfloat16")


def test_a_circular_state(library):
    """The second call has more tokens than the state has entries."""
    weight, state = library.normal((8, 4), "float32"), library.normal((3, 5, 8), "float16")
    state, positions = state.swapaxes(1, 2), np.array([0, 1004, -3])
    for length in (2, 7):
        x, after = library.normal((3, length, 8), "float16").swapaxes(1, 2), library.wide(state)
        before = [after[b][:, (positions[b] + np.arange(-3, 0)) % 5] for b in range(3)]
        history = np.concatenate([before, library.wide(x)], 2)
        for t in range(length):
            after[range(3), :, (positions + t) % 5] = history[..., 3 + t]
        y = causal_conv1d_update(x, state, weight, cache_seqlens=library.array(positions, "int32"))
        library.check(y, convolved(history, library.wide(weight)), "float16")
        assert_array_equal(library.wide(state), after)
        positions += length


def test_the_states_after_packed_sequences(library):
    x, expected = library.normal((12, 24), "bfloat16"), np.zeros((4, 24, 5))
    expected[0, :, 3:], expected[2] = library.wide(x)[:2].T, library.wide(x)[6:11].T
    states = causal_conv1d_varlen_states(x, library.array([0, 2, 2, 11, 3], "int64"), 5)
    assert_array_equal(library.wide(states), expected)


def test_wrong_arguments(library):
    x, weight = library.normal((2, 8, 5), "bfloat16"), library.normal((8, 4), "bfloat16")
    state, ids = library.normal((2, 8, 3), "bfloat16"), library.array([[0] * 5] * 2, "int32")

    def refuses(message, function, *arguments, **named):
        with pytest.raises(tilec.Error, match=re.escape(message)):
            function(*arguments, **named)

    def fn(message, **named):
        refuses(message, causal_conv1d_fn, **{"x": x, "weight": weight} | named)

    def update(message, **named):
        given = {"x": x, "conv_state": state, "weight": weight} | named
        refuses(message, causal_conv1d_update, **given)

    fn("'activation' is 'relu', expected None, 'silu' or 'swish'", activation="relu")
    fn("'x' has rank 2, expected rank 3: [B, D, S]", x=x[0])
    fn("'x' has dtype f64, expected bf16 or f16 or f32", x=library.normal(x.shape, "float64"))
    fn("'weight' has shape [7, 4], expected [D, W] with D = 8, as in 'x'", weight=weight[:7])
    fn("'bias' has dtype f32, expected bf16, as in 'weight'", bias=library.normal(8, "float32"))
    fn("[2, 8, 5], expected [B, D, W-1] with W = 4, as in 'weight'", initial_states=x)
    fn("'seq_idx' cannot go with 'return_final_states'", seq_idx=ids, return_final_states=True)
    fn("'final_states_out' is", return_final_states=True, final_states_out=x)
    refuses("'state_len' is -1, expected 0", causal_conv1d_varlen_states, x[0], ids[0], -1)
    update("'conv_state' has shape [1, 8, 3], expected [B, D, L] with B = 2", conv_state=state[:1])
    update("'conv_state_indices' has shape [5], expected [B] with B = 2", conv_state_indices=ids[0])
    update("length L must be at least the width W less one", conv_state=state[..., :2])
