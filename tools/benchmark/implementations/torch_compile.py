"""Each op in plain PyTorch under torch.compile, at full f32 precision. T is a multiple of 64."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmark.implementations import Call, Run, as_outputs
from benchmark.ops import CHUNK, E4M3_MAX, LEAST_GROUP_MAX

# Full precision is deliberate, so PyTorch need not suggest TF32 in every worker.
warnings.filterwarnings("ignore", "TensorFloat32")


@functools.cache
def _compiled(function: Callable[..., Any]) -> Any:
    return torch.compile(function, fullgraph=True, dynamic=False)


def _conv(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    # Shifted products fuse into one kernel, which a call of conv1d would not.
    length, width = x.shape[-1], weight.shape[-1]
    padded = torch.nn.functional.pad(x, (width - 1, 0))
    return sum(
        (padded[..., j : j + length] * weight[:, j, None] for j in range(width)), bias[:, None]
    )


def _quant(x: Tensor, group_size: int) -> tuple[Tensor, Tensor]:
    groups = x.unflatten(1, (-1, group_size))
    scales = groups.abs().amax(-1).clamp(min=LEAST_GROUP_MAX) / E4M3_MAX
    return (groups / scales[..., None]).clamp(-E4M3_MAX, E4M3_MAX).flatten(1), scales


def _to_chunks(x: Tensor) -> Tensor:
    """[B, T, H, N] as [B, chunks, H, 64, N]."""
    return x.unflatten(1, (-1, CHUNK)).transpose(2, 3)


def _from_chunks(x: Tensor) -> Tensor:
    return x.transpose(2, 3).flatten(1, 2)


def _recompute(k: Tensor, v: Tensor, beta: Tensor, A: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    w = _to_chunks(A) @ _to_chunks(k * (beta * g.exp())[..., None])
    u = _to_chunks(A) @ _to_chunks(v * beta[..., None])
    return _from_chunks(w), _from_chunks(u)


def _advance(state: Tensor, k: Tensor, w: Tensor, u: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    corrected = u - w @ state
    last = g[:, :, -1:]
    return state * last.exp() + k.mT @ (corrected * (last - g).exp()), corrected


def _fwd_h(k: Tensor, w: Tensor, u: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    # Only the step is compiled, since unrolling the loop makes the compile time grow with T.
    states = [k.new_zeros(k.shape[0], k.shape[2], k.shape[3], u.shape[3])]
    corrected = []
    for chunk in zip(*(_to_chunks(x).unbind(1) for x in (k, w, u, g[..., None])), strict=True):
        state, values = _compiled(_advance)(states[-1], *chunk)
        states.append(state)
        corrected.append(values.transpose(1, 2))
    return torch.stack(states[:-1], 1), torch.cat(corrected, 1)


def _fwd_o(q: Tensor, k: Tensor, v: Tensor, h: Tensor, g: Tensor) -> Tensor:
    q, k, v, g = (_to_chunks(x) for x in (q, k, v, g[..., None]))
    scores = (q @ k.mT * (g - g.mT).exp()).tril()
    return _from_chunks((scores @ v + q @ h * g.exp()) * q.shape[-1] ** -0.5)


def bind(call: Call) -> Run:
    functions: dict[str, Callable[..., Any]] = {
        "causal_conv1d": _compiled(_conv),
        "fp8_quant": functools.partial(_compiled(_quant), group_size=call.case.shape[-1]),
        "gdn_recompute_w_u": _compiled(_recompute),
        "gdn_chunk_fwd_h": _fwd_h,
        "gdn_chunk_fwd_o": _compiled(_fwd_o),
    }
    function, inputs = functions[call.case.op_name], call.inputs
    return lambda: as_outputs(function(*inputs))
