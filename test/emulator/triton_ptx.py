"""Compiles Triton kernels for a GPU that need not be there, and runs their PTX on the emulator."""

from dataclasses import dataclass

import numpy as np
import triton
from emulation import launch
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# bf16 travels as its bits.
ELEMENTS = {"float32": "fp32", "float16": "fp16", "uint16": "bf16", "int32": "i32"}


@dataclass
class Compiled:
    ptx: str
    arguments: list
    options: dict

    def run(self, grid, ptx=None, seed=0):
        launch(ptx or self.ptx, *self.arguments, grid=grid, seed=seed, **self.options)


def _type_of(value):
    if isinstance(value, np.ndarray):
        return "*" + ELEMENTS[value.dtype.name]
    return ELEMENTS[value.dtype.name]


def compile_triton(function, arguments, constants, capability, **options):
    types = [_type_of(value) for value in arguments] + ["constexpr"] * len(constants)
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, value in enumerate(arguments)
        if isinstance(value, np.ndarray) or (isinstance(value, np.int32) and value % 16 == 0)
    }
    signature = dict(zip(function.arg_names, types, strict=True))
    compiled = triton.compile(
        ASTSource(function, signature, constants, aligned),
        target=GPUTarget("cuda", capability, 32),
        options=options,
    )
    metadata = compiled.metadata
    scratch_pointers = [np.uint64(0)] * 2
    return Compiled(
        compiled.asm["ptx"],
        [*arguments, *scratch_pointers],
        {"threads": 32 * metadata.num_warps, "shared": metadata.shared},
    )
