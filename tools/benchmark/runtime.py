"""A ctypes binding of tilec/runtime.h. Needs only NumPy.

with Kernel(Path("build/lib/libtilec_runtime.so"), Path("out"), Device.EMULATOR) as kernel:
    kernel.launch(x, np.float32(0.5), y)
"""

import ctypes
import enum
import os
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchmark.dtypes import DTYPES


class TilecError(Exception):
    """A call that the runtime refused, or a fault in an emulated kernel."""


class Device(enum.IntEnum):
    GPU = 0
    EMULATOR = 1


@dataclass(frozen=True)
class Pointer:
    """A tensor in the device's memory, which the caller keeps alive."""

    address: int
    shape: tuple[int, ...]
    dtype: str = "f32"
    # In elements. None means dense and row-major.
    strides: tuple[int, ...] | None = None


Argument = Pointer | NDArray[Any] | np.generic


class _Argument(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def _point_to(array: NDArray[Any]) -> Pointer:
    names = [ours for ours, numpys in DTYPES.items() if numpys == str(array.dtype)]
    if not names:
        raise TilecError(f"no kernel takes {array.dtype}; the dtypes are {', '.join(DTYPES)}")
    if any(stride % array.itemsize for stride in array.strides):
        raise TilecError(f"the strides {array.strides} are not whole elements")
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return Pointer(array.ctypes.data, array.shape, names[0], strides)


def _to_c(pointer: Pointer) -> _Argument:
    extents = ctypes.c_int64 * len(pointer.shape)
    return _Argument(
        pointer.address,
        list(DTYPES).index(pointer.dtype),
        len(pointer.shape),
        extents(*pointer.shape),
        None if pointer.strides is None else extents(*pointer.strides),
    )


class Kernel:
    """A compiled folder's kernel, loaded on a device until it is closed or collected."""

    def __init__(
        self, library: Path, folder: Path, device: Device, name: str = "", select: str = ""
    ) -> None:
        self._library = ctypes.CDLL(str(library.absolute()))
        self._library.tilec_last_error.restype = ctypes.c_char_p
        self._device = device
        self._handle = ctypes.c_void_p()
        self._check(
            self._library.tilec_load(
                os.fsencode(folder),
                name.encode(),
                select.encode(),
                int(device),
                ctypes.byref(self._handle),
            )
        )
        self._unload = weakref.finalize(self, self._library.tilec_unload, self._handle)

    def launch(
        self, *arguments: Argument, stream: int = 0, workspace: tuple[int, int] = (0, 0)
    ) -> None:
        """Takes a NumPy scalar for an `hl::scalar`. NumPy arrays suit only the emulator.

        `workspace` is an address and a number of bytes.
        """
        if self._device == Device.GPU and any(isinstance(x, np.ndarray) for x in arguments):
            raise TilecError("a NumPy array is in host memory; on the GPU pass a Pointer")
        address, size = ctypes.c_void_p(workspace[0]), ctypes.c_size_t(workspace[1])
        launch = self._library.tilec_launch_with_workspace
        self._call(launch, arguments, address, size, ctypes.c_void_p(stream))

    def workspace_bytes(self, *arguments: Argument) -> int:
        size = ctypes.c_size_t()
        self._call(self._library.tilec_workspace_size, arguments, ctypes.byref(size))
        return size.value

    def _call(self, function: Any, arguments: tuple[Argument, ...], *rest: object) -> None:
        # This list keeps the scalars' storage alive through the call.
        held = [x if isinstance(x, Pointer) else np.asarray(x) for x in arguments]
        described = [_to_c(x if isinstance(x, Pointer) else _point_to(x)) for x in held]
        array = (_Argument * len(described))(*described)
        self._check(function(self._handle, array, len(array), *rest))

    def close(self) -> None:
        self._unload()
        self._handle.value = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check(self, status: int) -> None:
        if status != 0:
            raise TilecError(self._library.tilec_last_error().decode(errors="replace"))
