"""Expressions of a given shape and dtype.

Every valid lane is a whole number small enough for its dtype to hold exactly, and so is every
partial sum. Fusing and reordering then change nothing, and any difference at all is a bug.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from random_kernels import indices, ranges
from random_kernels.case import BOOL, FLOATS, INTEGERS, Size
from random_kernels.draft import PRECISIONS, Axes, Axis, Draft, Value, keys, padded_elements
from random_kernels.meaning import in_python

# f32 has two bits to spare, which tensor cores may drop when they align their addends.
LIMITS = {"f32": 1 << 22, "f16": 2048, "bf16": 256, "i32": 1 << 30, "i64": 1 << 60, BOOL: 1}
DTYPES = {"f32": 8, "f16": 2, "bf16": 2, "i32": 2, "i64": 1, BOOL: 1}
# Of a whole number from 1 to 4, none is within 0.01 of a whole number once a quarter is added.
FUNCTIONS = ("exp", "exp2", "log", "sqrt", "rsqrt", "tanh")
# A combiner that is associative, but not commutative.
LAST_NONZERO = "[](auto a, auto b) { return hl::where(b != 0, b, a); }"


@dataclass(frozen=True)
class Wanted:
    axes: Axes
    dtype: str
    # How many more operations may lie between the value and a load.
    depth: int
    limit: int = 1 << 60

    def below(self, dtype: str = "", axes: Axes | None = None, limit: int = 0) -> "Wanted":
        dtype = dtype or self.dtype
        axes = self.axes if axes is None else axes
        return Wanted(axes, dtype, self.depth - 1, min(limit or self.limit, LIMITS[dtype]))


def value(draft: Draft, wanted: Wanted) -> Value:
    wanted = replace(wanted, limit=max(min(wanted.limit, LIMITS[wanted.dtype]), 1))
    rank, is_float = len(wanted.axes), wanted.dtype in FLOATS
    # The first, and most of the others, begin with a value like the one wanted. Shrinking keeps it.
    makers: dict[Callable[[Draft, Wanted], Value], float] = {
        _operand: 1,
        _leaf: 1.5,
        _logic if wanted.dtype == BOOL else _arithmetic: 5,
        _unary: 1,
        _select: 1.5,
        _convert: 1.5,
        _transpose: 2 * (rank > 1),
        _reduce: 2.5 * (rank < 3 and wanted.dtype != BOOL),
        _product: (14 if draft.matrices else 5)
        * (wanted.dtype != BOOL)
        * (1 if rank >= 2 else 0.2),
        _scan: 1.2 * (rank > 0 and wanted.dtype != BOOL),
        _sort: 1.0 * (rank > 0),
        _top: 1.0 * any(isinstance(x.key, int) for x in wanted.axes),
        _histogram: 1.5 * (rank == 1 and isinstance(wanted.axes[0].key, int)),
        _part: 1.5 * (rank > 0),
        _lane: 0.7 * (rank < 3),
        _update: 1.0 * (rank > 0),
        _join: 0.8 * any(isinstance(x.key, int) and x.block > 1 for x in wanted.axes),
        _regroup: 0.8 * any(isinstance(x.key, int) and x.block > 3 for x in wanted.axes),
        _gather: 1.2 * (rank > 0),
        _through_bytes: 0.6 * (wanted.dtype != BOOL),
        _branch: 1.0,
        _hazard: 1.5 * is_float,
        _recurrence: 1.2 * (len(draft.scope.ranges) < 5),
        _accumulation: (6 if draft.matrices else 2.5)
        * (len(draft.scope.ranges) < 5 and wanted.dtype != BOOL),
    }
    with draft.choices.branch():
        maker = draft.choices.weighted(makers)
        made = maker(draft, wanted) if wanted.depth > 0 else _leaf(draft, wanted)
        made = _fit(draft, made, wanted.limit)
        # A second use may want another layout, and shows an error that the first would hide.
        if draft.choices.chance(0.07) and not draft.default_blocks:
            store(draft, made, wanted.axes, made.dtype)
        if draft.choices.chance(0.02):
            draft.statement(
                f'hl::expect(hl::abs({made}) <= {made.bound}, "it is within its bound")'
            )
        return made


def store(draft: Draft, stored: Value, axes: Axes, dtype: str) -> None:
    with draft.choices.branch():
        place = ranges.new_place(draft, "output", dtype, axes, LIMITS[dtype])
        target = ranges.access(draft, place)
        if not draft.choices.chance(0.1):
            draft.statement(f"{target} = {stored}")
            return
        # Two stores under opposite masks still write all that one would.
        mask = broadcastable(draft, Wanted(axes, BOOL, 0))
        draft.statement(f"hl::store({target}, {stored}, {mask})")
        draft.statement(f"hl::store({target}, {stored}, !{mask})")


def _let(draft: Draft, wanted: Wanted, expression: str, bound: int) -> Value:
    return draft.let(expression, wanted.dtype, wanted.axes, bound)


def _fit(draft: Draft, x: Value, limit: int) -> Value:
    if x.bound <= limit:
        return x
    # A remainder hides less of a wrong operand than a clamp does.
    limit = min(limit, 60)
    if x.dtype in INTEGERS:
        text = f"{x} % {limit + 1}"
    elif draft.choices.chance(0.6):
        text = f"({x}.to(hl::i32) % {limit + 1}).to(hl::{x.dtype})"
    else:
        text = f"hl::clamp({x}, {-limit}, {limit})"
    return draft.let(text, x.dtype, x.axes, limit)


def _cast(draft: Draft, x: Value, dtype: str) -> Value:
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        return draft.let(f"{x}.to(hl::{dtype})", dtype, x.axes, 1)
    x = _fit(draft, x, LIMITS[dtype])
    return draft.let(f"{x}.to(hl::{dtype})", dtype, x.axes, x.bound)


def along(text: str, kept: list[bool]) -> str:
    if all(kept) or not any(kept):
        return text
    return f"{text}[{', '.join('all' if keep else 'newaxis' for keep in kept)}]"


def _coordinates(axes: Axes) -> list[str]:
    return [along(f"{x.text}.index()", _only(i, axes)) for i, x in enumerate(axes)]


def _only(axis: int, axes: Axes) -> list[bool]:
    return [i == axis for i in range(len(axes))]


def broadcastable(draft: Draft, wanted: Wanted) -> Value:
    """A value that may lack some of the axes."""
    with draft.choices.branch():
        thin = draft.choices.chance(0.45)
        kept = [not (draft.choices.chance(0.5) and thin) for _ in wanted.axes]
        axes = tuple(axis for axis, keep in zip(wanted.axes, kept, strict=True) if keep)
        x = value(draft, replace(wanted, axes=axes))
    return replace(x, text=along(x.text, kept))


def _operand(draft: Draft, wanted: Wanted) -> Value:
    return value(draft, wanted.below())


def _leaf(draft: Draft, wanted: Wanted) -> Value:
    axes, scope, choices = wanted.axes, draft.scope, draft.choices
    form = choices.weighted({"load": 9, "index": 1 if axes else 8, "full": 0.7, "tensor": 2})
    places = [place for place in scope.places if keys(place.axes) == keys(axes)]
    if choices.chance(0.6) and places:
        place = choices.pick(places)
        loaded = ranges.access(draft, place)
        x = draft.let(loaded, place.tensor.dtype, axes, place.tensor.bound)
        return _cast(draft, x, wanted.dtype)
    earlier = [x for x in reversed(scope.values) if keys(x.axes) == keys(axes)]
    if choices.chance(0.3) and earlier:
        return _cast(draft, choices.pick(earlier), wanted.dtype)
    if form == "index" and not axes:
        scalar = draft.let(f"{indices.arithmetic(draft)}.to(hl::i64)", "i64", (), indices.BOUND)
        return _cast(draft, scalar, wanted.dtype)
    if form == "index":
        terms = [f"{index} * {i}" for i, index in enumerate(_coordinates(axes), 1)]
        bound = sum((axis.covers.value + 8000) * i for i, axis in enumerate(axes, 1))
        return _cast(draft, draft.let(" + ".join(terms), "i64", axes, bound), wanted.dtype)
    if form == "full":
        bound = min(3, wanted.limit)
        fill = str(bound)
        if choices.chance(0.6):
            fill = draft.declare("scalar", wanted.dtype, (), bound).name
        shape = ", ".join(axis.text for axis in axes)
        return _let(draft, wanted, f"hl::full({{{shape}}}, {fill}, hl::{wanted.dtype})", bound)
    return _load(draft, wanted, reuse=form == "tensor")


def _load(draft: Draft, wanted: Wanted, reuse: bool) -> Value:
    axes, choices = wanted.axes, draft.choices
    subscripts = [ranges.shifted(draft, axis) for axis in axes]
    old = [tensor for tensor, made_for in draft.readable if made_for == axes]
    old += [x for x, _ in draft.readable if x.kind == "inout" and len(x.shape) >= len(axes)]
    if old and (reuse or (old[-1].kind == "inout" and choices.chance(0.6))):
        tensor = choices.pick(old)
        subscripts[:0] = [indices.small(draft) for _ in tensor.shape[len(axes) :]]
    else:
        shape = [ranges.size_near(draft, axis.covers) for axis in axes]
        if choices.chance(0.3) or not axes:
            at = choices.pick(range(len(axes) + 1))
            subscripts.insert(at, indices.small(draft))
            shape.insert(at, Size("4", 4))
        # The larger ones need the low parts of a split f32 dot.
        bound = min(choices.weighted({3: 4, 8: 2, 5000: 1}), wanted.limit)
        tensor = draft.declare("input", wanted.dtype, shape, bound)
        draft.readable.append((tensor, axes))
    x = draft.let(ranges.subscripted(tensor, subscripts), tensor.dtype, axes, tensor.bound)
    return _cast(draft, x, wanted.dtype)


def _arithmetic(draft: Draft, wanted: Wanted) -> Value:
    a = value(draft, wanted.below(limit=LIMITS[wanted.dtype] // 4))
    forms = [
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "{} * {}",
        "hl::maximum({}, {})",
        "hl::minimum({}, {})",
    ]
    if wanted.dtype in INTEGERS:
        forms += ["{} & {}", "{} | {}", "{} ^ {}", "{} / ({} | 1)", "{} % ({} | 1)"]
        forms += ["hl::floordiv({}, {} | 1)", "hl::cdiv({}, {} | 1)", *3 * ["{} >> {}"]]
    form = draft.choices.pick(forms)
    spare = LIMITS[wanted.dtype] // (a.bound if "*" in form else 4)
    b = broadcastable(draft, wanted.below(limit=spare))
    if draft.choices.chance(0.5):
        a, b = b, a
    bound = a.bound + b.bound if form[3] in "+-" else 2 * max(a.bound, b.bound)
    return _let(draft, wanted, form.format(a, b), a.bound * b.bound if "*" in form else bound)


def _logic(draft: Draft, wanted: Wanted) -> Value:
    if draft.choices.chance(0.3) and wanted.axes:
        first, *rest = _coordinates(wanted.axes)
        return _let(draft, wanted, f"{first} >= {' + '.join([*rest, indices.small(draft)])}", 1)
    operator = draft.choices.pick(("<", "<=", ">", ">=", "==", "!=", "&", "|", "^", "&&", "||"))
    dtype = BOOL if operator in ("&", "|", "^") else draft.choices.weighted(DTYPES)
    operand = wanted.below(dtype, limit=100)
    a, b = value(draft, operand), broadcastable(draft, operand)
    return _let(draft, wanted, f"{a} {operator} {b}", 1)


def _unary(draft: Draft, wanted: Wanted) -> Value:
    x = _operand(draft, wanted)
    if wanted.dtype == BOOL:
        return _let(draft, wanted, draft.choices.pick(("!", "~")) + x.text, 1)
    forms = (
        ["-{}", "hl::abs({})", "{} / 2 * 2"] if x.dtype in FLOATS else ["-{}", "hl::abs({})", "~{}"]
    )
    if not draft.choices.chance(0.4):
        return _let(
            draft, wanted, draft.choices.pick(forms).format(x), x.bound + (x.dtype[0] == "i")
        )
    draft.approximate = True
    call = f"hl::{draft.choices.pick(FUNCTIONS)}(hl::clamp({x}, 1, 4).to(hl::f32))"
    return _let(draft, wanted, f"({call} + 0.25F).to(hl::i32).to(hl::{x.dtype})", 54)


def _select(draft: Draft, wanted: Wanted) -> Value:
    a = _operand(draft, wanted)
    b = broadcastable(draft, wanted.below())
    condition = broadcastable(draft, wanted.below(BOOL))
    return _let(draft, wanted, f"hl::where({condition}, {a}, {b})", max(a.bound, b.bound))


def _convert(draft: Draft, wanted: Wanted) -> Value:
    x = value(draft, wanted.below(draft.choices.weighted(DTYPES), limit=max(wanted.limit, 3)))
    return _cast(draft, x, wanted.dtype)


def _transpose(draft: Draft, wanted: Wanted) -> Value:
    *rest, rows, columns = wanted.axes
    x = value(draft, wanted.below(axes=(*rest, columns, rows)))
    return _let(draft, wanted, f"{x}.T()", x.bound)


def _hazard(draft: Draft, wanted: Wanted) -> Value:
    """Makes infinities and NaNs where they must have no effect."""
    x = _operand(draft, wanted)
    forms = [f"hl::where({x} == 0, 1, {x} * ({x} / {x}))", f"hl::where({x} != 0, {x} + 0 / {x}, 0)"]
    for i, axis in enumerate(wanted.axes):
        # This is zero in just the lanes past the range's end.
        left = f"hl::clamp({axis.text}.end() - {axis.text}.index(), 0, 1).to(hl::{x.dtype})"
        forms += 2 * [f"{x} / {along(left, _only(i, wanted.axes))}"]
    return _let(draft, wanted, draft.choices.pick(forms), x.bound)


def _reduce(draft: Draft, wanted: Wanted, axis: Axis | None = None) -> Value:
    choices, rank = draft.choices, len(wanted.axes)
    axis = axis or ranges.any_axis(draft, ranges.room(draft, wanted.axes))
    at = choices.pick(range(rank + 1))
    function = choices.pick(("sum", "sum", "amax", "amin"))
    dtype = choices.weighted(DTYPES) if choices.chance(0.3) else wanted.dtype
    result = "i32" if dtype == BOOL else "f32" if dtype in FLOATS and function == "sum" else dtype
    terms = axis.lanes if function == "sum" else 1
    axes = (*wanted.axes[:at], axis, *wanted.axes[at:])
    x = value(draft, wanted.below(dtype, axes, LIMITS[result] // terms))
    spelled = at - rank - 1 if choices.chance(0.3) else at
    call, bound = f"hl::{function}({x}, {spelled})", x.bound * terms
    form = choices.weighted({"plain": 5, "argmax": 1, "last": 1})
    if form == "argmax":
        call, result, bound = f"hl::argmax({x}, {spelled})", "i64", axis.lanes
    elif form == "last":
        call, bound = f"hl::reduce({LAST_NONZERO}, {x}, {spelled})", x.bound
        result = "f32" if dtype in FLOATS else dtype
    reduced = draft.let(call, result, wanted.axes, bound)
    return _cast(draft, reduced, wanted.dtype)


def _scan(draft: Draft, wanted: Wanted) -> Value:
    choices, result = draft.choices, "f32" if wanted.dtype in FLOATS else wanted.dtype
    at = choices.pick(range(len(wanted.axes)))
    lanes = wanted.axes[at].lanes
    x = value(draft, wanted.below(limit=max(LIMITS[result] // lanes, 1)))
    arguments = f"{x}, {at}{choices.pick(('', ', hl::reverse'))}"
    call = choices.pick((f"hl::cumsum({arguments})", f"hl::scan({LAST_NONZERO}, {arguments})"))
    return _cast(draft, draft.let(call, result, wanted.axes, x.bound * lanes), wanted.dtype)


def _sort(draft: Draft, wanted: Wanted) -> Value:
    choices = draft.choices
    at = choices.pick(range(len(wanted.axes)))
    x = _operand(draft, wanted)
    arguments = f"{x}, {at}{choices.pick(('', ', hl::reverse'))}"
    if not choices.chance(0.5):
        return _let(draft, wanted, f"hl::sort({arguments})", x.bound)
    order = draft.let(f"hl::argsort({arguments})", "i64", wanted.axes, wanted.axes[at].lanes)
    return _cast(draft, order, wanted.dtype)


def _top(draft: Draft, wanted: Wanted) -> Value:
    choices, at = draft.choices, _fixed_axis(draft, wanted.axes, 1)
    k, room = wanted.axes[at].block, ranges.room(draft, _replaced(wanted.axes, at))
    length = max(k, min(room, k * choices.pick((2, 1, 5, 16, 50)) + choices.pick((0, 1, 7))))
    x = value(draft, wanted.below(axes=_replaced(wanted.axes, at, ranges.whole(length))))
    call = f"hl::topk({x}, {k}, {at})"
    if not choices.chance(0.5):
        return _with_extents(draft, wanted, f"{call}.values", x.bound)
    order = _with_extents(draft, replace(wanted, dtype="i64"), f"{call}.indices", length)
    return _cast(draft, order, wanted.dtype)


def _histogram(draft: Draft, wanted: Wanted) -> Value:
    bins, axes = wanted.axes[0].block, list[Axis]()
    for _ in range(draft.choices.pick((1, 2, 0))):
        axes.append(ranges.any_axis(draft, ranges.room(draft, axes)))
    x = value(draft, wanted.below(draft.choices.pick((*INTEGERS, BOOL)), tuple(axes), bins + 2))
    call, most = f"hl::histogram({x}, {bins})", math.prod(axis.lanes for axis in axes)
    counts = _with_extents(draft, replace(wanted, dtype="i32"), call, most)
    return _cast(draft, counts, wanted.dtype)


def _one_subscript(axes: Axes, at: int, subscript: str) -> str:
    return "[" + ", ".join(subscript if i == at else "all" for i in range(len(axes))) + "]"


def _replaced(axes: Axes, at: int, *new: Axis) -> Axes:
    return (*axes[:at], *new, *axes[at + 1 :])


def _indices(draft: Draft, axis: Axis, bound: int) -> Value:
    """Some are negative."""
    return value(draft, Wanted((axis,), draft.choices.pick(INTEGERS), 1, bound))


def _part(draft: Draft, wanted: Wanted) -> Value:
    """A slice of a tile, or its lanes at some indices."""
    axes, choices = wanted.axes, draft.choices
    at = choices.pick(range(len(axes)))
    whole = ranges.any_axis(draft, ranges.room(draft, _replaced(axes, at)))
    x = value(draft, wanted.below(axes=_replaced(axes, at, whole)))
    subscript = ranges.shifted(draft, axes[at])
    if choices.chance(0.3):
        subscript = _indices(draft, axes[at], whole.block).text
    return _let(draft, wanted, x.text + _one_subscript(axes, at, subscript), x.bound)


def _lane(draft: Draft, wanted: Wanted) -> Value:
    at = draft.choices.pick(range(len(wanted.axes) + 1))
    dropped = ranges.any_axis(draft, ranges.room(draft, wanted.axes))
    axes = (*wanted.axes[:at], dropped, *wanted.axes[at:])
    x = value(draft, wanted.below(axes=axes))
    return _let(draft, wanted, x.text + _one_subscript(axes, at, indices.small(draft)), x.bound)


def _update(draft: Draft, wanted: Wanted) -> Value:
    axes, choices = wanted.axes, draft.choices
    at, old = choices.pick(range(len(axes))), _operand(draft, wanted)
    part = [ranges.new_slice(draft, axes[at].block)] if choices.chance(0.6) else []
    new = broadcastable(draft, wanted.below(axes=_replaced(axes, at, *part)))
    x = _carry(draft, old, max(old.bound, new.bound))
    subscript = part[0].text if part else indices.small(draft)
    place = _one_subscript(axes, at, subscript)
    draft.emit(f"{x}{place} = {new};", in_python(f"{x} = {x}.at{place}.set({new})"))
    return x


def _fixed_axis(draft: Draft, axes: Axes, least: int) -> int:
    return draft.choices.pick(
        [i for i, x in enumerate(axes) if isinstance(x.key, int) and x.block >= least]
    )


def _with_extents(draft: Draft, wanted: Wanted, expression: str, bound: int) -> Value:
    """Gives back the extents that joining and reshaping lose, which keep stores from racing."""
    shape = ", ".join(axis.text for axis in wanted.axes)
    valid = f"hl::full({{{shape}}}, true, hl::boolean)"
    return _let(draft, wanted, f"hl::where({valid}, {expression}, false)", bound)


def _join(draft: Draft, wanted: Wanted) -> Value:
    at = _fixed_axis(draft, wanted.axes, 2)
    size = wanted.axes[at].block
    first = draft.choices.pick((size // 2, 1, size - 1, max(size // 4, 1)))
    a, b = (
        value(draft, wanted.below(axes=_replaced(wanted.axes, at, ranges.whole(length))))
        for length in (first, size - first)
    )
    return _with_extents(draft, wanted, f"hl::concat({{{a}, {b}}}, {at})", max(a.bound, b.bound))


def _regroup(draft: Draft, wanted: Wanted) -> Value:
    at = _fixed_axis(draft, wanted.axes, 4)
    size = wanted.axes[at].block
    inner = draft.choices.pick([n for n in range(1, size + 1) if size % n == 0])
    axes = _replaced(wanted.axes, at, ranges.whole(size // inner), ranges.whole(inner))
    x = value(draft, wanted.below(axes=axes))
    shape = ", ".join(axis.text for axis in wanted.axes)
    return _with_extents(draft, wanted, f"hl::reshape({x}, {{{shape}}})", x.bound)


def _gather(draft: Draft, wanted: Wanted) -> Value:
    """A load at some indices, from a narrowed tensor, or under a mask."""
    axes, choices = wanted.axes, draft.choices
    at, bound = choices.pick(range(len(axes))), min(8, wanted.limit)
    shape = [ranges.size_near(draft, axis.covers) for axis in axes]
    subscripts = [ranges.shifted(draft, axis) for axis in axes]
    if choices.chance(0.6):
        subscripts[at] = _indices(draft, axes[at], shape[at].value + 1).text
    tensor = draft.declare("input", wanted.dtype, shape, bound)
    text = tensor.name
    if choices.chance(0.5):
        dim = choices.pick(range(len(axes)))
        length = f"{shape[dim].text} - ({indices.offset(draft)})"
        text += f".narrow({dim}, {indices.offset(draft)}, {length})"
    text += f"[{', '.join(subscripts)}]"
    if choices.chance(0.3):
        text = f"hl::load({text}, {broadcastable(draft, wanted.below(BOOL))}, 1)"
    return _let(draft, wanted, text, bound)


def _through_bytes(draft: Draft, wanted: Wanted) -> Value:
    """Rounding or wrapping a whole number gives one, in just one way."""
    x = value(draft, wanted.below(limit=100))
    text = f"{x}.to(hl::{draft.choices.pick(('e4m3', 'e5m2', 'i8', 'u8'))})"
    if len(wanted.axes) > 1 and draft.choices.chance(0.5):
        text += ".T().T()"
    return _let(draft, wanted, f"{text}.to(hl::{wanted.dtype})", 255)


def _branch(draft: Draft, wanted: Wanted) -> Value:
    """A condition, or a while loop of a few trips."""
    x = _carry(draft, _operand(draft, wanted), wanted.limit)
    scope = draft.when(value(draft, Wanted((), BOOL, 1)))
    if draft.choices.chance(0.3):
        scope = draft.while_loop(f"hl::Value({indices.small(draft)}) % 3")
    with scope:
        draft.assign(x.text, broadcastable(draft, wanted.below()))
    return x


def _depth_room(draft: Draft, axes: Axes) -> int:
    """The longest axis that a dot with this result can sum over."""
    products = (4096 if draft.matrices else 1024) * draft.threads // padded_elements(axes)
    # Each operand has the batch, and the rows or the columns.
    operands = [(*axes[:-2], axis) for axis in axes[-2:]] or [()]
    return min(products, *(ranges.room(draft, each) for each in operands))


def _narrow_operand(draft: Draft, wanted: Wanted, axes: Axes, dtype: str) -> str:
    """Rounding or wrapping a whole number gives one, so it may come from anything."""
    choices = draft.choices
    with choices.branch():
        flipped = choices.chance(0.4) and len(axes) == 2
        axes = axes[::-1] if flipped else axes
        if choices.chance(0.5) and dtype != "e2m1":
            shape = [ranges.size_near(draft, axis.covers) for axis in axes]
            tensor = draft.declare("input", dtype, shape, 127 if dtype in ("i8", "u8") else 6)
            text = ranges.subscripted(tensor, [axis.text for axis in axes])
        else:
            x = value(draft, wanted.below("i32", axes, 1000 if dtype in ("i8", "u8") else 6))
            text = f"{x}.to(hl::{dtype})"
        return text + ".T()" * flipped


def _integer_dot(
    draft: Draft, wanted: Wanted, operands: tuple[Axes, Axes], depth: Axis, acc: Value | None
) -> tuple[str, int]:
    a, b = (
        _narrow_operand(draft, wanted, axes, draft.choices.pick(("i8", "u8"))) for axes in operands
    )
    return f"hl::dot({a}, {b}{f', {acc}' if acc else ''})", 255 * 255 * depth.lanes


# The dtypes of a scaled dot's operands, and of their scales.
SCALED_FORMATS = (
    ("e2m1", "e2m1", "e4m3"),
    ("e2m1", "e2m1", "e8m0"),
    ("e4m3", "e4m3", "e8m0"),
    ("e5m2", "e4m3", "e8m0"),
    ("e2m1", "e5m2", "e8m0"),
)
# A bound on the product of two elements of a scaled dot, with their scales.
SCALED_BOUND = (6 * 2) ** 2


def _scaled_dot(draft: Draft, wanted: Wanted, depth: Axis, acc: Value | None) -> tuple[str, int]:
    choices, (rows, columns) = draft.choices, wanted.axes
    left, right, scale = choices.pick(SCALED_FORMATS)
    runs = ranges.whole(depth.block // (32 if scale == "e8m0" else 16))

    def scales(axes: Axes) -> str:
        return f"(({value(draft, Wanted(axes, 'i32', 1, 9))} & 1) + 1).to(hl::{scale})"

    arguments = [_narrow_operand(draft, wanted, (rows, depth), left), scales((rows, runs))]
    arguments += [_narrow_operand(draft, wanted, (depth, columns), right), scales((runs, columns))]
    arguments += [acc.text] if acc else []
    return f"hl::scaledDot({', '.join(arguments)})", SCALED_BOUND * depth.lanes


def _dot(draft: Draft, wanted: Wanted, depth: Axis, acc: Value | None) -> tuple[str, int]:
    """The call, and a bound on what it adds to `acc`, which is at most `wanted.limit`."""
    choices, axes = draft.choices, wanted.axes
    left, right = (*axes[:-1], depth), (*axes[:-2], depth, *axes[-1:])
    if len(axes) == 1 and choices.chance(0.5):
        left, right = (*axes, depth), (depth,)
    elif len(axes) > 2 and choices.chance(0.3):
        left, right = choices.pick(((left[-2:], right), (left, right[-2:])))
    if wanted.dtype in INTEGERS:
        return _integer_dot(draft, wanted, (left, right), depth, acc)
    draft.approximate = True
    has_runs = len(axes) == 2 and isinstance(depth.key, int) and depth.block % 32 == 0
    if choices.chance(0.4) and has_runs and SCALED_BOUND * depth.lanes <= wanted.limit:
        return _scaled_dot(draft, wanted, depth, acc)
    dtype = choices.pick(("f32", "f32", "f16", "bf16"))
    named = choices.pick((None, None, *PRECISIONS))
    precision = named or draft.config["dot_precision"]
    # A split dot drops the product of the low parts, so one operand must have none.
    narrow = max(min(math.isqrt(wanted.limit // depth.lanes), 60), 1)
    wide = max(
        min(wanted.limit // depth.lanes // narrow, 2048 if precision == "tf32" else 30000), 1
    )
    limits = choices.pick(((narrow, wide), (wide, narrow)))

    def operand(axes: Axes, limit: int) -> Value:
        with choices.branch():
            below = wanted.below(dtype, axes, limit)
            below = replace(below, depth=0) if not choices.chance(0.6) else below
            if choices.chance(0.3) and len(axes) > 1:
                return _transpose(draft, replace(below, depth=below.depth + 1))
            return value(draft, below)

    a, b = operand(left, limits[0]), operand(right, limits[1])
    arguments = [a.text, b.text, *([acc.text] if acc else []), *([f"hl::{named}"] if named else [])]
    return f"hl::dot({', '.join(arguments)})", a.bound * b.bound * depth.lanes


def _product(draft: Draft, wanted: Wanted) -> Value:
    dtype = "f32" if wanted.dtype in FLOATS else "i32"
    half = LIMITS[dtype] // 2
    acc = (
        broadcastable(draft, wanted.below(dtype, limit=half)) if draft.choices.chance(0.4) else None
    )
    depth = ranges.any_axis(draft, _depth_room(draft, wanted.axes))
    call, bound = _dot(draft, replace(wanted, limit=half), depth, acc)
    product = draft.let(call, dtype, wanted.axes, bound + (acc.bound if acc else 0))
    return _cast(draft, product, wanted.dtype)


def _carry(draft: Draft, initial: Value, bound: int) -> Value:
    return replace(initial, text=draft.variable("c", initial), bound=bound)


def _accumulation(draft: Draft, wanted: Wanted) -> Value:
    """A loop that adds a dot, a reduction or any value to its result, as a matmul does."""
    rank, choices = len(wanted.axes), draft.choices
    is_dot = choices.chance(0.7) and rank >= 2
    dtype = wanted.dtype if not is_dot else "f32" if wanted.dtype in FLOATS else "i32"
    half = LIMITS[dtype] // 2
    total = _carry(draft, value(draft, Wanted(wanted.axes, dtype, 0, half)), half)
    most = _depth_room(draft, wanted.axes) if is_dot else ranges.room(draft, wanted.axes)
    cursor = ranges.new_cursor(draft, most) if choices.chance(0.2) else None
    with ranges.loop(draft, 1, most) as (axis,):
        axis = replace(cursor, trips=axis.trips) if cursor else axis
        step = Wanted(wanted.axes, dtype, wanted.depth, max(half // axis.trips, 1))
        if is_dot:
            call, bound = _dot(draft, step, axis, total)
            draft.assign(total.text, call)
        else:
            term = _reduce(draft, step, axis) if rank < 3 else _operand(draft, step)
            term = _fit(draft, term, step.limit)
            bound = term.bound
            draft.assign(total.text, term, choices.pick("+-"))
        if cursor:
            draft.assign(cursor.text, choices.pick((cursor.block, 1, 8, -4)), "+")
    return _cast(draft, replace(total, bound=half + bound * axis.trips), wanted.dtype)


def _recurrence(draft: Draft, wanted: Wanted) -> Value:
    """A loop whose variables may depend on their own and each other's earlier values."""
    choices = draft.choices
    state = wanted.below(limit=min(wanted.limit, 60))
    variables = [_carry(draft, value(draft, state), state.limit)]
    with choices.branch():
        if choices.chance(0.4):
            variables.append(_carry(draft, value(draft, replace(state, depth=0)), state.limit))
    with ranges.loop(draft, choices.weighted({1: 5, 2: 1}), ranges.room(draft, wanted.axes)):
        # Copies, since the variables change further down. They crowd out the older values.
        draft.scope.values = [x for x in draft.scope.values if keys(x.axes) != keys(state.axes)]
        before = [_let(draft, state, x.text, state.limit) for x in variables]
        step = broadcastable(draft, state)
        forms = ["{1} ^ {0}"] if state.dtype == BOOL else ["{1} - {0}", "{1} + {0}", "{0}"]
        after = _let(draft, state, choices.pick(forms).format(step, before[-1]), 2 * state.limit)
        draft.scope.values.pop()
        after = after if state.dtype == BOOL else _fit(draft, after, state.limit)
        for variable, new in zip(variables, (after, before[0]), strict=False):
            draft.assign(variable.text, new)
    return variables[0]
