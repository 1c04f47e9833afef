"""Spells a kernel's C++ in Python, over the model of the language."""

import re
from typing import Any

import numpy as np

from random_kernels import model
from random_kernels.case import Case
from random_kernels.model.dtypes import Array
from random_kernels.model.promotion import KernelError
from random_kernels.model.tensors import tensor
from random_kernels.model.values import Value

HEAD = "from random_kernels import model as hl\n\n"

# The generator keeps to C++ whose operators bind as Python's do, and that has no `/` or `%` between
# two literals. Only the spelling then differs.
_RESPELLINGS = (
    (r"\[\]\(auto a, auto b\) \{ return (.*?); \}", r"lambda a, b: \1"),
    (r"^(.*) && (.*)$", r"hl.logical_and(\1, \2)"),
    (r"^(.*) \|\| (.*)$", r"hl.logical_or(\1, \2)"),
    (r"!(\w+(\[[^]]*\])?)", r"hl.logical_not(\1)"),
    (r"::", "."),
    (r"\{", "["),
    (r"\}", "]"),
    (r"\ball\b", ":"),
    (r"\bnewaxis\b", "None"),
    (r"\btrue\b", "True"),
    (r"\bfalse\b", "False"),
    (r"\b(\d+)U(LL)?\b", r"\1"),
)
_FLOAT = re.compile(r"\b(\d[\d.]*(e[-+]?\d+)?)F\b")


def in_python(expression: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        expression = re.sub(pattern, replacement, expression)
    return _FLOAT.sub(lambda match: repr(float(np.float32(match[1]))), expression)


def try_out(expression: str, names: dict[str, Any]) -> Value | None:
    """What the model makes of a C++ expression, or None if the language makes it an error."""
    try:
        with np.errstate(all="ignore"):
            return Value(eval(in_python(expression), {"hl": model, **names}))
    except KernelError:
        return None


def evaluate(case: Case, arrays: dict[str, Array], blocks: list[int]) -> None:
    """Runs the case's meaning, which changes the arrays that the kernel would."""
    given: dict[str, Any] = {name: Value(size) for name, size in case.sizes.items()}
    for x in case.arguments:
        given[x.name] = (Value if x.kind == "scalar" else tensor)(arrays[x.name])
    program: dict[str, Any] = {}
    exec(compile(case.meaning, "meaning.py", "exec"), program)
    with np.errstate(all="ignore"):
        program["drawn"](**given, blocks=blocks)
