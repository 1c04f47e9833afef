import json

import pytest
import torch
from benchmark import libraries
from benchmark.libraries import Measurement, Row, Variant
from benchmark.workloads import WORKLOADS
from execution.devices import BUILD


def test_each_row_has_a_name_of_its_own():
    assert len({workload.name for workload in WORKLOADS}) == len(WORKLOADS)


def test_given_configs_replace_the_table_in_the_rows_that_they_name(tmp_path):
    file = tmp_path / "configs.json"
    file.write_text(json.dumps({"^matmul": [{"num_warps": 4}], "-8192x": [{"num_warps": 8}]}))
    words = ["--configs", str(file), "--tunings", "tuned", "--sizes", "dynamic", "fixed"]
    arguments = libraries.parse_arguments(words)
    configs = ['{"num_warps": 4}', '{"num_warps": 8}']
    assert libraries.columns_of(WORKLOADS[0], arguments) == {
        "tuned, dynamic": [Variant("matmul", "", x) for x in configs],
        "tuned, fixed": [Variant("matmul", "M=8192,N=8192,K=8192", x) for x in configs],
    }
    unnamed = libraries.columns_of(WORKLOADS[-1], arguments)
    assert unnamed["tuned, dynamic"] == [Variant("attention", "D=128,causal=true", None)]


@pytest.mark.parametrize(
    ("pattern", "message"), [("convolution", "no row's name has"), ("(", "no regular expression")]
)
def test_a_pattern_must_name_a_row(capsys, pattern, message):
    with pytest.raises(SystemExit):
        libraries.parse_arguments(["--rows", pattern])
    assert message in capsys.readouterr().err


def test_equal_code_is_timed_once_and_a_bad_config_stops_no_other(tmp_path):
    configs = ("{}", None, '{"num_warps": 16}', '{"num_warps": 3}')
    default, table, other, bad = variants = [Variant("add", "N=64", x) for x in configs]
    folders = libraries.compile_variants(BUILD, variants, "sm_90a", tmp_path)
    assert folders[default] == folders[table] != folders[other]
    assert bad not in folders


def test_a_wrong_result_has_no_speed():
    expected = torch.ones(4, 8)
    assert libraries.tolerance_used(expected * 1.01, expected) < 1
    for wrong in (1.1, torch.nan):
        actual = expected.clone()
        actual[2, 3] = wrong
        assert libraries.tolerance_used(actual, expected) > 1

    failed = Measurement(1, failure="out of tolerance")
    peers = {"cuDNN": Measurement(12), "FA2": Measurement(10), "FA3": failed}
    ours = [[Measurement(50), Measurement(40), failed], [Measurement(10)], [failed]]
    rows = [Row(True, peers, {"tuned": each}) for each in ours]
    rows.append(Row(False, peers, {"tuned": [Measurement(5)]}))
    assert libraries.mean_share(rows, "tuned") == "50.0% over 2 rows"
