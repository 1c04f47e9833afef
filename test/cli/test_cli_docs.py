"""The kernels that the docs open with."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("page", "flags"), [("README.md", ""), ("docs/language.md", "--set Columns=100")]
)
def test_the_first_kernel_checks(tilec, page, flags):
    source = re.search(r"```cpp\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    (tilec.folder / "first.cpp").write_text(source)
    assert ": ok" in tilec(f"check first.cpp {flags}").stdout
