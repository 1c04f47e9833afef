"""Finds the kernel for a call of a shipped op, compiling as few as it can."""

import functools
import json
import logging
from collections.abc import Mapping
from typing import Any

from tilec import PREFIX, Kernel, _core, _spelled, load

_KERNELS = PREFIX / "share" / "tilec" / "kernels"
_Settings = frozenset[tuple[str, Any]]


@functools.cache
def _tuned(op: str, arch: str) -> list[_Settings]:
    """The settings that the op's table has a config for, the most specific first."""
    table = _KERNELS / f"{op}.configs.json"
    rows = json.loads(table.read_text())["rows"] if table.exists() else []
    found = [frozenset(row.get("set", {}).items()) for row in rows if row.get("arch", arch) == arch]
    return sorted(found, key=len, reverse=True)


@functools.cache
def _compiled(op: str, arch: str, settings: _Settings) -> Kernel:
    folder, remarks = _core.compile(
        _KERNELS / f"{op}.cpp", "", [arch], _spelled(dict(settings)), ""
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
    tuned: _Settings = next(
        (row for row in _tuned(op, arch) if row <= known | settings), frozenset()
    )
    return _compiled(op, arch, tuned | settings)


def kernel_for(
    op: str, ordinal: int, known: Mapping[str, Any], fixed: str, **options: Any
) -> Kernel:
    """Compiles in the options, and what `fixed` names of the `known` sizes and dtypes.

    The other sizes stay dynamic, but for those of a row that applies in the op's config table.
    """
    return _kernel(op, ordinal, frozenset(known.items()), fixed, **options)
