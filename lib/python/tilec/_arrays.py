"""What the extension and the ops need from each library of arrays. None is imported for this."""

import abc
import functools
import importlib
import operator
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from tilec._core import Error

# What the three libraries call each of the language's dtypes.
DTYPES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
    "i8": "int8",
    "u8": "uint8",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
}
CPU = -1

# The address, the library's dtype, the shape, the strides in bytes, the GPU's number or CPU, and
# optionally whether the array is read-only.
Description = tuple[Any, ...]


class Library(abc.ABC):
    # The module's class of arrays.
    array_class: ClassVar[str] = "ndarray"

    def __init__(self, module: Any) -> None:
        self.module = module

    def name_of(self, dtype: Any) -> str:
        """Ours if there is one. A big-endian dtype prints as ">f4", so it has none."""
        theirs = str(dtype).removeprefix("torch.")
        return next((ours for ours, name in DTYPES.items() if name == theirs), theirs)

    @abc.abstractmethod
    def describe(self, array: Any) -> Description: ...

    @abc.abstractmethod
    def stream(self, ordinal: int) -> int: ...

    @abc.abstractmethod
    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any: ...

    def restride(self, flat: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        in_bytes = [stride * flat.itemsize for stride in strides]
        return self.module.lib.stride_tricks.as_strided(flat, shape, in_bytes)

    def packed(self, array: Any) -> Any:
        """The array itself if it is dense and starts on 16 bytes, and else a copy that is."""
        fits = array.flags.c_contiguous and self.describe(array)[0] % 16 == 0
        return array if fits else array.copy(order="C")


@functools.cache
def _numpy_dtype(dtype: str) -> Any:
    if dtype not in ("bf16", "e4m3", "e5m2"):
        return DTYPES[dtype]
    try:
        return getattr(importlib.import_module("ml_dtypes"), DTYPES[dtype])
    except ImportError:
        raise Error(f"NumPy and CuPy need the package ml_dtypes for an array of {dtype}") from None


class _NumPy(Library):
    def describe(self, array: Any) -> Description:
        address, read_only = array.__array_interface__["data"]
        return address, array.dtype, array.shape, array.strides, CPU, read_only

    def stream(self, ordinal: int) -> int:
        return 0

    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any:
        return self.module.empty(shape, _numpy_dtype(dtype))


class _CuPy(Library):
    # A function in Python would take twice as long.
    describe: Any = operator.attrgetter("data.ptr", "dtype", "shape", "strides", "data.device_id")

    def stream(self, ordinal: int) -> int:
        return int(self.module.cuda.get_current_stream(ordinal).ptr)

    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any:
        with self.module.cuda.Device(ordinal):
            return self.module.empty(shape, _numpy_dtype(dtype))


class _Torch(Library):
    array_class = "Tensor"

    def describe(self, array: Any) -> Description:
        if not (array.is_cuda or array.is_cpu):
            raise Error(f"a tensor is on {array.device}, which is neither the CPU nor a CUDA GPU")
        size = array.element_size()
        strides = tuple([stride * size for stride in array.stride()])
        return array.data_ptr(), array.dtype, array.shape, strides, array.get_device()

    def stream(self, ordinal: int) -> int:
        return int(self.module.cuda.current_stream(ordinal).cuda_stream)

    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any:
        device = "cpu" if ordinal == CPU else ordinal
        return self.module.empty(shape, dtype=getattr(self.module, DTYPES[dtype]), device=device)

    def restride(self, flat: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        return flat.as_strided(shape, strides)

    def packed(self, array: Any) -> Any:
        fits = array.is_contiguous() and array.data_ptr() % 16 == 0
        return array if fits else array.clone(memory_format=self.module.contiguous_format)


@functools.cache
def library_of(kind: type) -> Library | None:
    libraries: dict[str, type[Library]] = {"numpy": _NumPy, "cupy": _CuPy, "torch": _Torch}
    for name, library in libraries.items():
        module = sys.modules.get(name)
        if module is not None and issubclass(kind, getattr(module, library.array_class)):
            return library(module)
    return None
