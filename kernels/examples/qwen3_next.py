"""Switches a small Qwen3-Next with random weights to tilec's ops, and checks its logits.

It needs transformers 5.17. Without a GPU the kernels run in the emulator.
"""

import copy
import sys
from typing import Any

import torch
from tilec.ops import transformers as switch
from transformers import Qwen3NextConfig, Qwen3NextForCausalLM

# The tokens of each call. All but the first start from the cache.
PHASES = {"prefill": [100], "more prefill": [30], "decode": [1] * 6}
# How much further from the float32 model's logits ours may be than the stock bf16 model's are.
ALLOWANCE = 1.5
SIZES = {
    "vocab_size": 512,
    "hidden_size": 256,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "head_dim": 64,
    "linear_num_key_heads": 1,
    "linear_num_value_heads": 2,
}


def with_long_memory(model: Any) -> Any:
    """The stock weights forget a state within a token or two, which would hide a wrong one."""
    for layer in model.modules():
        if hasattr(layer, "A_log"):
            torch.nn.init.uniform_(layer.A_log, -6, -3)
            torch.nn.init.normal_(layer.conv1d.weight, std=0.5)
    return model.eval().bfloat16()


def small_model() -> Any:
    # With every expert chosen, no rounding error can flip the router's choice.
    experts = {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 64}
    config = Qwen3NextConfig(**SIZES, **experts, shared_expert_intermediate_size=64)
    return with_long_memory(Qwen3NextForCausalLM(config))


def logits_by_phase(model: Any, tokens: torch.Tensor) -> dict[str, torch.Tensor]:
    cache, start, logits = None, 0, {}
    for phase, lengths in PHASES.items():
        pieces = []
        for length in lengths:
            output = model(tokens[:, start:][:, :length], past_key_values=cache, use_cache=True)
            cache, start = output.past_key_values, start + length
            pieces.append(output.logits.detach().double())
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
    ours = logits_by_phase(switch.patch(model), tokens)

    print(f"The logits' error against float32, on {device}:")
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
