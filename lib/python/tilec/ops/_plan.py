"""What an op does with arguments of one layout: which arrays it makes, and what it launches.

A planner takes a `Plan` and the call's arguments, with an `Operand` for each array. It sees no
data, so `_core.Plans` replays its plan for all later calls with the same numbers and layouts.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tilec._arrays import Library, library_of
from tilec.ops import _kernels
from tilec.ops._errors import ArgumentError

_VECTOR_BYTES = 16
_BYTES = {"bool": 1, "bf16": 2, "f16": 2, "f32": 4, "i32": 4, "i64": 8}


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(max(size, 1) for size in shape[i + 1 :]) for i in range(len(shape)))


def _swapped(items: Sequence[int], first: int, second: int) -> tuple[int, ...]:
    result = list(items)
    result[first], result[second] = result[second], result[first]
    return tuple(result)


@dataclass(frozen=True)
class Operand:
    """A view of an argument, or of an array that the plan makes. It costs a call nothing."""

    # Which of the call's values it is a view of, and that value's class.
    source: int
    kind: type
    dtype: str
    shape: tuple[int, ...]
    # In elements, as `offset` is.
    strides: tuple[int, ...]
    offset: int = 0
    # The address of the source, modulo the bytes of a vector.
    misalignment: int = 0
    # Takes the same view of a real array, which a copy needs.
    of: Callable[[Any], Any] = lambda array: array

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def starts_aligned(self) -> bool:
        return (self.misalignment + self.offset * _BYTES[self.dtype]) % _VECTOR_BYTES == 0

    @property
    def steps(self) -> list[int]:
        """The strides of the axes that have more than one element."""
        return [stride for size, stride in zip(self.shape, self.strides, strict=True) if size > 1]

    @property
    def is_dense(self) -> bool:
        return (
            0 in self.shape or self.steps == replace(self, strides=dense_strides(self.shape)).steps
        )

    @property
    def has_aligned_rows(self) -> bool:
        rows = replace(self, shape=self.shape[:-1], strides=self.strides[:-1])
        pitch = math.gcd(*rows.steps) * _BYTES[self.dtype]
        return self.strides[-1] == 1 and pitch % _VECTOR_BYTES == 0

    def _then(self, view: Callable[[Any], Any], **changes: Any) -> "Operand":
        return replace(self, of=lambda array: view(self.of(array)), **changes)

    def swapaxes(self, first: int, second: int) -> "Operand":
        return self._then(
            lambda array: array.swapaxes(first, second),
            shape=_swapped(self.shape, first, second),
            strides=_swapped(self.strides, first, second),
        )

    def narrow(self, axis: int, begin: int, length: int) -> "Operand":
        return self._then(
            lambda array: array[(slice(None),) * axis + (slice(begin, begin + length),)],
            shape=(*self.shape[:axis], length, *self.shape[axis + 1 :]),
            offset=self.offset + begin * self.strides[axis],
        )

    def unflatten(self, axis: int, outer: int, inner: int) -> "Operand":
        shape = *self.shape[:axis], outer, inner, *self.shape[axis + 1 :]
        strides = *self.strides[:axis], self.strides[axis] * inner, *self.strides[axis:]
        return self._then(lambda array: array.reshape(shape), shape=shape, strides=strides)

    def restrided(self, shape: Sequence[int], strides: Sequence[int]) -> "Operand":
        """The result cannot be copied, so it must go to a kernel as it is."""
        return replace(self, shape=tuple(shape), strides=tuple(strides))


class Plan:
    def __init__(self, names: Sequence[str], arguments: Sequence[Any]) -> None:
        self._calls: list[tuple[Callable[[Any], Any], int]] = []
        self._launches: list[tuple[_kernels.Request, dict[str, Any]]] = []
        self._names, self._given = names, arguments
        self.arguments = [self._described(*each) for each in enumerate(arguments)]

    @staticmethod
    def _described(source: int, array: Any) -> Any:
        kind: type = type(array)
        library = library_of(kind)
        if library is None:
            return array
        return Operand(
            source,
            type(array),
            library.name_of(array.dtype),
            tuple(array.shape),
            tuple(library.strides(array)),
            misalignment=library.address(array) % _VECTOR_BYTES,
        )

    def _library(self, operand: Operand) -> Library:
        library = library_of(operand.kind)
        assert library is not None
        return library

    def _first(self) -> Operand:
        return next(each for each in self.arguments if isinstance(each, Operand))

    def _made(
        self, function: Callable[[Any], Any], source: Operand, shape: Sequence[int], dtype: str
    ) -> Operand:
        """`function` gives the new array from the source's."""
        self._calls.append((function, source.source))
        number = len(self._given) + len(self._calls) - 1
        return Operand(number, source.kind, dtype, tuple(shape), dense_strides(shape))

    def empty(
        self, beside: Operand, shape: Sequence[int], dtype: str, *, swap: Sequence[int] = (0, 0)
    ) -> Operand:
        """A new array, which would be dense if the two axes in `swap` changed places.

        `beside` is one of the arguments, and best one that has the same layout.
        """
        strides = _swapped(dense_strides(_swapped(shape, *swap)), *swap)
        library, array = self._library(beside), self._given[beside.source]
        allocate = library.allocator(array, shape, strides, dtype)
        return replace(self._made(allocate, beside, shape, dtype), strides=strides)

    def full(self, shape: Sequence[int], value: float, dtype: str) -> Operand:
        beside = self._first()
        library = self._library(beside)

        def make(array: Any) -> Any:
            result = library.empty(shape, dtype, library.ordinal(array))
            result[...] = value
            return result

        return self._made(make, beside, shape, dtype)

    def multiples(self, step: int, count: int) -> Operand:
        """0, step, 2 * step and so on, as i32."""
        beside = self._first()
        library = self._library(beside)
        return self._made(
            lambda array: library.multiples(step, count, library.ordinal(array)),
            beside,
            [count],
            "i32",
        )

    def copy(self, x: Operand) -> Operand:
        library = self._library(x)
        return self._made(lambda array: library.copy(x.of(array)), x, x.shape, x.dtype)

    def started(self, x: Operand) -> Operand:
        """A kernel's fast variant needs every argument to start on 16 bytes."""
        return x if x.starts_aligned else self.copy(x)

    def packed(self, x: Operand) -> Operand:
        return x if x.starts_aligned and x.is_dense else self.copy(x)

    def aligned(self, x: Operand) -> Operand:
        """Like `packed`, but it also keeps rows that are each packed, and that TMA can read."""
        fits = x.starts_aligned and x.has_aligned_rows and min(x.steps, default=1) > 0
        return x if fits else self.packed(x)

    def integers(self, x: Operand) -> Operand:
        """As i32. One that is too wide for that stays outside every array."""
        if x.dtype == "i32":
            return self.started(x)
        library = self._library(x)

        def narrowed(array: Any) -> Any:
            return library.packed(library.converted(x.of(array).clip(-(2**31), 2**31 - 1), "i32"))

        return self._made(narrowed, x, x.shape, "i32")

    def offsets(self, x: Operand) -> Operand:
        return self.packed(self.integers(x))

    def flatten(self, x: Operand, axis: int = 0) -> Operand:
        """Merges an axis with the next, in a copy if their strides do not allow it."""
        (outer, inner), (pitch, stride) = x.shape[axis : axis + 2], x.strides[axis : axis + 2]
        if outer > 1 and inner > 1 and pitch != stride * inner:
            return self.flatten(self.copy(x), axis)
        shape = *x.shape[:axis], outer * inner, *x.shape[axis + 2 :]
        strides = *x.strides[:axis], pitch if inner == 1 else stride, *x.strides[axis + 2 :]
        return x._then(lambda array: array.reshape(shape), shape=shape, strides=strides)

    def named(self, name: str) -> Any:
        return self.arguments[self._names.index(name)]

    def name_of(self, x: Operand) -> str:
        return self._names[x.source]

    def first(self, x: Operand, count: int, name_of: Operand | None = None) -> Operand:
        """Servers pass buffers that are longer than their batch."""
        if x.shape[0] < count:
            name = self.name_of(name_of or x)
            raise ArgumentError(
                f"argument '{name}' has {x.shape[0]} rows, expected {count} or more"
            )
        return x.narrow(0, 0, count)

    def require_dense(self, x: Operand) -> None:
        if not x.is_dense:
            raise ArgumentError(f"argument '{self.name_of(x)}' is written, and must be contiguous")

    def writes(self, *operands: Operand | None) -> None:
        """Says that the op writes these in place."""
        for x in operands:
            if x and x.source < len(self._given) and (note := self._library(x).note_write()):
                self._calls.append((note, x.source))

    def launch(
        self,
        op: str,
        settings: Mapping[str, Any],
        arguments: Mapping[str, Any],
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        """Leaves out arguments that are None. Of `sizes`, it compiles in those of a table's row."""
        request = _kernels.Request(
            op, frozenset(settings.items()), frozenset((sizes or {}).items())
        )
        self._launches.append((request, {k: x for k, x in arguments.items() if x is not None}))

    @property
    def requests(self) -> list[_kernels.Request]:
        return [request for request, _ in self._launches]

    def _ordinal(self) -> int:
        first = self._first()
        ordinals = {
            self.name_of(x): self._library(x).ordinal(self._given[x.source])
            for x in self.arguments
            if isinstance(x, Operand)
        }
        ordinal = ordinals[self.name_of(first)]
        for name, other in ordinals.items():
            if other != ordinal:
                here, there = ("the CPU" if n < 0 else f"GPU {n}" for n in (other, ordinal))
                raise ArgumentError(
                    f"argument '{name}' is on {here}, but '{self.name_of(first)}' is on {there}"
                )
        return ordinal

    def steps(self, results: Sequence[Operand | None]) -> Any:
        """Compiles the kernels, and gives the calls, the launches and the results' values."""

        def spelled(x: Any) -> Any:
            if not isinstance(x, Operand):
                return x
            return x.source, x.offset * _BYTES[x.dtype], x.shape, x.strides

        ordinal, launches = self._ordinal(), []
        for request, arguments in self._launches:
            kernel = _kernels.kernel_on(ordinal, request)
            launches.append((kernel, [spelled(x) for x in kernel._match(**arguments)]))
        return self._calls, launches, [x.source if x else -1 for x in results]
