import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from benchmark.cases import OURS, Case, Folders, Result, read_tensors, write_tensors
from benchmark.compiler import measure_cost
from benchmark.report import RANKED_CASES, Report
from benchmark.worker import Worker, WorkerError

TOOLS = Path(__file__).resolve().parents[2] / "tools"


@pytest.fixture
def worker():
    worker = Worker(timeout=30)
    yield worker
    worker.close()


@pytest.mark.parametrize(
    ("call", "message"),
    [((int, "x"), "ValueError: invalid literal"), ((os._exit, 3), "crashed with exit status 3")],
)
def test_a_worker_is_replaced_only_after_a_failure(worker, call, message):
    first = worker.call(os.getpid)
    assert worker.call(os.getpid) == first != os.getpid()
    with pytest.raises(WorkerError, match=message):
        worker.call(*call)
    assert worker.call(os.getpid) != first


def test_a_worker_that_hangs_is_stopped():
    with pytest.raises(WorkerError, match=r"timed out after 0\.2 s"):
        Worker(timeout=0.2).call(time.sleep, 600)


def test_the_cost_of_a_command_adds_up_its_processes():
    child = "import time; held = b'x' * 60_000_000; time.sleep(0.5)"
    parent = "import subprocess, sys; held = b'x' * 60_000_000; subprocess.run(sys.argv[1:])"
    cost = measure_cost([sys.executable, "-c", parent, sys.executable, "-c", child])
    assert 120 < cost.peak_megabytes < 250
    assert cost.seconds > 0.5
    with pytest.raises(subprocess.CalledProcessError):
        measure_cost(["false"])


def test_saved_tensors_keep_their_order(tmp_path):
    folders, case = Folders(tmp_path, None, tmp_path), Case("gdn_recompute_w_u", (1, 65, 2, 8, 8))
    write_tensors(folders, case, "contest")
    saved = read_tensors(folders, case, "contest", "inputs")
    assert list(saved) == ["k", "v", "beta", "A", "g"]
    assert np.array_equal(saved["g"], case.op.inputs(case.shape, "contest")["g"])
    assert list(read_tensors(folders, case, "contest", "expected")) == ["w", "u"]


@pytest.fixture
def report():
    report = Report(RANKED_CASES, [OURS, "fla"])
    for index, case in enumerate(RANKED_CASES):
        report.results[OURS, case] = Result({"model": 0.25}, [2, 4, 8][index % 3])
    return report


def test_the_mean_needs_all_fifteen_ranked_shapes(report):
    assert len(RANKED_CASES) == 15
    assert report.geometric_mean(OURS).microseconds == pytest.approx(4)
    assert report.table().splitlines()[-1].endswith(" 4.00 (0.25)")
    report.results[OURS, RANKED_CASES[3]] = Result(error="crashed\nat length")
    assert report.geometric_mean(OURS) is None
    assert report.table().endswith("tilec failed on fp8_quant 256,4096,128: crashed")
    assert not report.passed


def test_only_our_own_wrong_results_fail_a_run(report, tmp_path):
    case = RANKED_CASES[-1]
    report.results["fla", case] = Result({"contest": np.inf, "model": 0.5}, 1)
    assert report.passed
    report.results[OURS, case].tolerance_used["contest"] = 1.5
    assert not report.passed
    assert "8.00 (1.50!)  1.00 (inf!)" in report.table()

    report.write_json(tmp_path / "run.json")
    written = json.loads((tmp_path / "run.json").read_text())
    assert written["cases"][-1]["results"]["fla"] == {
        "tolerance_used": {"contest": None, "model": 0.5},
        "microseconds": 1,
        "error": None,
        "passed": False,
    }
    assert not written["geometric_means"][OURS]["passed"]
    assert os.listdir(tmp_path) == ["run.json"]


def test_the_command_names_what_is_missing(tmp_path):
    def complaint(*arguments):
        command = [sys.executable, "-m", "benchmark", "--build", tmp_path, *arguments]
        run = subprocess.run(command, cwd=TOOLS, capture_output=True, text=True)
        assert run.returncode == 2
        return run.stderr

    assert f"there is no {tmp_path}/bin/tilec" in complaint()
    assert "the peer 'submission' needs --submissions" in complaint("--peers", "submission")
