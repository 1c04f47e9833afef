"""Whole kernels: launches, the loops within them, and stores."""

from random_kernels import attention, handles, mistakes, mixtures, ranges
from random_kernels.case import ARCH_WEIGHTS, ARCHS, BOOL, FLOATS, Case, Size
from random_kernels.choices import Choices
from random_kernels.draft import Axes, Axis, Draft, Place
from random_kernels.values import DTYPES, Wanted, broadcastable, store, value

INOUT_BOUND = 60


def draw_case(choices: Choices, archs: tuple[str, ...] = ARCHS) -> Case:
    arch = choices.pick(archs, [ARCH_WEIGHTS[each] for each in archs])
    with choices.branch():
        draft = Draft(choices)
    with choices.branch():
        if choices.chance(0.15):
            _outside_launches(draft)
        elif choices.chance(0.15):
            attention.write(draft)
            return draft.finish(arch)
    launches = choices.weighted({1: 10, 2: 2, 3: 0.5})
    for launch in range(launches):
        with choices.branch():
            _launch(draft, 3 if launches == 1 else 2, leaves_data=launch + 1 < launches)
        stored = [x for x in draft.arguments if x.kind == "inout" and x.name not in draft.updated]
        draft.readable += [(x, ()) for x in stored if x.shape]
    return draft.finish(arch)


def _outside_launches(draft: Draft) -> None:
    """A tile and a scalar that every launch may use."""
    axis = ranges.new_slice(draft, 64)
    scalar = draft.declare("scalar", "i32", (), 3).name
    tile = draft.let(f"{axis.text}.index() % 3 + {scalar}", "i64", (axis,), 5)
    draft.let(f"hl::amax({tile}, 0) % 4", "i64", (), 3)


def _launch(draft: Draft, depth: int, leaves_data: bool) -> None:
    choices = draft.choices
    count = choices.weighted({1: 4, 2: 5} | ({} if draft.matrices else {3: 3, 4: 0.5}))
    with ranges.loop(draft, count, draft.tile_budget):
        with choices.branch():
            if choices.chance(0.2):
                value(draft, Wanted((), choices.pick(("i32", "i64")), 0, 3))
        for write, chance in ((handles.write, 0.3), (mixtures.write, 0.5), (mistakes.write, 0.1)):
            with choices.branch():
                if choices.chance(chance):
                    write(draft)
        with choices.branch():
            if choices.chance(0.2) or leaves_data:
                _updates(draft, depth - 1)
                return
        with choices.branch():
            if choices.chance(0.25):
                _output(draft, _axes(draft), depth - 1)
        with choices.branch():
            if choices.chance(0.15):
                _atomics(draft, depth - 1)
            elif choices.chance(0.05):
                _wait(draft)
        with choices.branch():
            if not choices.chance(0.25):
                _output(draft, _axes(draft), depth)
                return
            with ranges.loop(draft, choices.weighted({1: 4, 2: 1}), 64):
                _output(draft, _axes(draft), depth)


def _axes(draft: Draft) -> Axes:
    axes: list[Axis] = []
    with draft.choices.branch():
        for _ in range(
            draft.choices.weighted(
                {1: 3, 0: 0.6, 2: 80 if draft.matrices else 9, 3: 6 if draft.matrices else 3}
            )
        ):
            axis = ranges.any_axis(draft, ranges.room(draft, axes))
            # A range twice over is legal, but would otherwise be most tiles.
            if axis in axes and not draft.choices.chance(0.1):
                unused = [x for x in draft.scope.ranges if x not in axes]
                unused = [x for x in unused if x.block <= ranges.room(draft, axes)]
                axis = unused[0] if unused else ranges.new_slice(draft, ranges.room(draft, axes))
            axes.append(axis)
    return tuple(axes)


def _output(draft: Draft, axes: Axes, depth: int) -> None:
    choices = draft.choices
    dtype = choices.pick(("f32", *FLOATS, "i32")) if draft.matrices else choices.weighted(DTYPES)
    wanted = Wanted(axes, dtype, depth)
    with choices.branch():
        stored = broadcastable(draft, wanted) if choices.chance(0.1) else value(draft, wanted)
    # A store may round, since it does so in just one way.
    dtype = choices.weighted(DTYPES) if choices.chance(0.15) else dtype
    store(draft, stored, axes, dtype)


def _atomics(draft: Draft, depth: int) -> None:
    """Every instance updates one tensor, which nothing reads, so their order does not matter."""
    choices, axes = draft.choices, _axes(draft)
    dtype = choices.pick(("i32", "i64", "f32"))
    x = value(draft, Wanted(axes, dtype, depth, 8))
    subscripts = [ranges.shifted(draft, axis) for axis in axes] or ["0"]
    if axes and choices.chance(0.5):
        subscripts[0] = value(draft, Wanted(axes[:1], "i32", 1, 9)).text
    shape = [ranges.size_near(draft, axis.covers) for axis in axes] or [Size("1", 1)]
    tensor = draft.declare("inout", dtype, shape, 8)
    draft.updated.add(tensor.name.partition(".")[0])
    name = choices.pick(("Add", "Add", "Max", "Min", *(() if dtype == "f32" else ("Xor",))))
    # On fractions, the order of a sum would show.
    draft.approximate |= dtype == "f32"
    mask = f", {broadcastable(draft, Wanted(axes, BOOL, 0))}" if choices.chance(0.3) else ""
    call, order = f"atomic{name}", ""
    with choices.branch():
        if choices.chance(0.3):
            order = f"{mask or ', true'}, hl::{choices.pick(('acqRel', 'acquire', 'release'))}"
        elif choices.chance(0.3) and name == "Add":
            call = "signal"
    draft.statement(f"hl::{call}({tensor.name}[{', '.join(subscripts)}], {x}{order or mask})")


def _wait(draft: Draft) -> None:
    """Stores what a wait gives. Its flags are high enough from the start."""
    axes, dtype = _axes(draft), draft.choices.pick(("i32", "i64"))
    shape = [ranges.size_near(draft, axis.covers) for axis in axes] or [Size("1", 1)]
    flags = draft.declare("inout", dtype, shape, 8)
    draft.updated.add(flags.name.partition(".")[0])
    place = f"{flags.name}[{', '.join(axis.text for axis in axes) or 0}]"
    store(draft, draft.let(f"hl::wait({place}, -8)", dtype, axes, 8), axes, dtype)


def _update(draft: Draft, place: Place, depth: int) -> None:
    with draft.choices.branch():
        stored = value(draft, Wanted(place.axes, place.tensor.dtype, depth, place.tensor.bound))
        draft.statement(f"{ranges.access(draft, place)} = {stored}")


def _updates(draft: Draft, depth: int) -> None:
    """Stores to an inout tensor, with loads of it before, between and after them."""
    choices, axes = draft.choices, _axes(draft)
    dtype = choices.weighted(DTYPES)
    with choices.branch():
        place = ranges.new_place(draft, "inout", dtype, axes, 1 if dtype == BOOL else INOUT_BOUND)
    draft.scope.places.append(place)
    _update(draft, place, depth)
    with choices.branch():
        if choices.chance(0.5):
            with ranges.loop(draft, 1, ranges.room(draft, axes)):
                _update(draft, place, depth)
    with choices.branch():
        if choices.chance(0.7):
            _output(draft, choices.pick((axes, axes[::-1], axes[1:], axes[:-1])), depth)
