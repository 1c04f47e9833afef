"""Scalars and tiles, with their operators and subscripts."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from random_kernels.model import promotion
from random_kernels.model.dtypes import (
    FLOATS,
    Array,
    DType,
    Literal,
    boolean,
    convert,
    real_type,
    rounded,
)
from random_kernels.model.promotion import KernelError, Kind

Operand: TypeAlias = "Value | Literal"
Shape = tuple[int, ...]

_BLIND_TO_SIGN = (
    np.add,
    np.subtract,
    np.multiply,
    np.left_shift,
    np.equal,
    np.not_equal,
    np.bitwise_and,
    np.bitwise_or,
    np.bitwise_xor,
)


class Indices(Protocol):
    def index(self) -> "Value": ...


Subscript: TypeAlias = "Value | int | Indices | slice | None"
Subscripts: TypeAlias = "Subscript | tuple[Subscript, ...]"


def _operator(function: Callable[..., Array], reflected: bool = False) -> Callable[..., "Value"]:
    def method(self: "Value", other: Operand) -> "Value":
        return arithmetic(function, other, self) if reflected else arithmetic(function, self, other)

    return method


def _comparison(function: Callable[..., Array]) -> Callable[..., Any]:
    def method(self: "Value", other: Operand) -> "Value":
        dtype = _arithmetic_types(function, self, other)[0]
        if isinstance(other, float) and self.dtype() not in FLOATS:
            # A long double holds every i64 and every double.
            return Value(np.asarray(function(self.lanes.astype(np.longdouble), other)), self.shape)
        return pointwise(function, boolean, self.to(dtype), typed(other, dtype))

    return method


def _divide(a: Array, b: Array) -> Array:
    return np.asarray(a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b)


def _bitwise(function: Callable[..., Array]) -> Callable[..., "Value"]:
    def method(self: "Value", other: Operand) -> "Value":
        if promotion.common_type(self.dtype(), kind(other)) == boolean:
            return pointwise(function, boolean, self, Value(other))
        return arithmetic(function, self, other)

    return method


class Value:
    """Holds the valid lanes alone, which on each axis are the first few of `shape`.

    Row 96 onwards of a tensor of 100 by 8, loaded in a tile of 32 by 8, has the shape (32, 8) and
    lanes of 4 by 8. Nothing can depend on the other lanes, since they do not exist here.
    """

    def __init__(self, lanes: "Operand | Array", shape: Shape | None = None) -> None:
        if isinstance(lanes, Value):
            lanes, shape = lanes.lanes, lanes.shape
        elif isinstance(lanes, Literal):
            lanes = rounded(lanes, promotion.own_type(lanes))
        self.lanes: Array = np.asarray(lanes)
        self.shape: Shape = self.lanes.shape if shape is None else shape

    def dtype(self) -> DType:
        return self.lanes.dtype

    def to(self, dtype: DType) -> "Value":
        return Value(convert(self.lanes, dtype), self.shape)

    def T(self) -> "Value":
        *rest, rows, columns = self.shape
        return Value(self.lanes.swapaxes(-1, -2), (*rest, columns, rows))

    def __bool__(self) -> bool:
        return bool(self.lanes)

    def __int__(self) -> int:
        return int(self.lanes)

    def __getitem__(self, subscripts: Subscripts) -> "Value":
        return gather(self.lanes, *coordinates(subscripts, self))

    @property
    def at(self) -> "_Parts":
        """`x = x.at[i, :].set(row)` is C++'s `x[i, all] = row`. No value is changed in place."""
        return _Parts(self)

    __add__, __radd__ = _operator(np.add), _operator(np.add, reflected=True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, reflected=True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(_divide), _operator(_divide, reflected=True)
    __mod__, __rmod__ = _operator(np.fmod), _operator(np.fmod, reflected=True)
    # NumPy's shifts too lose every bit when the count is negative, or the width or more.
    __lshift__, __rlshift__ = _operator(np.left_shift), _operator(np.left_shift, reflected=True)
    __rshift__, __rrshift__ = _operator(np.right_shift), _operator(np.right_shift, reflected=True)
    __and__ = __rand__ = _bitwise(np.bitwise_and)
    __or__ = __ror__ = _bitwise(np.bitwise_or)
    __xor__ = __rxor__ = _bitwise(np.bitwise_xor)
    __eq__, __ne__ = _comparison(np.equal), _comparison(np.not_equal)
    __lt__, __le__ = _comparison(np.less), _comparison(np.less_equal)
    __gt__, __ge__ = _comparison(np.greater), _comparison(np.greater_equal)

    def __neg__(self) -> "Value":
        return unary(np.negative, self)

    def __invert__(self) -> "Value":
        return self ^ True if self.dtype() == boolean else unary(np.invert, self)


def typed(x: Operand, dtype: DType) -> Value:
    return x.to(dtype) if isinstance(x, Value) else Value(rounded(x, dtype))


def kind(x: Operand) -> Kind:
    return x.dtype() if isinstance(x, Value) else x


def promoted(a: Operand, b: Operand) -> tuple[Value, Value]:
    dtype = promotion.common_type(kind(a), kind(b))
    return typed(a, dtype), typed(b, dtype)


def broadcast(*values: Value) -> tuple[list[Array], Shape]:
    """The lanes that are valid in all of the values, and the shape that they share."""
    shape = np.broadcast_shapes(*(x.shape for x in values))
    valid = list(shape)
    for x in values:
        for axis in range(-len(x.shape), 0):
            if x.shape[axis] == shape[axis]:
                valid[axis] = min(valid[axis], x.lanes.shape[axis])
    cropped = [x.lanes[corner(valid[len(valid) - x.lanes.ndim :])] for x in values]
    return [np.broadcast_to(lanes, valid) for lanes in cropped], shape


def corner(sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(size) for size in sizes)


def pointwise(function: Callable[..., Array], result: DType, *operands: Value) -> Value:
    """Narrow floats are computed in f32, which has enough bits to round as they would."""
    real = real_type(*(x.dtype() for x in operands))
    lanes, shape = broadcast(*(x.to(real) if x.dtype() in FLOATS else x for x in operands))
    return Value(convert(np.asarray(function(*lanes)), result), shape)


def unary(function: Callable[..., Array], x: Value) -> Value:
    dtype = promotion.widened(x.dtype())
    return pointwise(function, dtype, x.to(dtype))


def _arithmetic_types(function: object, a: Operand, b: Operand) -> tuple[DType, DType]:
    operands, result = promotion.arithmetic_types(kind(a), kind(b))
    has_unsigned = promotion.is_unsigned(kind(a)) or promotion.is_unsigned(kind(b))
    if has_unsigned and result.kind == "i" and function not in _BLIND_TO_SIGN:
        raise KernelError("an unsigned literal would count as negative")
    return operands, result


def arithmetic(function: Callable[..., Array], a: Operand, b: Operand) -> Value:
    operands, result = _arithmetic_types(function, a, b)
    return pointwise(function, result, typed(a, operands), typed(b, operands))


def coordinates(subscripts: Subscripts, whole: Value) -> tuple[Value, ...]:
    """For each axis of `whole`, the index that each lane of the result has there.

    The last is not an index: it has the result's shape, which the others may lack `newaxis` of.
    """
    listed = subscripts if isinstance(subscripts, tuple) else (subscripts,)
    tiles = [x for x in listed if isinstance(x, Value) and x.shape]
    zipped = max((len(x.shape) for x in tiles), default=0)

    # Each index, with the number of the result's axes up to its last.
    indices: list[tuple[Value, int]] = []
    rank = end_of_tiles = 0
    for subscript in listed:
        if subscript is None:
            rank += 1
        elif isinstance(subscript, Value) and subscript.shape:
            if not end_of_tiles:
                rank = end_of_tiles = rank + zipped
            indices.append((subscript, end_of_tiles))
        elif isinstance(subscript, Value | int):
            indices.append((Value(subscript), rank))
        else:
            rank += 1
            if isinstance(subscript, slice):
                axis = len(indices)
                index = Value(np.arange(whole.lanes.shape[axis]), (whole.shape[axis],))
            else:
                index = subscript.index()
            indices.append((index, rank))

    def placed(x: Value, end: int) -> Value:
        ones = (1,) * (rank - end)
        return Value(x.lanes.astype(np.int64).reshape(x.lanes.shape + ones), x.shape + ones)

    return (*(placed(*each) for each in indices), Value(np.ones((1,) * rank, bool)))


def inside(array: Array, indices: Sequence[Array], mask: Array) -> Array:
    for index, size in zip(indices, array.shape, strict=True):
        mask = mask & (index >= 0) & (index < size)
    return np.asarray(mask)


def gather(array: Array, *indices_and_mask: Value) -> Value:
    (*indices, mask), shape = broadcast(*indices_and_mask)
    mask = inside(array, indices, mask)
    lanes = np.zeros(mask.shape, array.dtype)
    lanes[mask] = array[tuple(index[mask] for index in indices)]
    return Value(lanes, shape)


def scatter(
    array: Array, value: Operand, *indices_and_mask: Value, update: np.ufunc | None = None
) -> None:
    (stored, *indices, mask), _ = broadcast(typed(value, array.dtype), *indices_and_mask)
    mask = inside(array, indices, mask)
    where = tuple(index[mask] for index in indices)
    if update:
        update.at(array, where, stored[mask])
    else:
        array[where] = stored[mask]


class _Parts:
    def __init__(self, tile: Value, subscripts: Subscripts = ()) -> None:
        self._tile, self._subscripts = tile, subscripts

    def __getitem__(self, subscripts: Subscripts) -> "_Parts":
        return _Parts(self._tile, subscripts)

    def set(self, value: Operand) -> Value:
        lanes = self._tile.lanes.copy()
        scatter(lanes, value, *coordinates(self._subscripts, self._tile))
        return Value(lanes, self._tile.shape)
