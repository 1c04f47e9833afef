"""Runs `tilec tune` on copies of a caller's arrays."""

import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from tilec import PREFIX, Error, Kernel
from tilec._arrays import library_of


def _save(array: Any, file: Path) -> None:
    import numpy

    kind: type = type(array)
    library = library_of(kind)
    if library is None:
        raise Error(f"{kind.__name__} is not an array of PyTorch, CuPy or NumPy")
    # A .npy file has no names for these, and f32 holds them exactly.
    if library.name_of(array.dtype) in ("bf16", "e4m3", "e5m2", "e8m0"):
        array = library.converted(array, "f32")
    numpy.save(file, library.on_host(array))


def _ranges(variant: Mapping[str, Any], arguments: Sequence[Any]) -> dict[str, str]:
    """A range of one value for each dynamic size that is an axis of an input."""
    dynamic = {size["name"] for size in variant["sizes"] if size["value"] is None}
    return {
        axis: f"{length}..{length}"
        for parameter, argument in zip(variant["parameters"], arguments, strict=True)
        if parameter["kind"] in ("input", "inout")
        for axis, length in zip(parameter["shape"], argument.shape, strict=False)
        if isinstance(axis, str) and axis in dynamic
    }


def tune(
    path: str | PathLike[str],
    untuned: Kernel,
    arguments: Sequence[Any],
    settings: Mapping[str, str],
    flags: Sequence[str],
) -> str:
    """Writes the winner into the kernel's table, and gives the command's report."""
    ordered = untuned._match(*arguments)
    variant = json.loads(untuned._manifest)["variants"][0]
    command = [str(PREFIX / "bin" / "tilec"), "tune", str(Path(path).absolute()), *flags]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory(prefix="tilec-tune-") as folder:
        for parameter, argument in zip(variant["parameters"], ordered, strict=True):
            name = parameter["name"]
            if parameter["kind"] == "scalar":
                number = (
                    float if parameter["dtype"][0] in "fe" or parameter["dtype"] == "bf16" else int
                )
                command.append(f"--input={name}={number(argument)!r}")
            elif parameter["kind"] != "output":
                _save(argument, Path(folder, f"{name}.npy"))
                command.append(f"--input={name}={folder}/{name}.npy")
        if ranges := _ranges(variant, ordered):
            command.append("--shape=" + ",".join(f"{name}={each}" for name, each in ranges.items()))
        result = subprocess.run(
            command, capture_output=True, text=True, errors="backslashreplace", check=False
        )
    if result.returncode:
        raise Error(result.stderr.strip())
    return result.stdout.strip()
