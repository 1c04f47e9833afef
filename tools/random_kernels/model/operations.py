"""The language's functions of values, under their own names."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from random_kernels.model.dtypes import FLOATS, Array, DType, boolean, f32, i32, i64, real_type
from random_kernels.model.loops import Range
from random_kernels.model.promotion import KernelError, is_unsigned, widened
from random_kernels.model.values import (
    Operand,
    Value,
    arithmetic,
    broadcast,
    corner,
    pointwise,
    promoted,
    typed,
    unary,
)

Combiner = Callable[[Value, Value], Value]

inf = np.inf
reverse = True
# The random kernels' dots are exact in every precision.
ieee = tf32x3 = bf16x3 = tf32 = None


def _larger(a: Array, b: Array) -> Array:
    """NumPy does not say which of two zeros it picks."""
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def _smaller(a: Array, b: Array) -> Array:
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


abs = partial(unary, np.abs)
maximum = partial(arithmetic, _larger)
minimum = partial(arithmetic, _smaller)
floordiv = partial(arithmetic, np.floor_divide)
cdiv = partial(arithmetic, lambda a, b: a // b + (a % b != 0))


def _function(function: Callable[[Array], Array], x: Value) -> Value:
    result = widened(x.dtype()) if x.dtype() in FLOATS else f32
    return pointwise(function, result, x.to(real_type(result)))


exp = partial(_function, np.exp)
exp2 = partial(_function, np.exp2)
log = partial(_function, np.log)
sqrt = partial(_function, np.sqrt)
rsqrt = partial(_function, lambda x: 1 / np.sqrt(x))
tanh = partial(_function, np.tanh)


def floor(x: Value) -> Value:
    return _function(np.floor, x) if x.dtype() in FLOATS else x


def pow(x: Value, exponent: int) -> Value:
    """Of integers only, since that of floats is approximate."""
    if exponent < 0 or is_unsigned(exponent):
        raise KernelError("an integer's exponent cannot be negative")
    return pointwise(lambda base: base**exponent, i64, x.to(i64))


def bitcast(x: Value, dtype: DType) -> Value:
    """Of dtypes that fill whole bytes."""
    before, after = x.dtype().itemsize, dtype.itemsize
    if boolean in (x.dtype(), dtype):
        raise KernelError("a bool has no bits to give")
    lanes = np.array(x.lanes, order="C")
    if after < before:
        return Value(lanes[..., None].view(dtype), (*x.shape, before // after))
    if after > before:
        return Value(lanes.view(dtype)[..., 0], x.shape[:-1])
    return Value(lanes.view(dtype), x.shape)


def relu(x: Value) -> Value:
    return maximum(x, 0)


def clamp(x: Operand, low: Operand, high: Operand) -> Value:
    return minimum(maximum(x, low), high)


def logical_not(x: Value) -> Value:
    return ~x.to(boolean)


def logical_and(a: Value, b: Value) -> Value:
    return a.to(boolean) & b.to(boolean)


def logical_or(a: Value, b: Value) -> Value:
    return a.to(boolean) | b.to(boolean)


def where(condition: Operand, a: Operand, b: Operand) -> Value:
    lanes, shape = broadcast(Value(condition), *promoted(a, b))
    return Value(np.where(*lanes), shape)


def full(axes: Sequence[Range], value: Operand, dtype: DType) -> Value:
    lanes = np.full([axis.valid for axis in axes], typed(value, dtype).lanes)
    return Value(lanes, tuple(axis.block for axis in axes))


def _padded(x: Value) -> Array:
    whole = np.zeros(x.shape, x.dtype())
    whole[corner(x.lanes.shape)] = x.lanes
    return whole


def concat(parts: Sequence[Value], axis: int) -> Value:
    a, b = promoted(*parts)
    whole = np.concatenate([_padded(a), _padded(b)], axis)
    valid = list(map(min, a.lanes.shape, b.lanes.shape))
    valid[axis] = whole.shape[axis]
    return Value(whole[corner(valid)], whole.shape)


def reshape(x: Value, axes: Sequence[Range]) -> Value:
    """The equal axes at either end keep their valid lanes, and all lanes of the rest are valid."""
    whole = _padded(x).reshape([axis.block for axis in axes])
    valid, rank = list(whole.shape), min(len(x.shape), whole.ndim)
    for from_one_end in (range(rank), range(-1, -rank - 1, -1)):
        for axis in takewhile(lambda axis: x.shape[axis] == whole.shape[axis], from_one_end):
            valid[axis] = min(valid[axis], x.lanes.shape[axis])
    return Value(whole[corner(valid)], whole.shape)


def _without(x: Value, axis: int, lanes: Array) -> Value:
    axis %= len(x.shape)
    return Value(np.asarray(lanes), (*x.shape[:axis], *x.shape[axis + 1 :]))


def _for_sums(x: Value) -> Value:
    return x.to(real_type(x.dtype()) if x.dtype() in FLOATS else widened(x.dtype()))


def sum(x: Value, axis: int) -> Value:
    x = _for_sums(x)
    return _without(x, axis, x.lanes.sum(axis, x.dtype()))


def _extreme(find: Callable[..., Array], x: Value, axis: int) -> Value:
    """NumPy's searches find the first NaN, if there is one."""
    x = x.to(i32) if x.dtype() == boolean else x
    found = find(_for_sums(x).lanes, axis, keepdims=True)
    return _without(x, axis, np.take_along_axis(x.lanes, found, axis).squeeze(axis))


