"""The package as the build lays it out. Tests of CuPy or a GPU run where there is one."""

import importlib
import os
import sys
from pathlib import Path

import pytest
from execution.devices import BUILD_ONCE
from python.libraries import CuPy, NumPy, Torch

BUILD = Path(os.environ.get("TILEC_BUILD", Path(__file__).parents[2] / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(autouse=True)
def environment(request, tmp_path_factory, monkeypatch):
    # The workers of one run share their kernels.
    run = tmp_path_factory.getbasetemp()
    run = run.parent if "PYTEST_XDIST_WORKER" in os.environ else run
    monkeypatch.setenv("TILEC_CACHE", str(run / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    if request.path.name.startswith("test_ops_"):
        for name, value in BUILD_ONCE.items():
            monkeypatch.setenv(name, value)


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return "cuda"


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda", "cupy"])
def library(request):
    name, _, device = request.param.partition("-")
    module = pytest.importorskip(name) if name == "cupy" else importlib.import_module(name)
    if name == "cupy" or device == "cuda":
        request.getfixturevalue("cuda")
    return {"numpy": NumPy, "cupy": CuPy, "torch": Torch}[name](module, device)
