"""Each entry of passes.td shows IR from before and after its pass, as its lit test has it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from cli.excerpts import first_stray_line

ROOT = Path(__file__).resolve().parents[2]
ENTRIES = dict(
    re.findall(
        r'^def \w+ : \w*Pass<"([\w-]+)"(.*?)^}',
        (ROOT / "passes/passes.td").read_text(),
        re.MULTILINE | re.DOTALL,
    )
)
HOW = """The description of {flag} in passes/passes.td must end with two ```mlir blocks: a few lines
of one kernel as the pass gets it in {test}, and then as the pass leaves it.
Write the lines as tile-opt prints them, but name the values as you like, leave out constants
(%c64 is that constant), and put `...` for the rest of a line or, alone, for any number of lines.
The RUN line that counts has `--{flag}` in it, and no substitution but %s, %S and %t."""


def commands_in(test, flag, scratch):
    """The test's commands that run the pass or split its file, up to where they are checked."""
    text = "\n".join(re.findall(r"^// RUN: (.*)", test.read_text(), re.MULTILINE))
    printing = (
        f"--mlir-disable-threading --mlir-print-ir-before={flag} --mlir-print-ir-after={flag}"
    )
    paths = {"%s": test, "%S": test.parent, "%t": scratch / "t"}
    for line in text.replace("\\\n", " ").splitlines():
        line = re.split(r"\|\s*FileCheck", line)[0]
        if (f"--{flag}" in line or line.startswith("split-file")) and not re.search(
            "%[^sSt]", line
        ):
            line = line.replace(f"--{flag}", f"{printing} --{flag}")
            yield re.sub("%[sSt]", lambda name: shlex.quote(str(paths[name[0]])), line)


def kernels_before_and_after(test, flag, tilec):
    path = os.pathsep.join(
        [str(tilec.program().parent), "/usr/lib/llvm-22/bin", os.environ["PATH"]]
    )
    for command in commands_in(test, flag, tilec.folder):
        printed = subprocess.check_output(
            command,
            shell=True,
            env=os.environ | {"PATH": path},
            stderr=subprocess.STDOUT,
            text=True,
        )
        dumps = re.findall(r"IR Dump (?:Before|After) .*?\n(.*?^})", printed, re.M | re.DOTALL)
        yield from zip(dumps[::2], dumps[1::2], strict=True)


def test_every_pass_has_an_entry(tilec):
    listed = tilec("--list-passes", program="tile-opt").stdout
    assert set(re.findall(r"--(hl[\w-]+)", listed)) == set(ENTRIES)


@pytest.mark.parametrize("flag", ENTRIES)
def test_the_example_is_what_the_pass_does_in_its_lit_test(tilec, flag):
    name = flag.split("-", 1)[1].replace("-", "_") + ".mlir"
    how = HOW.format(flag=flag, test=f"test/passes/*/{name}")
    blocks = re.findall(r"```mlir\n(.*?)\n *```", ENTRIES[flag], re.DOTALL)
    tests = list(ROOT.glob(f"test/passes/*/{name}"))
    assert (len(blocks), len(tests)) == (2, 1), how
    before, after = (block.splitlines() for block in blocks)

    problems = []
    for given, left in kernels_before_and_after(tests[0], flag, tilec):
        if first_stray_line(before, given):
            continue
        if stray := first_stray_line(after, left):
            problems.append(f"The second block stops matching at\n{stray}\nin\n{left}")
        elif not first_stray_line(after, given) and not first_stray_line(before, left):
            problems.append("The two blocks show nothing that the pass changes.")
        else:
            return
    pytest.fail(f"{how}\n\n{problems[0] if problems else 'No kernel matches the first block.'}")
