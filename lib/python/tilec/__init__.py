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
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tilec import _core
from tilec._core import CompileError, Error

__all__ = ["PREFIX", "CompileError", "Error", "Kernel", "compile", "load", "tune"]
__version__ = _core.version

# An installed tree: bin, include, lib and share/tilec/kernels. It suits CMAKE_PREFIX_PATH.
PREFIX = Path(__file__).parent

_Setting = int | float | bool | str
_Config = Mapping[str, Any] | str | PathLike[str] | None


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


def _as_json(config: _Config) -> str:
    if config is None:
        return ""
    if isinstance(config, Mapping):
        return json.dumps(dict(config))
    if isinstance(config, str) and config.lstrip().startswith("{"):
        return config
    return Path(config).read_text(encoding="utf-8")


def compile(
    path: str | PathLike[str],
    /,
    *,
    kernel: str = "",
    arch: str | Sequence[str] = (),
    config: _Config = None,
    set: Mapping[str, _Setting] | None = None,
    lazy: bool = True,
    **settings: _Setting,
) -> Kernel:
    """Compiles a kernel file, or finds it in the cache on disk.

    `arch` defaults to the targets of this machine's GPUs. `config` is a dict, JSON or a file. Sizes
    and options are keywords, as in `K=64`, or else in `set`. Remarks go to the logger "tilec".
    Unless `lazy` is false, all variants but one are compiled when a call first needs them.
    """
    archs = arch.split(",") if isinstance(arch, str) else list(arch)
    compiled = _core.compile(
        path, kernel, archs, _spelled({**(set or {}), **settings}), _as_json(config), lazy
    )
    return _opened(*compiled, log=logging.getLogger(__name__).warning)


def _opened(
    folder: Path,
    remarks: Sequence[str],
    deferred: Sequence[_core.DeferredVariant],
    log: Callable[..., None],
) -> Kernel:
    for remark in remarks:
        log("%s", remark)
    kernel = load(folder)
    kernel._defer(deferred, log)
    return kernel


def tune(
    path: str | PathLike[str],
    /,
    *arguments: Any,
    budget: float = 60,
    kernel: str = "",
    config: _Config = None,
    set: Mapping[str, _Setting] | None = None,
    **settings: _Setting,
) -> Kernel:
    """Searches for `budget` seconds for the fastest config on copies of these arguments.

    The winner goes into the kernel's table, as a row for these sizes, and the result is the kernel
    compiled with that table. `config` is where the search starts. The rest is as for `compile`.
    """
    from tilec._tuning import tune as search

    settings = {**(set or {}), **settings}
    untuned = compile(path, kernel=kernel, config=config, set=settings)
    flags = [f"--budget={budget}", f"--kernel={untuned.name}"]
    flags += [] if config is None else [f"--config={_as_json(config)}"]
    logging.getLogger(__name__).info(
        "%s", search(path, untuned, arguments, _spelled(settings), flags)
    )
    return compile(path, kernel=kernel, set=settings)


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
