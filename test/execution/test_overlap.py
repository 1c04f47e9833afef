"""Launches that start while the kernel before them is finishing."""

import pytest
from benchmark import runtime
from execution.devices import BUILD, SHIPPED, Device
from execution.formats import whole

WAIT = "griddepcontrol.wait;"


def test_a_launch_overlaps_where_the_target_can(target):
    kernel = target.load(SHIPPED / "examples/split_k_matmul.cpp")
    can = not target.arch.startswith("sm_8")
    assert {
        launch["overlaps"] for each in kernel.with_general().variants for launch in each["launches"]
    } == {can}
    assert kernel.ptx.count(WAIT) == can * len(kernel.variants[0]["launches"])


@pytest.mark.parametrize(
    ("indexing", "culprit"), [("pointer", "ld.global"), ("tensor_descriptor", "cp.async.bulk")]
)
def test_the_emulator_reports_an_access_before_the_wait(tmp_path, indexing, culprit):
    config = {"block_sizes": [32, 32], "indexing": indexing}
    kernel = Device("emulator", "sm_90a", tmp_path).load("memory:copy", config, M=32, N=32)
    (file,) = kernel.folder.glob("*.ptx")
    file.write_text(kernel.ptx.replace(WAIT, ""))
    library = BUILD / "lib/libtilec_runtime.so"
    sabotaged = runtime.Kernel(library, kernel.folder, runtime.Device.EMULATOR)
    with pytest.raises(runtime.TilecError, match="race with the kernel before") as fault:
        sabotaged.launch(*(whole(32, 32).astype("f") for _ in range(3)))
    assert culprit in str(fault.value)
