"""Compiles Triton kernels for a GPU that need not be there, and runs their PTX on the emulator."""

import importlib
from dataclasses import dataclass

import newer_triton
import numpy as np
import triton
from emulation import PADDED_4_BITS, TensorMap, launch
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

# Triton's name for each type, and its code in a tensor map. bf16 travels as its bits.
ELEMENTS = {
    "float32": ("fp32", 7),
    "float16": ("fp16", 6),
    "uint16": ("bf16", 9),
    "float8_e5m2": ("fp8e5", 0),
    "float8_e4m3fn": ("fp8e4nv", 0),
    "int8": ("i8", 0),
    "uint8": ("u8", 0),
    "int32": ("i32", 3),
    "uint32": ("u32", 2),
}


@dataclass
class Descriptor:
    array: np.ndarray
    block: tuple
    # Gluon wants the swizzle's span, and how a cluster splits the block.
    swizzle: int | None = None
    cga_layout: tuple = ()


@dataclass
class Compiled:
    ptx: str
    arguments: list
    grid: tuple
    threads: int
    shared: int
    ctas: int

    def run(self, ptx=None, seed=0):
        options = {"threads": self.threads, "shared": self.shared, "seed": seed}
        grid = (self.grid[0] * self.ctas, *self.grid[1:])
        launch(ptx or self.ptx, *self.arguments, grid=grid, **options)


def _type_of(value):
    if not isinstance(value, Descriptor):
        return "*" * isinstance(value, np.ndarray) + ELEMENTS[value.dtype.name][0]
    text = f"{ELEMENTS[value.array.dtype.name][0]}[{','.join(map(str, value.block))}]"
    if value.swizzle is not None:
        fields = f"{value.swizzle},{8 * value.array.itemsize},{value.array.ndim}"
        text += f",NVMMASharedLayout({fields},cga_layout={list(value.cga_layout)})"
    return f"tensordesc<{text}>"


def _parameters(arguments, metadata):
    """A descriptor becomes a map, its shape and its strides. Two scratch pointers end the list."""
    layouts = iter(metadata["tensordesc_meta"] or ())
    for value in arguments:
        if isinstance(value, Descriptor):
            layout, element = next(layouts), ELEMENTS[value.array.dtype.name][1]
            element = PADDED_4_BITS if layout["fp4_padded"] else element
            yield TensorMap(value.array, layout["block_size"], layout["swizzle"], element)
            yield from np.int32(value.array.shape)
            yield from np.int64(value.array.strides) // value.array.itemsize
        else:
            yield value
    yield from np.uint64([0, 0])


def _compile(function, types, constants, aligned, capability, options):
    if isinstance(function, str):
        function = getattr(importlib.import_module("newer_kernels"), function)
    signature = dict(zip(function.arg_names, types, strict=True))
    source = GluonASTSource if function.is_gluon() else ASTSource
    compiled = triton.compile(
        source(function, signature, constants, aligned),
        target=GPUTarget("cuda", capability, 32),
        options=options,
    )
    wanted = ("tensordesc_meta", "num_warps", "shared", "num_ctas")
    return compiled.asm["ptx"], {name: getattr(compiled.metadata, name) for name in wanted}


def compile_triton(function, arguments, constants, capability, grid, **options):
    """A `function` that is a string names one in newer_kernels.py, for Triton 3.9 to compile."""
    types = [_type_of(value) for value in arguments] + ["constexpr"] * len(constants)
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, value in enumerate(arguments)
        if isinstance(value, np.ndarray) or (isinstance(value, np.int32) and value % 16 == 0)
    }
    request = (function, types, constants, aligned, capability, options)
    is_newer = isinstance(function, str)
    ptx, metadata = newer_triton.call(_compile, *request) if is_newer else _compile(*request)
    parameters = list(_parameters(arguments, metadata))
    threads = 32 * metadata["num_warps"]
    return Compiled(ptx, parameters, grid, threads, metadata["shared"], metadata["num_ctas"])
