"""Checks and times the ops that serve a model, beside a copy of as many bytes.

The sizes are Qwen3-Next's, and DeepSeek-V3's for the quantiser. As in tilec.ops, batches and
lengths are not compiled in. It exits with 1 if a result is wrong.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.implementations import floor
from benchmark.launching import bind_kernel, compile_kernel
from benchmark.timing import time_microseconds

CHANNELS, WIDTH = 8192, 4
KEY_HEADS, VALUE_HEADS = 16, 32
GROUP = 128
SLOTS = 320


@dataclass(frozen=True)
class Problem:
    arguments: list[Any]
    # Each argument that is written, with what it should hold after one launch.
    expected: list[tuple[Tensor, Tensor]]
    bytes_read: int
    bytes_written: int

    def is_right(self) -> bool:
        return all(_matches(actual, expected) for actual, expected in self.expected)

    def bind_floor(self) -> Callable[[], object]:
        return floor.copy(_normal(self.bytes_read // 4).float(), self.bytes_written // 4)


@dataclass(frozen=True)
class Case:
    kernel: str
    description: str
    settings: str
    draw: Callable[[], Problem]


def _matches(actual: Tensor, expected: Tensor) -> bool:
    """Bit for bit, unless what is expected is in float64."""
    if expected.dtype != torch.float64:
        ours, theirs = (x.contiguous().view(torch.uint8) for x in (actual, expected))
        return bool(torch.equal(ours, theirs))
    return bool(torch.allclose(actual.double(), expected, torch.finfo(actual.dtype).eps, 1e-5))


def _normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def _poisoned(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.full(shape, torch.nan, device="cuda").to(dtype)


def _slots(batch: int) -> Tensor:
    return torch.randperm(SLOTS, device="cuda")[:batch].int()


def _bytes(*tensors: Tensor) -> int:
    return sum(x.nbytes for x in tensors)


def convolution(batch: int, length: int, channel_last: bool, extra: str = "") -> Problem:
    """`extra` is "states" or "packed". Channel-last input is some columns of a projection."""
    before = WIDTH - 1
    if channel_last:
        x = _normal(batch, length, CHANNELS * 3 // 2)[..., :CHANNELS].mT
    else:
        x = _normal(batch, CHANNELS, length)
    weight, bias = _normal(CHANNELS, WIDTH), _normal(CHANNELS)
    initial = _normal(batch, CHANNELS, before) * (extra == "states")
    starts = (torch.rand(batch, length, device="cuda") < 1 / 500) & (extra == "packed")
    ids = starts.cumsum(1).int()

    padded, padded_ids = torch.cat([initial, x], 2), F.pad(ids, (before, 0))
    total = bias.double()[:, None]
    for j in range(WIDTH):
        seen = (padded_ids[:, j : j + length] == ids)[:, None]
        total = total + padded[..., j : j + length].double() * weight[:, j, None] * seen

    def oriented(tensor: Tensor) -> Tensor:
        return tensor.mT if channel_last else tensor

    inputs, results = [oriented(x), weight, bias], [oriented(F.silu(total))]
    if extra == "packed":
        inputs.append(ids)
    if extra == "states":
        inputs.append(oriented(initial).contiguous())
        results.append(oriented(padded[..., -before:]))
    outputs = [_poisoned(*result.shape) for result in results]
    expected = list(zip(outputs, results, strict=True))
    return Problem(inputs + outputs, expected, _bytes(*inputs), _bytes(*outputs))


def pooled_convolution(sequences: int, tokens: int) -> Problem:
    """Packed sequences of random lengths, each of which continues from its state in a pool."""
    before, slots = WIDTH - 1, _slots(sequences)
    x, weight = _normal(1, tokens, CHANNELS * 3 // 2)[..., :CHANNELS], _normal(CHANNELS, WIDTH)
    bias, pool, y = _normal(CHANNELS), _normal(SLOTS, before, CHANNELS), _poisoned(*x.shape)
    bounds = [0, *sorted(torch.randint(tokens, (sequences - 1,)).tolist()), tokens]
    results, after = [], pool.clone()
    for slot, (begin, end) in zip(slots, pairwise(bounds), strict=True):
        history = torch.cat([pool[slot], x[0, begin:end]])
        taps = (history[j : j + end - begin].double() * weight[:, j] for j in range(WIDTH))
        results.append(F.silu(sum(taps) + bias))
        after[slot] = history[-before:]
    offsets = torch.tensor(bounds, dtype=torch.int32, device="cuda")
    return Problem(
        [x, weight, bias, offsets, slots, slots >= 0, pool, y],
        [(y, torch.cat(results)[None]), (pool, after)],
        _bytes(x, weight, bias, pool[slots]),
        _bytes(y, pool[slots]),
    )


def norm(tokens: int) -> Problem:
    """The gate is some columns of a projection."""
    x, gate = _normal(tokens, VALUE_HEADS, 128), _normal(tokens, 3 * VALUE_HEADS, 128)
    gate, weight, y = gate[:, :VALUE_HEADS], _normal(128).expand(x.shape[1:]), _poisoned(*x.shape)
    result = F.rms_norm(x.double(), [128], weight[0].double(), 1e-6) * F.silu(gate.double())
    return Problem(
        [x, gate, weight, np.float32(1e-6), y], [(y, result)], _bytes(x, gate), _bytes(y)
    )


def update(batch: int, length: int, channel_last: bool) -> Problem:
    x, weight, bias = _normal(batch, CHANNELS), _normal(CHANNELS, WIDTH), _normal(CHANNELS)
    pool = _normal(SLOTS, length, CHANNELS) if channel_last else _normal(SLOTS, CHANNELS, length)
    states, slots, y = pool.mT if channel_last else pool, _slots(batch), _poisoned(*x.shape)
    window, after = torch.cat([states[slots], x[..., None]], 2), states.clone()
    after[slots] = window[..., 1:]
    result = F.silu((window[..., -WIDTH:].double() * weight).sum(2) + bias)
    state_bytes = _bytes(states[slots])
    return Problem(
        [x, pool, weight, bias, slots, y],
        [(y, result), (states, after)],
        _bytes(x, weight, bias, slots) + state_bytes,
        _bytes(y) + state_bytes,
    )


def quantisation(tokens: int, hidden: int, extra: str = "") -> Problem:
    """`extra` is "columns" for strided rows and column-major scales, or "ue8m0" for those too."""
    x = _normal(tokens, hidden + 2048 * bool(extra))[:, :hidden]
    groups = x.float().unflatten(1, (-1, GROUP))
    # PyTorch would multiply by the reciprocal of a Python number.
    scales = groups.abs().amax(2).clamp_min(1e-10) / torch.tensor(448.0, device="cuda")
    if extra == "ue8m0":
        scales = scales.double().log2().ceil().exp2().float()
    codes = (groups / scales[..., None]).flatten(1).to(torch.float8_e4m3fn)
    x_q, x_s = _poisoned(*x.shape, dtype=codes.dtype), torch.full_like(scales, torch.nan)
    if extra:
        x_s = x_s.T.contiguous().T
    return Problem([x, x_q, x_s], [(x_q, codes), (x_s, scales)], _bytes(x), _bytes(x_q, x_s))


def step(batch: int, size: int, pooled: bool = True) -> Problem:
    heads = [KEY_HEADS, KEY_HEADS, VALUE_HEADS]
    q, k, v = _normal(batch, sum(heads), size).split(heads, 1)
    g = F.logsigmoid(_normal(batch, VALUE_HEADS).float() + 5)
    beta, slots, o = _normal(*g.shape).sigmoid(), _slots(batch), _poisoned(*v.shape)
    pool = _normal(SLOTS, VALUE_HEADS, size, size, dtype=torch.float32)

    def column(x: Tensor) -> Tensor:
        x = x.double().repeat_interleave(VALUE_HEADS // KEY_HEADS, 1)
        return (x * (x.square().sum(2, keepdim=True) + 1e-6).rsqrt())[..., None]

    after = pool.double()
    state = after[slots] * g.double().exp()[..., None, None]
    state += column(k) * (beta[..., None] * (v - (state * column(k)).sum(2)))[:, :, None]
    after[slots] = state
    inputs, state_bytes = [q, k, v, g, beta], batch * _bytes(pool[0])
    output = o, (state * column(q)).sum(2) * size**-0.5
    read, written = _bytes(*inputs) + state_bytes, _bytes(o) + state_bytes
    if pooled:
        return Problem([*inputs, slots, pool, o], [output, (pool, after)], read, written)
    final = _poisoned(*state.shape, dtype=torch.float32)
    return Problem([*inputs, pool[slots], o, final], [output, (final, state)], read, written)


def cases() -> Iterator[Case]:
    common = f"W={WIDTH},dtype=bf16,silu=true"
    options = {
        "": "",
        "states": ",has_initial_state=true,has_final_state=true",
        "packed": ",has_seq_idx=true",
    }
    for last, layout in ((True, "channel-last"), (False, "channel-first")):
        settings = common + ",channel_last=true,strided=true" * last
        for batch, length, extra in (
            (1, 2048, ""),
            (1, 8192, ""),
            (4, 1024, "states"),
            (1, 8192, "packed"),
        ):
            description = f"{batch} x {length} tokens, {layout}" + f", {extra}" * bool(extra)
            draw = partial(convolution, batch, length, last, extra)
            yield Case("causal_conv1d", description, settings + options[extra], draw)
    draw = partial(convolution, 1, 2047, False)
    yield Case("causal_conv1d", "1 x 2047 tokens, channel-first", common, draw)
    settings = f"{common},channel_last=true,strided=true,has_cu_seqlens=true"
    draw = partial(pooled_convolution, 16, 8192)
    yield Case("causal_conv1d", "8192 tokens, 16 sequences on a pool", settings, draw)

    for length, last, layout in ((3, True, "last"), (4, False, "first"), (3, False, "first")):
        settings = f"{common},D={CHANNELS},L={length},has_indices=true"
        settings += ",channel_last=true" if last else ",dense_state=true"
        for batch in (64, 128, 256):
            description = f"{batch} requests, channel-{layout} state of {length}"
            draw = partial(update, batch, length, last)
            yield Case("causal_conv1d_update", description, settings, draw)
    for last, words, settings in (
        (True, "channel-last state of 3, dynamic channels", "L=3,channel_last=true"),
        (False, "channel-first state of 3, no dense_state", f"L=3,D={CHANNELS}"),
    ):
        settings = f"{common},has_indices=true,{settings}"
        draw = partial(update, 128, 3, last)
        yield Case("causal_conv1d_update", f"128 requests, {words}", settings, draw)

    for extra, words in (
        ("", ""),
        ("columns", ", strided, column-major"),
        ("ue8m0", ", UE8M0 too"),
    ):
        settings = f"G={GROUP},dtype=bf16,out_dtype=e4m3" + ",ue8m0=true" * (extra == "ue8m0")
        settings += ",strided=true,column_major_scales=true" * bool(extra)
        for tokens, hidden in ((256, 7168), (4096, 2048), (4096, 7168)):
            draw = partial(quantisation, tokens, hidden, extra)
            yield Case("fp8_quant", f"{tokens} x {hidden}{words}", settings, draw)

    for batch, size, pooled in (
        (64, 128, True),
        (256, 128, True),
        (64, 128, False),
        (64, 64, True),
        (64, 256, True),
    ):
        settings = f"H={KEY_HEADS},HV={VALUE_HEADS},K={size},V={size},l2norm=true"
        settings += ",has_indices=false" * (not pooled)
        description = f"{batch} requests, K=V={size}" + ", no pool" * (not pooled)
        draw = partial(step, batch, size, pooled)
        yield Case("gated_delta_rule_step", description, settings, draw)

    for tokens in (128, 8192):
        yield Case("rms_norm_gated", f"{tokens} tokens", "N=128", partial(norm, tokens))


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.serving", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    build = parser.parse_args().build
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU")
    card, all_right = describe_card(), True
    print(f"{card['name']}, in microseconds\n")
    print("| op | case | tilec | floor | of the floor |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:

        def compiled(case: Case) -> Path:
            source, folder = KERNELS / f"{case.kernel}.cpp", Path(tempfile.mkdtemp(dir=scratch))
            compile_kernel(build, source, case.settings, card["arch"], folder)
            return folder

        with ThreadPoolExecutor() as pool:
            folders = list(pool.map(compiled, cases()))
        for case, folder in zip(cases(), folders, strict=True):
            torch.manual_seed(0)
            problem = case.draw()
            launch = bind_kernel(build, folder, problem.arguments)
            launch()
            right = problem.is_right()
            all_right &= right
            ours, least = time_microseconds(launch), time_microseconds(problem.bind_floor())
            times = f"{ours:.1f}{'' if right else ' WRONG'} | {least:.1f} | {least / ours:.0%}"
            print(f"| {case.kernel} | {case.description} | {times} |", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
