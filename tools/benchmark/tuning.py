"""How near the default configs come to `tilec tune`, on kernels that the model has not seen."""

import argparse
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmark.pretuned_cases import PORTS, Port

LEFT_OUT = {port.name: port for port in PORTS if not port.example}


def tune(build: Path, port: Port) -> tuple[float, float]:
    """The winner's time and the default's, at the port's middling shape. M stays dynamic."""
    shape = port.shapes[1]
    settings = ",".join(f"{name}={value}" for name, value in port.settings(shape).items())
    flags = ["--kernel", port.name, "--set", settings, "--shape", f"M={shape[0]}..{shape[0]}"]
    with tempfile.TemporaryDirectory() as scratch:
        # The winner is written beside the source.
        source = shutil.copy(port.source, scratch)
        report = subprocess.check_output([build / "bin/tilec", "tune", source, *flags], text=True)
    print(report, end="", flush=True)
    tuned, default = re.findall(r"([\d.]+) us \(default ([\d.]+)\)", report)[0]
    return float(tuned), float(default)


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m benchmark.tuning", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--kernels", nargs="+", choices=LEFT_OUT, default=LEFT_OUT)
    arguments = parser.parse_args()
    times = [tune(arguments.build, LEFT_OUT[name]) for name in arguments.kernels]
    ratios = [default / tuned for tuned, default in times]
    print("default over tuned:", *(f"{ratio:.2f}" for ratio in ratios))
    print(f"geometric mean: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
