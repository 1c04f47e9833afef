"""Loads are made as far ahead as num_stages asks, however their addresses come about."""

import re

import numpy as np
import pytest
from execution.devices import Device, source_flags, tilec
from execution.formats import whole

STAGES = 4
# Each way in which a loop's loads can be issued.
CONFIGS = {
    "default": {},
    "unspecialized": {"range_warp_specializes": [False, False]},
    "pointers": {"indexing": "pointer", "num_warps": 8, "pid_type": "persistent_interleaved"},
}
each_way = pytest.mark.parametrize("way", CONFIGS)


def load(device, kernel, config, **settings):
    """Gives the compiled kernel, and what `explain` says of it."""
    source, config = f"pipelines:{kernel}", {"num_stages": STAGES, "num_warps": 4, **config}
    text = tilec("explain", *source_flags(source, config, settings), "--arch", device.arch)
    return device.load(source, config, **settings), text


def depths(text, tensor):
    lines = re.findall(rf"(?:load|gather) {tensor}, .*", text)
    return {int(found[1]) if (found := re.search(r"(\d+) deep", line)) else 0 for line in lines}


def indices(*shape, below, seed=0):
    """Some lie outside, and so read as zeros."""
    return np.random.default_rng(seed).integers(-1, below + 1, shape).astype(np.int32)


def rows_of(table, at):
    inside = (at >= 0) & (at < len(table))
    return table[at % len(table)] * inside.reshape(inside.shape + (1,) * (table.ndim - 1))


@pytest.mark.parametrize(("way", "hops"), [("default", 0), ("unspecialized", 2), ("pointers", 1)])
def test_a_load_through_a_page_table(target, way, hops):
    kernel, text = load(target, "paged", CONFIGS[way], hops=hops)
    assert depths(text, "pages") == {STAGES}
    x, pages, moved = whole(2, 128, 64), whole(7, 64, 64, seed=1), indices(7, below=7)
    for count in (0, 1, 2, 9):
        at = table = indices(2, count, below=7, seed=count)
        for _ in range(hops):
            at = rows_of(moved, at)
        inputs = {"x": x, "pages": pages, "table": table, "moved": moved}
        kernel.check(inputs, {"y": x @ rows_of(pages, at).sum(1)})


@each_way
def test_gathered_operands_of_a_dot(target, way):
    kernel, text = load(target, "gathered", CONFIGS[way])
    assert depths(text, "a") == depths(text, "b") == {STAGES}
    for depth in (40, 584):
        a, b = whole(50, depth), whole(50, 64, seed=1)
        rows, steps = indices(200, below=50), indices(depth, below=50, seed=1)
        inputs = {"a": a, "b": b, "rows": rows, "steps": steps}
        kernel.check(inputs, {"y": rows_of(a, rows) @ rows_of(b, steps)})


@pytest.mark.parametrize(
    ("way", "kind"),
    [("default", 0), ("default", 1), ("unspecialized", 1), ("pointers", 1), ("unspecialized", 2)],
)
def test_a_dot_under_a_condition(target, way, kind):
    kernel, text = load(target, "conditional", CONFIGS[way], kind=kind)
    assert depths(text, "a") == depths(text, "b") == {STAGES}
    a, b = whole(256, 776), whole(776, 64, seed=1)
    kept = np.array([0, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1], np.int32)
    y, taken = np.zeros((2, 128, 64)), 0
    for tile, acc in zip(a.reshape(2, 128, -1), y, strict=True):
        for step in range(13):
            if (step % 3 != 1, kept[step], acc.max() < 250)[kind]:
                acc += tile[:, step * 64 :][:, :64] @ b[step * 64 :][:64]
                taken += 1
    assert 2 < taken < 26
    kernel.check({"a": a, "b": b, "kept": kept}, {"y": y.reshape(256, 64)})


@pytest.mark.parametrize("doubled", [False, True])
def test_two_dots_that_share_an_operand_get_an_mma_warp_and_two_accumulators(tmp_path, doubled):
    config = {"pid_type": "persistent_interleaved"}
    kernel, text = load(Device("emulator", "sm_100a", tmp_path), "gated", config, doubled=doubled)
    assert len(re.findall("into tensor memory, 2 deep, in the role mma", text)) == 2
    # There are more tiles than two for each of the emulator's multiprocessors.
    # A loop that masks its operand is split, and each shorter depth leaves one piece empty.
    for rows, depth in ((5 * 128 - 8, 328), (8, 40), (8, 64)):
        a, b, c = whole(rows, depth), whole(depth, 184, seed=1), whole(depth, 184, seed=2)
        left = a * (1 + doubled)
        kernel.check({"a": a, "b": b, "c": c}, {"y": (left @ b) * (left @ c)})


def test_a_producer_warp_follows_an_address_that_the_loop_carries(native):
    kernel, text = load(native, "linked", {}, P=9)
    assert depths(text, "pages") == {STAGES}
    x, pages, following = whole(128, 64), whole(7, 64, 64, seed=1), indices(7, below=6) % 6
    page, total = following[0], 0
    for step in range(9):
        total, page = total + pages[page], following[page + step % 2]
    kernel.check({"x": x, "pages": pages, "next": following}, {"y": x @ total})


def test_the_loads_of_an_outer_loop(target):
    kernel, text = load(target, "nested", {})
    assert depths(text, "x") == depths(text, "bias") == {STAGES}
    assert "it is prefetched into registers" in text
    for rows in (1, 6):
        x, bias, weights = whole(rows, 1280), whole(rows, 256, seed=1), whole(rows, seed=2)
        y = weights @ (bias + x.reshape(rows, 5, 256).sum(1))
        kernel.check({"x": x, "bias": bias, "weights": weights}, {"y": y})


def test_a_search_under_a_condition_does_not_run_ahead(device):
    kernel, text = load(device, "searched", {})
    assert "its address depends on a loop that might not end if it ran ahead" in text
    x = whole(7, 256)
    kernel.check({"x": x, "strides": np.array([2, 0, 5, 0], np.int32)}, {"y": x[6] + x[5]})


@pytest.mark.parametrize("way", ["default", "pointers"])
def test_loads_and_dots_that_nothing_uses(tmp_path, way):
    kernel, _ = load(Device("emulator", "sm_100a", tmp_path), "unused", CONFIGS[way], K=136)
    a, b = whole(136, 136), whole(136, 64, seed=1)
    kernel.check({"a": a, "b": b}, {"y": a @ b})


def test_mmas_run_on_from_an_unrolled_loop_into_its_remainder(native):
    kernel, _ = load(native, "paged", {"range_unroll_factors": [0, 3]})
    x, pages = whole(1, 128, 64), whole(7, 64, 64, seed=1)
    for count in (2, 3, 7):
        table = indices(1, count, below=7)
        inputs = {"x": x, "pages": pages, "table": table, "moved": indices(7, below=7)}
        kernel.check(inputs, {"y": x @ rows_of(pages, table).sum(1)})
