"""Ranges, spans, tensors and values that are copied, assigned and swapped, in nested scopes.

Now and then a variable is folded into a checksum, which is what the kernel stores.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from random_kernels import indices, ranges
from random_kernels.case import Argument
from random_kernels.draft import Draft, Value
from random_kernels.values import Wanted, along, store, value

# The first letter of a variable's name, for each kind of handle.
RANGE, TENSOR, VALUE, SPAN = "q", "t", "c", "p"
MODULUS = 1009
DEEPEST = 3


def write(draft: Draft) -> None:
    handles = Handles(draft)
    for kind, chance in {RANGE: 0.7, TENSOR: 0.5, VALUE: 0.5, SPAN: 0.25}.items():
        with draft.choices.branch():
            if draft.choices.chance(chance):
                handles.declare_two(kind)
    handles.write_statements(5)
    handles.finish()


@dataclass
class _Body:
    """A loop or condition, or what lies around them all."""

    is_loop: bool
    variables: list[str] = field(default_factory=list)
    # The tensor variables that it has used so far, with the bodies inside it.
    read: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)


class Handles:
    """Tensors are not carried, so this never lets an assignment to one be seen outside its body."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._choices = draft, draft.choices
        with self._choices.branch():
            # The range variables stand for the last axis.
            self.axis = ranges.any_axis(draft, 64)
            rows = [ranges.new_slice(draft, 8)] if self._choices.chance(0.3) else []
            self._axes = (*rows, self.axis)
            self._dtype = self._choices.pick(("i32", "f32", "f16", "i64"))
            self._tensors = [self._new_input(), self._new_input()]
        self.inputs = [x.name for x in self._tensors]
        shape = ", ".join(axis.text for axis in self._axes)
        self._checksum = draft.variable("h", f"hl::full({{{shape}}}, 0, hl::i32)")
        self._bodies = [_Body(is_loop=False)]
        # The tensor variables that were last assigned in a body that has ended.
        self._stale: set[str] = set()

    def declare_two(self, kind: str) -> None:
        first, second = self._source(kind, scalar=False), self._source(kind, scalar=False)
        if self._choices.chance(0.25):
            self._bodies[-1].variables += self._draft.pair(kind, first, second)
        else:
            self._declare(kind, first)
            self._declare(kind, second)

    def write_statements(self, most: int) -> None:
        nests = 3 / len(self._bodies) * (len(self._bodies) <= DEEPEST)
        changes = 1 if len(self._bodies) == 1 else 3
        actions = {self.observe: 1.5, self._assign: changes, self._swap: changes / 2}
        actions |= {self._copy: 0.5, self._nest: nests}
        for _ in range(most):
            with self._choices.branch():
                if self._choices.chance(0.8) and (variables := self._variables()):
                    self._choices.weighted(actions)(self._choices.pick(variables))

    def finish(self) -> None:
        for variable in self._variables():
            with self._choices.branch():
                self.observe(variable)
        store(self._draft, Value(self._checksum, "i32", self._axes, MODULUS), self._axes, "i32")

    def observe(self, variable: str) -> None:
        kind = variable[0]
        if variable in self._stale:
            return
        if kind == SPAN:
            index = self._draft.name("i")
            header = f"for (auto {index} : hl::grid({variable}))"
            with self._draft.block(header, f"for {index} in hl.grid({variable})"):
                self._fold(f"({index} + 1)")
        elif kind == RANGE:
            index = along(f"{variable}.index()", [False] * (len(self._axes) - 1) + [True])
            terms = [index, f"{variable}.begin()", f"{variable}.end()"]
            terms += [] if self._is_slice() else [f"{variable}.id()"]
            term = self._choices.pick(terms) if self._choices.chance(0.4) else None
            self._fold(term or self._load(self._handle(TENSOR), variable))
        elif kind == TENSOR:
            self._fold(self._load(self._read(variable), self._handle(RANGE)))
        else:
            self._fold(variable)

    @contextmanager
    def scope(self, form: str) -> Iterator[None]:
        """The form is "for", "while", "when", or "either", which an "otherwise" must follow."""
        with self._block(form):
            self._bodies.append(_Body(is_loop=form in ("for", "while")))
            yield
            assigned = self._bodies.pop().assigned
        self._stale |= assigned
        self._bodies[-1].assigned |= assigned

    def _block(self, form: str) -> AbstractContextManager[object]:
        draft = self._draft
        if form == "for":
            return ranges.loop(draft, 1, 8)
        if form == "otherwise":
            return draft.otherwise()
        number = f"({indices.arithmetic(draft, 1)} + {self._choices.pick((2, 1))})"
        if form == "while":
            return draft.while_loop(f"hl::abs{number} % 3")
        return draft.when(f"{number} % 2 == 0", has_otherwise=form == "either")

    def _new_input(self) -> Argument:
        shape = [ranges.size_near(self._draft, axis.covers) for axis in self._axes]
        return self._draft.declare("input", self._dtype, shape, 50)

    def _is_slice(self) -> bool:
        return self.axis.text.startswith("hl::slice")

    def _variables(self, kind: str = "") -> list[str]:
        return [x for body in self._bodies for x in body.variables if x.startswith(kind)]

    def _declare(self, kind: str, initial: str) -> None:
        self._bodies[-1].variables.append(self._draft.variable(kind, initial, "auto"))

    def _read(self, variable: str) -> str:
        for body in self._bodies:
            body.read.add(variable)
        return variable

    def _handle(self, kind: str) -> str:
        """A variable of that kind, or else a range or tensor that never changes."""
        constants = {RANGE: [self.axis.text], TENSOR: self.inputs}.get(kind, [])
        variables = [x for x in self._variables(kind) if x not in self._stale]
        return self._read(self._choices.pick([*constants, *3 * variables]))

    def _load(self, tensor: str, last: str) -> str:
        return f"{tensor}[{', '.join([*(axis.text for axis in self._axes[:-1]), last])}]"

    def _fold(self, term: str) -> None:
        checksum = self._checksum
        self._draft.assign(checksum, f"({checksum} * 3 + {term}.to(hl::i32)) % {MODULUS}")

    def _source(self, kind: str, scalar: bool) -> str:
        """What a variable of that kind may be given. A carried value may be given a scalar."""
        draft, choices = self._draft, self._choices
        with choices.branch():
            if choices.chance(0.3) and (self._variables(kind) or kind in (RANGE, TENSOR)):
                return self._handle(kind)
            if kind == SPAN:
                end = f"hl::minimum({indices.small(draft)} + 2, 4)"
                return f"hl::span({choices.pick((0, 1, 2, -1))}, {end})"
            if kind == RANGE:
                if choices.chance(0.3) and self._is_slice():
                    return f"hl::slice({indices.offset(draft)}, {self.axis.block})"
                by = choices.pick(("2", "1", "4", f"({indices.small(draft)})"))
                return f"{self._handle(RANGE)} {choices.pick('++-')} {by}"
            if kind == TENSOR:
                return self._tensor()
            form = choices.weighted({"load": 3, "any": 1, "literal": 1})
            if form == "any":
                return value(draft, Wanted(self._axes, self._dtype, 0, 50)).text
            if form == "literal" and scalar:
                return choices.pick(("7", "-2"))
            return self._load(self._handle(TENSOR), self._handle(RANGE))

    def _tensor(self) -> str:
        form = self._choices.weighted({"plain": 2, "view": 1, "narrow": 2})
        if form != "narrow":
            x = self._choices.pick(self._tensors)
            sizes = ", ".join(size.text for size in reversed(x.shape))
            return f"{x.name}.view({{{sizes}}})" if form == "view" else x.name
        begin, length = indices.small(self._draft), self.axis.covers.text
        return f"{self._handle(TENSOR)}.narrow({len(self._axes) - 1}, {begin}, {length} - 1)"

    def _may_assign(self, variable: str) -> bool:
        """A loop that has read an outer tensor would see the new one in its next iteration."""
        home = next(i for i, body in enumerate(self._bodies) if variable in body.variables)
        inner = self._bodies[home + 1 :]
        return variable[0] != TENSOR or not any(x.is_loop and variable in x.read for x in inner)

    def _note_assigned(self, *variables: str) -> None:
        tensors = {x for x in variables if x[0] == TENSOR}
        self._stale -= tensors
        self._bodies[-1].assigned |= tensors

    def _assign(self, variable: str) -> None:
        if self._choices.chance(0.2) and variable[0] == RANGE:
            self._draft.assign(variable, indices.small(self._draft), self._choices.pick("+-"))
            return
        source = self._source(variable[0], scalar=self._draft.is_outer(variable))
        if self._may_assign(variable):
            self._draft.assign(variable, source)
            self._note_assigned(variable)

    def _swap(self, variable: str) -> None:
        other = self._choices.pick([x for x in self._variables(variable[0]) if x != variable])
        both = (self._read(variable), self._read(other))
        if all(self._may_assign(x) and x not in self._stale for x in both):
            self._draft.swap(*both)
            self._note_assigned(*both)

    def _copy(self, variable: str) -> None:
        if variable not in self._stale:
            self._declare(variable[0], self._read(variable))

    def _nest(self, variable: str) -> None:
        form = self._choices.weighted({"when": 2, "for": 4, "while": 2, "either": 1})
        for each in (form, "otherwise") if form == "either" else (form,):
            with self._choices.branch(), self.scope(each):
                self.write_statements(3)
                self.observe(variable)
