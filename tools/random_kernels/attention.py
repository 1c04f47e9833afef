"""A launch like attention: chained dots over narrowed tensors, with index masks between them."""

from random_kernels import indices, ranges
from random_kernels.case import BOOL, FLOATS, INTEGERS
from random_kernels.draft import Axes, Axis, Draft, Value
from random_kernels.values import store

# Of the inputs' elements, and of the weights between the dots.
BOUND, WEIGHT_BOUND = 2, 60
# Enough for several iterations on each side of a mask's edge.
TRIPS = {4: 3, 3: 2, 6: 3, 9: 1, 1: 0.5, 0: 0.2}
# In these, `m` and `n` are indices of rows and columns, and `a` is a scalar.
COMPARISONS = {
    "{m} >= {n}": 4,
    "{m} - {n} >= 0": 3,
    "{m} - {n} < {a}": 4,
    "{n} <= {m} + {a}": 2,
    "{n} < {a}": 2,
    "{n} > {m}": 1,
    "{n} >= {a}": 1,
    "{m} < {a}": 1,
    "{m} * 2 - {n} * 3 > {a}": 1,
    "hl::minimum({m}, {a}) >= {n}": 1,
    "{m} + {a} != {n}": 0.5,
    "{m} / 8 >= {n} / 8": 0.5,
}


def write(draft: Draft) -> None:
    choices = draft.choices
    draft.matrices = draft.large = draft.approximate = True
    draft.tile_budget = max(draft.tile_budget, 4096)
    dtype = choices.pick(("f16", "bf16", *FLOATS))
    features = ranges.whole(choices.pick((64, 16, 32, 24)))
    with ranges.loop(draft, 1, 128 if draft.threads > 128 else 64) as (rows,):
        queries = _load(draft, dtype, (rows, features))
        shape = f"{{{rows.text}, {features.text}}}"
        total = Value(
            draft.variable("c", f"hl::full({shape}, 0, hl::f32)"), "f32", (rows, features), 1 << 22
        )
        with ranges.loop(draft, 1, 64, TRIPS) as (columns,):
            axes = (rows, columns)
            keys, values = (_load(draft, dtype, (columns, features)) for _ in range(2))
            scores = draft.let(f"hl::dot({queries}, {keys}.T())", "f32", axes, 256)
            weights = _masked(draft, _weights(draft, scores))
            # Halving makes the order of the iterations show.
            carried = choices.pick((total.text, f"hl::floor({total} / 2)"))
            draft.assign(total.text, f"hl::dot({weights}.to(hl::{dtype}), {values}, {carried})")
            if function := choices.pick((None, "sum", "amax")):
                draft.assign(total.text, f"hl::{function}({weights}, 1)[all, newaxis]", "+")
        store(draft, total, total.axes, "f32")


def _scalar(draft: Draft, axis: Axis) -> str:
    """It is usually near the axis's indices, and sometimes at the edge of its dtype."""
    choices = draft.choices
    with choices.branch():
        dtype = choices.pick(INTEGERS)
        form = choices.weighted({"literal": 2, "argument": 4, "arithmetic": 1, "extreme": 1})
        if form == "literal":
            return str(choices.pick((axis.covers.value // 2, 1, axis.block, 2 * axis.block + 1)))
        if form == "argument":
            return f"hl::abs({draft.declare('scalar', dtype, (), axis.covers.value + 1).name})"
        if form == "arithmetic":
            return f"({indices.arithmetic(draft)})"
        return draft.declare_extreme("scalar", dtype, ()).name


def _load(draft: Draft, dtype: str, axes: Axes) -> Value:
    choices = draft.choices
    with choices.branch():
        shape = [ranges.size_near(draft, axes[0].covers), axes[1].covers]
        subscripts = [axes[0].text, "all"]
        # A packed tensor has its heads between its tokens and its features.
        if choices.chance(0.4):
            shape.insert(1, draft.size(3))
            subscripts.insert(1, indices.small(draft))
        text = draft.declare("input", dtype, shape, BOUND).name
        if choices.chance(0.6):
            begin = draft.declare("scalar", choices.pick(INTEGERS), (), axes[0].block).name
            cut = draft.declare("scalar", "i32", (), axes[0].covers.value // 2 + 1).name
            text += f".narrow(0, {begin}, {shape[0].text} - hl::abs({cut}))"
        return draft.let(f"{text}[{', '.join(subscripts)}]", dtype, axes, BOUND)


def _weights(draft: Draft, scores: Value) -> Value:
    # Of a whole number from 0 to 4, neither exponential is near one once a quarter is added.
    power = f"hl::floor(hl::{{}}(hl::clamp({scores}, 0, 4)) + 0.25F)"
    forms = (f"hl::clamp({scores}, -9, 9)", power.format("exp"), power.format("exp2"))
    return draft.let(draft.choices.pick(forms), "f32", scores.axes, WEIGHT_BOUND)


def _comparison(draft: Draft, axes: Axes) -> Value:
    choices, (rows, columns) = draft.choices, axes
    with choices.branch():
        cast = choices.pick(("", "", "", ".to(hl::i32)"))
        text = choices.weighted(COMPARISONS).format(
            m=f"{rows.text}.index(){cast}[all, newaxis]",
            n=f"{columns.text}.index(){cast}[newaxis, all]",
            a=_scalar(draft, columns),
        )
        return draft.let(text, BOOL, axes, 1)


def _masked(draft: Draft, weights: Value) -> Value:
    choices = draft.choices
    with choices.branch():
        if choices.chance(0.15):
            return weights
        mask = _comparison(draft, weights.axes)
        for _ in range(choices.pick((0, 1, 1, 2))):
            joined = (
                f"{mask} {choices.pick(('&&', '&&', '&', '||'))} {_comparison(draft, mask.axes)}"
            )
            mask = draft.let(joined, BOOL, mask.axes, 1)
        forms = (
            "hl::where({0}, {1}, {2})",
            "hl::where(!{0}, {2}, {1})",
            "hl::where({0}, {2}, {1})",
        )
        text = choices.pick(forms, (4, 2, 1)).format(mask, weights, choices.pick((0, -3)))
        return draft.let(text, "f32", weights.axes, WEIGHT_BOUND)
