"""Sends PyTorch's tensors through its dispatcher, where torch.compile and its kin see them."""

import functools
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from tilec import Error
from tilec._dtypes import DTYPES

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_HAS_TORCH = importlib.util.find_spec("torch") is not None
if _HAS_TORCH:
    import torch


def _refuse_gradient(arguments: dict[str, Any]) -> None:
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor) and value.requires_grad:
            raise Error(
                f"argument '{name}' needs a gradient, but tilec's ops are forward-only; "
                "call them under torch.no_grad()"
            )


def _refuse_backward(*_: Any) -> None:
    raise RuntimeError("tilec's ops have no derivatives")


def custom_op(
    schema: str, fake: Callable[..., Any], *, refuses_gradient: bool = True
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """`schema` starts with the op's name, and `fake` makes outputs of the right shapes and strides.

    Without `refuses_gradient`, an input may need a gradient, and it is `backward` that fails.
    """

    def register(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        if not _HAS_TORCH:
            return function
        name = schema[: schema.index("(")]
        # torch.library.custom_op would put more layers of Python around a call than it has itself.
        torch.library.define(
            f"tilec::{name}", schema.removeprefix(name), tags=torch.Tag.pt2_compliant_tag
        )
        op = getattr(torch.ops.tilec, name).default
        parameters = [parameter.name for parameter in op._schema.arguments]
        written = [i for i, parameter in enumerate(op._schema.arguments) if parameter.alias_info]

        def implementation(*arguments: Any) -> Any:
            # Autograd may have saved what is about to be overwritten.
            for index in written:
                torch.autograd.graph.increment_version(arguments[index])
            return untyped(*arguments)

        untyped: Any = function
        torch.library.impl(f"tilec::{name}", "default", implementation)
        torch.library.register_fake(op, fake)
        if not refuses_gradient:
            torch.library.register_autograd(op, _refuse_backward)

        @functools.wraps(function)
        def dispatch(*arguments: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
            for value in (*arguments, *named.values()):
                if isinstance(value, torch.Tensor):
                    break
            else:
                return function(*arguments, **named)
            if refuses_gradient and torch.is_grad_enabled():
                _refuse_gradient(dict(zip(parameters, arguments, strict=False), **named))
            result: _Result = op(*arguments, **named)
            return result

        return dispatch

    return register


def like(tensor: Any, shape: Sequence[int] | None = None, dtype: str | None = None) -> Any:
    """A fake output that is dense, whatever the strides of `tensor`."""
    theirs = None if dtype is None else getattr(torch, DTYPES[dtype])
    return tensor.new_empty(tensor.shape if shape is None else shape, dtype=theirs)
