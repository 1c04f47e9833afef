"""Checks an op's arrays under the names that its caller knows, before any is reshaped or copied."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tilec._arrays import Library, library_of
from tilec.ops._errors import ArgumentError
from tilec.ops._plan import Operand

FLOATS = ("bf16", "f16", "f32")
INTEGERS = ("i32", "i64")
_Match = tuple[Library, Mapping[str, Any]]


def _kind(array: Any) -> type:
    return array.kind if isinstance(array, Operand) else type(array)


class Signature:
    """Has a pattern for each array, such as "dtype[B, D, W-1]", with a "?" if it may be None.

    The word before the brackets is a dtype, or else a key of `dtypes`, which lists what it may be.
    A name stands for the same in every pattern. A first axis "..." is any number of axes.
    """

    def __init__(self, dtypes: Mapping[str, Sequence[str]] | None = None, **patterns: str) -> None:
        self._dtypes, self._patterns = dtypes or {}, patterns
        self._remembered: Callable[..., _Match] = functools.lru_cache(maxsize=1024)(self._match)

    def __call__(self, *arrays: Any) -> _Match:
        """Gives the arrays' library, and what each name stands for."""
        return self._remembered(
            *[(_kind(x), getattr(x, "dtype", None), getattr(x, "shape", None)) for x in arrays]
        )

    def _match(self, *arrays: tuple[type, Any, Any]) -> _Match:
        known: dict[str, Any] = {}
        origins: dict[str, str] = {}

        def conflict(name: str, value: Any, argument: str) -> str:
            origins.setdefault(name, argument)
            expected = known.setdefault(name, value)
            return "" if expected == value else f"{expected}, as in '{origins[name]}'"

        for (argument, pattern), (kind, dtype, shape) in zip(
            self._patterns.items(), arrays, strict=True
        ):
            if kind is type(None) and pattern.endswith("?"):
                continue
            library = library_of(kind)
            if library is None:
                raise TypeError(
                    f"argument '{argument}' is a {kind.__name__}, "
                    "expected an array of PyTorch, CuPy or NumPy"
                )
            if other := conflict("library", library.module.__name__, argument):
                raise TypeError(
                    f"argument '{argument}' is from {library.module.__name__}, expected {other}"
                )

            word, listed = pattern.rstrip("]?").split("[")
            allowed, dtype = self._dtypes.get(word, [word]), library.name_of(dtype)
            expected = conflict(word, dtype, argument) if dtype in allowed else " or ".join(allowed)
            if expected:
                raise ArgumentError(f"argument '{argument}' has dtype {dtype}, expected {expected}")

            axes = listed.removeprefix("..., ").split(", ")
            is_open = listed.startswith("...")
            if len(shape) < len(axes) or (len(shape) > len(axes) and not is_open):
                raise ArgumentError(
                    f"argument '{argument}' has rank {len(shape)}, "
                    f"expected rank {len(axes)}{' or more' * is_open}: [{listed}]"
                )
            for axis, extent in zip(axes, shape[-len(axes) :], strict=True):
                name = axis.rstrip("+-1")
                size = extent - int(axis.removeprefix(name) or 0)
                if expected := "0 or more" if size < 0 else conflict(name, size, argument):
                    raise ArgumentError(
                        f"argument '{argument}' has shape {list(shape)}, "
                        f"expected [{listed}] with {name} = {expected}"
                    )
        assert library is not None
        return library, known
