"""Puts a kernel's call into the graph that torch.compile is making.

Outputs are allocated in the graph, from the manifest's shapes, so their sizes may be symbolic. The
launch is one op that writes its arguments, and makes all the checks of an eager call.
"""

import json
import operator
from collections.abc import Callable
from typing import Any

import torch

from tilec import _KERNELS, Error, Kernel
from tilec._dtypes import DTYPES

# A size's value: an int, or a torch.SymInt.
_Size = Any

# A graph may outlive every other reference to its kernels.
_traced: dict[str, tuple[Kernel, list[dict[str, Any]]]] = {}


def _truncated(a: _Size, b: _Size) -> _Size:
    return a // b if (a >= 0) == (b >= 0) else -(-a // b)


_OPERATORS: dict[str, Callable[..., _Size]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _truncated,
    "%": lambda a, b: a - b * _truncated(a, b),
    "floordiv": operator.floordiv,
    "cdiv": lambda a, b: -(-a // b),
    "min": torch.sym_min,
    "max": torch.sym_max,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": lambda a, b: int(a == b),
    "!=": lambda a, b: int(a != b),
    "<": lambda a, b: int(a < b),
    "<=": lambda a, b: int(a <= b),
    ">": lambda a, b: int(a > b),
    ">=": lambda a, b: int(a >= b),
    "select": lambda condition, a, b: a if condition else b,
}


def _evaluate(expression: Any, sizes: dict[str, _Size]) -> _Size:
    if isinstance(expression, list):
        name, *operands = expression
        return _OPERATORS[name](*(_evaluate(operand, sizes) for operand in operands))
    if isinstance(expression, str) and expression not in sizes:
        raise Error(f"no argument reveals the size {expression}; give the outputs, in `out`")
    return sizes.get(expression, expression)


def _revealed(expression: Any, value: _Size) -> tuple[int, str, _Size] | None:
    """The size that an entry of a shape reveals, after a rank that is lower for a surer source."""
    match expression:
        case str(name):
            return 0, name, value
        case ["+", str(name), int(offset)] | ["+", int(offset), str(name)]:
            return 0, name, value - offset
        case ["-", str(name), int(offset)]:
            return 0, name, value + offset
        case ["*", str(name), int(factor)] | ["*", int(factor), str(name)] if factor > 0:
            return 1, name, value // factor
        case ["/" | "floordiv" | "cdiv", str(name), int(divisor)]:
            return 2, name, value * divisor
    return None


def _sizes(variant: dict[str, Any], objects: list[Any]) -> dict[str, _Size] | None:
    """None if the variant is for other dtypes or sizes than those of the given tensors."""
    sources = []
    for parameter, tensor in zip(variant["parameters"], objects, strict=True):
        if parameter["kind"] == "scalar" or tensor is None:
            continue
        dtype = torch.uint8 if tensor.dtype == torch.float4_e2m1fn_x2 else tensor.dtype
        if dtype != _dtype_of(parameter) or tensor.dim() != len(parameter["shape"]):
            return None
        entries = list(zip(parameter["shape"], tensor.shape, strict=True))
        if any(isinstance(entry, int) and entry != extent for entry, extent in entries):
            return None
        sources += [found for entry in entries if (found := _revealed(*entry))]
        if isinstance(parameter["strides"], list):
            strides = zip(parameter["strides"], tensor.stride(), strict=True)
            sources += [(3, *found[1:]) for entry in strides if (found := _revealed(*entry))]
    sizes = {size["name"]: size["value"] for size in variant["sizes"] if size["value"] is not None}
    if any(rank == 0 and name in sizes and sizes[name] != value for rank, name, value in sources):
        return None
    for _, name, value in sorted(sources, key=operator.itemgetter(0)):
        sizes.setdefault(name, value)
    return sizes


def _dtype_of(parameter: dict[str, Any]) -> Any:
    return getattr(torch, DTYPES[parameter["dtype"]])


def _allocate(parameter: dict[str, Any], sizes: dict[str, _Size], device: Any) -> Any:
    shape = [_evaluate(entry, sizes) for entry in parameter["shape"]]
    if not isinstance(parameter["strides"], list):
        return torch.empty(shape, dtype=_dtype_of(parameter), device=device)
    strides = [_evaluate(entry, sizes) for entry in parameter["strides"]]
    return torch.empty_strided(shape, strides, dtype=_dtype_of(parameter), device=device)


def _group_of(parameter: dict[str, Any]) -> int:
    """Which of the launch's lists holds the argument."""
    if parameter["kind"] != "scalar":
        return int(parameter["kind"] != "input")
    return 3 if _dtype_of(parameter).is_floating_point else 2


def _launch(key: str, *groups: list[Any]) -> None:
    kernel, variants = _traced[key]
    remaining = [iter(group) for group in groups]
    kernel(*(next(remaining[_group_of(parameter)]) for parameter in variants[0]["parameters"]))


torch.library.define(
    "tilec::launch",
    "(str key, Tensor[] read, Tensor(a!)[] written, SymInt[] integers, float[] reals) -> ()",
    tags=torch.Tag.pt2_compliant_tag,
)
torch.library.impl("tilec::launch", "default", _launch)
torch.library.register_fake("tilec::launch", lambda *_: None)


def _call(key: str, /, *arguments: Any, **named: Any) -> Any:
    if key not in _traced:
        _traced[key] = _KERNELS[key], json.loads(_KERNELS[key]._manifest)["variants"]
    kernel, variants = _traced[key]
    objects = kernel._match(*arguments, **named)
    for variant in variants:
        if (sizes := _sizes(variant, objects)) is not None:
            break
    else:
        raise Error(f"no variant of {kernel.name} takes tensors of these dtypes and shapes")

    device = next((x.device for x in objects if isinstance(x, torch.Tensor)), "cpu")
    groups: list[list[Any]] = [[], [], [], []]
    outputs = []
    for parameter, given in zip(variant["parameters"], objects, strict=True):
        argument = _allocate(parameter, sizes, device) if given is None else given
        groups[_group_of(parameter)].append(argument)
        if parameter["kind"] == "output":
            outputs.append(argument)
    with torch.no_grad():
        torch.ops.tilec.launch(key, *groups)
    return tuple(outputs) if len(outputs) > 1 else next(iter(outputs), None)


call: Callable[..., Any] = torch.compiler.allow_in_graph(_call)
