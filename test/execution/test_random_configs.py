"""One seeded case of tools/random_configs for each kernel, and evidence that a case can fail."""

import pytest
from execution.devices import SHIPPED
from random_configs import SUBJECTS, draw_command
from random_kernels.case import ARCHS
from random_kernels.trial import run_step


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_random_config(name):
    verdict = run_step("check", draw_command(list(SUBJECTS).index(name), [name], ARCHS))
    assert verdict.outcome == "passed", verdict.message


def test_every_shipped_op_is_drawn():
    assert {source.stem for source in SHIPPED.glob("*.cpp")} <= SUBJECTS.keys()


def test_a_difference_from_the_reference_fails():
    verdict = run_step(
        "check", [*draw_command(0, ["gdn_chunk_fwd_o"], ["sm_80"]), "--atol=0", "--rtol=0"]
    )
    assert verdict.failed
    assert "elements are wrong" in verdict.message