amax = partial(_extreme, np.argmax)
amin = partial(_extreme, np.argmin)


def argmax(x: Value, axis: int) -> Value:
    return _without(x, axis, _for_sums(x).lanes.argmax(axis))


def scan(combine: Combiner, x: Value, axis: int, reverse: bool = False) -> Value:
    """The combiner is associative, so each step can double the lanes that a result covers."""
    lanes = (x if x.dtype() == boolean else _for_sums(x)).lanes.copy()
    ordered = np.moveaxis(lanes, axis, 0)[:: -1 if reverse else 1]
    step = 1
    while step < len(ordered):
        ordered[step:] = combine(Value(ordered[:-step]), Value(ordered[step:])).lanes
        step *= 2
    return Value(lanes, x.shape)


def cumsum(x: Value, axis: int, reverse: bool = False) -> Value:
    return scan(lambda a, b: a + b, _for_sums(x), axis, reverse)


def reduce(combine: Combiner, x: Value, axis: int) -> Value:
    return _without(x, axis, scan(combine, x, axis).lanes.take(-1, axis))


def argsort(x: Value, axis: int, reverse: bool = False) -> Value:
    """NumPy puts NaN last. Sorting backwards from the end keeps equal lanes in their order."""
    lanes = _for_sums(x).lanes
    if not reverse:
        return Value(lanes.argsort(axis, kind="stable"), x.shape)
    backwards = np.flip(np.flip(lanes, axis).argsort(axis, kind="stable"), axis)
    return Value(lanes.shape[axis] - 1 - backwards, x.shape)


def sort(x: Value, axis: int, reverse: bool = False) -> Value:
    return Value(np.take_along_axis(x.lanes, argsort(x, axis, reverse).lanes, axis), x.shape)


class TopK(NamedTuple):
    values: Value
    indices: Value


def topk(x: Value, k: int, axis: int) -> TopK:
    shape = list(x.shape)
    shape[axis] = k
    ordered = sort(x, axis, reverse), argsort(x, axis, reverse)
    return TopK(*(Value(each.lanes[corner(shape)], tuple(shape)) for each in ordered))


def histogram(x: Value, bins: int) -> Value:
    counted = x.lanes[(x.lanes >= 0) & (x.lanes < bins)].astype(np.int64)
    return Value(np.bincount(counted, minlength=bins).astype(i32))


def expect(condition: Value, message: str) -> None:
    assert condition.lanes.all(), message


def dot(a: Value, b: Value, acc: Value | None = None, precision: None = None) -> Value:
    is_row, is_column = len(a.shape) == 1, len(b.shape) == 1
    a, b = a[None, :] if is_row else a, b[:, None] if is_column else b
    # With the axes (batch..., rows, depth, columns), the two broadcast as any operands do.
    dtype = real_type(a.dtype(), b.dtype()) if a.dtype() in FLOATS else i32
    left = Value(a.to(dtype).lanes[..., None], (*a.shape, 1))
    right = Value(b.to(dtype).lanes[..., None, :, :], (*b.shape[:-2], 1, *b.shape[-2:]))
    factors, (*batch, rows, _, columns) = broadcast(left, right)
    # `@` would start BLAS's threads in each of the campaign's processes.
    product = Value(np.einsum("...ikj,...ikj->...ij", *factors), (*batch, rows, columns))
    if is_row:
        product = _without(product, -2, product.lanes[..., 0, :])
    if is_column:
        product = _without(product, -1, product.lanes[..., 0])
    return product if acc is None else product + acc


def scaledDot(
    a: Value, a_scales: Value, b: Value, b_scales: Value, acc: Value | None = None
) -> Value:
    def scaled(x: Value, scales: Value, axis: int) -> Value:
        repeated = scales.to(f32).lanes.repeat(x.shape[axis] // scales.shape[axis], axis)
        return x.to(f32) * Value(repeated, x.shape)

    return dot(scaled(a, a_scales, 1), scaled(b, b_scales, 0), acc)
