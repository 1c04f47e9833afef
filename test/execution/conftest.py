import pytest
from execution.devices import ARCHS, ENGINES, Device
from execution.memory import gpu_arch


def open_device(request, folder):
    name, _, arch = request.param.partition("-")
    if name == "gpu" and not (arch := gpu_arch()):
        pytest.skip("there is no GPU")
    return Device(name, arch or "sm_100a", folder)


@pytest.fixture(params=["emulator", "gpu"])
def device(request, tmp_path):
    """What runs compiled code."""
    return open_device(request, tmp_path)


@pytest.fixture(params=[*(f"emulator-{arch}" for arch in ARCHS), "gpu"])
def target(request, tmp_path):
    """The same, for each target."""
    return open_device(request, tmp_path)


@pytest.fixture(params=["emulator", "gpu", "reference"])
def anywhere(request, tmp_path):
    """For a rule of the language, which binds the reference evaluator too."""
    return open_device(request, tmp_path)


@pytest.fixture
def devices(request, tmp_path):
    """The evaluator, the emulator and any GPU, for a case that names its own target."""
    on_gpu = [Device("gpu", gpu_arch(), tmp_path)] if gpu_arch() else []
    return [Device(name, request.param, tmp_path) for name in ("reference", "emulator")] + on_gpu


@pytest.fixture(params=[*(f"emulator-{arch}" for arch in ARCHS), "gpu", "reference"])
def everywhere(request, tmp_path):
    """For a rule of the language that the targets keep in different ways."""
    return open_device(request, tmp_path)


@pytest.fixture(params=["gpu"])
def gpu(request, tmp_path):
    return open_device(request, tmp_path)


@pytest.fixture(params=["reference"])
def reference(request, tmp_path):
    return open_device(request, tmp_path)


@pytest.fixture(params=["emulator-sm_90a", "emulator-sm_100a", "gpu"])
def native(request, tmp_path):
    """A target that has TMA, and wgmma or tcgen05."""
    device = open_device(request, tmp_path)
    if device.arch not in ENGINES:
        pytest.skip(f"{device.arch} has neither wgmma nor tcgen05")
    return device
