"""Vector accesses to rows whose alignment is known only at run time."""

import numpy as np
import pytest
from execution.formats import whole


def window(x, start, length):
    """Columns from `start` on, with zeros outside the tensor."""
    margin = abs(start) + length
    return np.pad(x, ((0, 0), (margin, margin)))[:, margin + start :][:, :length]


@pytest.mark.parametrize(
    ("dtype", "tap", "blocks", "warps"),
    [
        ("i16", 0, [4, 256], 2),
        ("i16", -3, [7, 60], 1),
        ("i8", 8, [1, 1024], 2),
        ("i8", 5, [8, 128], 4),
    ],
    ids=str,
)
def test_rows_at_every_alignment(device, dtype, tap, blocks, warps):
    config = {"block_sizes": blocks, "num_warps": warps}
    kernel = device.load("misaligned", config, dtype=dtype, tap=tap)
    (general,) = kernel.with_general().folder.glob("*.general-*.ptx")
    assert f"st.global.v{4 if dtype == 'i16' else 2}.b32" in general.read_text()
    for rows, width, length, start in [(9, 301, 299, -21), (17, 67, 131, 3), (1, 3, 5, 0)]:
        x = whole(rows, width, bound=120)
        taps = window(x, tap, length)
        expected = {"y": taps ^ window(x, start, length), "sums": taps.sum(1)}
        kernel.check({"x": x, "start": start}, expected, misaligned=("x", "y"))
