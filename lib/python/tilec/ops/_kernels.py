"""Finds the kernel for a call of a shipped op, compiling as few as it can."""

import functools
import logging
from collections.abc import Mapping
from typing import Any

from tilec import PREFIX, Kernel, _core, _spelled, load
from tilec._arrays import Library

_KERNELS = PREFIX / "share" / "tilec" / "kernels"
_Settings = frozenset[tuple[str, Any]]


@functools.cache
def _table(op: str) -> _core.ConfigTable:
    return _core.ConfigTable.beside(_KERNELS / f"{op}.cpp")


def _tuned(op: str, arch: str, known: _Settings) -> _Settings:
    """The settings of the row that the compiler would choose, were all of `known` compiled in."""
    conditions = _table(op).conditions(op, arch, _spelled(dict(known)))
    return frozenset(setting for setting in known if setting[0] in conditions)


@functools.cache
def _compiled(op: str, arch: str, settings: _Settings) -> Kernel:
    folder, remarks, _ = _core.compile(
        _KERNELS / f"{op}.cpp", "", [arch], _spelled(dict(settings)), "", False
    )
    # They are for whoever writes the kernel, so they are no warning to its caller.
    for remark in remarks:
        logging.getLogger("tilec").info("%s", remark)
    return load(folder)


_arch = functools.cache(_core.arch)


@functools.lru_cache(maxsize=1024)
def _kernel(op: str, ordinal: int, known: _Settings, fixed: str, **options: Any) -> Kernel:
    arch = _arch(ordinal)
    settings = {setting for setting in known if setting[0] in fixed.split()} | options.items()
    return _compiled(op, arch, _tuned(op, arch, known | settings) | settings)


def kernel_for(
    op: str, ordinal: int, known: Mapping[str, Any], fixed: str, **options: Any
) -> Kernel:
    """Compiles in the options, and what `fixed` names of the `known` sizes and dtypes.

    The other sizes stay dynamic, but for those of a row that applies in the op's config table.
    """
    return _kernel(op, ordinal, frozenset(known.items()), fixed, **options)


def for_tma(library: Library, array: Any) -> Any:
    """Like `library.aligned`, but it also copies rows that repeat or run backwards."""
    return library.aligned(array) if min(library.strides(array)) > 0 else library.packed(array)
