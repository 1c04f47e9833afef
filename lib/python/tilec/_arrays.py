"""What the extension and the ops need from each library of arrays. None is imported for this."""

import abc
import functools
import importlib
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from tilec._core import Error
from tilec._dtypes import DTYPES

Array = TypeVar("Array")
CPU = -1

# The address, the library's dtype, the shape, the strides in bytes, the GPU's number or CPU, and
# optionally whether the array is read-only. In place of the strides, True says that it is dense,
# and False that they are its attribute `strides`.
Description = tuple[Any, ...]


class Library(abc.ABC):
    # The module's class of arrays.
    array_class: ClassVar[str] = "ndarray"

    def __init__(self, module: Any) -> None:
        self.module = module

    def name_of(self, dtype: Any) -> str:
        """Ours if there is one. A big-endian dtype prints as ">f4", so it has none."""
        theirs = str(dtype).removeprefix("torch.")
        if theirs == "float4_e2m1fn_x2":
            return "u8"
        return next((ours for ours, name in DTYPES.items() if name == theirs), theirs)

    @abc.abstractmethod
    def describe(self, array: Any) -> Description: ...

    @abc.abstractmethod
    def stream(self, ordinal: int) -> int: ...

    @abc.abstractmethod
    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any: ...

    def is_plain(self, kind: type) -> bool:
        """Whether arrays of that class are only their memory."""
        return True

    def allocator(
        self, beside: Any, shape: Sequence[int], strides: Sequence[int], dtype: str
    ) -> Callable[[Any], Any]:
        """A function from an array like `beside` to a new one on its device, which has no gaps."""
        ordinal = self.ordinal(beside)
        order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
        stored, back = [shape[axis] for axis in order], [order.index(i) for i in range(len(order))]
        return lambda _: self.empty(stored, dtype, ordinal).transpose(back)

    def note_write(self) -> Callable[[Any], Any] | None:
        """What must be called on an array that is about to be written in place."""
        return None

    def restride(self, flat: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        in_bytes = [stride * flat.itemsize for stride in strides]
        # as_strided passes the dtype on by its code, and NumPy cannot read back that of e5m2.
        bits = flat.view(f"u{flat.itemsize}")
        return self.module.lib.stride_tricks.as_strided(bits, shape, in_bytes).view(flat.dtype)

    def ordinal(self, array: Any) -> int:
        return int(self.describe(array)[4])

    def strides(self, array: Any) -> Sequence[int]:
        """In elements."""
        return [stride // array.itemsize for stride in array.strides]

    def multiples(self, step: int, count: int, ordinal: int) -> Any:
        """0, step, 2 * step and so on, as i32."""
        result = self.empty([count], "i32", ordinal)
        result[...] = self.module.arange(count) * step
        return result

    def converted(self, array: Any, dtype: str) -> Any:
        """The array itself if it has the dtype."""
        return array.astype(_numpy_dtype(dtype), copy=False)

    def copy(self, array: Any) -> Any:
        return array.copy(order="C")

    def on_host(self, array: Any) -> Any:
        """As an array of NumPy's, which may share its memory."""
        return array

    def address(self, array: Any) -> int:
        return int(self.describe(array)[0])

    def is_packed(self, array: Any) -> bool:
        """Whether it is dense, and starts on 16 bytes."""
        return bool(array.flags.c_contiguous) and self.address(array) % 16 == 0

    def packed(self, array: Any) -> Any:
        return array if self.is_packed(array) else self.copy(array)

    def aligned(self, array: Any) -> Any:
        """Like `packed`, but it also keeps an array whose rows are each packed."""
        if self.is_packed(array):
            return array
        *outer, last = self.strides(array)
        fits = (
            last == 1 and math.gcd(self.address(array), math.gcd(*outer) * array.itemsize) % 16 == 0
        )
        return array if fits else self.copy(array)


@functools.cache
def _numpy_dtype(dtype: str) -> Any:
    if dtype not in ("bf16", "e4m3", "e5m2", "e8m0"):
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
    # A function in Python would take twice as long, and `strides` or `flags` a third longer.
    describe: Any = operator.attrgetter(
        "data.ptr", "dtype", "shape", "_c_contiguous", "data.device_id"
    )

    def stream(self, ordinal: int) -> int:
        return int(self.module.cuda.get_current_stream(ordinal).ptr)

    def on_host(self, array: Any) -> Any:
        return array.get()

    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any:
        with self.module.cuda.Device(ordinal):
            try:
                return self.module.empty(shape, _numpy_dtype(dtype))
            except ValueError as error:
                raise Error(f"CuPy cannot make an array of {dtype}: {error}") from None


class _Torch(Library):
    array_class = "Tensor"

    def describe(self, array: Any) -> Description:
        ordinal, size = self.ordinal(array), array.element_size()
        strides = tuple([stride * size for stride in array.stride()])
        return array.data_ptr(), array.dtype, array.shape, strides, ordinal

    def stream(self, ordinal: int) -> int:
        return int(self.module.cuda.current_stream(ordinal).cuda_stream)

    def empty(self, shape: Sequence[int], dtype: str, ordinal: int) -> Any:
        device = "cpu" if ordinal == CPU else ordinal
        return self.module.empty(shape, dtype=getattr(self.module, DTYPES[dtype]), device=device)

    def is_plain(self, kind: Any) -> bool:
        return kind.__torch_dispatch__ is self.module.Tensor.__torch_dispatch__

    def allocator(
        self, beside: Any, shape: Sequence[int], strides: Sequence[int], dtype: str
    ) -> Callable[[Any], Any]:
        # Each argument that PyTorch need not parse saves the host some tenths of a microsecond.
        theirs, layout = getattr(self.module, DTYPES[dtype]), (tuple(shape), tuple(strides))
        if beside.dtype is not theirs:
            return operator.methodcaller("new_empty_strided", *layout, dtype=theirs)
        if (beside.shape, beside.stride()) != layout:
            return operator.methodcaller("new_empty_strided", *layout)
        same: Callable[[Any], Any] = self.module.empty_like
        return same

    def note_write(self) -> Callable[[Any], Any] | None:
        # Autograd may have saved the old values.
        increment: Callable[[Any], Any] = self.module.autograd.graph.increment_version
        return increment

    def restride(self, flat: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        return flat.as_strided(shape, strides)

    def ordinal(self, array: Any) -> int:
        if not (array.is_cuda or array.is_cpu):
            raise Error(f"a tensor is on {array.device}, which is neither the CPU nor a CUDA GPU")
        return int(array.get_device())

    def strides(self, array: Any) -> Sequence[int]:
        return tuple(array.stride())

    def multiples(self, step: int, count: int, ordinal: int) -> Any:
        if step == 0:
            return self.empty([count], "i32", ordinal).zero_()
        device = "cpu" if ordinal == CPU else ordinal
        return self.module.arange(0, step * count, step, dtype=self.module.int32, device=device)

    def converted(self, array: Any, dtype: str) -> Any:
        theirs = getattr(self.module, DTYPES[dtype])
        return array if array.dtype is theirs else array.to(theirs)

    def copy(self, array: Any) -> Any:
        return array.clone(memory_format=self.module.contiguous_format)

    def on_host(self, array: Any) -> Any:
        if self.name_of(array.dtype) == "u8":
            array = array.view(self.module.uint8)
        return array.numpy(force=True)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def is_packed(self, array: Any) -> bool:
        return bool(array.is_contiguous() and array.data_ptr() % 16 == 0)


@functools.cache
def library_of(kind: type) -> Library | None:
    libraries: dict[str, type[Library]] = {"numpy": _NumPy, "cupy": _CuPy, "torch": _Torch}
    for name, library in libraries.items():
        module = sys.modules.get(name)
        if module is not None and issubclass(kind, getattr(module, library.array_class)):
            return library(module)
    return None
