"""Gathers, scatters, masks and narrowed tensors."""

import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.formats import whole


def looked_up(table, rows, columns):
    inside = (rows >= 0) & (rows < table.shape[0]) & (columns >= 0) & (columns < table.shape[1])
    return np.where(inside, table[rows * inside, columns * inside], 0)


@pytest.mark.parametrize(("dtype", "width", "block"), [("bf16", 24, 32), ("u8", 7, 200)], ids=str)
def test_gathers_give_zero_outside_the_tensor(anywhere, dtype, width, block):
    table = whole(9, width) + 5
    rows, columns = whole(45, bound=11), whole(45, bound=width + 1, seed=1)
    # Its low 32 bits would be inside.
    rows[7] = 2**32 + 1
    expected = {
        "outer": looked_up(table, rows[:, None], np.arange(width)),
        "across": looked_up(table, np.arange(1, 4)[:, None], columns),
        "zipped": looked_up(table, rows, columns),
        "grid": looked_up(table, rows[:, None], columns[:5]),
    }
    kernel = anywhere.load("indexing:gathers", {"block_sizes": [block]}, dtype=dtype, D=width)
    kernel.check({"table": table, "rows": rows, "columns": columns}, expected)


def test_scatters_store_only_valid_lanes_inside_the_tensor(anywhere):
    rows = np.random.default_rng(0).permutation(np.r_[-3:0, 1:35])
    x, y, marks = whole(len(rows), 12), whole(30, 12, seed=1), np.full(30, -1)
    inputs = {"x": x, "rows": rows, "y": y.copy(), "marks": marks.copy()}
    for i, row in enumerate(rows):
        if 0 <= row < 30:
            y[row] += x[i]
            marks[row] = -1 if row % 2 else i
    kernel = anywhere.load("indexing:scatters", {"block_sizes": [16]}, D=12)
    kernel.check(inputs, {"y": y, "marks": marks})


def test_the_evaluator_reports_two_lanes_that_store_to_one_element(reference):
    inputs = {"x": [[1.0], [2.0]], "rows": [1, 1], "y": [[0.0], [0.0]], "marks": [0, 0]}
    with pytest.raises(
        TilecError, match="two elements of a tile store different values to element 1 of 'y'"
    ):
        reference.load("indexing:scatters", {"block_sizes": [2]}).run(inputs, {})


def test_masks(anywhere):
    kernel = anywhere.load("indexing:masks", {"block_sizes": [8, 64]})
    for shape in ((11, 72), (3, 5)):
        x, z = whole(*shape), whole(*shape, seed=1)
        rows, columns = np.indices(shape)
        expected = {
            "z": np.where(rows % 2, 8, np.where(x > 0, 7, z)),
            "y": [np.where(columns % 3, -1, x), np.where(rows % 2, x, z)],
        }
        kernel.check({"x": x, "z": z}, expected)


def test_each_packed_sequence_is_convolved_alone(anywhere):
    offsets = np.cumsum([0, 63, 65, 0, 129, 4099])
    x, weight = whole(offsets[-1], 8).astype(float), whole(4, 8, seed=1)
    # It must stay in its own sequence.
    x[62] = np.inf
    with np.errstate(invalid="ignore"):
        parts = [np.pad(part, ((3, 0), (0, 0))) for part in np.split(x, offsets[1:-1])]
        y = [sum(part[i : len(part) - 3 + i] * weight[i] for i in range(4)) for part in parts]
    kernel = anywhere.load("indexing:packed_conv", {"block_sizes": [8, 64]})
    kernel.check({"x": x, "weight": weight, "offsets": offsets}, {"y": np.concatenate(y)})


def test_offsets_that_are_unsorted_or_out_of_range_stay_inside_the_tensors(device):
    inputs = {"x": np.ones((50, 8)), "weight": np.ones((4, 8)), "offsets": [-9, 20, 5, -100]}
    kernel = device.load("indexing:packed_conv")
    assert kernel.run(inputs, {"y": (50, 8)})["y"][:, 0].tolist() == [1, 2, 3] + 17 * [4] + 30 * [0]
    inputs["offsets"] = [45, 300]
    assert kernel.run(inputs, {"y": (50, 8)})["y"][:, 0].tolist() == 45 * [0] + [1, 2, 3, 4, 4]


def test_an_empty_sequence_keeps_its_initial_state(target):
    offsets, k, states = [0, 64, 64, 128, 327], whole(330, 32), whole(4, 32, 32)
    products = [part.T @ part for part in np.split(k, offsets)[1:-1]]
    target.load("indexing:packed_states").check(
        {"k": k, "offsets": offsets, "states": states}, {"states": states + products}
    )


def test_every_kind_of_access_keeps_to_a_narrowed_part(anywhere):
    kernel = anywhere.load("indexing:narrowed_accesses")
    for begin, length in ((3, 10), (3, 4), (-3, 9), (16, 100), (5, 0), (5, -2)):
        x = np.arange(80).reshape(4, 20) + 1
        inputs, index = {"bounds": [begin, length], "x": x.copy()}, np.arange(-2, 10)
        column = begin + 1 + index
        inside = (index >= 0) & (index < min(7, length - 1)) & (column >= 0) & (column < 20)
        x[1:, column[inside]] = -1
        kernel.check(inputs, {"x": x, "y": 3 * [np.where(inside, column + 1, 0)]})
