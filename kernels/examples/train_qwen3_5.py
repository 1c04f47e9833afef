"""Trains a small Qwen3.5 twice, as it comes and with tilec's ops, and compares the losses.

It needs transformers 5.17. Without a GPU the kernels run in the emulator, so ask for few steps.
"""

import argparse
import copy
import sys
from typing import Any

import torch
from tilec.ops import transformers as switch
from transformers import Qwen3_5ForCausalLM, Qwen3_5TextConfig

VOCABULARY = 64
# How far our loss may be from the stock model's at any step, as a share of it.
ALLOWANCE = 0.02


def small_model() -> Any:
    config = Qwen3_5TextConfig(
        vocab_size=VOCABULARY,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        layer_types=["linear_attention"] * 2,
        linear_num_key_heads=1,
        linear_num_value_heads=2,
        linear_key_head_dim=64,
        linear_value_head_dim=64,
    )
    return Qwen3_5ForCausalLM(config)


def draw_text(rows: int, length: int) -> torch.Tensor:
    """Half of the tokens repeat the one two places back, which only the mixing layers can see."""
    tokens = torch.randint(VOCABULARY, (rows, length))
    for t in range(2, length):
        tokens[:, t] = torch.where(torch.rand(rows) < 0.5, tokens[:, t - 2], tokens[:, t])
    return tokens


def train(model: Any, batches: torch.Tensor) -> list[float]:
    """The weights are float32, and the layers compute in bf16."""
    optimizer, losses = torch.optim.AdamW(model.parameters(), 1e-3), []
    for tokens in batches:
        with torch.autocast(tokens.device.type, torch.bfloat16):
            loss = model(tokens, labels=tokens, use_cache=False).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--tokens", type=int, default=256, help="in each of a batch's 4 rows")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args(words)

    torch.manual_seed(0)
    model = small_model().to(arguments.device)
    batches = draw_text(arguments.steps * 4, arguments.tokens).to(arguments.device)
    batches = batches.unflatten(0, (arguments.steps, 4))
    stock = train(copy.deepcopy(model), batches)
    ours = train(switch.patch(model), batches)

    for step in range(0, arguments.steps, max(arguments.steps // 10, 1)):
        print(f"step {step:4}: stock {stock[step]:.4f}, with tilec {ours[step]:.4f}")
    furthest = torch.tensor(ours).div(torch.tensor(stock)).sub(1).abs().max().item()
    print(f"The losses differ by at most {furthest:.3%}.")
    if not furthest <= ALLOWANCE:
        sys.exit(f"that is more than {ALLOWANCE:.0%}")
    print("ok")


if __name__ == "__main__":
    main()
