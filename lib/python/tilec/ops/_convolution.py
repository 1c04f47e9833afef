"""Depthwise causal convolution, with the functions of the package causal-conv1d."""

from collections.abc import Sequence
from typing import Any

from tilec import Error
from tilec._arrays import Array
from tilec.ops._custom_op import custom_op, like
from tilec.ops._kernels import kernel_for
from tilec.ops._signature import FLOATS, INTEGERS, Signature

_DTYPES = {"dtype": FLOATS, "weight_dtype": FLOATS, "index": INTEGERS}
_FILTER = {"weight": "weight_dtype[D, W]", "bias": "weight_dtype[D]?"}
_FLOAT32 = Signature(x="f32[B, D, S]", weight="f32[D, W]", bias="f32[D]")
_SEQUENCES = Signature(
    _DTYPES,
    x="dtype[B, D, S]",
    **_FILTER,
    seq_idx="index[B, S]?",
    initial_states="dtype[B, D, W-1]?",
)
_TOKENS = Signature(_DTYPES, x="dtype[B, D, S]")
_UPDATE = Signature(_DTYPES, x="dtype[B, D]", **_FILTER, conv_state="dtype[B, D, L]")
_POOLED_UPDATE = Signature(
    _DTYPES, x="dtype[B, D]", **_FILTER, conv_state="dtype[N, D, L]", conv_state_indices="index[B]"
)


def _is_channel_last(strides: Sequence[int]) -> bool:
    return abs(strides[1]) < abs(strides[2])


def _is_silu(activation: str | None) -> bool:
    if activation not in (None, "silu", "swish"):
        raise Error(f"argument 'activation' is {activation!r}, expected None, 'silu' or 'swish'")
    return activation is not None


def _convolve(
    x: Any,
    weight: Any,
    bias: Any = None,
    seq_idx: Any = None,
    initial_states: Any = None,
    return_final_states: bool = False,
    silu: bool = False,
) -> list[Any]:
    library, known = _SEQUENCES(x, weight, bias, seq_idx, initial_states)
    if seq_idx is not None and (initial_states is not None or return_final_states):
        raise Error("argument 'seq_idx' cannot go with 'initial_states' or 'return_final_states'")
    channel_last = _is_channel_last(library.strides(x))

    def turned(array: Any) -> Any:
        return array.swapaxes(1, 2) if channel_last else array

    x = library.aligned(turned(x))
    arguments = [x, library.packed(weight)]
    if bias is not None:
        arguments.append(library.packed(bias))
    if seq_idx is not None:
        arguments.append(library.packed(library.converted(seq_idx, "i32")))
    if initial_states is not None:
        arguments.append(library.aligned(turned(initial_states)))
    results = kernel_for(
        "causal_conv1d",
        library.ordinal(x),
        known,
        "W dtype weight_dtype",
        has_bias=bias is not None,
        silu=silu,
        channel_last=channel_last,
        strided=not library.is_packed(x),
        has_seq_idx=seq_idx is not None,
        has_initial_state=initial_states is not None,
        has_final_state=return_final_states,
    )(*arguments)
    return [turned(result) for result in (results if return_final_states else [results])]


def _fake_convolve(
    x: Any, weight: Any, bias: Any, seq_idx: Any, initial: Any, has_final: bool, silu: bool
) -> list[Any]:
    B, D, S = x.shape
    lengths = [S, weight.shape[1] - 1] if has_final else [S]
    if _is_channel_last(x.stride()):
        return [x.new_empty((B, length, D)).swapaxes(1, 2) for length in lengths]
    return [x.new_empty((B, D, length)) for length in lengths]


_convolve_op = custom_op(
    "causal_conv1d_fn(Tensor x, Tensor weight, Tensor? bias, Tensor? seq_idx, "
    "Tensor? initial_states, bool return_final_states, bool silu) -> Tensor[]",
    _fake_convolve,
)(_convolve)


