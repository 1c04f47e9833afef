"""Products of different kinds into one accumulator, which tcgen05 does not order by itself."""

import pytest
from execution.devices import ENGINES
from execution.formats import whole


@pytest.mark.parametrize(
    ("first", "second"), [("e4m3", "bf16"), ("f16", "e5m2"), ("f32", "bf16"), ("f16", "bf16")]
)
def test_two_dtypes_take_turns_on_one_accumulator(native, first, second):
    config = {"mma": ENGINES[native.arch], "dot_precision": "tf32"}
    kernel = native.load("mixed_dots", config, first=first, second=second)
    assert "mma.sync" not in kernel.ptx
    a, b, c, d = (whole(rows, 192, seed=seed) for seed, rows in enumerate((128, 64, 128, 64)))
    kernel.check({"a": a, "b": b, "c": c, "d": d}, {"sums": a @ b.T + c @ d.T})
