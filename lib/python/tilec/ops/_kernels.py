"""Finds the kernel for a call of a shipped op, compiling as few as it can."""

import functools
import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tilec import PREFIX, Error, Kernel, __version__, _core, _opened, _spelled, load
from tilec._arrays import Library

_KERNELS = PREFIX / "share" / "tilec" / "kernels"
_Settings = frozenset[tuple[str, Any]]
_folders: list[Path] = []
# The ops copy unaligned arguments for these, so their general variants seldom run. Those take twice
# as long to compile as the rest, and wait for a call that needs them unless `prepare` has asked.
_LAZY = ("gated_delta_rule", "gated_delta_rule_backward", "gated_delta_rule_summary")
_prepared: set[tuple[str, str, _Settings]] = set()
# Whether a sequence's bits must not depend on the others in its batch.
is_batch_invariant = False


class Request(NamedTuple):
    op: str
    # The options and sizes to compile in.
    settings: _Settings
    # These stay dynamic, but for those of a row that applies in the op's config table.
    sizes: _Settings


@functools.cache
def _table(op: str) -> _core.ConfigTable:
    return _core.ConfigTable.beside(_KERNELS / f"{op}.cpp")


def settings_for(request: Request, arch: str) -> _Settings:
    """With those of the row that the compiler would choose, were all the sizes compiled in."""
    if is_batch_invariant:
        return request.settings
    known = request.settings | request.sizes
    conditions = _table(request.op).conditions(request.op, arch, _spelled(dict(known)))
    return request.settings | {size for size in request.sizes if size[0] in conditions}


@functools.cache
def _sources(op: str) -> bytes:
    files = [*sorted(_KERNELS.glob(f"{op}.*")), *sorted(_KERNELS.glob("*.h"))]
    return b"".join(file.read_bytes() for file in files)


def _config(op: str, arch: str, settings: _Settings) -> str:
    """Empty for that of the table, whose rows may differ between ranges of sizes."""
    if not is_batch_invariant:
        return ""
    config = json.loads(_table(op).config(op, arch, _spelled(dict(settings))))
    return json.dumps(config | {"batch_invariant": True})


def _name(op: str, arch: str, settings: _Settings) -> str:
    """Of a kernel's place in a folder. A kernel from other sources may take other arguments."""
    described = repr(
        (__version__, is_batch_invariant, sorted(_spelled(dict(settings)).items()))
    ).encode()
    return f"{op}.{arch}.{hashlib.sha256(described + _sources(op)).hexdigest()[:16]}"


def _compiled(op: str, arch: str, settings: _Settings) -> Kernel:
    lazy = op in _LAZY and (op, arch, settings) not in _prepared
    return _loaded(op, arch, settings, _config(op, arch, settings), lazy)


# A CUDA graph may hold on to any kernel that has run, so none is ever unloaded.
@functools.cache
def _loaded(op: str, arch: str, settings: _Settings, config: str, lazy: bool) -> Kernel:
    for saved in _folders:
        if (place := saved / _name(op, arch, settings)).is_dir():
            return load(place)
    source = _KERNELS / f"{op}.cpp"
    compiled = _core.compile(source, "", [arch], _spelled(dict(settings)), config, lazy)
    # Remarks are for whoever writes the kernel, so they are no warning to its caller.
    return _opened(*compiled, log=logging.getLogger("tilec").info)


def prepare(op: str, arch: str, settings: _Settings, folder: Path | None) -> None:
    """Compiles all of a kernel's variants, and saves them in `folder` if there is one."""
    _prepared.add((op, arch, settings))
    kernel = _compiled(op, arch, settings)
    if folder is None or (place := folder / _name(op, arch, settings)).is_dir():
        return
    # A process that reads the folder, or fills it too, never sees half of a kernel.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = Path(shutil.copytree(kernel.folder, Path(scratch) / "kernel"))
        copy.chmod(0o755)
        try:
            copy.rename(place)
        except OSError:
            if not place.is_dir():
                raise


def use_folder(folder: str | PathLike[str]) -> None:
    """Makes the ops take their kernels from a folder that `warm_up` filled, with no compiler.

    A kernel that the folder lacks is compiled as usual.
    """
    if not Path(folder).is_dir():
        raise Error(f"there is no folder {folder}; warm_up(..., folder=...) makes one")
    _folders.append(Path(folder).absolute())


arch_of = functools.cache(_core.arch)


@functools.lru_cache(maxsize=1024)
def kernel_on(ordinal: int, request: Request) -> Kernel:
    arch = arch_of(ordinal)
    return _compiled(request.op, arch, settings_for(request, arch))


def kernel_for(
    op: str, ordinal: int, known: Mapping[str, Any], fixed: str, **options: Any
) -> Kernel:
    """Compiles in the options, and what `fixed` names of the `known` sizes and dtypes."""
    options |= {name: known[name] for name in fixed.split()}
    return kernel_on(ordinal, Request(op, frozenset(options.items()), frozenset(known.items())))


def for_tma(library: Library, array: Any) -> Any:
    """Like `library.aligned`, but it also copies rows that repeat or run backwards."""
    return library.aligned(array) if min(library.strides(array)) > 0 else library.packed(array)
