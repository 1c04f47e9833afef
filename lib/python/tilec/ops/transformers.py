"""Switches the Gated DeltaNet layers of a transformers model to tilec's ops.

The layers of Qwen3-Next, Qwen3.5 and OLMo-Hybrid find their ops among the globals of their module.
Each layer gets a copy of its own `forward` with other globals, so no other model changes.
"""

import functools
import inspect
import types
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import torch

from tilec import Error, ops
from tilec.ops import _warm_up

__all__ = ["patch", "unpatch", "warm_up"]


# A layer passes on all of the model's keywords, such as use_cache.
def _convolve(
    x: Any, weight: Any, bias: Any = None, activation: Any = None, seq_idx: Any = None, **_: Any
) -> Any:
    return ops.causal_conv1d_fn(x, weight, bias, seq_idx, activation=activation)


def _delta_rule(function: Callable[..., Any]) -> Callable[..., Any]:
    keywords = ["g", "beta", "initial_state", "cu_seqlens"]
    keywords += ["output_final_state", "use_qk_l2norm_in_kernel"]

    def call(q: Any, k: Any, v: Any, **named: Any) -> Any:
        return function(q, k, v, **{key: named[key] for key in keywords if key in named})

    return call


def _normalise(norm: Any, hidden_states: Any, gate: Any) -> Any:
    return ops.rms_norm_gated(
        hidden_states, gate, norm.weight, activation=norm.activation, eps=norm.variance_epsilon
    )


# By the names under which the layers look them up.
_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "causal_conv1d_fn": _convolve,
    "causal_conv1d_update": ops.causal_conv1d_update,
    "torch_chunk_gated_delta_rule": _delta_rule(ops.chunk_gated_delta_rule),
    "torch_recurrent_gated_delta_rule": _delta_rule(ops.fused_recurrent_gated_delta_rule),
}


def _layers(model: Any) -> list[Any]:
    layers = [x for x in model.modules() if type(x).__name__.endswith("GatedDeltaNet")]
    if not layers:
        raise Error(f"argument 'model' is a {type(model).__name__}, with no Gated DeltaNet layer")
    return layers


def _norm_of(layer: Any) -> Any:
    return next(x for x in layer.children() if type(x).__name__.endswith("RMSNormGated"))


def _with_our_ops(function: Any) -> Any:
    """A copy of a function, and of the decorators around it, that finds `_REPLACEMENTS`."""
    scope, closure = function.__globals__, function.__closure__
    if inner := getattr(function, "__wrapped__", None):
        closure = tuple(
            types.CellType(_with_our_ops(inner)) if cell.cell_contents is inner else cell
            for cell in closure
        )
    else:
        # Given a module's name, torch.compile would look in that module instead.
        scope = {key: value for key, value in scope.items() if key != "__name__"} | _REPLACEMENTS
    copy = types.FunctionType(function.__code__, scope, None, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(copy, function)


def _set_forward(module: Any, function: Callable[..., Any] | None) -> None:
    """None gives the module back the `forward` of its class."""
    # The hook by which accelerate moves a module between devices calls this attribute.
    name = "_old_forward" if hasattr(module, "_hf_hook") else "forward"
    if function is None and name == "forward":
        vars(module).pop(name, None)
    else:
        setattr(module, name, types.MethodType(function or type(module).forward, module))


def patch(model: Any) -> Any:
    """Makes the model's layers use tilec's ops, and gives the model."""
    layers = _layers(model)
    for kind in {type(layer) for layer in layers}:
        if missing := _REPLACEMENTS.keys() - inspect.unwrap(kind.forward).__code__.co_names:
            raise Error(
                f"{kind.__name__} does not call {', '.join(sorted(missing))}, "
                "as the layers of transformers 5.17 do"
            )
    forwards = functools.cache(_with_our_ops)
    for layer in layers:
        _set_forward(layer, forwards(type(layer).forward))
        _set_forward(_norm_of(layer), _normalise)
    return model


def unpatch(model: Any) -> Any:
    """Undoes `patch`, and gives the model."""
    for layer in _layers(model):
        _set_forward(layer, None)
        _set_forward(_norm_of(layer), None)
    return model


def warm_up(
    model: Any, *, folder: str | PathLike[str] | None = None, arch: str | Sequence[str] = ()
) -> int:
    """`tilec.ops.warm_up` for the calls of a patched model, with a cache or without."""
    layers = _layers(model)

    def call_layer(layer: Any, batch: int, length: int) -> None:
        weight, bias = layer.conv1d.weight.squeeze(1).to("meta"), layer.conv1d.bias
        conv = weight, None if bias is None else bias.to("meta")
        (D, W), empty = weight.shape, weight.new_empty
        # The tokens are channel-last until the cache puts its own before them.
        for x in (empty(batch, length, D).mT, empty(batch, D, length)):
            ops.causal_conv1d_fn(x, *conv, activation=layer.activation)
        ops.causal_conv1d_update(empty(batch, D, 1), empty(batch, D, W), *conv, layer.activation)

        # The layer repeats its key heads.
        heads = batch, length, layer.num_v_heads
        k, v = empty(*heads, layer.head_k_dim), empty(*heads, layer.head_v_dim)
        named: dict[str, Any] = {"g": empty(heads, dtype=torch.float32), "beta": empty(heads)}
        named["use_qk_l2norm_in_kernel"] = True
        ops.chunk_gated_delta_rule(k, k, v, **named)
        named["output_final_state"] = True
        _, named["initial_state"] = ops.chunk_gated_delta_rule(k, k, v, **named)
        ops.chunk_gated_delta_rule(k, k, v, **named)
        if length == 1:
            ops.fused_recurrent_gated_delta_rule(k, k, v, **named)
        norm = _norm_of(layer)
        ops.rms_norm_gated(v, v, norm.weight.to("meta"), activation=norm.activation)

    def calls(batch: int, length: int) -> None:
        for layer in layers:
            call_layer(layer, batch, length)

    return _warm_up.warm_up(calls, folder=folder, arch=arch)
