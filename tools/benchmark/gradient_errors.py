"""Compares the error of the delta rule's gradients with FLA's, against float64 autograd.

It exits with 1 if one of ours is more than 1.5 times FLA's. On Hopper, FLA needs Triton 3.7.1.
"""

import itertools
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
from tilec.ops import chunk_gated_delta_rule

from benchmark import recurrence
from benchmark.card import describe_card
from benchmark.delta_rule_errors import MOST_RATIO
from benchmark.fla_tuning import keep_configs

LENGTHS = (0, 1, 129, 70)
# A few sums make up most of the error of a head's gates and first state, so it takes many heads for
# a ratio of two errors to be more than luck.
KEY_HEADS, VALUE_HEADS = 16, 32
# What the logs of a trained model's decays are multiplied by.
DECAYS = {"trained": 1, "none": 0, "forgetful": 500}
INPUTS = ("q", "k", "v", "g", "beta", "initial_state")


def errors(
    function: Callable[..., Any], dtype: str, l2norm: bool, decay: str, device: str = "cuda"
) -> list[float]:
    """Of each input's gradient, for a weighted sum of the output and the final states."""
    drawn = recurrence.sample(LENGTHS, KEY_HEADS, VALUE_HEADS, 128, 128, "model")
    given = {name: torch.from_numpy(x).to(device) for name, x in drawn.items()}
    given |= {name: given[name].to(getattr(torch, dtype)) for name in ("q", "k", "v", "beta")}
    given["g"] *= DECAYS[decay]
    offsets = given.pop("cu_seqlens")
    random = torch.Generator().manual_seed(0)
    weights = [
        torch.randn(x.shape, generator=random).to(x) for x in (given["v"], given[INPUTS[-1]])
    ]

    wide = {name: x.double().requires_grad_() for name, x in given.items()}
    exact = wide | {"cu_seqlens": offsets}
    results = list(recurrence.run(recurrence.normalised(exact) if l2norm else exact).values())
    expected = torch.autograd.grad(
        results, [wide[x] for x in INPUTS], [x.double() for x in weights]
    )

    *tokens, states = leaves = [given[name].requires_grad_() for name in INPUTS]
    o, final = function(
        *(x[None] for x in tokens),
        initial_state=states,
        output_final_state=True,
        use_qk_l2norm_in_kernel=l2norm,
        cu_seqlens=offsets,
    )
    actual = torch.autograd.grad([o[0], final], leaves, weights)
    return list(map(recurrence.relative_error, actual, expected))


def compare(dtype: str, l2norm: bool) -> list[tuple[list[float], list[float]]]:
    """Our errors and FLA's, under each decay."""
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule as fla

    # FLA's configs differ in speed, not in what they round.
    keep_configs(slice(1))
    return [
        (errors(chunk_gated_delta_rule, dtype, l2norm, decay), errors(fla, dtype, l2norm, decay))
        for decay in DECAYS
    ]


def main() -> int:
    print(", ".join(describe_card().values()))
    variants = list(itertools.product(("bfloat16", "float16"), (False, True)))
    with ProcessPoolExecutor(len(variants), multiprocessing.get_context("spawn")) as pool:
        compared = list(pool.map(compare, *zip(*variants, strict=True)))

    print("Each cell has our error, and then FLA's.\n")
    print(
        "| dtype | l2norm | decay |", " | ".join(INPUTS), "|\n|---|---|---|" + "--:|" * len(INPUTS)
    )
    ratios = []
    for (dtype, l2norm), rows in zip(variants, compared, strict=True):
        for decay, row in zip(DECAYS, rows, strict=True):
            pairs = list(zip(*row, strict=True))
            ratios += [ours / theirs for ours, theirs in pairs]
            cells = (f"{ours:.2e}, {theirs:.2e}" for ours, theirs in pairs)
            print(f"| {dtype} | {l2norm} | {decay} |", " | ".join(cells), "|")
    print(f"Ours is at most {max(ratios):.2f} times FLA's.")
    return int(not all(ratio <= MOST_RATIO for ratio in ratios))


if __name__ == "__main__":
    sys.exit(main())
