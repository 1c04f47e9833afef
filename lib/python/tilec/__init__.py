"""Compiles tile kernels, and calls them on the arrays of PyTorch, CuPy and NumPy.

matmul = tilec.compile("matmul.cpp")
c = matmul(a, b)
"""

import importlib
import itertools
import json
import logging
import sys
import weakref
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tilec import _core
from tilec._core import CompileError, Error

__all__ = ["PREFIX", "CompileError", "Error", "Kernel", "compile", "load"]
__version__ = _core.version

# An installed tree: bin, include, lib and share/tilec/kernels. It suits CMAKE_PREFIX_PATH.
PREFIX = Path(__file__).parent

_Setting = int | float | bool | str


# A graph of torch.compile's can hold a kernel only by its key.
_KERNELS: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()
_numbers = itertools.count()
_call_now = _core.Kernel.__call__


class Kernel(_core.Kernel):
    """A compiled kernel, as `compile` and `load` give it."""

    def __init__(
        self, folder: str | PathLike[str], name: str, select: Mapping[str, str], /
    ) -> None:
        super().__init__(folder, name, select)
        self._key = f"{self.name}.{next(_numbers)}"
        _KERNELS[self._key] = self

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Runs where the arrays are, and returns the output, a tuple of them, or None.

        Arguments are in the kernel's order, with all the outputs or none, or by name. `out` gives
        the outputs too. Those that are not given are allocated.
        """
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from tilec._tracing import call

            return call(self._key, *arguments, **named)
        return _call_now(self, *arguments, **named)


def _spelled(settings: Mapping[str, _Setting]) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in settings.items()
    }


def compile(
    path: str | PathLike[str],
    /,
    *,
    kernel: str = "",
    arch: str | Sequence[str] = (),
    config: Mapping[str, Any] | str | PathLike[str] | None = None,
    set: Mapping[str, _Setting] | None = None,
    **settings: _Setting,
) -> Kernel:
    """Compiles a kernel file, or finds it in the cache on disk.

    `arch` defaults to the targets of this machine's GPUs. `config` is a dict, JSON or a file. Sizes
    and options are keywords, as in `K=64`, or else in `set`. Remarks go to the logger "tilec".
    """
    if config is None:
        text = ""
    elif isinstance(config, Mapping):
        text = json.dumps(dict(config))
    elif isinstance(config, str) and config.lstrip().startswith("{"):
        text = config
    else:
        text = Path(config).read_text(encoding="utf-8")
    archs = arch.split(",") if isinstance(arch, str) else list(arch)
    folder, remarks = _core.compile(
        path, kernel, archs, _spelled({**(set or {}), **settings}), text
    )
    for remark in remarks:
        logging.getLogger(__name__).warning("%s", remark)
    return load(folder)


def load(
    folder: str | PathLike[str], /, name: str = "", *, select: Mapping[str, _Setting] | None = None
) -> Kernel:
    """Loads what `tilec compile` wrote. `select` narrows the variants by option and by "arch"."""
    return Kernel(folder, name, _spelled(select or {}))


if TYPE_CHECKING:
    from tilec import ops as ops
else:

    def __getattr__(name: str) -> ModuleType:
        # It imports PyTorch, which takes seconds.
        if name == "ops":
            return importlib.import_module("tilec.ops")
        raise AttributeError(f"module 'tilec' has no attribute '{name}'")
