"""A kernel that is being written: its text, meaning, signature and config, and what is in scope."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from random_kernels.case import Argument, Case, Size
from random_kernels.choices import Choices
from random_kernels.meaning import HEAD, in_python

EXTENTS = (16, 1, 2, 3, 4, 5, 8, 17, 24, 32, 33, 48, 64, 65, 100, 128)
PRECISIONS = ("tf32x3", "ieee", "bf16x3", "tf32")
PID_TYPES = ("flat", "xyz", "persistent_blocked", "persistent_interleaved")
PREFIXES = {"input": "x", "output": "y", "inout": "z", "scalar": "s"}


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
        # Which line of the body is an error.
        self.mistake: int | None = None
        self._lines: list[str] = []
        self._meaning: list[str] = []
        self._depth = 1
        # The depth at which each variable that may be assigned was declared.
        self._declared: dict[str, int] = {}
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
        self.set("atomic_indexing", pick((None, "tensor_descriptor", "pointer")))
        self.set("epilogue_subtile", pick((None, None, 2, 4, 8)))
        self.set("num_ctas", weighted({None: 4, 2: 3, 4: 1}))
        self.set("cluster_reductions", pick((None, True, False)))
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

    def emit(self, line: str, meaning: str) -> None:
        self._lines.append("  " * self._depth + line)
        self._meaning.append("    " * self._depth + meaning)

    def mark_mistake(self) -> None:
        """The last line is one that the language makes an error."""
        self.mistake = len(self._lines)
        self._lines[-1] += " // An error."
        self._meaning[-1] += "  # An error."

    def statement(self, text: str) -> None:
        self.emit(f"{text};", in_python(text))

    def variable(self, prefix: str, initial: object, cpp_type: str = "hl::Value") -> str:
        name, meaning = self.name(prefix), in_python(str(initial))
        self._declared[name] = self._depth
        meaning = f"hl.Value({meaning})" if cpp_type == "hl::Value" else meaning
        self.emit(f"{cpp_type} {name} = {initial};", f"{name} = {meaning}")
        return name

    def pair(self, prefix: str, first: str, second: str) -> list[str]:
        """Two variables that are the elements of an array."""
        name, elements = self.name(prefix), f"{{{first}, {second}}}"
        self.emit(f"std::array {name}{elements};", f"{name} = {in_python(elements)}")
        variables = [f"{name}[0]", f"{name}[1]"]
        self._declared |= dict.fromkeys(variables, self._depth)
        return variables

    def is_outer(self, variable: str) -> bool:
        """Whether a loop or condition has begun since the variable was declared."""
        return self._declared[variable] < self._depth

    def _assigned(self, variable: str, meaning: str) -> str:
        """What the variable holds after it is assigned that, in Python."""
        return f"hl.carry({variable}, {meaning})" if self.is_outer(variable) else meaning

    def assign(self, variable: str, expression: object, operator: str = "") -> None:
        meaning = in_python(f"{variable} {operator} {expression}" if operator else str(expression))
        self.emit(
            f"{variable} {operator}= {expression};",
            f"{variable} = {self._assigned(variable, meaning)}",
        )

    def swap(self, a: str, b: str) -> None:
        swapped = f"{self._assigned(a, b)}, {self._assigned(b, a)}"
        self.emit(f"std::swap({a}, {b});", f"{a}, {b} = {swapped}")

    def let(self, expression: str, dtype: str, axes: Axes, bound: int) -> Value:
        value = Value(self.name("v"), dtype, axes, bound)
        self.emit(f"auto {value} = {expression};", f"{value} = {in_python(expression)}")
        self.scope.values.append(value)
        return value

    @contextmanager
    def block(
        self, header: str, meaning: str, ranges: Sequence[Axis] = (), closing: str = "}"
    ) -> Iterator[None]:
        outer = self.scope
        self.scope = Scope([*outer.ranges, *ranges], list(outer.values), list(outer.places))
        self.emit(header + " {", meaning + ":")
        self._depth += 1
        start = len(self._meaning)
        yield
        if len(self._meaning) == start:
            self._meaning.append("    " * self._depth + "pass")
        self._depth -= 1
        self._lines.append("  " * self._depth + closing)
        self.scope = outer

    def when(self, condition: object, has_otherwise: bool = False) -> AbstractContextManager[None]:
        meaning = f"if {in_python(str(condition))}"
        return self.block(
            f"hl::when({condition}, [&]", meaning, closing="}," if has_otherwise else "});"
        )

    def otherwise(self) -> AbstractContextManager[None]:
        return self.block("[&]", "else", closing="});")

    @contextmanager
    def while_loop(self, trips: str) -> Iterator[None]:
        counter = self.variable("k", trips)
        header = f"hl::whileLoop([&] {{ return {counter} > 0; }}, [&]"
        with self.block(header, f"while {counter} > 0", closing="});"):
            yield
            self.assign(counter, 1, "-")

    def size(self, value: int) -> Size:
        name = self.name("N")
        self._sizes[name] = value
        if self.choices.chance(self._dynamic_share):
            self._dynamic.add(name)
        return Size(name, value)

    def declare_extreme(self, kind: str, dtype: str, shape: Sequence[Size]) -> Argument:
        argument = Argument(self.name(PREFIXES[kind]), kind, dtype, tuple(shape), 0, extreme=True)
        self.arguments.append(argument)
        return argument

    def declare(self, kind: str, dtype: str, shape: Sequence[Size], bound: int) -> Argument:
        """Gives the new argument, or a view with this shape of one that has another."""
        argument = Argument(self.name(PREFIXES[kind]), kind, dtype, tuple(shape), bound)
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
        parameters = [*self._sizes, *(argument.name for argument in self.arguments), "blocks"]
        meaning = "\n".join([HEAD, f"def drawn({', '.join(parameters)}):", *self._meaning, ""])

        revealed = {size.text for argument in self.arguments for size in argument.shape}
        fixed = {n: value for n, value in self._sizes.items() if n not in self._dynamic & revealed}
        if self.default_blocks:
            self.config.pop("block_sizes", None)
        config = {
            key: value
            for key, value in self.config.items()
            if not isinstance(value, list) or any(entry is not None for entry in value)
        }
        return Case(
            self.choices.seed,
            source,
            meaning,
            tuple(self.arguments),
            self._sizes,
            fixed,
            arch,
            config,
            self.approximate,
            None if self.mistake is None else len(head) + len(signature) + self.mistake,
        )
