"""Runs a shipped op, compiling as few kernels for it as it can."""

import functools
import json
from typing import Any

from tilec import PREFIX, Error, Kernel, _core, compile
from tilec._arrays import library_of

_KERNELS = PREFIX / "share" / "tilec" / "kernels"
_Settings = frozenset[tuple[str, int]]


def sizes_of(array: Any, name: str, axes: str) -> dict[str, int]:
    """`axes` has a letter for each."""
    if not hasattr(array, "shape"):
        raise TypeError(f"argument '{name}' is a {type(array).__name__}, expected an array")
    if len(array.shape) != len(axes):
        raise Error(
            f"argument '{name}' has rank {len(array.shape)}, "
            f"expected rank {len(axes)}: [{', '.join(axes)}]"
        )
    return dict(zip(axes, array.shape, strict=True))


@functools.cache
def _tuned(op: str, arch: str) -> list[_Settings]:
    """The settings that the op's table has a config for, the most specific first."""
    rows = json.loads((_KERNELS / f"{op}.configs.json").read_text())["rows"]
    found = [frozenset(row.get("set", {}).items()) for row in rows if row.get("arch", arch) == arch]
    return sorted(found, key=len, reverse=True)


@functools.cache
def _compiled(op: str, arch: str, settings: _Settings) -> Kernel:
    return compile(_KERNELS / f"{op}.cpp", arch=arch, set=dict(settings))


_arch = functools.cache(_core.arch)


@functools.lru_cache(maxsize=1024)
def _kernel(op: str, ordinal: int, sizes: _Settings, fixed: str) -> Kernel:
    """A shape that was tuned gets a kernel of its own. All others share one."""
    arch = _arch(ordinal)
    tuned: _Settings = next((row for row in _tuned(op, arch) if row <= sizes), frozenset())
    return _compiled(op, arch, tuned | {size for size in sizes if size[0] in fixed})


def run(op: str, arrays: list[Any], sizes: dict[str, int], fixed: str) -> Any:
    """`fixed` has a letter for each size that the kernel needs compiled in."""
    packed: list[Any] = []
    for array in arrays:
        kind: type = type(array)
        library = library_of(kind)
        if library is None:
            raise TypeError(f"{op} takes arrays of PyTorch, CuPy or NumPy, not a {kind.__name__}")
        if not packed:
            ordinal = library.describe(array)[4]
        packed.append(library.packed(array))
    return _kernel(op, ordinal, frozenset(sizes.items()), fixed)(*packed)
