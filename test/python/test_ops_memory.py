"""What memory the ops hand back, and which inputs they read where they lie."""

import numpy as np
import pytest
from benchmark.ops import OPS
from numpy.testing import assert_array_equal
from python.libraries import NumPy
from python.serving_calls import CALLS
from tilec import _arrays, ops

LIBRARY = NumPy(np)


def allocation(array):
    """The bytes of all that was allocated for it, gaps too."""
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return array.tobytes()


def results_of(function, named):
    copies = {name: x.copy("K") if isinstance(x, np.ndarray) else x for name, x in named.items()}
    results = function(**copies)
    return [x for x in (results if isinstance(results, tuple) else [results]) if x is not None]


def integers(*values):
    return LIBRARY.array(values, "int32")


# A serving call, its batch and length, and the arguments that leave it something to skip.
SKIPS = [
    ("packed_prefill", 1, 64, {"cu_seqlens": integers(0, 3)}),
    ("packed_prefill", 3, 200, {"cu_seqlens": integers(70, 70, 135, 135)}),
    ("packed_prefill", 3, 300, {"cu_seqlens": integers(200, 300, 0, 130)}),
    ("packed_prefill", 2, 5, {"cu_seqlens": integers(0, 0, 0)}),
    ("step", 3, 1, {"indices": integers(-1, 2, 7)}),
    ("update", 3, 1, {"conv_state_indices": integers(-1, 2, 7)}),
    ("convolution", 2, 0, {"final_states_out": None}),
    ("convolution", 2, 1, {"final_states_out": None}),
    ("packed_convolution", 1, 5, {"seq_idx": integers([0, -1, 1, 1, -1])}),
    ("quantization", 1, 5, {}),
    ("quantization_into", 2, 5, {"tma_aligned_scales": True}),
]


@pytest.mark.parametrize(("name", "batch", "length", "changes"), SKIPS)
def test_nothing_shows_of_what_new_memory_held(monkeypatch, name, batch, length, changes):
    function, named = CALLS[name](LIBRARY, batch, length)
    empty, outcomes, calls = _arrays._NumPy.empty, [], set()

    def used(byte, *arguments):
        array = empty(*arguments)
        array.reshape(-1).view(np.uint8)[:] = byte
        calls.add(byte)
        return array

    # This is a small number in every dtype. A NaN would be hidden by the delta rule's precise walk.
    for byte in (0x3C, 0):
        monkeypatch.setattr(_arrays._NumPy, "empty", lambda *rest, byte=byte: used(byte, *rest))
        outcomes.append([allocation(x) for x in results_of(function, named | changes)])
    assert calls == {0x3C, 0}
    assert outcomes[0] == outcomes[1]


def within_wider_rows(x):
    """As some columns of a projection are, with the heads of a token side by side."""
    lead = x.shape[:2] if x.ndim == 4 else x.shape[:1]
    rows = np.zeros((*lead, x[(0,) * len(lead)].size + 16), x.dtype)
    part = rows[..., 8:-8].reshape(x.shape)
    part[...] = x
    assert np.shares_memory(part, rows)
    assert not part.flags.c_contiguous
    return part


def assert_read_in_place(monkeypatch, function, named, sliced):
    expected, copied = results_of(function, named), []
    slices = {name: within_wider_rows(named[name]) for name in sliced}
    copy = _arrays.Library.copy
    monkeypatch.setattr(_arrays.Library, "copy", lambda self, x: copy(self, copied.append(x) or x))
    results = function(**named | slices)
    for name, part in slices.items():
        assert not any(np.shares_memory(part, array) for array in copied), name
    results = results if isinstance(results, tuple) else [results]
    for actual, wanted in zip(results, expected, strict=False):
        assert_array_equal(LIBRARY.wide(actual), LIBRARY.wide(wanted))


@pytest.mark.parametrize(
    ("name", "sliced"),
    [
        ("packed_prefill", "qkv"),
        ("prefill", "qkv"),
        ("recurrent", "qkv"),
        ("step", "qkv"),
        ("update", "x"),
        ("norm", "xg"),
        ("quantization", "x"),
    ],
)
def test_a_serving_op_reads_slices_in_place(monkeypatch, name, sliced):
    function, named = CALLS[name](LIBRARY, 2, 70)
    assert_read_in_place(monkeypatch, function, named, sliced)


@pytest.mark.parametrize("name", OPS)
def test_a_float32_op_reads_slices_in_place(monkeypatch, name):
    shape = {"causal_conv1d": (2, 5, 64, 3), "fp8_quant": (3, 256, 128)}.get(
        name, (2, 65, 2, 16, 8)
    )
    named = OPS[name].inputs(shape)
    sliced = [key for key, x in named.items() if key == "x" or x.ndim == 4]
    assert_read_in_place(monkeypatch, getattr(ops, name), named, sliced)
