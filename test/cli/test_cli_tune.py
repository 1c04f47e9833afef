"""`tilec tune`. The search itself is tested without a GPU, in test/unit."""

import json
import re

import pytest
from execution.memory import gpu_arch

needs_gpu = pytest.mark.skipif(not gpu_arch(), reason="there is no GPU")


def test_a_table_with_comments_is_not_rewritten(tilec):
    (tilec.folder / "scale.configs.json").write_text('// Mine.\n{"version": 1, "rows": []}')
    tilec.refuses("tune scale.cpp", "scale.configs.json has comments")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--budget -1", "--budget must be a finite number"),
        ("--shape M=1,N", "--shape takes name=value, not 'N'"),
    ],
)
def test_bad_usage(tilec, flags, message):
    tilec.refuses(f"tune scale.cpp {flags}", message, status=2)


@needs_gpu
def test_each_shape_gets_a_row_that_compile_uses(tilec):
    """The kernel adds into an argument, so a candidate is wrong unless that is restored."""
    report = tilec("tune scale.cpp --set M=300 --shape N=64 --shape N=1000 --budget 1").stdout
    assert len(re.findall(r"[\d.]+ us .* best of \d+ configs", report)) == 2
    rows = json.loads((tilec.folder / "scale.configs.json").read_text())["rows"]
    assert [row["set"] for row in rows] == [{"M": 300, "N": n, "dtype": "f32"} for n in (64, 1000)]
    assert not (tilec.folder / "scale.tuning").exists()

    tilec(f"compile scale.cpp --set M=300,N=1000 --arch {gpu_arch()} -o out")
    assert tilec.variants()[0]["config"] == rows[1]["config"]
