"""Swaps tilec's ops into a small Qwen3-Next with random weights, and checks its logits.

It needs transformers 5.17. Without a GPU the kernels run in the emulator.
"""

import copy
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from tilec import ops
from transformers import Qwen3NextConfig, Qwen3NextForCausalLM
from transformers.models.qwen3_next import modeling_qwen3_next

# By the names under which the model's layers look them up.
REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "causal_conv1d_fn": ops.causal_conv1d_fn,
    "causal_conv1d_update": ops.causal_conv1d_update,
    "torch_chunk_gated_delta_rule": ops.chunk_gated_delta_rule,
    "torch_recurrent_gated_delta_rule": ops.fused_recurrent_gated_delta_rule,
}
# The tokens of each call. All but the first start from the cache.
PHASES = {"prefill": [100], "more prefill": [30], "decode": [1] * 6}
# How much further from the float32 model's logits ours may be than the stock bf16 model's are.
ALLOWANCE = 1.5


@contextmanager
def tilec_ops() -> Iterator[Counter[str]]:
    """Makes Qwen3-Next use tilec's ops, and counts its calls of each."""
    calls: Counter[str] = Counter()

    def adapted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        parameters = inspect.signature(function).parameters

        def call(*arguments: Any, **named: Any) -> Any:
            calls[name] += 1
            # A layer passes on all of the model's keywords, such as use_cache.
            return function(*arguments, **{key: named[key] for key in named if key in parameters})

        return call

    patches: dict[str, Any] = {name: adapted(name, op) for name, op in REPLACEMENTS.items()}
    with mock.patch.multiple(modeling_qwen3_next, **patches):
        yield calls


def small_model() -> Any:
    config = Qwen3NextConfig(
        vocab_size=512,
        hidden_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        head_dim=64,
        linear_num_key_heads=1,
        linear_num_value_heads=2,
        # With every expert chosen, no rounding error can flip the router's choice.
        num_experts=2,
        num_experts_per_tok=2,
        moe_intermediate_size=64,
        shared_expert_intermediate_size=64,
    )
    model = Qwen3NextForCausalLM(config).eval()
    # The stock weights forget a state within a token or two, which would hide a wrong one.
    for layer in model.modules():
        if isinstance(layer, modeling_qwen3_next.Qwen3NextGatedDeltaNet):
            torch.nn.init.uniform_(layer.A_log, -6, -3)
            torch.nn.init.normal_(layer.conv1d.weight, std=0.5)
    return model.bfloat16()


def logits_by_phase(model: Any, tokens: torch.Tensor) -> dict[str, torch.Tensor]:
    cache, start, logits = None, 0, {}
    for phase, lengths in PHASES.items():
        pieces = []
        for length in lengths:
            with torch.no_grad():
                output = model(tokens[:, start:][:, :length], past_key_values=cache, use_cache=True)
            cache, start = output.past_key_values, start + length
            pieces.append(output.logits.double())
        logits[phase] = torch.cat(pieces, 1)
    return logits


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = small_model().to(device)
    length = sum(map(sum, PHASES.values()))
    tokens = torch.randint(model.config.vocab_size, (2, length)).to(device)

    exact = logits_by_phase(copy.deepcopy(model).float(), tokens)
    stock = logits_by_phase(model, tokens)
    with tilec_ops() as calls:
        ours = logits_by_phase(model, tokens)

    layers, steps = model.config.layer_types.count("linear_attention"), len(PHASES["decode"])
    expected = dict(zip(REPLACEMENTS, [2 * layers, steps * layers] * 2, strict=True))
    if calls != expected:
        sys.exit(f"the model called {dict(calls)}, not {expected}")

    print(f"{calls.total()} calls of tilec's ops on {device}. The logits' error against float32:")
    wrong = []
    for phase, truth in exact.items():
        errors = [float((x[phase] - truth).norm() / truth.norm()) for x in (stock, ours)]
        print(f"  {phase:13} stock bf16 {errors[0]:.3%}, with tilec {errors[1]:.3%}")
        if not errors[1] <= ALLOWANCE * errors[0]:
            wrong.append(phase)
    if wrong:
        sys.exit(f"the logits differ in: {', '.join(wrong)}")
    print("ok")


if __name__ == "__main__":
    main()
