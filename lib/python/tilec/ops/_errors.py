"""How the ops refuse an argument."""

from collections.abc import Mapping
from typing import Any

from tilec import Error


class ArgumentError(Error, ValueError):
    """It is a ValueError too, which is what the libraries that the ops follow raise."""


def refuse(unsupported: Mapping[str, Any], beside: str = "") -> None:
    """An argument that is None or False asks for nothing, and passes."""
    for name, value in unsupported.items():
        if value is not None and value is not False:
            why = f"cannot go with '{beside}'" if beside else "is not supported"
            raise ArgumentError(f"argument '{name}' {why}")
