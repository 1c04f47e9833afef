"""Compiles, ahead of serving, the kernels that some calls of the ops will need."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from tilec._arrays import CPU
from tilec.ops import _custom_op, _kernels
from tilec.ops._delta_rule_plan import CHUNK, LONG, MANY

# The ops choose among their kernels by whether there is one sequence or many, and by whether each
# has one token, a few, a chunk's or enough to cut into pieces.
_SIZES = [(batch, length) for batch in (1, 2, MANY) for length in (1, 2, CHUNK, LONG)]


def warm_up(
    calls: Callable[[int, int], object],
    *,
    folder: str | PathLike[str] | None = None,
    arch: str | Sequence[str] = (),
) -> int:
    """Compiles in parallel all that `calls(batch, length)` needs, whatever its batch and length.

    It runs on PyTorch's meta device, so it makes its tensors with no device, and nothing is
    computed. `folder` gets a copy of the kernels, for `use_folder`. `arch` defaults to the targets
    of this machine's GPUs, or else the emulator's. Gives the number of kernels.
    """
    import torch

    requests: set[_kernels.Request] = set()
    previous = _custom_op.wanted.set(requests)
    try:
        with torch.device("meta"), torch.no_grad():
            for sizes in _SIZES:
                calls(*sizes)
    finally:
        _custom_op.wanted.reset(previous)

    archs = arch.split(",") if isinstance(arch, str) else arch
    archs = archs or [_kernels.arch_of(n) for n in range(torch.cuda.device_count()) or [CPU]]
    jobs = {(each.op, a, _kernels.settings_for(each, a)) for each in requests for a in archs}
    place = None if folder is None else Path(folder)
    if place:
        place.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done in [pool.submit(_kernels.prepare, *job, place) for job in jobs]:
            done.result()
    return len(jobs)


@dataclass(frozen=True, kw_only=True)
class Layer:
    """The sizes and PyTorch dtypes of a server's Gated DeltaNet layer, on one GPU.

    A dtype that is None is that of the activations, but f32 for the states and `A_log`.
    """

    key_heads: int
    value_heads: int
    key_dim: int
    value_dim: int
    dtype: Any
    conv_width: int = 4
    conv_bias: bool = False
    # Whether the channels of a conv state are contiguous. None is the server's default.
    conv_channel_last: bool | None = None
    draft_tokens: int = 0
    # Whether prefill keeps states for prefix caching.
    checkpoints: bool = False
    # 2 if the model allows negative eigenvalues.
    beta_scale: float = 1
    gate_activation: str = "swish"
    state_dtype: Any = None
    conv_state_dtype: Any = None
    A_log_dtype: Any = None
    dt_bias_dtype: Any = None


class Tensors:
    """A layer's tensors for a batch of packed sequences, to warm up with."""

    def __init__(self, layer: Layer, batch: int, length: int) -> None:
        import torch

        def empty(*shape: int, dtype: Any = None) -> Any:
            return torch.empty(shape, dtype=dtype or layer.dtype)

        H, HV, K, V = layer.key_heads, layer.value_heads, layer.key_dim, layer.value_dim
        T, D = batch * length, 2 * H * K + HV * V
        self._layer, self._slots, self.empty = layer, batch + 1, empty
        self.mixed_qkv, self.a, self.b = empty(T, D), empty(T, HV), empty(T, HV)
        self.q, self.k, self.v = empty(1, T, H, K), empty(1, T, H, K), empty(1, T, HV, V)
        self.g = empty(1, T, HV, dtype=torch.float32)
        self.A_log = empty(HV, dtype=layer.A_log_dtype or torch.float32)
        self.dt_bias = empty(HV, dtype=layer.dt_bias_dtype)
        self.pool = empty(batch + 1, HV, V, K, dtype=layer.state_dtype or torch.float32)
        self.weight, self.bias = empty(D, layer.conv_width), empty(D) if layer.conv_bias else None
        self.offsets = empty(batch + 1, dtype=torch.int32)
        self.indices, self.flags = empty(batch, dtype=torch.int32), empty(batch, dtype=torch.bool)

    def conv_pool(self, length: int, channel_last: bool) -> Any:
        layer, D = self._layer, len(self.weight)
        if channel_last if layer.conv_channel_last is None else layer.conv_channel_last:
            return self.empty(self._slots, length, D, dtype=layer.conv_state_dtype).mT
        return self.empty(self._slots, D, length, dtype=layer.conv_state_dtype)
