"""A kernel with all that it takes to run it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOATS = ("f32", "f16", "bf16")
INTEGERS = ("i32", "i64")
BOOL = "boolean"
# How often each is drawn.
ARCH_WEIGHTS = {"sm_90a": 3, "sm_80": 1, "sm_100a": 3, "sm_100f": 1, "sm_120": 1}
ARCHS = tuple(ARCH_WEIGHTS)


@dataclass(frozen=True)
class Size:
    # A size's name or a literal.
    text: str
    value: int


@dataclass(frozen=True)
class Argument:
    name: str
    # input, output, inout or scalar.
    kind: str
    dtype: str
    shape: tuple[Size, ...]
    # No element is ever larger in magnitude.
    bound: int

    def declaration(self) -> str:
        sizes = ", ".join(size.text for size in self.shape)
        shape = "" if self.kind == "scalar" else f", {{{sizes}}}"
        return f'auto {self.name} = hl::{self.kind}("{self.name}", hl::{self.dtype}{shape});'

    def draw(self, rng: np.random.Generator, whole: bool) -> Array:
        shape = [size.value for size in self.shape]
        if self.dtype == BOOL:
            return np.asarray(rng.integers(0, 2, shape), bool)
        if whole or self.dtype in INTEGERS:
            return np.asarray(rng.integers(-self.bound, self.bound + 1, shape), np.int32)
        return np.asarray(rng.uniform(-self.bound, self.bound, shape), np.float32)


@dataclass(frozen=True)
class Case:
    seed: int
    source: str
    arguments: tuple[Argument, ...]
    sizes: dict[str, int]
    fixed: dict[str, int]
    arch: str
    config: dict[str, Any]
    # Whether it has a dot or an approximate function, whose last bits a GPU may choose.
    approximate: bool

    def inputs(self, whole: bool) -> dict[str, Array]:
        """On whole numbers every result is exact, whatever the order of its sums."""
        rng = np.random.default_rng(self.seed)
        return {x.name: x.draw(rng, whole) for x in self.arguments if x.kind != "output"}
