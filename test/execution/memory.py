"""Bytes on the host or on the GPU, behind one interface."""

import ctypes
import functools
import weakref
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
from benchmark.card import describe_card

ALIGNMENT = 256


class HostBuffer:
    def __init__(self, size, fill):
        storage = np.full(size + ALIGNMENT, fill, np.uint8)
        self._bytes = storage[-storage.ctypes.data % ALIGNMENT :][:size]
        self.address = self._bytes.ctypes.data

    def write(self, offset, array):
        self._bytes[offset : offset + array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)

    def read(self, offset, size):
        return self._bytes[offset : offset + size].copy()


@functools.cache
def _driver():
    return ctypes.CDLL("libcuda.so.1")


def _call(name, *arguments):
    if status := getattr(_driver(), name)(*arguments):
        raise RuntimeError(f"{name} failed with CUDA error {status}")


@functools.cache
def gpu_arch():
    """Makes the first GPU current and gives its target, or None if there is none."""
    try:
        _call("cuInit", 0)
    except (OSError, RuntimeError):
        return None
    device, context = c_int(), c_void_p()
    _call("cuDeviceGet", byref(device), 0)
    _call("cuDevicePrimaryCtxRetain", byref(context), device)
    _call("cuCtxSetCurrent", context)
    return describe_card()["arch"]


def gpu_free_bytes():
    free, total = c_size_t(), c_size_t()
    _call("cuMemGetInfo_v2", byref(free), byref(total))
    return free.value


class GpuBuffer:
    """Its copies are on the default stream, so they are ordered with launches there."""

    def __init__(self, size, fill):
        address = c_uint64()
        _call("cuMemAlloc_v2", byref(address), c_size_t(size))
        weakref.finalize(self, _driver().cuMemFree_v2, address)
        _call("cuMemsetD8_v2", address, ctypes.c_ubyte(fill), c_size_t(size))
        self.address = address.value

    def write(self, offset, array):
        if data := array.tobytes():
            _call("cuMemcpyHtoD_v2", c_uint64(self.address + offset), data, c_size_t(len(data)))

    def read(self, offset, size):
        data = np.empty(size, np.uint8)
        source = c_uint64(self.address + offset)
        _call("cuMemcpyDtoH_v2", c_void_p(data.ctypes.data), source, c_size_t(size))
        return data
