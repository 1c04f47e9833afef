"""Operations on mixed dtypes, sizes and literals, at the edges of what each dtype holds.

Their results may round, wrap or be infinite, so none goes into a sum of floats or an index. Each is
stored at once, and a second use keeps a product from being fused.
"""

from typing import Any

import numpy as np

from random_kernels import edges, ranges
from random_kernels.case import BOOL
from random_kernels.draft import Draft
from random_kernels.meaning import try_out
from random_kernels.model import dtypes, loops
from random_kernels.model.tensors import tensor
from random_kernels.model.values import Value

DTYPES: dict[str, float] = {"f16": 5, "bf16": 3, "f32": 2, "e4m3": 1, "e5m2": 1, "i32": 3, "i64": 2}
DTYPES |= {"i8": 1, "u8": 1, BOOL: 1}
DTYPES |= {"i16": 0.7, "u16": 0.7, "u32": 1.5, "u64": 1.5, "f64": 1.5, "e8m0": 0.7}
# A tensor of e2m1 has rules of its own, so only conversions make it here.
RESULTS = DTYPES | {"e2m1": 2}
SIZES = (70_000, 257, 2049, 65_504, 65_520, 16_842_753, 2**31, 2**40)
# A size is dynamic only if a tensor reveals it, and none is made longer than this.
LONGEST_TENSOR = 70_000

# In these, `x` is a tile, and `a` and `b` are `x` and any other operand, in either order.
ARITHMETIC = (
    "{a} * {b}",
    "{a} + {b}",
    "{a} - {b}",
    "{a} / {b}",
    "hl::maximum({a}, {b})",
    "hl::minimum({a}, {b})",
    "hl::clamp({x}, {b}, {literal})",
)
COMPARISONS = tuple(f"{{a}} {operator} {{b}}" for operator in ("<", "<=", ">", ">=", "==", "!="))
SELECTIONS = ("hl::where({mask}, {a}, {b})", "hl::load({place}, {mask}, {other})")
CONVERSIONS = ("{x}.to(hl::{dtype})", "hl::full({{{axis}}}, {literal}, hl::{own})")
UNARY = (
    "-{x}",
    "hl::abs({x})",
    "hl::relu({x})",
    "hl::floor({x})",
    "hl::amax({x}, 0)",
    "hl::amin({x}, 0)",
    "hl::argmax({x}, 0)",
)
ON_INTEGERS = tuple(f"{{a}} {operator} {{b}}" for operator in ("&", "|", "^", "<<", ">>", "%"))
ON_INTEGERS += ("hl::floordiv({a}, {b})", "hl::cdiv({a}, {b})", "hl::pow({x}, {exponent})", "~{x}")
ON_INTEGERS += ("hl::sum({x}, 0)", "hl::cumsum({x}, 0)")
ON_INTEGERS += (
    "hl::amax(hl::bitcast({x}, hl::i8), -1)",
    "hl::bitcast(hl::bitcast({x}, hl::u8), hl::{own})",
)
DIVISIONS = ("{a} / {b}", "{a} % {b}", "hl::floordiv({a}, {b})", "hl::cdiv({a}, {b})")


def write(draft: Draft) -> None:
    mixture = Mixture(draft)
    steps = {mixture.operate: 8, mixture.store_literal: 1, mixture.carry_literal: 1}
    for _ in range(10):
        with draft.choices.branch():
            if draft.choices.chance(0.8):
                draft.choices.weighted(steps)()


