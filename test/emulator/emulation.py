"""Runs PTX on the emulator, with NumPy arrays as its global memory."""

import ctypes
import functools
import os
import re
from pathlib import Path

import numpy as np

PADDED_4_BITS = 14


class Fault(Exception):
    """What the emulator threw."""


@functools.cache
def _library():
    build = Path(os.environ.get("TILEC_BUILD", "build"))
    library = ctypes.CDLL(str(build.resolve() / "lib" / "libemulator_test_bindings.so"))
    library.launch.restype = library.encode.restype = ctypes.c_char_p
    return library


def _words(values):
    return (ctypes.c_uint64 * len(values))(*values)


def _check(message):
    if message is not None:
        raise Fault(message.decode(errors="replace"))


def on_device(array):
    """A copy that is aligned as a GPU's allocations are."""
    array = np.asarray(array)
    storage = np.empty(array.nbytes + 256, np.uint8)
    start = -storage.ctypes.data % 256
    copy = storage[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def poisoned(shape, dtype=np.float32):
    """An output in which an element left unwritten shows."""
    array = on_device(np.empty(shape, dtype))
    array.view(np.uint8)[...] = 0xFF
    return array


def to_bf16(values):
    """The bits of the nearest bf16, for finite values."""
    fraction, exponent = np.frexp(np.asarray(values, np.float64))
    rounded = np.ldexp(np.rint(fraction * 256), exponent - 8).astype(np.float32)
    return (rounded.view(np.uint32) >> 16).astype(np.uint16)


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


class TensorMap:
    """A map over `array`. Unlike the driver's, the box lists the outermost dimension first."""

    def __init__(self, array, box, swizzle=0, element=None, fills_with_nan=False):
        if element is None:
            element = {1: 0, 2: 1, 4: 7}[array.itemsize]
        self.memory = array if array.flags.c_contiguous else array.base
        self.encoded = np.zeros(128, np.uint8)
        _check(
            _library().encode(
                ctypes.c_void_p(self.encoded.ctypes.data),
                element,
                swizzle,
                fills_with_nan,
                array.ndim,
                ctypes.c_void_p(array.ctypes.data),
                _words(
                    [array.shape[-1] * (2 if element == PADDED_4_BITS else 1), *array.shape[-2::-1]]
                ),
                _words(array.strides[-2::-1]),
                _words(box[::-1]),
            )
        )


def launch(ptx, *arguments, grid=(1,), cluster=None, threads=32, shared=0, seed=0, entry=None):
    """Arrays go by address and become the global memory; maps and NumPy scalars go by value."""
    buffers, values = [], []
    for argument in arguments:
        if isinstance(argument, TensorMap):
            buffers.append(argument.memory)
            values.append(argument.encoded)
        elif isinstance(argument, np.ndarray):
            buffers.append(argument)
            values.append(np.array(argument.ctypes.data, np.uint64))
        else:
            values.append(np.array(argument))
    entry = entry or re.search(r"\.entry (\w+)", ptx)[1]
    _check(
        _library().launch(
            ptx.encode(),
            entry.encode(),
            _words((*grid, 1, 1)),
            cluster and _words((*cluster, 1, 1)),
            threads,
            shared,
            _words([value.ctypes.data for value in values]),
            len(values),
            _words([buffer.ctypes.data for buffer in buffers]),
            _words([buffer.nbytes for buffer in buffers]),
            len(buffers),
            seed,
        )
    )


def kernel(body, pointers=("out",), target="sm_90a"):
    """Wraps `body` in an entry. It finds each pointer in %name, its thread index in %t, and the
    address of dynamic shared memory in %s."""
    parameters = ", ".join(f".param .u64 {name}" for name in pointers)
    loads = "".join(f".reg .b64 %{name}; ld.param.u64 %{name}, [{name}];" for name in pointers)
    return f""".version 8.8
.target {target}
.address_size 64
.extern .shared .align 1024 .b8 smem[];
.visible .entry test({parameters}) {{
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<64>, %t, %s; .reg .b64 %rd<16>;
{loads} mov.u32 %t, %tid.x; mov.u32 %s, smem;
{body}
}}
"""
