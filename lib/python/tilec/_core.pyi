from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

version: str

class Error(Exception):
    """A refused call, a folder that cannot be loaded, or a fault in an emulated kernel."""

class CompileError(Error):
    """What `tilec compile` would print."""

class DeferredVariant:
    """A variant that a lazy compile has left for the first call that needs it."""

class Kernel:
    def __init__(
        self, folder: str | PathLike[str], name: str, select: Mapping[str, str], /
    ) -> None: ...
    def __call__(self, /, *arguments: Any, **named: Any) -> Any: ...
    def _defer(self, variants: Sequence[DeferredVariant], log: Callable[..., None], /) -> None: ...
    def _match(self, /, *arguments: Any, **named: Any) -> list[Any]:
        """A call's arguments in the kernel's order, with None for each output that it lacks."""

    @property
    def _manifest(self) -> str:
        """As JSON, with only the variants that were selected."""

    @property
    def name(self) -> str: ...
    @property
    def folder(self) -> Path: ...

class Plans:
    """Remembers what an op does with arguments of each layout. See `tilec.ops._plan`."""

    def __init__(self, planner: Callable[..., Any], /) -> None: ...
    def run(self, arguments: tuple[Any, ...], /) -> Any:
        """Gives a tuple, or NotImplemented unless all are plain arrays, numbers or None."""

    def clear(self) -> None: ...

def compile(
    file: str | PathLike[str],
    kernel: str,
    archs: Sequence[str],
    settings: Mapping[str, str],
    config: str,
    lazy: bool,
    /,
) -> tuple[Path, list[str], list[DeferredVariant]]: ...
def arch(ordinal: int, /) -> str: ...

class ConfigTable:
    @staticmethod
    def beside(kernel_file: str | PathLike[str], /) -> ConfigTable: ...
    def conditions(self, kernel: str, arch: str, settings: Mapping[str, str], /) -> dict[str, str]:
        """The settings of the row that the compiler would choose. Empty if no row applies."""
    def config(self, kernel: str, arch: str, settings: Mapping[str, str], /) -> str:
        """That row's config, as JSON."""
