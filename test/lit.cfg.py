"""Run with `lit test`. TILEC_BUILD names the build folder, if it is not `build`."""

import os
from pathlib import Path

import lit.formats

config = globals()["config"]
tests = Path(__file__).resolve().parent
build = Path(os.environ.get("TILEC_BUILD", tests.parent / "build")).resolve()

config.name = "tilec"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".cpp", ".test"]
config.excludes = [
    "inputs",
    "benchmark",
    "check",
    "cli",
    "emulator",
    "execution",
    "runtime",
    "unit",
]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test" / "lit")

# Debian keeps FileCheck, not and split-file off the PATH.
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), "/usr/lib/llvm-22/bin", os.environ["PATH"]]
)
for name in ("CUDA_HOME", "TILEC_CXX"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.substitutions += [
    ("%kernels", f'"{tests.parent / "kernels"}"'),
    # `not` would take a compiler bug or bad usage for the user's error that a test expects.
    ("%rejected", """sh -c '"$@" 2>&1; test $? = 1' sh"""),
]
