"""`hl::sample` decides the data that `tilec check` draws."""

import pytest
from benchmark.runtime import TilecError
from execution.devices import KERNELS, tilec


def check(device, *flags):
    return tilec(
        "check", KERNELS / "samples.cpp", "--sample=N=200", "--device", device.name, *flags
    )


def test_data_is_drawn_as_described(anywhere):
    assert ": ok" in check(anywhere)


@pytest.mark.parametrize("row", range(4))
def test_data_that_is_not_described_is_invalid(reference, row):
    with pytest.raises(TilecError, match=rf"at element {2 * row or ''}\d?\d?; .*hl::sample"):
        check(reference, f"--set=left_out={row}")
