"""Runs a kernel on NumPy arrays: on the emulator, on the GPU or on the reference evaluator.

kernel = device.load(PLAIN / "matmul.cpp", dtype="f32", K=64)
kernel.check({"a": a, "b": b}, {"c": a @ b}, atol=1e-5)
"""

import json
import math
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from benchmark import runtime
from execution.formats import STORAGE, decode, encode
from execution.memory import GpuBuffer, HostBuffer

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEC_BUILD", ROOT / "build")).absolute()
SHIPPED = ROOT / "kernels"
KERNELS = Path(__file__).resolve().parent / "kernels"
# The five ops as they are defined, before any restructuring for speed, with matmul and attention.
PLAIN = ROOT / "test/language/inputs"
ARCHS = ("sm_80", "sm_90a", "sm_100a")
ENGINES = {"sm_90a": "wgmma", "sm_100a": "tcgen05"}
# Fills outputs, and lies on both sides of every tensor. It is a NaN in each float dtype.
POISON = 0xFF
GUARD_BYTES = 4096
# How the aligned variant refuses a launch.
NEEDS_GENERAL = re.compile(r"is compiled only for|is aligned to \d+ bytes, expected")
# Each process has its own, so nothing in it outlives an edit to a header.
KEPT_PROGRAMS = tempfile.TemporaryDirectory()
BUILD_ONCE = {
    "TILEC_CXX": str(Path(__file__).with_name("build_once.sh")),
    "REAL_CXX": os.environ.get("TILEC_CXX", "c++"),
    "KEPT_PROGRAMS": KEPT_PROGRAMS.name,
}


def run_tilec(*arguments):
    """If the command reports a user's error, raises that."""
    command = [str(x) for x in (BUILD / "bin/tilec", *arguments)]
    environment = os.environ | BUILD_ONCE
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    if done.returncode == 1:
        raise runtime.TilecError(done.stderr)
    assert done.returncode == 0, done.stderr
    return done


def tilec(*arguments):
    """Gives what the command prints."""
    return run_tilec(*arguments).stdout


def source_flags(source, config, settings):
    """`source` is a path, or "file" or "file:kernel" for a file in KERNELS."""
    flags = [source]
    if isinstance(source, str):
        file, _, kernel = source.partition(":")
        flags = [KERNELS / f"{file}.cpp", *(["--kernel", kernel] if kernel else [])]
    for name, value in settings.items():
        flags += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    return flags if config is None else [*flags, "--config", json.dumps(config)]


def variants_in(folder):
    (manifest,) = folder.glob("*.json")
    return json.loads(manifest.read_text())["variants"]


def compile_folder(folder, flags, arch):
    """Gives the manifest's variants, of which one serves all sizes."""
    tilec("compile", *flags, "--size-variants=false", "--arch", arch, "-o", folder)
    return variants_in(folder)


class Kernel:
    def run(self, inputs, shapes):
        """Takes the inputs and the outputs' shapes by name, and gives all that was written."""
        raise NotImplementedError

    def check(self, inputs, expected, rtol=0, atol=0, **how):
        """A NaN is expected where the kernel makes one, and where it must store nothing."""
        results = self.run(inputs, {name: np.shape(x) for name, x in expected.items()}, **how)
        assert results.keys() == expected.keys()
        for name, actual in results.items():
            assert actual.shape == np.shape(expected[name]), name
            if rtol or atol:
                np.testing.assert_allclose(actual, expected[name], rtol, atol, err_msg=name)
            else:
                np.testing.assert_array_equal(actual, expected[name], err_msg=name)


