"""Loops, slices and subscripts."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from random_kernels import indices
from random_kernels.case import Argument, Size
from random_kernels.draft import EXTENTS, Axes, Axis, Draft, Place, padded_elements
from random_kernels.meaning import in_python

# The most iterations that a nest of loops may have, all told.
TRIP_BUDGET = 48
TENSOR_BUDGET = 1 << 18
# How often a loop has each number of iterations.
Trips = Mapping[int, float]


def extent(draft: Draft, most: int) -> int:
    fitting = [n for n in EXTENTS if n <= max(most, 1)]
    if not draft.matrices:
        return draft.choices.pick(fitting, [min(n, 16) ** 0.4 for n in fitting])
    if draft.large and most >= 64 and draft.choices.chance(0.7):
        return draft.choices.pick([n for n in (64, 64, 100, 128) if n <= most])
    # Not so long that it leaves the next axis no room.
    weights: list[float] = [(30 if n % 16 == 0 else 8 if n % 8 == 0 else 1) for n in fitting]
    weights = [
        w / 10 if n * n > 2 * draft.tile_budget else w
        for n, w in zip(fitting, weights, strict=True)
    ]
    return draft.choices.pick(fitting, weights)


def room(draft: Draft, axes: Sequence[Axis]) -> int:
    """The longest axis that a tile with these can also have."""
    return draft.tile_budget // padded_elements(axes)


def new_slice(draft: Draft, most: int) -> Axis:
    with draft.choices.branch():
        length = extent(draft, most)
        begin = draft.choices.weighted({0: 8, 1: 1, 4: 1, -2: 1})
        covers = max(length + begin, 1)
        moving = draft.choices.chance(0.1) and length > 8 and draft.scope.ranges
        start = indices.offset(draft) if moving else begin
    return Axis(f"hl::slice({start}, {length})", length, length, Size(str(covers), covers), length)


def new_cursor(draft: Draft, most: int) -> Axis:
    """A slice in a variable, which a loop can move along."""
    axis = new_slice(draft, most)
    covers = 3 * axis.covers.value
    return replace(
        axis, text=draft.variable("q", axis.text, "auto"), covers=Size(str(covers), covers)
    )


def whole(length: int) -> Axis:
    return Axis(f"hl::slice(0, {length})", length, length, Size(str(length), length), length)


def any_axis(draft: Draft, most: int) -> Axis:
    """A range in scope, by preference the innermost, or else a slice."""
    with draft.choices.branch():
        ranges = [axis for axis in reversed(draft.scope.ranges) if axis.block <= most]
        if draft.choices.chance(0.6) and ranges:
            return draft.choices.pick(ranges, [0.3**i for i in range(len(ranges))])
        return new_slice(draft, most)


def shifted(draft: Draft, axis: Axis, uniformly: bool = False) -> str:
    """`uniformly` moves every instance's range alike, so that no two overlap."""
    with draft.choices.branch():
        if not draft.choices.chance(0.1 if draft.matrices else 0.25):
            return axis.text
        steps = [n for n in (1, -1, -3, 4, -8, 2, -17) if abs(n) <= axis.covers.value // 2]
        by = f"+ {draft.choices.pick(steps or [0, 1])}"
        if not uniformly and draft.choices.chance(0.3):
            by = f"+ ({indices.offset(draft)})"
        return f"{axis.text} {by}"


def size_near(draft: Draft, size: Size) -> Size:
    with draft.choices.branch():
        same = 50 if draft.matrices else 14
        change = draft.choices.weighted({0: same, -1: 1, 3: 1, -5: 1, 4: 1, -size.value % 8 + 8: 2})
        return draft.size(max(size.value + change, 1)) if change else size


def subscripted(tensor: Argument, subscripts: Sequence[str]) -> str:
    def spell(text: str, size: Size) -> str:
        return "all" if text == f"hl::slice(0, {size.text})" else text

    return f"{tensor.name}[{', '.join(map(spell, subscripts, tensor.shape))}]"


def new_place(draft: Draft, kind: str, dtype: str, axes: Axes, bound: int) -> Place:
    """A new tensor with a part for each instance, and often for each trip of the inner loops."""
    choices = draft.choices
    subscripts: list[Axis | str] = list(axes)
    shape = [size_near(draft, axis.covers) for axis in axes]
    for axis in draft.scope.ranges:
        with choices.branch():
            fits = axis.trips * math.prod(size.value for size in shape) < TENSOR_BUDGET
            if axis not in axes and (axis.on_grid or (choices.chance(0.7) and fits)):
                at = choices.pick((0, 0, 0, *range(len(shape) + 1)))
                subscripts.insert(at, f"{axis.text}.id()")
                shape.insert(at, Size(str(axis.trips), axis.trips))
    if not shape:
        subscripts, shape = ["0"], [Size("1", 1)]
    return Place(draft.declare(kind, dtype, shape, bound), tuple(subscripts))


def access(draft: Draft, place: Place) -> str:
    """The place, moved along any axes that do not divide the tensor between instances."""
    is_output = place.tensor.kind == "output"

    def spell(subscript: Axis | str) -> str:
        if isinstance(subscript, str):
            return subscript
        if subscript.on_grid and not is_output:
            return subscript.text
        return shifted(draft, subscript, uniformly=subscript.on_grid)

    return subscripted(place.tensor, [spell(subscript) for subscript in place.subscripts])


def _loop_axis(
    draft: Draft, most_block: int, most_trips: int, weights: Trips | None
) -> tuple[Axis, str, str]:
    """A range, with its loop's bound, and its block as the meaning spells it."""
    choices, on_grid = draft.choices, not draft.scope.ranges
    block = extent(draft, most_block)
    weights = weights or {1: 3, 0: 0.05 if on_grid else 0.7, 2: 4, 3: 4, 6: 1.5}
    trips = min(choices.weighted(weights), most_trips)
    short = choices.weighted({0: 4, 1: 1, block - 1: 1, block // 2: 2, block // 4: 1})
    if draft.matrices and choices.chance(0.7):
        short -= short % 8
    length = max(trips * block - min(short, block - 1), 0)
    start = choices.weighted({0: 12, 1: 1, 4: 1, -3: 1}) if length > 3 else 0
    covers = draft.size(start + length)
    bound = f"hl::span({start}, {covers.text})" if start else covers.text

    # Bounds that only the running kernel knows. None is longer than the one above.
    outer = choices.pick(draft.scope.ranges or [None])
    form = choices.weighted({"plain": 8, "triangle": 1, "from": 1, "few": 1})
    if outer and form == "triangle":
        bound = f"hl::span({start}, hl::minimum({outer.text}.end(), {covers.text}))"
    elif outer and form == "from":
        bound = f"hl::span(hl::maximum({outer.text}.begin(), {start}), {covers.text})"
    elif outer and form == "few":
        bound = f"hl::minimum({indices.small(draft)} * {block}, {length})"

    name = draft.name("r")
    if not choices.chance(0.6):
        return Axis(name, block, block, covers, block, max(trips, 1), on_grid), bound, str(block)
    draft.append("block_sizes", block)
    lanes, trips = (length, length) if draft.default_blocks else (block, trips)
    axis = Axis(name, block, name, covers, max(lanes, 1), max(trips, 1), on_grid)
    return axis, bound, f"blocks[{len(draft.config['block_sizes']) - 1}]"


@contextmanager
def loop(draft: Draft, count: int, most_block: int, trips: Trips | None = None) -> Iterator[Axes]:
    """A loop over `count` ranges, whose blocks multiply to about `most_block` at most."""
    choices, on_grid = draft.choices, not draft.scope.ranges
    axes: list[Axis] = []
    bounds, blocks = [], []
    with choices.branch():
        for i in range(count):
            with choices.branch():
                around = math.prod(axis.trips for axis in (*draft.scope.ranges, *axes))
                for_the_rest = 1 if i + 1 == count else 16 if draft.matrices else 4
                most = most_block // padded_elements(axes) // for_the_rest
                axis, bound, block = _loop_axis(draft, most, max(TRIP_BUDGET // around, 2), trips)
            axes.append(axis)
            bounds.append(bound)
            blocks.append(block)
    with choices.branch():
        for _ in range(1 if on_grid else count):
            draft.append("range_unroll_factors", choices.weighted({None: 9, 1: 1, 2: 2, 3: 1}))
            draft.append("range_num_stages", choices.weighted({None: 6, 1: 1, 2: 1, 4: 1}))
            for key in ("range_warp_specializes", "range_multi_buffers"):
                draft.append(key, choices.pick((None, True, False)))
    if count > 1:
        with choices.branch():
            order = sorted(range(count), key=lambda _: choices.pick(range(8)))
            draft.append("loop_orders", order if on_grid and choices.chance(0.7) else None)
            if on_grid:
                draft.append("l2_groupings", choices.pick((1, 1, 2, 3, 8)))

    names = ", ".join(axis.text for axis in axes)
    if count == 1:
        tiles = f"hl::tile({bounds[0]}, {blocks[0]})"
    else:
        tiles = f"hl::tile({{{', '.join(bounds)}}}, {{{', '.join(blocks)}}})"
    declared = names if count == 1 else f"[{names}]"
    header = f"for (auto {declared} : {re.sub(r'blocks.[0-9]+.', 'hl::tuned', tiles)})"
    # An address that depends on a carried variable cannot be worked out ahead of its trip.
    counter = draft.variable("k", 0) if choices.chance(0.1) and not on_grid else None
    with draft.block(header, f"for {names} in {in_python(tiles)}", axes):
        if counter:
            draft.let(counter, "i64", (), 3)
            draft.assign(counter, f"({counter} + 1) % 4")
        yield tuple(axes)
