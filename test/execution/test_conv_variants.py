"""causal_conv1d under its options, and its one-token update, against a token-by-token reference."""

import numpy as np
import pytest
from benchmark.runtime import Pointer, TilecError
from execution.devices import POISON, SHIPPED
from execution.formats import ROUNDOFF, decode, encode, normal
from execution.memory import GpuBuffer, gpu_free_bytes

CONV, UPDATE = SHIPPED / "causal_conv1d.cpp", SHIPPED / "causal_conv1d_update.cpp"
STATES = {"has_initial_state": True, "has_final_state": True}
LAYOUTS = pytest.mark.parametrize("last", [False, True], ids=["first", "last"])


def convolve(x, weight, bias=0, state=None, silu=False):
    """Gives y and the new state. The last two axes are channels and tokens."""
    width = weight.shape[1]
    state = np.zeros((*x.shape[:-1], width - 1)) if state is None else state
    y = np.empty(x.shape)
    for token in range(x.shape[-1]):
        window = np.concatenate([state, x[..., token, None]], -1)
        y[..., token] = (window[..., -width:] * weight).sum(-1) + bias
        state = window[..., 1:]
    return y / (1 + np.exp(-y)) if silu else y, state


def oriented(x, last):
    return x.swapaxes(-1, -2) if last else x


