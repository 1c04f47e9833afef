"""Compares the delta rule's error with FLA's, over a grid of ranges that reaches every extreme.

It exits with 1 if ours is more than 1.5 times FLA's anywhere that FLA's result is finite.
"""

import argparse
import itertools
import json
import math
import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from tilec.ops import chunk_gated_delta_rule

from benchmark import recurrence
from benchmark.card import describe_card
from benchmark.fla_tuning import keep_configs
from benchmark.recurrence import Range, Ranges

KEY_NORMS: list[Range] = [0, 0.001, 0.01, 0.1, 1, 1.5, 3, 10, 30, (0, 1), (0, 30)]
VALUES = (0.001, 1, 300)
BETAS: list[Range] = [0.01, 0.5, 1, 1.9, 2, (0, 1), (0, 2)]
DECAYS: list[Range] = [0, -0.01, (0, -0.1), -0.3, (0, -2), -3, (0, -20), -20, -1000, -math.inf]
# With an initial state or with zeros, and with keys that are independent or correlated.
STARTS = ((0, False), (1, False), (1, True))
LENGTHS = (16, 200)
RESULTS = ("o", "final_state")
MOST_RATIO = 1.5
# With keys of zero, a state only decays, and both errors are about one unit in the last place of
# f32. Which is the smaller is then luck, so FLA's counts as no less than that unit.
LEAST_ERROR = 2.0**-23

Row = dict[str, Any]


def compare(drawn: dict[str, Any], cases: Sequence[Ranges], dtype: str, l2norm: bool) -> list[Row]:
    """Each case is one sequence of a batch."""
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule as fla

    each = [recurrence.with_ranges(drawn, ranges) for ranges in cases]
    tokens = {name: torch.stack([x[name] for x in each]) for name in ("q", "k", "v", "g", "beta")}
    tokens |= {name: tokens[name].to(getattr(torch, dtype)) for name in ("q", "k", "v", "beta")}
    states = torch.cat([x["initial_state"] for x in each])

    # The recurrence takes the cases as further heads of one sequence.
    exact = {name: x.double().transpose(0, 1).flatten(1, 2) for name, x in tokens.items()}
    exact |= {
        "cu_seqlens": drawn["cu_seqlens"],
        "initial_state": states.double().flatten(0, 1)[None],
    }
    o, final = recurrence.run(recurrence.normalised(exact) if l2norm else exact).values()
    expected = o.unflatten(1, (len(cases), -1)).transpose(0, 1), final.view(states.shape)

    rows = [
        {"dtype": dtype, "l2norm": l2norm, "tokens": len(o), **ranges._asdict(), "result": result}
        for result in RESULTS
        for ranges in cases
    ]
    for name, function in {"tilec": chunk_gated_delta_rule, "FLA": fla}.items():
        results = function(
            **tokens, initial_state=states, output_final_state=True, use_qk_l2norm_in_kernel=l2norm
        )
        errors = torch.cat([relative_errors(*pair) for pair in zip(results, expected, strict=True)])
        for row, error in zip(rows, errors.tolist(), strict=True):
            row[name] = error
    return rows


def relative_errors(actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """`recurrence.relative_error` for each sequence. A result that is rightly zero has none."""
    difference = (actual - expected).flatten(1).norm(dim=1)
    return torch.where(difference == 0, 0, difference / expected.flatten(1).norm(dim=1))


def sweep(dtype: str, l2norm: bool) -> list[Row]:
    # FLA's configs differ in speed, not in what they round.
    keep_configs(slice(1))
    rows = []
    for length in LENGTHS:
        drawn = {name: torch.from_numpy(x).cuda() for name, x in recurrence.draws(length).items()}
        for key_norm in KEY_NORMS:
            grid = itertools.product(VALUES, BETAS, DECAYS, STARTS)
            cases = [Ranges(key_norm, values, beta, g, *start) for values, beta, g, start in grid]
            rows += compare(drawn, cases, dtype, l2norm)
    return rows


def ratio(row: Row) -> float:
    if not math.isfinite(row["tilec"]):
        return math.inf
    return float(row["tilec"] / max(row["FLA"], LEAST_ERROR))


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.delta_rule_errors", description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every error here")
    arguments = parser.parse_args()

    card = describe_card()
    print(", ".join(card.values()))
    variants = list(itertools.product(("bfloat16", "float16"), (False, True)))
    with ProcessPoolExecutor(len(variants), multiprocessing.get_context("spawn")) as pool:
        sweeps = list(pool.map(sweep, *zip(*variants, strict=True)))

    print("| dtype | l2norm | results | FLA finite | tilec finite | median ratio | worst |")
    print("|---|---|--:|--:|--:|--:|--:|")
    failures = []
    for (dtype, l2norm), rows in zip(variants, sweeps, strict=True):
        compared = sorted((row for row in rows if math.isfinite(row["FLA"])), key=ratio)
        finite = sum(math.isfinite(row["tilec"]) for row in rows)
        print(
            f"| {dtype} | {l2norm} | {len(rows)} | {len(compared)} | {finite} "
            f"| {ratio(compared[len(compared) // 2]):.2f} | {ratio(compared[-1]):.2f} |"
        )
        failures += [row for row in compared if ratio(row) > MOST_RATIO]
    for row in sorted(failures, key=ratio, reverse=True)[:20]:
        print(row)
    print(f"{len(failures)} errors are over {MOST_RATIO} times FLA's")
    if arguments.json:
        document = {"format": "tilec-delta-rule-errors", "version": 1, "card": card}
        arguments.json.write_text(
            json.dumps(document | {"errors": [*itertools.chain(*sweeps)]}) + "\n"
        )
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
