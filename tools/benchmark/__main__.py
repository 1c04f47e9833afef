"""The command line. It exits with 1 if one of our kernels failed or was out of tolerance."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmark.cases import OURS, PEERS, Case, Folders
from benchmark.ops import OPS
from benchmark.report import Report
from benchmark.runner import Runner
from benchmark.worker import WorkerError


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 -m benchmark", description="Checks and times the five ops beside their peers."
    )
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), metavar="DIR", help="default: build")
    add("--submissions", type=Path, metavar="DIR", help="Helion solutions, each named OP.py")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--ops", nargs="+", choices=OPS, default=OPS, help="default: all")
    add(
        "--shapes",
        choices=("ranked", "timed", "all", "unlisted"),
        default="all",
        help="all, the default, leaves out only the unlisted ones, which no config table has",
    )
    add("--peers", nargs="+", choices=(*PEERS, "none"), help="default: all")
    add("--check-only", action="store_true", help="time nothing")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="for one cell; default: 120")
    arguments = parser.parse_args()

    if arguments.peers is None:
        arguments.peers = [
            peer for peer in PEERS if "submission" not in peer or arguments.submissions
        ]
    if any("submission" in peer for peer in arguments.peers) and not arguments.submissions:
        parser.error("the peer 'submission' needs --submissions")
    for file in ("bin/tilec", "lib/libtilec_runtime.so"):
        if not (arguments.build / file).is_file():
            parser.error(f"there is no {arguments.build / file}; build it, or pass --build")
    for folder in (arguments.submissions, arguments.json and arguments.json.parent):
        if folder and not folder.is_dir():
            parser.error(f"there is no folder {folder}")
    return arguments


def main() -> int:
    arguments = _parse_arguments()
    cases = [
        Case(op.name, shape)
        for op in OPS.values()
        if op.name in arguments.ops
        for shape in getattr(op, f"{arguments.shapes}_shapes")
    ]
    report = Report(cases, [OURS, *(peer for peer in PEERS if peer in arguments.peers)])
    with tempfile.TemporaryDirectory(prefix="tilec-benchmark-") as scratch:
        folders = Folders(arguments.build, arguments.submissions, Path(scratch))
        try:
            Runner(report, folders, arguments.check_only, arguments.timeout).run()
        except WorkerError as error:
            sys.exit(f"error: the benchmark needs PyTorch and a GPU: {error}")
    print(report.table())
    if arguments.json:
        report.write_json(arguments.json)
    return 0 if report.passed else 1


if __name__ == "__main__":
    sys.exit(main())
