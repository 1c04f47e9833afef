"""A seeded minute of tools/random_kernels, and evidence that it notices a wrong result."""

import os
import re
import subprocess
import sys

from execution.devices import BUILD, ROOT
from random_kernels.choices import Choices
from random_kernels.kernels import draw_case
from random_kernels.shrink import shrink
from random_kernels.trial import Trial


def test_a_minute_of_random_kernels(device, tmp_path):
    flags = ["--count=120", "--seconds=60", "--jobs=1", "--shrink-seconds=10", f"--keep={tmp_path}"]
    flags += [f"--device={device.name}", *([f"--arch={device.arch}"] * (device.name == "gpu"))]
    done = subprocess.run(
        [sys.executable, "-m", "random_kernels", *flags],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tools"), "TILEC_BUILD": str(BUILD)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    passed, refused = map(int, re.search(r"(\d+) passed, (\d+) had", done.stdout).groups())
    assert passed > 10 * refused


def test_those_seeds_draw_every_kind_of_operation():
    text = "".join(draw_case(Choices(seed)).source for seed in range(120))
    calls = "cumsum scan reduce argmax concat reshape load store atomicAdd when whileLoop dot"
    for spelling in [*(f"hl::{call}(" for call in calls.split()), ".narrow(", "hl::e4m3", " >> "]:
        assert spelling in text


def test_a_miscompile_is_noticed(tmp_path):
    """The plainest kernel is a copy. This compiler drops its store."""
    saboteur = tmp_path / "tilec"
    saboteur.write_text(
        f'#!/bin/sh\n"{BUILD}/bin/tilec" "$@" || exit\n'
        "[ ! -d out ] || sed -i '/st\\.global/d' out/*.ptx\n"
    )
    saboteur.chmod(0o755)
    case = shrink(0, draw_case, lambda _: True, seconds=60)
    assert Trial(BUILD / "bin/tilec", case, tmp_path / "a").judge("emulator").outcome == "passed"
    verdict = Trial(saboteur, case, tmp_path / "b").judge("emulator")
    assert verdict.outcome == "emulator differs from reference"


def test_shrinking_keeps_the_failure_and_little_else():
    def has_dot(case):
        return "hl::dot" in case.source

    cases = (draw_case(Choices(seed)) for seed in range(1000))
    large = next(case for case in cases if has_dot(case) and case.source.count("\n") > 50)
    small = shrink(large.seed, draw_case, has_dot, seconds=60)
    assert has_dot(small)
    assert small.source.count("\n") < 30
