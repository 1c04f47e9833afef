"""Tensors, and the loads, stores and atomics that reach them."""

from dataclasses import dataclass, replace

import numpy as np

from random_kernels.model.dtypes import Array, DType
from random_kernels.model.loops import Integer
from random_kernels.model.operations import where
from random_kernels.model.promotion import equals_exactly
from random_kernels.model.values import (
    Operand,
    Subscripts,
    Value,
    coordinates,
    gather,
    scatter,
    typed,
)


@dataclass(frozen=True)
class Tensor:
    # The elements that can be reached, which a store changes in place.
    array: Array
    # For each axis, the index of the array's first element. It is above 0 where a narrow starts
    # before the tensor does.
    origin: tuple[int, ...]

    def dtype(self) -> DType:
        return self.array.dtype

    def view(self, sizes: list[Integer]) -> "Tensor":
        return tensor(self.array.reshape([int(size) for size in sizes]))

    def narrow(self, axis: int, begin: Integer, length: Integer) -> "Tensor":
        first = int(begin) - self.origin[axis]
        part = slice(max(first, 0), max(first + int(length), 0))
        origin = (*self.origin[:axis], max(-first, 0), *self.origin[axis + 1 :])
        return replace(self, array=self.array[(*[slice(None)] * axis, part)], origin=origin)

    def __getitem__(self, subscripts: Subscripts) -> "Loaded":
        return Loaded(self.array, self._place(subscripts))

    def __setitem__(self, subscripts: Subscripts, value: Operand) -> None:
        scatter(self.array, value, *self._place(subscripts))

    def _place(self, subscripts: Subscripts) -> list[Value]:
        *indices, everywhere = coordinates(subscripts, Value(self.array))
        moved = [x - by if by else x for x, by in zip(indices, self.origin, strict=True)]
        return [*moved, everywhere]


def tensor(array: Array) -> Tensor:
    return Tensor(array, (0,) * array.ndim)


class Loaded(Value):
    """What a tensor's subscript gives. It remembers its place, for the functions below."""

    def __init__(self, array: Array, place: list[Value]) -> None:
        super().__init__(gather(array, *place))
        self._array, self._place = array, place

    def write(self, value: Operand, mask: Operand, update: np.ufunc | None = None) -> None:
        *indices, everywhere = self._place
        scatter(self._array, value, *indices, everywhere & mask, update=update)


def load(place: Loaded, mask: Operand, other: Operand = 0) -> Value:
    if not isinstance(other, Value) and equals_exactly(place.dtype(), other):
        other = typed(other, place.dtype())
    return where(mask, place, other)


def store(place: Loaded, value: Operand, mask: Operand = True) -> None:
    place.write(value, mask)


def atomicAdd(place: Loaded, value: Operand, mask: Operand = True, order: None = None) -> None:
    place.write(value, mask, np.add)


def atomicMax(place: Loaded, value: Operand, mask: Operand = True, order: None = None) -> None:
    place.write(value, mask, np.maximum)


def atomicMin(place: Loaded, value: Operand, mask: Operand = True, order: None = None) -> None:
    place.write(value, mask, np.minimum)


def atomicXor(place: Loaded, value: Operand, mask: Operand = True, order: None = None) -> None:
    place.write(value, mask, np.bitwise_xor)


# Tiles run one after another here, so an order changes nothing.
acquire = release = acqRel = None
signal = atomicAdd


def wait(place: Loaded, least: Operand) -> Value:
    assert (place >= least).lanes.all(), "this wait would never end"
    return place
