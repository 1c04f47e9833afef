"""Compiles Triton kernels for a GPU that need not be there, and runs their PTX on the emulator."""

from dataclasses import dataclass

import numpy as np
import triton
from emulation import TensorMap, launch
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

# bf16 and e5m2 travel as their bits.
ELEMENTS = {
    "float32": "fp32",
    "float16": "fp16",
    "uint16": "bf16",
    "uint8": "fp8e5",
    "int32": "i32",
}


@dataclass
class Descriptor:
    array: np.ndarray
    block: tuple


@dataclass
class Compiled:
    ptx: str
    arguments: list
    grid: tuple
    threads: int
    shared: int

    def run(self, ptx=None, seed=0):
        options = {"grid": self.grid, "threads": self.threads, "shared": self.shared, "seed": seed}
        launch(ptx or self.ptx, *self.arguments, **options)


def _type_of(value):
    if isinstance(value, Descriptor):
        block = ",".join(map(str, value.block))
        return f"tensordesc<{ELEMENTS[value.array.dtype.name]}[{block}]>"
    return "*" * isinstance(value, np.ndarray) + ELEMENTS[value.dtype.name]


def _parameters(arguments, metadata):
    """A descriptor becomes a map, its shape and its strides. Two scratch pointers end the list."""
    layouts = iter(metadata.tensordesc_meta or ())
    for value in arguments:
        if isinstance(value, Descriptor):
            layout = next(layouts)
            yield TensorMap(value.array, layout["block_size"], layout["swizzle"])
            yield from np.int32(value.array.shape)
            yield from np.int64(value.array.strides) // value.array.itemsize
        else:
            yield value
    yield from np.uint64([0, 0])


def compile_triton(function, arguments, constants, capability, grid, **options):
    types = [_type_of(value) for value in arguments] + ["constexpr"] * len(constants)
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, value in enumerate(arguments)
        if isinstance(value, np.ndarray) or (isinstance(value, np.int32) and value % 16 == 0)
    }
    signature = dict(zip(function.arg_names, types, strict=True))
    source = GluonASTSource if function.is_gluon() else ASTSource
    compiled = triton.compile(
        source(function, signature, constants, aligned),
        target=GPUTarget("cuda", capability, 32),
        options=options,
    )
    metadata = compiled.metadata
    parameters = list(_parameters(arguments, metadata))
    return Compiled(compiled.asm["ptx"], parameters, grid, 32 * metadata.num_warps, metadata.shared)