@custom_op(
    "causal_conv1d(Tensor x, Tensor weight, Tensor bias) -> Tensor",
    lambda x, weight, bias: like(x),
    refuses_gradient=False,
)
def causal_conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """Convolves x [B, D, S] with weight [D, W], and adds bias [D]. All are float32."""
    library, _ = _FLOAT32(x, weight, bias)
    # y is laid out as x is, and must be channel-first.
    rows = library.packed(x) if _is_channel_last(library.strides(x)) else x
    y: Array = _convolve(rows, weight, bias)[0]
    return y


def causal_conv1d_fn(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    seq_idx: Array | None = None,
    initial_states: Array | None = None,
    return_final_states: bool = False,
    final_states_out: Array | None = None,
    activation: str | None = None,
) -> Any:
    """Convolves x [B, D, S] with weight [D, W]. Gives y, laid out as x is, or y and final states.

    A token sees only those with its own seq_idx [B, S]. The states are [B, D, W - 1].
    """
    y, *rest = _convolve_op(
        x, weight, bias, seq_idx, initial_states, bool(return_final_states), _is_silu(activation)
    )
    if not return_final_states:
        return y
    if final_states_out is None:
        return y, rest[0]
    # The states are small, and this copy lets them replace the initial ones.
    out: Any = final_states_out
    if (out.dtype, out.shape) != (rest[0].dtype, rest[0].shape):
        raise Error(
            f"argument 'final_states_out' is {out.dtype} {list(out.shape)}, "
            f"expected {rest[0].dtype} {list(rest[0].shape)}"
        )
    out[...] = rest[0]
    return y, out


def _update_by_one(x: Any, state: Any, weight: Any, bias: Any, indices: Any, silu: bool) -> Any:
    if indices is None:
        library, known = _UPDATE(x, weight, bias, state)
    else:
        library, known = _POOLED_UPDATE(x, weight, bias, state, indices)
    channel_last = _is_channel_last(library.strides(state))
    state = state.swapaxes(1, 2) if channel_last else state
    arguments = [library.aligned(x), state, library.packed(weight)]
    if bias is not None:
        arguments.append(library.packed(bias))
    if indices is not None:
        arguments.append(library.slots(indices))
    return kernel_for(
        "causal_conv1d_update",
        library.ordinal(x),
        known,
        "D W L dtype weight_dtype",
        has_bias=bias is not None,
        silu=silu,
        channel_last=channel_last,
        dense_state=not channel_last and known["D"] % 8 == 0 and library.is_packed(state),
        has_indices=indices is not None,
    )(*arguments)


@custom_op(
    "causal_conv1d_update(Tensor x, Tensor(a!) conv_state, Tensor weight, Tensor? bias, "
    "Tensor? conv_state_indices, bool silu) -> Tensor",
    lambda x, *rest: like(x),
)
def _update(x: Any, *rest: Any) -> Any:
    if getattr(x, "ndim", 0) < 3:
        return _update_by_one(x, *rest)
    library, known = _TOKENS(x)
    if known["S"] == 1:
        return _update_by_one(x.squeeze(2), *rest)[..., None]
    y = library.empty(x.shape, known["dtype"], library.ordinal(x))
    for token in range(known["S"]):
        y[..., token] = _update_by_one(x[..., token], *rest)
    return y


def causal_conv1d_update(
    x: Array,
    conv_state: Array,
    weight: Array,
    bias: Array | None = None,
    activation: str | None = None,
    cache_seqlens: Array | None = None,
    conv_state_indices: Array | None = None,
) -> Array:
    """Convolves new tokens x [B, D] or [B, D, S], and shifts them into conv_state [B, D, L].

    With conv_state_indices [B], conv_state is a pool, and an index outside it is padding.
    """
    if cache_seqlens is not None:
        raise Error("argument 'cache_seqlens' is not supported: a state cannot be circular")
    y: Array = _update(x, conv_state, weight, bias, conv_state_indices, _is_silu(activation))
    return y
