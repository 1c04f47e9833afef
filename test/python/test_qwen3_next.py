"""The example passes, and fails when it should."""

import runpy

import pytest
import tilec


@pytest.fixture
def example(torch):
    return runpy.run_path(f"{tilec.PREFIX}/share/tilec/kernels/examples/qwen3_next.py")


def test_the_logits_match(example, capsys):
    example["main"]()
    assert capsys.readouterr().out.endswith("ok\n")


def test_a_lost_state_is_noticed(example):
    def forgetful(q, k, v, g, beta, output_final_state, use_qk_l2norm_in_kernel):
        return tilec.ops.chunk_gated_delta_rule(q, k, v, g, beta, None, None, True, True)

    example["REPLACEMENTS"]["torch_recurrent_gated_delta_rule"] = forgetful
    with pytest.raises(SystemExit, match=r"the logits differ in: decode$"):
        example["main"]()


def test_ops_that_go_unused_are_noticed(example, monkeypatch):
    monkeypatch.setattr(
        "unittest.mock.patch.multiple", lambda *_, **__: pytest.MonkeyPatch.context()
    )
    with pytest.raises(SystemExit, match=r"the model called \{\}"):
        example["main"]()
