"""Runs an op at once, or through PyTorch's dispatcher if torch.compile or its kin must see it."""

import functools
import importlib.util
import inspect
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from tilec import _core
from tilec._arrays import library_of
from tilec._dtypes import DTYPES
from tilec.ops._kernels import Request
from tilec.ops._plan import Operand, Plan

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Function = Callable[..., Any]

# While `warm_up` makes its calls on meta tensors, this collects the kernels that they would need.
wanted: ContextVar[set[Request] | None] = ContextVar("wanted", default=None)
_all_plans: list[_core.Plans] = []

_HAS_TORCH = importlib.util.find_spec("torch") is not None
if _HAS_TORCH:
    import torch

    from tilec.ops import _autograd


def _is_traced(value: Any) -> bool:
    """Whether it is a tensor with no memory of its own, as a fake one is."""
    if not isinstance(value, torch.Tensor):
        return False
    kind: type = type(value)
    library = library_of(kind)
    return bool(value.is_meta or (library and not library.is_plain(type(value))))


def _name(schema: str) -> str:
    return schema[: schema.index("(")]


def _parameters(schema: str) -> list[str]:
    return re.findall(r" (\w+)(?:=\w+)?[,)]", schema.partition(" -> ")[0])


def _define(schema: str, implementation: _Function, fake: _Function) -> Any:
    name = _name(schema)
    # torch.library.custom_op would put more layers of Python around a call than it has itself.
    torch.library.define(
        f"tilec::{name}", schema.removeprefix(name), tags=torch.Tag.pt2_compliant_tag
    )
    op = getattr(torch.ops.tilec, name).default
    torch.library.impl(f"tilec::{name}", "default", implementation)
    torch.library.register_fake(op, fake)
    if not op._schema.is_mutable:
        torch.library.register_autograd(op, _autograd.refusal(name))
    return op


def _dispatcher(
    schema: str,
    at_once: _Function,
    otherwise: _Function,
    traced: _Function,
    gradient: _Function | None = None,
) -> _Function:
    """`at_once` takes a tuple of the arguments, and may give NotImplemented for `otherwise`."""
    is_compiling, has_gradients = torch.compiler.is_compiling, torch.is_grad_enabled
    any_needs_gradient, is_jit_tracing = torch._C._any_requires_grad, torch._C._is_tracing
    count_modes = torch._C._len_torch_dispatch_stack

    def dispatch(*arguments: Any) -> Any:
        if is_compiling():
            if torch.is_grad_enabled() and _autograd.any_needs_gradient(arguments):
                return recorded(*arguments)
            return traced(*arguments)
        if has_gradients() and any_needs_gradient(*arguments):
            return recorded(*arguments)
        if count_modes() or is_jit_tracing():
            return traced(*arguments)
        results = at_once(arguments)
        return otherwise(*arguments) if results is NotImplemented else results

    recorded = _autograd.recorded(_name(schema), _parameters(schema), dispatch, gradient)
    return dispatch


def custom_op(
    schema: str, fake: _Function
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """For a function of arrays, with the parameters of `schema`, which starts with the op's name.

    `fake` makes outputs of the right shapes and strides.
    """

    def register(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        if not _HAS_TORCH:
            return function
        untyped: Any = function

        def implementation(*arguments: Any) -> Any:
            # Autograd may have saved what is about to be overwritten.
            for index in written:
                if isinstance(arguments[index], torch.Tensor):
                    torch.autograd.graph.increment_version(arguments[index])
            return untyped(*arguments)

        def at_once(arguments: Sequence[Any]) -> Any:
            return NotImplemented if any(map(_is_traced, arguments)) else implementation(*arguments)

        op = _define(schema, implementation, fake)
        written = [i for i, parameter in enumerate(op._schema.arguments) if parameter.alias_info]
        dispatch, signature = _dispatcher(schema, at_once, op, op), inspect.signature(function)

        @functools.wraps(function)
        def call(*arguments: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
            ordered = signature.bind(*arguments, **named).args if named else arguments
            result: _Result = dispatch(*ordered)
            return result

        return call

    return register


def planned_op(
    schema: str,
    fake: Callable[..., Sequence[Any]] = lambda *_: (),
    gradient: _Function | None = None,
) -> Callable[[Callable[..., Sequence[Operand | None]]], Callable[..., tuple[Any, ...]]]:
    """For a planner, whose parameters are a `Plan` and then those of `schema`.

    The op takes all its arguments in order. Like `fake`, it gives a tuple with an entry for each of
    the schema's results. One that the planner leaves out is None, or else empty.

    `gradient` takes a dict of the arguments and then the results' gradients, and gives a dict.
    """

    def register(planner: Callable[..., Sequence[Operand | None]]) -> _Function:
        names = _parameters(schema)

        def planned(arguments: Sequence[Any]) -> tuple[Plan, Sequence[Operand | None]]:
            plan = Plan(names, arguments)
            return plan, planner(plan, *plan.arguments)

        def steps(*arguments: Any) -> Any:
            plan, results = planned(arguments)
            return plan.steps(results)

        plans = _core.Plans(steps)
        _all_plans.append(plans)

        def run(*arguments: Any) -> Any:
            results = plans.run(arguments)
            if results is NotImplemented:
                # The planner knows what is wrong with which argument.
                steps(*arguments)
                raise TypeError("the arguments of tilec's ops are arrays and Python's numbers")
            return results

        if not _HAS_TORCH:
            return run

        def as_declared(function: _Function) -> _Function:
            def call(*arguments: Any) -> Any:
                beside = next(x for x in arguments if isinstance(x, torch.Tensor))
                results = [beside.new_empty(0) if x is None else x for x in function(*arguments)]
                return tuple(results) if len(results) > 1 else next(iter(results), None)

            return call

        op = _define(schema, as_declared(run), as_declared(fake))

        def traced(*arguments: Any) -> Any:
            results = op(*arguments)
            return (results,) if isinstance(results, torch.Tensor) else results or ()

        def otherwise(*arguments: Any) -> Any:
            if not any(map(_is_traced, arguments)):
                return run(*arguments)
            if (requests := wanted.get()) is not None:
                requests.update(planned(arguments)[0].requests)
            return traced(*arguments)

        return _dispatcher(schema, plans.run, otherwise, traced, gradient)

    return register


def forget_plans() -> None:
    for plans in _all_plans:
        plans.clear()


def like(tensor: Any, shape: Sequence[int] | None = None, dtype: str | None = None) -> Any:
    """A fake output that is dense, whatever the strides of `tensor`."""
    theirs = None if dtype is None else getattr(torch, DTYPES[dtype])
    return tensor.new_empty(tensor.shape if shape is None else shape, dtype=theirs)


def each_like(*tensors: Any) -> list[Any]:
    return [None if x is None else like(x) for x in tensors]
