"""Integer scalars, whose ranges and low bits decide bounds checks and vector widths."""

from random_kernels.draft import Draft

# No result of `arithmetic` is larger in magnitude.
BOUND = 1 << 24
FORMS = (
    "({} + {})",
    "({} - {})",
    "hl::minimum({}, {})",
    "hl::maximum({}, {})",
    "hl::where({0} < {1}, {1}, {0} - 4)",
    "({} & {})",
    "({} ^ {})",
    "({} / ({} | 1))",
    "hl::floordiv({}, hl::maximum({}, 1))",
    "hl::cdiv({}, hl::maximum({}, 1))",
)
FORMS_WITH_LITERAL = (
    "({} * {})",
    "({} / {})",
    "({} % {})",
    "({} - {})",
    "({1} - {0})",
    "hl::floordiv({}, {})",
    "hl::cdiv({}, {})",
    "({}.to(hl::i32) + {})",
)


def _variables(draft: Draft) -> list[str]:
    return [
        x.text for x in draft.scope.values if not x.axes and x.dtype[0] == "i" and x.bound < 999
    ]


def arithmetic(draft: Draft, depth: int = 3) -> str:
    choices = draft.choices
    with choices.branch():
        kind = choices.weighted({"leaf": 1, "literal": 2 * (depth > 0), "pair": 1.5 * (depth > 0)})
        if kind == "literal":
            operand = arithmetic(draft, depth - 1)
            return choices.pick(FORMS_WITH_LITERAL).format(
                operand, choices.pick((2, 3, 4, 8, -1, -4))
            )
        if kind == "pair":
            operands = arithmetic(draft, depth - 1), arithmetic(draft, depth - 1)
            return choices.pick(FORMS).format(*operands)
        fields = [f"{r.text}.{f}()" for r in draft.scope.ranges for f in ("id", "begin", "end")]
        sizes = [r.covers.text for r in draft.scope.ranges]
        return choices.pick([*fields, *sizes, *_variables(draft)])


def small(draft: Draft) -> str:
    """Usually from 0 to 3."""
    choices = draft.choices
    with choices.branch():
        if choices.chance(0.25):
            form = choices.pick(("({} % 4)", "({} & 3)", "hl::clamp({}, -1, 4)"))
            return form.format(arithmetic(draft))
        ids = [f"{axis.text}.id()" for axis in draft.scope.ranges]
        return choices.pick([*3 * ["0", "1", "2"], "-1", *ids, *_variables(draft)])


def offset(draft: Draft) -> str:
    """One whose remainder by a vector's width is often known."""
    return draft.choices.pick(("{}", "4 * {}", "8 * {} - 3", "2 * {}", "4 * {} + 2")).format(
        small(draft)
    )
