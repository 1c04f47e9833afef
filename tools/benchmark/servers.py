"""Times `tilec.ops` as servers call it, beside vLLM's and FLA's kernels and a copy of the states.

The sizes are Qwen3-Next's. It needs the packages vllm and fla-core, and exits with 1 if a result
differs from theirs.
"""

import argparse
import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from tilec import ops
from tilec.ops import vllm
from torch import Tensor

from benchmark.card import describe_card
from benchmark.delta_rule import peak_megabytes
from benchmark.implementations import floor
from benchmark.recurrence import relative_error
from benchmark.timing import time_microseconds

H, HV, SIZE, WIDTH = 16, 32, 128, 4
CHANNELS, STATE = (2 * H + HV) * SIZE, (HV, SIZE, SIZE)
# Two roundings to bf16 stay well under this.
MOST_DIFFERENCE = 0.01
_VLLM_RULE = "vllm.third_party.flash_linear_attention.ops"
_VLLM_CONV = "vllm.model_executor.layers.mamba.ops.causal_conv1d"
_FLA = "fla.ops.gated_delta_rule"


class Problem(NamedTuple):
    arguments: dict[str, Any]
    # The states that are read and written, and for the conv its tokens too.
    bytes_read: int
    bytes_written: int


class Case(NamedTuple):
    description: str
    ours: Callable[..., Any]
    # A module, and its function if that has another name than ours.
    peer: str
    draw: Callable[[], Problem]

    def theirs(self) -> Any:
        module, _, name = self.peer.partition(":")
        return getattr(importlib.import_module(module), name or self.ours.__name__)


def _normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def _slots(count: int) -> Tensor:
    """In a pool of 2 * count + 1, and never vLLM's null block."""
    return torch.randperm(2 * count, device="cuda")[:count].int() + 1


def _offsets(batch: int, length: int) -> Tensor:
    return torch.arange(batch + 1, dtype=torch.int32, device="cuda") * length


def _raw_gates(tokens: int) -> dict[str, Any]:
    gates = {"a": _normal(tokens, HV), "b": _normal(tokens, HV), "dt_bias": _normal(HV)}
    return gates | {"A_log": _normal(HV, dtype=torch.float32) - 4, "use_qk_l2norm_in_kernel": True}


def _heads(tokens: int) -> dict[str, Any]:
    return {name: _normal(1, tokens, HV if name == "v" else H, SIZE) for name in "qkv"}


def _accepted(batch: int, length: int) -> Tensor:
    return torch.randint(1, length + 1, (batch,), dtype=torch.int32, device="cuda")


def decode(batch: int, dtype: torch.dtype) -> Problem:
    pool = _normal(2 * batch + 1, *STATE, dtype=dtype)
    arguments = {"mixed_qkv": _normal(batch, CHANNELS), "out": _normal(batch, 1, HV, SIZE)}
    arguments |= {"initial_state": pool, "ssm_state_indices": _slots(batch), "scale": SIZE**-0.5}
    return Problem(arguments | _raw_gates(batch), *[pool[:batch].nbytes] * 2)


def verify(batch: int, length: int) -> Problem:
    tokens = batch * length
    pool = _normal(2 * tokens + 1, *STATE, dtype=torch.float32)
    arguments = {"initial_state": pool, "ssm_state_indices": _slots(tokens).view(batch, length)}
    arguments |= {"cu_seqlens": _offsets(batch, length)}
    arguments |= {"num_accepted_tokens": _accepted(batch, length)}
    arguments |= _heads(tokens) | _raw_gates(tokens)
    return Problem(arguments, pool[:batch].nbytes, pool[:tokens].nbytes)


def sequences(batch: int, length: int, v_first: bool = False) -> Problem:
    tokens, states = batch * length, _normal(batch, *STATE, dtype=torch.float32)
    arguments = _heads(tokens) | {"cu_seqlens": _offsets(batch, length), "initial_state": states}
    arguments |= {"g": F.logsigmoid(_normal(1, tokens, HV).float() + 5), "state_v_first": v_first}
    arguments |= {"beta": _normal(1, tokens, HV).sigmoid(), "use_qk_l2norm_in_kernel": True}
    return Problem(arguments | {"output_final_state": True}, states.nbytes, states.nbytes)


