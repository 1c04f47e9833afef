"""The excerpts of IR in architecture.md are what its commands print."""

import re
from pathlib import Path

from cli.excerpts import first_stray_line

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text()


def excerpts():
    """Each is of the stage in its heading, unless a first comment names a stage and a target."""
    for block in re.finditer(r"```mlir\n(?:// (\w+), for (\w+)\n)?(.*?)```", PAGE, re.DOTALL):
        heading = re.findall(r"^### `(\w+)`", PAGE[: block.start()], re.MULTILINE)[-1]
        yield block[1] or heading, block[2] or "sm_90a", block[3].splitlines()


def test_each_excerpt_is_in_the_ir_of_its_stage(tilec):
    readme = (ROOT / "README.md").read_text()
    Path("matmul.cpp").write_text(re.search(r"```cpp\n(.*?)```", readme, re.DOTALL)[1])
    traced = tilec(re.search(r"^tilec (.*) > traced.mlir", PAGE, re.MULTILINE)[1]).stdout
    Path("traced.mlir").write_text(traced)
    config = re.search(r"--to-buffered='arch=sm_90a (.*)'", PAGE)[1]

    found = list(excerpts())
    stages = set(re.findall(r"--to-(\w+)", tilec("--help", program="tile-opt").stdout))
    assert {stage for stage, _, _ in found} == stages - {"expanded"} | {"traced"}
    for stage, arch, lines in found:
        flag = "" if stage == "traced" else f"'--to-{stage}=arch={arch} {config}'"
        ir = tilec(f"traced.mlir {flag}", program="tile-opt").stdout
        assert first_stray_line(lines, ir) is None, f"{stage}, {arch}:\n{ir}"
