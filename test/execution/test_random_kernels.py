"""A seeded minute of tools/random_kernels, and evidence that it notices a wrong result."""

import os
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from execution.devices import BUILD, ROOT
from random_kernels import model as hl
from random_kernels.choices import Choices
from random_kernels.kernels import draw_case
from random_kernels.shrink import shrink
from random_kernels.trial import Trial

CASES = 90


def test_a_minute_of_random_kernels(device, tmp_path):
    flags = [f"--count={CASES}", "--jobs=1", "--shrink-seconds=5", f"--keep={tmp_path}"]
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


@cache
def drawn_text():
    return "".join(draw_case(Choices(seed)).source for seed in range(CASES))


def test_those_seeds_draw_every_kind_of_operation():
    calls = "cumsum scan reduce argmax concat reshape load store atomicAdd when whileLoop dot"
    for spelling in [*(f"hl::{call}(" for call in calls.split()), ".narrow(", "hl::e4m3", " >> "]:
        assert spelling in drawn_text()


@pytest.mark.parametrize(
    "pattern",
    [
        *(rf"std::swap\({kind}\d" for kind in "qtcp"),
        # Assignments to a range, a tensor, a value and a span, two scopes inside the grid loop.
        *(rf"^ {{8,}}{kind}\d+(\[\d\])? = " for kind in "qtcp"),
        r"std::array ",
        r"^ +t\d+ = .* // An error",
        r"\dULL",
        r"hl::inf",
        r"auto e\d+ = .*\bN\d",
        # A window, a packed sequence, and a dot of another's exponential.
        r"newaxis\] - r\d+\.index.* < ",
        r"\.narrow\(0, s\d",
        r"hl::exp2?\(hl::clamp\(v\d+, 0, 4\)",
    ],
)
def test_those_seeds_draw_handles_and_edges(pattern):
    assert re.search(pattern, drawn_text(), re.MULTILINE)


def outcomes(case, folder, before="", after=""):
    """With the real compiler, and then with one that runs these shell commands around each step."""
    saboteur = folder / "tilec"
    saboteur.write_text(f'#!/bin/sh\n{before}\n"{BUILD}/bin/tilec" "$@" || exit\n{after}\n')
    saboteur.chmod(0o755)
    compilers = {"real": BUILD / "bin/tilec", "faulty": saboteur}
    trials = (Trial(tilec, case, folder / name) for name, tilec in compilers.items())
    return [trial.judge("emulator").outcome for trial in trials]


def plainest_case():
    """It is a copy."""
    return shrink(0, draw_case, lambda _: True, seconds=60)


def test_a_miscompile_is_noticed(tmp_path):
    drop_stores = "[ ! -d out ] || sed -i '/st\\.global/d' out/*.ptx"
    found = outcomes(plainest_case(), tmp_path, after=drop_stores)
    assert found == ["passed", "emulator differs from meaning"]


def test_a_fault_that_the_evaluator_shares_is_noticed(tmp_path):
    negate_stores = "sed -i 's/] = v/] = -v/' drawn.cpp"
    found = outcomes(plainest_case(), tmp_path, before=negate_stores)
    assert found == ["passed", "reference differs from meaning"]


@pytest.mark.parametrize(
    ("edit", "outcome"), [("/An error/s/.*//", "a mistake was accepted"), ("1G", "trace")]
)
def test_an_error_that_is_missing_or_on_another_line_is_noticed(edit, outcome, tmp_path):
    def assigns_a_tensor(case):
        return bool(re.search(r" t\d+ = .* // An error", case.source))

    seed = next(seed for seed in range(CASES) if assigns_a_tensor(draw_case(Choices(seed))))
    case = shrink(seed, draw_case, assigns_a_tensor, seconds=60)
    assert outcomes(case, tmp_path, before=f"sed -i '{edit}' drawn.cpp") == ["passed", outcome]


def test_the_model_gives_the_values_that_the_language_states():
    x = hl.Value(np.array([0, 0.001, 1000], hl.f16))
    assert [(x * 0.1).dtype(), (x + 1).dtype()] == 2 * [hl.f16]
    assert [(x * 100000).dtype(), (x + 2049).dtype(), (x * 1e-6).dtype()] == 3 * [hl.f32]
    np.testing.assert_allclose((x * 100000).lanes, [0, 100.04, 1e8], rtol=1e-5)
    assert int(hl.Value(16_842_753).to(hl.bf16)) == 16_908_288
    assert [int(hl.Value(-7) / 2), int(hl.Value(-7) % 2), int(hl.floordiv(-7, 2))] == [-3, -1, -4]
    assert [int(hl.Value(x).to(hl.i8)) for x in (300, 300.0, np.nan)] == [44, 127, 0]

    *_, ragged = hl.tile(6, 4)
    total = hl.carry(hl.full([hl.slice(0, 4)], -1, hl.i64), ragged.index())
    assert total.lanes.tolist() == [4, 5, -1, -1]


def test_shrinking_keeps_the_failure_and_little_else():
    def has_dot(case):
        return "hl::dot" in case.source

    cases = (draw_case(Choices(seed)) for seed in range(1000))
    large = next(case for case in cases if has_dot(case) and case.source.count("\n") > 50)
    small = shrink(large.seed, draw_case, has_dot, seconds=60)
    assert has_dot(small)
    assert small.source.count("\n") < 30