class Mixture:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._choices = draft, draft.choices
        self._axis = ranges.any_axis(draft, 64)
        self._range = draft.variable("q", self._axis.text, "auto")
        self._mask = f"{self._range}.index() % 3 != 0"
        # Stand-ins for what has been declared, on which the model says what dtype a result has.
        self._names: dict[str, Any] = {self._range: loops.slice(0, 1)}
        self._tiles: list[str] = []

    def operate(self) -> None:
        expression = self._expression()
        if self._try(expression) is not None:
            self._store(self._let(expression))

    def store_literal(self) -> None:
        dtype = self._choices.weighted(DTYPES)
        self._draft.statement(f"{self._output(dtype)} = {self._literal(dtype)}")

    def carry_literal(self) -> None:
        x = self._let(self._tile())
        literal = self._literal(self._dtype(x))
        if self._try(f"hl::carry({x}, {literal})") is not None:
            with self._draft.when(f"{self._range}.begin() % 3 == 0"):
                self._draft.assign(x, literal)
        self._store(x)

    def _try(self, expression: str) -> Value | None:
        return try_out(expression, self._names)

    def _dtype(self, expression: str) -> str:
        """A literal that is an error counts as the f32 that it failed to be."""
        result = self._try(expression)
        return "f32" if result is None else dtypes.NAMES[result.dtype()]

    def _is_float(self, expression: str) -> bool:
        return dtypes.BY_NAME[self._dtype(expression)] in dtypes.FLOATS

    def _let(self, expression: str) -> str:
        name = self._draft.variable("e", expression, "auto")
        self._names[name] = self._try(expression)
        if self._names[name].shape:
            self._tiles.append(name)
        return name

    def _place(self, dtype: str) -> str:
        x = self._draft.declare_extreme("input", dtype, [self._axis.covers])
        self._names[x.name] = tensor(np.zeros(1, dtypes.BY_NAME[dtype]))
        return f"{x.name}[{self._range}]"

    def _tile(self) -> str:
        with self._choices.branch():
            if self._choices.chance(0.3) and self._tiles:
                return self._choices.pick(self._tiles)
            return self._let(self._place(self._choices.weighted(DTYPES)))

    def _literal(self, beside: str) -> str:
        choices = self._choices
        with choices.branch():
            near = edges.of(dtypes.BY_NAME[beside])
            text = edges.in_cpp(
                choices.pick(choices.pick((near, near, edges.HUGE_AND_TINY, edges.ORDINARY)))
            )
            is_short = text in ("0.1", "0.001", "1e-06", "1e+19", "1e-30")
            return text + "F" if is_short and choices.chance(0.5) else text

    def _size(self) -> str:
        size = self._draft.size(self._choices.pick(SIZES))
        if size.value <= LONGEST_TENSOR:
            self._draft.declare("input", BOOL, [size], 1)
        self._names[size.text] = Value(size.value)
        return self._choices.pick((size.text, f"({self._range}.index() + {size.text})"))

    def _scalar(self) -> str:
        scalar = self._draft.declare_extreme("scalar", self._choices.weighted(DTYPES), ())
        self._names[scalar.name] = Value(np.zeros((), dtypes.BY_NAME[scalar.dtype]))
        return scalar.name

    def _other(self, beside: str) -> str:
        with self._choices.branch():
            make = self._choices.weighted({None: 7, self._tile: 3, self._size: 2, self._scalar: 1})
            return make() if make else self._literal(beside)

    def _expression(self) -> str:
        choices, x = self._choices, self._tile()
        own = self._dtype(x)
        other = self._other(own)
        a, b = choices.pick(((x, other), (x, other), (other, x)))
        on_integers = not (self._is_float(a) or self._is_float(b))
        groups = {ARITHMETIC: 6, COMPARISONS: 2, SELECTIONS: 2, CONVERSIONS: 1.5, UNARY: 1.5}
        form = choices.pick(choices.weighted(groups | {ON_INTEGERS: 8 * on_integers}))
        if on_integers and form in DIVISIONS:
            b = f"({b} | 1)"
        return form.format(
            x=x,
            a=a,
            b=b,
            other=other,
            own=own,
            axis=self._range,
            mask=self._mask,
            literal=self._literal(own),
            dtype=choices.weighted(RESULTS),
            exponent=choices.pick((2, 0, 1, 3, 5, 64)),
            place=self._place(own if own in DTYPES else "e4m3") if "{place}" in form else "",
        )

    def _output(self, dtype: str) -> str:
        with self._choices.branch():
            place = ranges.new_place(self._draft, "output", dtype, (self._axis,), 0)
            return ranges.access(self._draft, place)

    def _store(self, x: str) -> None:
        """Under a mask that is false if the tracer gives the value another dtype than the model."""
        dtype = "i64" if not self._is_float(x) else "f64" if self._dtype(x) == "f64" else "f32"
        dtype = self._choices.weighted(DTYPES) if self._choices.chance(0.25) else dtype
        mask = f"{x}.dtype() == hl::{self._dtype(x)}"
        self._draft.statement(f"hl::store({self._output(dtype)}, {x}, {mask})")
