import numpy as np
import pytest
from benchmark.runtime import TilecError
from execution.formats import FLOATS, INTEGERS, whole


def check_combining(device, dtype, width):
    x, bins, y = whole(50, width), whole(50, bound=6, seed=1), whole(6, 5, width, seed=2)
    if dtype in FLOATS:
        x, y = x.astype(float), y.astype(float)
        x[bins == 1, 0] = y[:, 2, 1] = np.nan
    inputs = {"x": x, "bins": bins, "y": y.copy()}
    kept = (bins >= 0) & (bins < 5)
    x, bins = x[kept], bins[kept]
    updates = [(np.add, x), (np.maximum, x), (np.minimum, np.where(x != 0, x, 99))]
    if dtype in INTEGERS:
        updates += [(np.bitwise_and, x), (np.bitwise_or, x), (np.bitwise_xor, x)]
    with np.errstate(invalid="ignore"):
        for row, (function, values) in zip(y, updates, strict=False):
            function.at(row, bins, values)
    device.load("atomics:combining", dtype=dtype, D=width).check(inputs, {"y": y})


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_updates_of_the_same_elements_combine(anywhere, dtype):
    check_combining(anywhere, dtype, 64)


@pytest.mark.parametrize("width", [3, 18])
def test_each_target_adds_bf16(target, width):
    check_combining(target, "bf16", width)


@pytest.mark.parametrize("dtype", ["f32", "f16", "i64"])
def test_every_thread_gets_the_old_value(anywhere, dtype):
    x = whole(4, 27, bound=2)
    even = np.arange(27) % 2 == 0
    after = [x[0] + 2, np.where(even, np.maximum(x[1], 1), x[1]), np.full(27, 9), x[3].copy()]
    after[3][x[3] == 1] = 7
    olds = np.array([x[0], x[1] * even, x[2], x[3]])[..., None].repeat(40, -1)
    anywhere.load("atomics:old_values", dtype=dtype).check({"x": x}, {"x": after, "olds": olds})


def test_each_job_of_a_queue_is_taken_once(anywhere):
    x = whole(20, 300)
    anywhere.load("atomics:queue").check({"x": x}, {"sums": x.sum(1)})


def test_a_store_races_with_another_tiles_atomic(reference):
    with pytest.raises(TilecError, match="this is a race: tiles 0 and 1"):
        reference.load("atomics:racing_store").run({"x": [0]}, {})