def assert_rounded(actual, expected, dtype):
    """Within one rounding, and the error of a sum in f32."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, ROUNDOFF[dtype], 5e-6)


def prefill(kernel, last, x, weight, initial=None, final=False, how=None, **rest):
    """Takes and gives tensors with the channels first, whichever the kernel has."""
    inputs = {"x": oriented(x, last), "weight": weight, **rest}
    if initial is not None:
        inputs["initial_state"] = oriented(initial, last)
    shapes = {"y": inputs["x"].shape}
    if final:
        shapes["final_state"] = oriented(np.empty((*x.shape[:2], weight.shape[1] - 1)), last).shape
    return [oriented(y, last) for y in kernel.run(inputs, shapes, **(how or {})).values()]


@LAYOUTS
@pytest.mark.parametrize(("dtype", "width"), [("bf16", 4), ("f16", 5)])
def test_states_before_and_after_any_length(native, last, dtype, width):
    kernel = native.load(CONV, W=width, dtype=dtype, silu=True, channel_last=last, **STATES)
    for shape in [(2, 24, 0), (2, 24, 1), (1, 16, 2), (2, 264, 40), (3, 5, 65), (0, 8, 8)]:
        x, weight = normal(*shape, dtype=dtype), normal(shape[1], width, dtype=dtype)
        bias, initial = normal(shape[1], dtype=dtype), normal(*shape[:2], width - 1, dtype=dtype)
        y, final = prefill(kernel, last, x, weight, initial, True, bias=bias)
        expected, state = convolve(x, weight, bias, initial, silu=True)
        assert_rounded(y, expected, dtype)
        np.testing.assert_array_equal(final, state)


@LAYOUTS
def test_a_state_that_is_longer_than_a_tile(device, last):
    config = {"block_sizes": [1, 4]}
    kernel = device.load(CONV, config, W=11, has_bias=False, channel_last=last, **STATES)
    x, weight, initial = normal(1, 3, 21), normal(3, 11), normal(1, 3, 10)
    y, final = prefill(kernel, last, x, weight, initial, True)
    expected, state = convolve(x, weight, 0, initial)
    assert_rounded(y, expected, "f32")
    np.testing.assert_array_equal(final, state)


@LAYOUTS
@pytest.mark.parametrize("state", ["initial", "final"])
def test_either_state_alone(device, last, state):
    kernel = device.load(
        CONV, W=3, has_bias=False, channel_last=last, **{f"has_{state}_state": True}
    )
    weight, initial = normal(4, 3), normal(2, 4, 2) if state == "initial" else None
    for length in (1, 1026):
        x = normal(2, 4, length)
        results = prefill(kernel, last, x, weight, initial, state == "final")
        assert len(results) == 1 + (state == "final")
        for actual, expected in zip(results, convolve(x, weight, 0, initial), strict=False):
            assert_rounded(actual, expected, "f32")


@LAYOUTS
def test_each_packed_sequence_is_convolved_alone(native, last):
    kernel = native.load(CONV, W=4, dtype="bf16", silu=True, channel_last=last, has_seq_idx=True)
    weight, bias = normal(8, 4, dtype="bf16"), normal(8, dtype="bf16")
    # The first total suits the aligned variant.
    for lengths in ([63, 65, 1, 129, 2, 4099, 9], [1, 1, 30, 3]):
        x, ends = normal(1, 8, sum(lengths), dtype="bf16"), np.cumsum(lengths)
        ids = np.repeat(np.arange(len(lengths)), lengths)[None]
        # The second sequence is padding, and what it holds must reach no other.
        x[..., ends[0] : ends[1]], ids[ids == 1] = np.nan, -1
        parts = [convolve(x, weight, bias, silu=True)[0] for x in np.split(x, ends[:-1], 2)]
        parts[1][...] = 0
        (y,) = prefill(kernel, last, x, weight, bias=bias, seq_idx=ids)
        assert_rounded(y, np.concatenate(parts, 2), "bf16")


@LAYOUTS
def test_views_give_what_a_dense_copy_does(device, last):
    options = {"dtype": "f16", "weight_dtype": "f32", "has_bias": False, "strided": True}
    kernel = device.load(CONV, W=4, channel_last=last, **options, **STATES)
    x, weight, initial = (
        normal(2, 16, 16, dtype="f16"),
        normal(16, 4),
        normal(2, 16, 3, dtype="f16"),
    )
    expected, state = convolve(x, weight, 0, initial)
    transposed = (48, 1, 3) if last else (48, 1, 16)
    for how in (
        {"strides": {"x": (16 * 192, 192, 1)}},
        {"strides": {"x": (16 * 514, 514, 1)}},
        {"strides": {"x": (256, 1, 16)}},
        {"strides": {"initial_state": transposed, "final_state": transposed}},
        {"misaligned": ["x"]},
    ):
        y, final = prefill(kernel, last, x, weight, initial, True, how)
        assert_rounded(y, expected, "f16")
        np.testing.assert_array_equal(final, state)


def test_silu_of_extreme_sums(device):
    x = np.array([[[-np.float32(3e38), -200, -88, -20, 0, 2**-100, 20, 200, np.inf, np.nan]]])
    kernel = device.load(CONV, W=1, has_bias=False, silu=True)
    with np.errstate(over="ignore"):
        expected = x / (1 + np.exp(-x))
    kernel.check({"x": x, "weight": np.ones((1, 1))}, {"y": expected}, rtol=2e-6, atol=1e-35)


def update(kernel, last, x, pool, weight, how=None, **rest):
    inputs = {"x": x, "state": oriented(pool, last), "weight": weight, **rest}
    results = kernel.run(inputs, {"y": x.shape}, **(how or {}))
    return results["y"], oriented(results["state"], last)


@pytest.mark.parametrize(
    ("layout", "dtype", "width", "length"),
    [
        ("channel_last", "bf16", 4, 3),
        ("channel_last", "f16", 5, 6),
        ("dense_state", "bf16", 4, 4),
        ("dense_state", "f16", 4, 3),
        ("dense_state", "f32", 5, 6),
        ("strided", "bf16", 5, 7),
    ],
)
def test_an_update_of_a_pool_touches_only_the_valid_indices(native, layout, dtype, width, length):
    last, options = layout == "channel_last", {} if layout == "strided" else {layout: True}
    kernel = native.load(
        UPDATE, W=width, L=length, dtype=dtype, silu=True, has_indices=True, **options
    )
    indices = np.array([5, -1, 0, 6, 3, -(2**31), 2**31 - 1, -1, 2])
    valid = (indices >= 0) & (indices < 6)
    for channels in (264, 8 if layout == "dense_state" else 13):
        x, pool = normal(9, channels, dtype=dtype), normal(6, channels, length, dtype=dtype)
        weight, bias = normal(channels, width, dtype=dtype), normal(channels, dtype=dtype)
        expected, after = np.zeros(x.shape), pool.copy()
        y, after[indices[valid]] = convolve(
            x[valid, :, None], weight, bias, pool[indices[valid]], True
        )
        expected[valid] = y[..., 0]

        strides = {"x": (channels + 8, 1)}
        if layout != "dense_state":
            strides["state"] = (channels * length + 64, channels if last else length, 1)
        y, pool = update(
            kernel, last, x, pool, weight, {"strides": strides}, bias=bias, indices=indices
        )
        assert_rounded(y, expected, dtype)
        np.testing.assert_array_equal(pool, after)

    y, pool = update(kernel, last, x[:0], after, weight, bias=bias, indices=indices[:0])
    np.testing.assert_array_equal(pool, after)


@LAYOUTS
def test_prefill_and_then_updates_equal_one_longer_prefill(device, last):
    options = {"W": 4, "dtype": "bf16", "weight_dtype": "f32", "silu": True, "channel_last": last}
    whole = device.load(CONV, has_final_state=True, **options)
    step = device.load(UPDATE, L=3, **options)
    x, weight, bias = normal(2, 40, 38, dtype="bf16"), normal(40, 4), normal(40)
    expected, final = prefill(whole, last, x, weight, final=True, bias=bias)
    y, state = prefill(whole, last, x[..., :33], weight, final=True, bias=bias)
    for token in range(33, 38):
        more, state = update(step, last, x[..., token], state, weight, bias=bias)
        y = np.concatenate([y, more[..., None]], 2)
    np.testing.assert_array_equal(state, final)
    # The channel-first convolution sums in another order.
    np.testing.assert_allclose(y, expected, 0 if last else 2 * ROUNDOFF["bf16"])
    assert_rounded(y, convolve(x, weight, bias, silu=True)[0], "bf16")


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (CONV, {"has_seq_idx": True, "has_final_state": True}, "seq_idx cannot go with a final"),
        (CONV, {"has_cu_seqlens": True}, "has_cu_seqlens needs one channel-last row"),
        (UPDATE, {"L": 3, "several_tokens": True, "has_cu_seqlens": True}, "cannot go with has_cu"),
        (UPDATE, {"L": 3, "has_accepted": True, "has_cache_seqlens": True}, "not circular"),
        (UPDATE, {"W": 1, "L": 0, "has_cache_seqlens": True}, "a length L of at least 1"),
        (UPDATE, {"L": 2}, "length L must be at least the width W less one"),
        (UPDATE, {"L": 3, "D": 12, "dense_state": True}, "D to be a multiple of 8"),
    ],
)
def test_what_is_refused(device, source, settings, message):
    with pytest.raises(TilecError, match=message):
        device.load(source, **{"W": 4} | settings)


def test_tokens_and_states_past_32_bit_offsets(gpu):
    if gpu_free_bytes() < 6e9:
        pytest.skip("the GPU has less than 6 GB free")

    def placed(values, dtype="bf16"):
        data = encode(values, dtype)
        buffers.append(GpuBuffer(data.nbytes, POISON))
        buffers[-1].write(0, data)
        return Pointer(buffers[-1].address, data.shape, dtype)

    def read(buffer, offset, shape):
        data = buffer.read(2 * offset, 2 * np.prod(shape))
        return decode(data.view(np.uint16), "bf16").reshape(shape)

    buffers, far, stride = [], GpuBuffer(2**32 + 256, POISON), 2**30
    rows, weight = normal(3, 3, 8, dtype="bf16"), normal(8, 4, dtype="bf16")
    for index, row in enumerate(rows):
        far.write(2 * index * stride, encode(row, "bf16"))
    options = {"W": 4, "dtype": "bf16", "has_bias": False, "channel_last": True}

    x = Pointer(far.address, (1, 3, 8), "bf16", (0, stride, 1))
    gpu.load(CONV, strided=True, **options).launch(x, placed(weight), placed(np.zeros((1, 3, 8))))
    assert_rounded(read(buffers[-1], 0, (3, 8)).T, convolve(rows[:, 0].T, weight)[0], "bf16")

    pool, x = Pointer(far.address, (3, 3, 8), "bf16", (stride, 8, 1)), normal(1, 8, dtype="bf16")
    kernel = gpu.load(UPDATE, L=3, has_indices=True, **options)
    kernel.launch(placed(x), pool, placed(weight), placed([2], "i32"), placed(np.zeros((1, 8))))
    y, state = convolve(x.T, weight, 0, rows[2].T)
    assert_rounded(read(buffers[-1], 0, (8, 1)), y, "bf16")
    np.testing.assert_array_equal(read(far, 2 * stride, (3, 8)).T, state)
