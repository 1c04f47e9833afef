"""A kernel with all that it takes to run it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from random_kernels import edges
from random_kernels.model.dtypes import BY_NAME, Array, convert

FLOATS = ("f32", "f16", "bf16")
INTEGERS = ("i32", "i64")
BOOL = "boolean"
# How often each is drawn.
ARCH_WEIGHTS = {
    "sm_90a": 4,
    "sm_80": 1,
    "sm_86": 1,
    "sm_89": 1,
    "sm_100a": 4,
    "sm_100f": 1,
    "sm_120": 1,
    "sm_120f": 1,
}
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
    # Whether it has, instead, any values of its dtype, and above all those at the edges.
    extreme: bool = False

    @property
    def sizes(self) -> list[int]:
        return [size.value for size in self.shape]

    def declaration(self) -> str:
        sizes = ", ".join(size.text for size in self.shape)
        shape = "" if self.kind == "scalar" else f", {{{sizes}}}"
        return f'auto {self.name} = hl::{self.kind}("{self.name}", hl::{self.dtype}{shape});'

    def draw(self, rng: np.random.Generator, whole: bool) -> Array:
        if self.extreme:
            return edges.draw(rng, BY_NAME[self.dtype], self.sizes)
        if self.dtype == BOOL:
            numbers = np.asarray(rng.integers(0, 2, self.sizes))
        elif whole or self.dtype in INTEGERS:
            numbers = np.asarray(rng.integers(-self.bound, self.bound + 1, self.sizes))
        else:
            numbers = np.asarray(rng.uniform(-self.bound, self.bound, self.sizes))
        return convert(numbers, BY_NAME[self.dtype])


@dataclass(frozen=True)
class Case:
    seed: int
    source: str
    # The same kernel as a Python function over `random_kernels.model`.
    meaning: str
    arguments: tuple[Argument, ...]
    sizes: dict[str, int]
    fixed: dict[str, int]
    arch: str
    config: dict[str, Any]
    # Whether it has a dot or an approximate function, whose last bits a GPU may choose.
    approximate: bool
    # The line that the language makes an error, if there is one.
    mistake: int | None

    @property
    def results(self) -> list[Argument]:
        return [x for x in self.arguments if x.kind in ("output", "inout")]

    def inputs(self, whole: bool) -> dict[str, Array]:
        """On whole numbers every result is exact, whatever the order of its sums."""
        rng = np.random.default_rng(self.seed)
        return {x.name: x.draw(rng, whole) for x in self.arguments if x.kind != "output"}
