"""The docs' kernels, and the commands that they are shown with."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_first_kernel_checks(tilec):
    (tilec.folder / "first.cpp").write_text(blocks("README.md", "cpp")[0])
    assert ": ok" in tilec("check first.cpp").stdout


@pytest.mark.parametrize("page", ["docs/language.md", "docs/tutorial.md"])
def test_every_snippet_is_a_kernel_that_checks_as_shown(tilec, page):
    commands = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for source in blocks(page, "cpp"):
        file = re.search(r"HL_KERNEL\((\w+)\)", source)[1] + ".cpp"
        (tilec.folder / file).write_text(source)
        assert any(command.startswith(f"tilec check {file}") for command in commands), file
    # The others take minutes, and are meant for a GPU.
    for command in commands:
        if command.startswith(("tilec check", "tilec compile")):
            tilec(command.removeprefix("tilec "))


def test_each_row_of_the_readmes_times_is_from_one_row_of_the_performance_page():
    rows = re.findall(r"^\|.* (?:µs|TFLOP/s) \|.*", (ROOT / "README.md").read_text(), re.MULTILINE)
    measured = [
        set(re.findall(r"[\d.,]*\d", line))
        for line in (ROOT / "docs/performance.md").read_text().splitlines()
        if line.startswith("|")
    ]
    assert rows
    for row in rows:
        quoted = set(re.findall(r"([\d.,]+) (?:µs|TFLOP/s)", row))
        assert any(quoted <= figures for figures in measured), row
