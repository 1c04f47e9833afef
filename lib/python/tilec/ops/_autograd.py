"""Records a call of an op for PyTorch's autograd."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import torch

from tilec import Error

_Function = Callable[..., Any]
# Autograd would not know that the caller's array depends on the inputs.
_RESULTS_IN_PLACE = ("out", "out_q")
# An op has no gradient if it keeps states in these, or reads them as a server does.
_FOR_SERVING = ("pool", "has_initial_state", "checkpoint_state")


def any_needs_gradient(arguments: Sequence[Any]) -> bool:
    return any(isinstance(x, torch.Tensor) and x.requires_grad for x in arguments)


def refusal(op: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any) -> NoReturn:
        raise RuntimeError(f"tilec's op {op} has no derivative")

    return refuse


def _refuse_now(named: Mapping[str, Any], why: str) -> NoReturn:
    name = next(name for name, x in named.items() if any_needs_gradient([x]))
    raise Error(f"argument '{name}' needs a gradient, but {why}; call it under torch.no_grad()")


def recorded(
    op: str, names: Sequence[str], forward: _Function, gradient: _Function | None
) -> _Function:
    """Without a gradient, an eager call still works, since a model in `eval()` may ask for none."""

    class Differentiable(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, *arguments: Any) -> Any:
            context.save_for_backward(*[x if torch.is_tensor(x) else None for x in arguments])
            context.others = [None if torch.is_tensor(x) else x for x in arguments]
            return forward(*arguments)

        @staticmethod
        def backward(context: Any, *of_results: Any) -> Any:
            assert gradient is not None
            saved = zip(names, context.saved_tensors, context.others, strict=True)
            named = {name: other if x is None else x for name, x, other in saved}
            gradients = gradient(named, *of_results)
            return tuple(None if named[name] is None else gradients.get(name) for name in names)

    class ForwardOnly(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, what: str, *arguments: Any) -> Any:
            context.what = what
            return forward(*arguments)

        @staticmethod
        def backward(context: Any, *_: Any) -> None:
            refusal(context.what)()

    def call(*arguments: Any) -> Any:
        named = dict(zip(names, arguments, strict=False))
        if any(named.get(name) is not None for name in _RESULTS_IN_PLACE):
            _refuse_now(named, f"{op} has no derivative if its results are written in place")
        serving = [name for name in _FOR_SERVING if named.get(name) is not None]
        if gradient and not serving:
            return Differentiable.apply(*arguments)
        what = f"{op} with '{serving[0]}'" if gradient else op
        if torch.compiler.is_compiling():
            _refuse_now(named, f"{what} has no derivative to compile")
        return ForwardOnly.apply(what, *arguments)

    return call
