"""The shipped ops, on float32 arrays of PyTorch, CuPy or NumPy, of any strides and alignment.

With PyTorch each is also a custom op, such as torch.ops.tilec.fp8_quant. None has a derivative.
"""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tilec._shipped import run, sizes_of

__all__ = ["causal_conv1d", "fp8_quant", "gdn_chunk_fwd_h", "gdn_chunk_fwd_o", "gdn_recompute_w_u"]

Array = TypeVar("Array")
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_CHUNK = 64
_HAS_TORCH = importlib.util.find_spec("torch") is not None
if _HAS_TORCH:
    import torch


def _custom_op(
    schema: str, fake: Callable[..., Any]
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Sends PyTorch's tensors through its dispatcher. `fake` makes outputs of the right shapes."""

    def register(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        if not _HAS_TORCH:
            return function
        name = function.__name__
        custom = torch.library.custom_op(f"tilec::{name}", function, mutates_args=(), schema=schema)
        custom.register_fake(fake)
        op: Callable[_Parameters, _Result] = getattr(torch.ops.tilec, name).default

        @functools.wraps(function)
        def dispatch(*arguments: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
            values = (*arguments, *named.values())
            is_torch = any(isinstance(value, torch.Tensor) for value in values)
            return (op if is_torch else function)(*arguments, **named)

        return dispatch

    return register


def _like(tensor: Any) -> Any:
    return tensor.new_empty(tensor.shape)


@_custom_op("(Tensor x, Tensor weight, Tensor bias) -> Tensor", lambda x, weight, bias: _like(x))
def causal_conv1d(x: Array, weight: Array, bias: Array) -> Array:
    """Depthwise causal convolution of x [B, D, S] with weight [D, W], plus bias [D]."""
    sizes = sizes_of(weight, "weight", "DW") | sizes_of(x, "x", "BDS")
    y: Array = run("causal_conv1d", [x, weight, bias], sizes, fixed="W")
    return y


@_custom_op(
    "(Tensor x, int group_size=128) -> (Tensor, Tensor)",
    lambda x, group_size=128: (_like(x), x.new_empty((x.shape[0], x.shape[1] // group_size))),
)
def fp8_quant(x: Array, group_size: int = 128) -> tuple[Array, Array]:
    """Scales each group in a row of x [T, H] to e4m3's range. Gives the values and the scales."""
    x_q, x_s = run("fp8_quant", [x], sizes_of(x, "x", "TH") | {"G": group_size}, fixed="G")
    return x_q, x_s


@_custom_op(
    "(Tensor k, Tensor v, Tensor beta, Tensor A, Tensor g) -> (Tensor, Tensor)",
    lambda k, v, beta, A, g: (_like(k), _like(v)),
)
def gdn_recompute_w_u(k: Array, v: Array, beta: Array, A: Array, g: Array) -> tuple[Array, Array]:
    """Gated DeltaNet, step 1: gives w and u.

    k is [B, T, H, K], v is [B, T, H, V], beta and g are [B, T, H], and A is [B, T, H, 64].
    """
    sizes = sizes_of(v, "v", "BTHV") | sizes_of(k, "k", "BTHK")
    w, u = run("gdn_recompute_w_u", [k, v, beta, A, g], sizes, fixed="KV")
    return w, u


def _fake_states(k: Any, w: Any, u: Any, g: Any) -> tuple[Any, Any]:
    B, T, H, K = k.shape
    return k.new_empty((B, (T + _CHUNK - 1) // _CHUNK, H, K, u.shape[3])), _like(u)


@_custom_op("(Tensor k, Tensor w, Tensor u, Tensor g) -> (Tensor, Tensor)", _fake_states)
def gdn_chunk_fwd_h(k: Array, w: Array, u: Array, g: Array) -> tuple[Array, Array]:
    """Gated DeltaNet, step 2: gives h [B, cdiv(T, 64), H, K, V] and v_new [B, T, H, V]."""
    sizes = sizes_of(u, "u", "BTHV") | sizes_of(k, "k", "BTHK")
    h, v_new = run("gdn_chunk_fwd_h", [k, w, u, g], sizes, fixed="KV")
    return h, v_new


@_custom_op(
    "(Tensor q, Tensor k, Tensor v_new, Tensor h, Tensor g) -> Tensor",
    lambda q, k, v_new, h, g: _like(v_new),
)
def gdn_chunk_fwd_o(q: Array, k: Array, v_new: Array, h: Array, g: Array) -> Array:
    """Gated DeltaNet, step 3: gives the output [B, T, H, V] for queries q [B, T, H, K]."""
    sizes = sizes_of(v_new, "v_new", "BTHV") | sizes_of(q, "q", "BTHK")
    o: Array = run("gdn_chunk_fwd_o", [q, k, v_new, h, g], sizes, fixed="KV")
    return o
