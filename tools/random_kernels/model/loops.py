"""Ranges, and the loops that give them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from random_kernels.model.values import Value

Integer = Value | int


@dataclass(frozen=True)
class Range:
    first: int
    # Of the block's lanes, how many are valid.
    valid: int
    block: int
    number: int = 0

    def begin(self) -> Value:
        return Value(self.first)

    def end(self) -> Value:
        return Value(self.first + self.valid)

    def id(self) -> Value:
        return Value(self.number)

    def index(self) -> Value:
        return Value(self.first + np.arange(self.valid), (self.block,))

    def __add__(self, by: Integer) -> "Range":
        return replace(self, first=self.first + int(by))

    def __sub__(self, by: Integer) -> "Range":
        return replace(self, first=self.first - int(by))


@dataclass(frozen=True)
class Span:
    begin: int
    end: int


def slice(begin: Integer, length: int) -> Range:
    return Range(int(begin), length, length)


def span(begin: Integer, end: Integer) -> Span:
    return Span(int(begin), int(end))


def grid(bound: Span | Integer) -> Iterator[Value]:
    return (each.begin() for each in tile(bound, 1))


def tile(bound: Any, block: Any) -> Iterator[Any]:
    """A range for each tile. Given lists of bounds and blocks, a tuple of them."""
    if isinstance(bound, list):
        yield from itertools.product(*map(tile, bound, block))
        return
    whole = bound if isinstance(bound, Span) else span(0, bound)
    for number, first in enumerate(range(whole.begin, whole.end, block)):
        yield Range(first, min(block, whole.end - first), block, number)