def conv_update(batch: int, length: int, drafts: bool) -> Problem:
    kept = WIDTH - 1 + (length - 1) * drafts
    pool, x = _normal(2 * batch + 1, kept, CHANNELS).mT, _normal(batch * length, CHANNELS)
    arguments = {"x": x, "conv_state": pool, "conv_state_indices": _slots(batch)}
    # The results replace x, and small weights keep them finite however often that happens.
    arguments |= {"weight": _normal(CHANNELS, WIDTH) / 8, "bias": _normal(CHANNELS)}
    arguments |= {"query_start_loc": _offsets(batch, length), "max_query_len": length}
    arguments |= {"num_accepted_tokens": _accepted(batch, length) if drafts else None}
    read = x.nbytes + pool[:batch, :, : WIDTH - 1].nbytes
    return Problem(arguments | {"activation": "silu"}, read, x.nbytes + pool[:batch].nbytes)


def cases() -> Iterator[Case]:
    packed_decode = vllm.fused_recurrent_gated_delta_rule_packed_decode
    for name, dtype in (("f32", torch.float32), ("bf16", torch.bfloat16)):
        for batch in (1, 8, 32, 128):
            draw = partial(decode, batch, dtype)
            yield Case(f"Decode {batch}, {name} pool", packed_decode, _VLLM_RULE, draw)
    for batch in (32, 128):
        update, draw = vllm.fused_sigmoid_gating_delta_rule_update, partial(verify, batch, 4)
        yield Case(f"Verify {batch} x 4, a state for each token", update, _VLLM_RULE, draw)
    for batch, length in ((32, 4), (128, 4), (128, 1)):
        recurrent, draw = ops.fused_recurrent_gated_delta_rule, partial(sequences, batch, length)
        yield Case(f"Recurrent {batch} x {length}, final states only", recurrent, _FLA, draw)
    for drafts, words in ((False, "a state of 3"), (True, "drafts in a state of 6")):
        draw = partial(conv_update, 32, 4, drafts)
        yield Case(f"Conv update 32 x 4, {words}", vllm.causal_conv1d_update, _VLLM_CONV, draw)
    for v_first, words in ((False, "K first"), (True, "V first")):
        # FLA's chunked function takes far longer on these than its recurrent one.
        peer, draw = (
            f"{_FLA}:fused_recurrent_gated_delta_rule",
            partial(sequences, 1024, 8, v_first),
        )
        yield Case(f"Prefill 1024 x 8, {words}", ops.chunk_gated_delta_rule, peer, draw)


def bind(function: Callable[..., Any], case: Case) -> tuple[Callable[[], Any], list[Tensor]]:
    """Gives a call on the same inputs each time, and the results and states after its first run."""
    torch.manual_seed(0)
    arguments = case.draw().arguments
    results = function(**arguments)
    written = list(results) if isinstance(results, tuple) else [results, arguments["conv_state"]]
    return partial(function, **arguments), written


def main() -> int:
    argparse.ArgumentParser("python3 -m benchmark.servers", description=__doc__).parse_args()
    torch.set_grad_enabled(False)
    print(f"{describe_card()['name']}, in microseconds\n")
    print("| call | tilec | peer | its time | floor | of the floor |\n|---|--:|---|--:|--:|--:|")
    all_agree = True
    for case in cases():
        (ours, results), (theirs, expected) = bind(case.ours, case), bind(case.theirs(), case)
        pairs = zip(results, expected, strict=True)
        agrees = all(relative_error(x.float(), y.float()) < MOST_DIFFERENCE for x, y in pairs)
        all_agree &= agrees
        _, read, written = case.draw()
        copy = floor.copy(_normal(read // 4, dtype=torch.float32), written // 4)
        own, other, least = map(time_microseconds, (ours, theirs, copy))
        peer = "FLA" if case.peer.startswith(_FLA) else "vLLM"
        print(
            f"| {case.description} | {own:.1f}{'' if agrees else ' WRONG'} | {peer} | {other:.1f} "
            f"| {least:.1f} | {least / own:.0%} |",
            flush=True,
        )
    stateless = sequences(4096, 2).arguments
    stateless.update(initial_state=None, output_final_state=False)
    megabytes = peak_megabytes(partial(ops.chunk_gated_delta_rule, **stateless))
    print(
        f"\nPrefill of 4096 x 2 with no states allocates {megabytes:.0f} MB, its output included."
    )
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