class Compiled(Kernel):
    def __init__(self, device_name, folder, compile_general=None):
        self.folder, self._compile_general = folder, compile_general
        on_gpu = device_name == "gpu"
        self._allocate = GpuBuffer if on_gpu else HostBuffer
        self._where = runtime.Device.GPU if on_gpu else runtime.Device.EMULATOR
        self._load()

    def _load(self):
        self.variants = variants_in(self.folder)
        self._kernel = runtime.Kernel(BUILD / "lib/libtilec_runtime.so", self.folder, self._where)

    def with_general(self):
        """That variant is slow to assemble, so it waits until a launch or a test asks for it."""
        if self._compile_general:
            self._compile_general()
            self._compile_general = None
            self._load()
        return self

    @property
    def ptx(self):
        """That of the aligned variant."""
        (file,) = self.folder.glob("*.aligned-*.ptx")
        return file.read_text()

    def launch(self, *arguments):
        try:
            self._launch(arguments)
        except runtime.TilecError as error:
            if not NEEDS_GENERAL.search(str(error)):
                raise
            self.with_general()._launch(arguments)

    def _launch(self, arguments):
        size = self._kernel.workspace_bytes(*arguments)
        workspace = self._allocate(size + GUARD_BYTES, POISON)
        self._kernel.launch(*arguments, workspace=(workspace.address, size))
        assert (workspace.read(size, GUARD_BYTES) == POISON).all(), "stored past the workspace"

    def run(self, inputs, shapes, misaligned=(), strides=None):
        """The tensors named in `misaligned` begin 4 bytes past an aligned address.

        `strides` gives those of some tensors by name, in elements.
        """
        # This list also keeps the inputs alive.
        tensors, arguments = [], []
        for parameter in self.variants[0]["parameters"]:
            name, kind, dtype = parameter["name"], parameter["kind"], parameter["dtype"]
            shape = shapes[name] if kind == "output" else np.shape(inputs[name])
            placed = Placement(shape, dtype, (strides or {}).get(name), 4 * (name in misaligned))
            buffer = (HostBuffer if kind == "scalar" else self._allocate)(placed.bytes, POISON)
            if kind != "output":
                data = np.full(placed.bytes, POISON, np.uint8)
                placed.view(data)[...] = encode(inputs[name], dtype)
                buffer.write(0, data)
            tensors.append((name, kind, placed, buffer))
            address = buffer.address + placed.start
            arguments.append(runtime.Pointer(address, tuple(shape), dtype, placed.strides))
        self.launch(*arguments)

        results = {}
        for name, kind, placed, buffer in tensors:
            if kind in ("output", "inout"):
                data = buffer.read(0, placed.bytes)
                stored = placed.view(data).copy()
                placed.view(data, "u")[...] = np.iinfo(f"u{stored.itemsize}").max
                assert (data == POISON).all(), f"the kernel stored outside '{name}'"
                if placed.dtype == "bool":
                    assert (stored.view(np.uint8) <= 1).all(), f"'{name}' holds no bool"
                results[name] = decode(stored, placed.dtype)
        return results


class Placement:
    """Where a tensor lies in a buffer that has guards at both ends."""

    def __init__(self, shape, dtype, strides, shift):
        self.shape, self.dtype, self.strides = tuple(shape), dtype, strides
        self._size = STORAGE[dtype].itemsize
        reaches = [math.prod(shape) - 1]
        if strides:
            reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        self.start = GUARD_BYTES + shift - self._size * sum(x for x in reaches if strides and x < 0)
        self.bytes = self.start + self._size * (1 + sum(x for x in reaches if x > 0)) + GUARD_BYTES

    def view(self, data, kind=None):
        dtype = f"{kind}{self._size}" if kind else STORAGE[self.dtype]
        strides = self.strides and [self._size * stride for stride in self.strides]
        return np.ndarray(self.shape, dtype, data, self.start, strides)


@dataclass(frozen=True)
class Evaluated(Kernel):
    flags: list
    folder: Path

    def run(self, inputs, shapes):
        flags = [*self.flags, "--device=reference", "-o", self.folder / "results"]
        for name, values in inputs.items():
            np.save(self.folder / name, values)
            flags += ["--input", f"{name}={self.folder / name}.npy"]
        tilec("run", *flags)
        return {file.stem: np.load(file) for file in self.folder.glob("results/*.npy")}


@dataclass(frozen=True)
class Device:
    # As `tilec --device` spells it.
    name: str
    arch: str
    scratch: Path

    def load(self, source, config=None, **settings):
        flags = source_flags(source, config, settings)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        if self.name == "reference":
            return Evaluated(flags, folder)
        compile_folder(folder, [*flags, "--general-variant=false"], self.arch)
        return Compiled(self.name, folder, lambda: compile_folder(folder, flags, self.arch))
