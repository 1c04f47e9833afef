"""On a GPU the benchmark compares these with Helion's. Here they must match the evaluator."""

import subprocess

import pytest
from benchmark.pretuned_cases import PORTS
from execution.devices import BUILD


@pytest.mark.parametrize("port", [x for x in PORTS if not x.example], ids=lambda port: port.name)
def test_a_port_passes_check(port):
    settings = port.settings(port.shapes[0]) | ({"N": 384} if "N" in port.size_names else {})
    command = [BUILD / "bin/tilec", "check", port.source, "--kernel", port.name, "--sample=M=5"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    subprocess.run([*command, "--arch=sm_90a"], check=True)
