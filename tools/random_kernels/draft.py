"""A kernel that is being written: its text, its signature, its config and what is in scope."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from random_kernels.case import Argument, Case, Size
from random_kernels.choices import Choices

EXTENTS = (16, 1, 2, 3, 4, 5, 8, 17, 24, 32, 33, 48, 64, 65, 100, 128)
PRECISIONS = ("tf32x3", "ieee", "bf16x3", "tf32")
PID_TYPES = ("flat", "xyz", "persistent_blocked", "persistent_interleaved")


@dataclass(frozen=True)
class Axis:
    # The range, in C++.
    text: str
    block: int
    # Axes combine if these are equal: a tuned range's name, or a fixed size.
    key: str | int
    # The size of a tensor that the range would just cover.
    covers: Size
    # Bounds on the valid lanes, and on the number of tiles.
    lanes: int
    trips: int = 1
    on_grid: bool = False


Axes = tuple[Axis, ...]


@dataclass(frozen=True)
class Value:
    """A variable. Each valid lane is a whole number, at most `bound` in magnitude."""

    text: str
    dtype: str
    axes: Axes
    bound: int

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Place:
    """A part of an inout tensor that only this program instance touches."""

    tensor: Argument
    subscripts: tuple[Axis | str, ...]

    @property
    def axes(self) -> Axes:
        return tuple(x for x in self.subscripts if isinstance(x, Axis))


@dataclass
class Scope:
    ranges: list[Axis] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)


def padded_elements(axes: Sequence[Axis]) -> int:
    return math.prod(1 << (axis.block - 1).bit_length() for axis in axes)


def keys(axes: Axes) -> list[str | int]:
    return [axis.key for axis in axes]


class Draft:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.scope = Scope()
        self.arguments: list[Argument] = []
        # Tensors that no instance of this launch stores to, with the axes they were made for.
        self.readable: list[tuple[Argument, Axes]] = []
        # Those that atomics add to, past any bound.
        self.updated: set[str] = set()
        self.approximate = False
        self._lines: list[str] = []
        self._depth = 1
        self._names = 0
        self._sizes: dict[str, int] = {}
        self._dynamic: set[str] = set()

        pick, weighted = choices.pick, choices.weighted
        self._dynamic_share = pick((0, 0, 0.5, 1))
        # Round sizes and many dots, without which few cases reach the fastest paths.
        self.matrices = choices.chance(0.45)
        # Tiles and warps enough for wgmma and tcgen05.
        self.large = self.matrices and choices.chance(0.5)
        self.default_blocks = choices.chance(0.1)
        few_warps = {} if self.large else {1: 2, 2: 2}
        self.config: dict[str, Any] = {
            "num_warps": weighted({4: 4, 8: 2, 16: 1, 32: 1} | few_warps),
            "num_stages": pick((1, 2, 3, 4, 5)),
            "dot_precision": pick(PRECISIONS),
        }
        self.set("pid_type", pick((None, None, *PID_TYPES)))
        self.set("num_sm_multiplier", pick((None, None, 1, 2, 3)))
        self.set("maxnreg", weighted({None: 12, 24: 1, 64: 1, 128: 1, 256: 1}))
        policies = (None, None, ["first"], ["last", "", "first"], ["", "last"] * 3)
        self.set("reduction_loops", pick((None, None, None, [16, 8], [24, None, 4])))
        self.set("load_eviction_policies", pick(policies))
        mixed = [pick(("pointer", "tensor_descriptor")) for _ in range(8)]
        self.set("indexing", pick((None, "tensor_descriptor", "tensor_descriptor", mixed)))
        self.set("mma", pick((None, "sync", "wgmma", "tcgen05", "wgmma")))
        self.set("occupancy", weighted({None: 8, 1: 1, 2: 1, 4: 1, 16: 0.3}))
        self.threads: int = 32 * self.config["num_warps"]
        # Compiling takes time in proportion to what each thread holds.
        self.tile_budget = min(self.threads * weighted({32: 4, 16: 3, 8: 1, 64: 0.7}), 16384)
        if self.large:
            self.tile_budget = max(self.tile_budget, pick((4096, 8192, 16384)))

    def set(self, key: str, value: object) -> None:
        if value is not None:
            self.config[key] = value

    def append(self, key: str, entry: object) -> None:
        self.config.setdefault(key, []).append(entry)

    def name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def emit(self, line: str) -> None:
        self._lines.append("  " * self._depth + line)

    def let(self, expression: str, dtype: str, axes: Axes, bound: int) -> Value:
        value = Value(self.name("v"), dtype, axes, bound)
        self.emit(f"auto {value} = {expression};")
        self.scope.values.append(value)
        return value

    @contextmanager
    def block(self, header: str, ranges: Sequence[Axis], closing: str = "}") -> Iterator[None]:
        outer = self.scope
        self.scope = Scope([*outer.ranges, *ranges], list(outer.values), list(outer.places))
        self.emit(header + " {")
        self._depth += 1
        yield
        self._depth -= 1
        self.emit(closing)
        self.scope = outer

    def size(self, value: int) -> Size:
        name = self.name("N")
        self._sizes[name] = value
        if self.choices.chance(self._dynamic_share):
            self._dynamic.add(name)
        return Size(name, value)

    def declare(self, kind: str, dtype: str, shape: Sequence[Size], bound: int) -> Argument:
        """Gives the new argument, or a view with this shape of one that has another."""
        prefix = {"input": "x", "output": "y", "inout": "z", "scalar": "s"}[kind]
        argument = Argument(self.name(prefix), kind, dtype, tuple(shape), bound)
        if not (self.choices.chance(0.08) and len(shape) > 1):
            self.arguments.append(argument)
            return argument
        *outer, a, b = shape
        merged = Size(f"{a.text} * {b.text}", a.value * b.value)
        self.arguments.append(replace(argument, shape=(*outer, merged)))
        sizes = ", ".join(size.text for size in shape)
        return replace(argument, name=f"{argument.name}.view({{{sizes}}})")

    def finish(self, arch: str) -> Case:
        signature = [argument.declaration() for argument in self.arguments]
        if self._sizes:
            quoted = ", ".join(f'"{name}"' for name in self._sizes)
            signature.insert(0, f"auto [{', '.join(self._sizes)}] = hl::dims({quoted});")
        head = ["#include <tilec/hl.h>", "using hl::all, hl::newaxis;", "", "HL_KERNEL(drawn) {"]
        source = "\n".join([*head, *("  " + line for line in signature), *self._lines, "}\n"])

        revealed = {size.text for argument in self.arguments for size in argument.shape}
        fixed = {n: value for n, value in self._sizes.items() if n not in self._dynamic & revealed}
        if self.default_blocks:
            self.config.pop("block_sizes", None)
        config = {
            key: value
            for key, value in self.config.items()
            if not isinstance(value, list) or any(entry is not None for entry in value)
        }
        arguments = tuple(self.arguments)
        return Case(
            self.choices.seed, source, arguments, self._sizes, fixed, arch, config, self.approximate
        )
