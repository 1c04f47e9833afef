"""Quantisation of groups within rows to fp8, with vLLM's function."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

from tilec import Error
from tilec._arrays import Array, Library
from tilec._dtypes import DTYPES
from tilec.ops._custom_op import custom_op, like
from tilec.ops._kernels import kernel_for
from tilec.ops._signature import FLOATS, Signature

_FLOAT32 = Signature(x="f32[T, H]")
_ROWS = Signature({"dtype": FLOATS}, x="dtype[..., T, H]", out_q="e4m3[..., T, H]?")
# TMA needs each column of f32 scales to start on 16 bytes.
_TMA_ROWS = 4


def _quantize_rows(
    x: Any,
    group_size: int,
    out: Any,
    *,
    out_dtype: str,
    eps: float = 1e-10,
    ue8m0: bool = False,
    column_alignment: int = 0,
) -> Any:
    """A `column_alignment` of 0 gives row-major scales."""
    library, known = _ROWS(x, None)
    if operator.index(group_size) < 1:
        raise Error(f"argument 'group_size' is {group_size}, expected 1 or more")
    x = library.aligned(x)
    x_q, x_s = kernel_for(
        "fp8_quant",
        library.ordinal(x),
        known,
        "dtype",
        G=group_size,
        out_dtype=out_dtype,
        eps=eps,
        strided=not library.is_packed(x),
        ue8m0=ue8m0,
        column_major_scales=column_alignment > 0,
        scale_alignment=column_alignment or 1,
        padded_scales=column_alignment > 1,
    )(x, x_q=out)
    return x_q, x_s[: known["T"]] if column_alignment > 1 else x_s


@custom_op(
    "fp8_quant(Tensor x, int group_size=128) -> (Tensor, Tensor)",
    lambda x, group_size=128: (like(x), x.new_empty((x.shape[0], x.shape[1] // group_size))),
)
def fp8_quant(x: Array, group_size: int = 128) -> tuple[Array, Array]:
    """Scales each group in a row of x [T, H] to e4m3's range. Gives float32 values and scales."""
    _FLOAT32(x)
    x_q, x_s = _quantize_rows(x, group_size, None, out_dtype="f32")
    return x_q, x_s


def _new_scales(make: Any, x: Any, group_size: int, column_alignment: int) -> Any:
    *batch, rows, columns = x.shape
    if not column_alignment:
        return make((*batch, rows, columns // group_size))
    padded = (rows + column_alignment - 1) // column_alignment * column_alignment
    return make((*batch, columns // group_size, padded))[..., :rows].swapaxes(-1, -2)


def _zeros(library: Library, beside: Any, shape: Sequence[int]) -> Any:
    zeros = library.empty(shape, "f32", library.ordinal(beside))
    zeros[...] = 0
    return zeros


def _quantize(
    x: Any, out_q: Any, group_size: int, eps: float, column_alignment: int, ue8m0: bool
) -> tuple[Any, Any]:
    library, known = _ROWS(x, out_q)
    if out_q is not None and out_q.shape != x.shape:
        raise Error(f"argument 'out_q' has shape {list(out_q.shape)}, expected {list(x.shape)}")
    options: dict[str, Any] = {"out_dtype": "e4m3", "eps": eps, "ue8m0": ue8m0}
    out = out_q if out_q is not None and library.is_packed(out_q) else None
    if x.ndim == 2:
        x_q, x_s = _quantize_rows(x, group_size, out, column_alignment=column_alignment, **options)
    else:
        flat = math.prod(x.shape[:-1]), known["H"]
        flat_out = None if out is None else out.reshape(flat)
        x_q, x_s = _quantize_rows(x.reshape(flat), group_size, flat_out, **options)
        x_q, x_s = x_q.reshape(x.shape), x_s.reshape(*x.shape[:-1], x_s.shape[1])
        if column_alignment:
            # Each matrix of the batch has columns of its own, which no pair of strides describes.
            by_rows = x_s
            x_s = _new_scales(partial(_zeros, library, x), x, group_size, column_alignment)
            x_s[...] = by_rows
    if out_q is not out:
        out_q[...] = x_q
    return x_q, x_s


def _fake_scales(x: Any, group_size: int, eps: float, column_alignment: int, ue8m0: bool) -> Any:
    return _new_scales(lambda shape: like(x, shape, "f32"), x, group_size, column_alignment)


_OPTIONS = "int group_size, float eps, int column_alignment, bool ue8m0"


@custom_op(
    f"per_token_group_quant_fp8(Tensor x, {_OPTIONS}) -> (Tensor, Tensor)",
    lambda x, *options: (like(x, dtype="e4m3"), _fake_scales(x, *options)),
)
def _quantize_anew(x: Any, *options: Any) -> tuple[Any, Any]:
    return _quantize(x, None, *options)


@custom_op(
    f"per_token_group_quant_fp8_into(Tensor x, Tensor(a!) out_q, {_OPTIONS}) -> Tensor",
    lambda x, out_q, *options: _fake_scales(x, *options),
)
def _quantize_into(*arguments: Any) -> Any:
    return _quantize(*arguments)[1]


def per_token_group_quant_fp8(
    x: Array,
    group_size: int,
    eps: float = 1e-10,
    dtype: Any = None,
    column_major_scales: bool = False,
    tma_aligned_scales: bool = False,
    out_q: Array | None = None,
    use_ue8m0: bool | None = None,
) -> tuple[Array, Array]:
    """Gives the e4m3 codes of x [..., T, H], and float32 scales [..., T, H / group_size]."""
    # ml_dtypes' types are classes.
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    if dtype is not None and name != DTYPES["e4m3"]:
        raise Error(f"argument 'dtype' is {name}, but only {DTYPES['e4m3']} is supported")
    column_alignment = (_TMA_ROWS if tma_aligned_scales else 1) if column_major_scales else 0
    options = group_size, eps, column_alignment, bool(use_ue8m0)
    if out_q is None:
        return _quantize_anew(x, *options)
    return out_q, _quantize_into(x, out_q, *options)
