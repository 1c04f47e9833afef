"""Times `tilec.ops.chunk_gated_delta_rule` beside FLA's, both called as a model calls them.

It exits with 1 if our error is more than 1.5 times FLA's, or our bits differ between runs.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tilec.ops import chunk_gated_delta_rule

from benchmark import recurrence
from benchmark.card import describe_card
from benchmark.delta_rule_errors import MOST_RATIO
from benchmark.fla_tuning import keep_configs
from benchmark.timing import time_microseconds

HEAD_SIZE = 128
TOKENS = 8192
REPEATS = 200


class Case(NamedTuple):
    sequences: int
    key_heads: int = 16
    value_heads: int = 32
    # The sequences have random lengths, and share one row.
    packed: bool = False
    l2norm: bool = True
    # q, k and v are columns of one projection.
    sliced: bool = True

    def __str__(self) -> str:
        each = TOKENS // self.sequences
        tokens = f"{self.sequences} packed" if self.packed else f"{self.sequences} x {each}"
        flags = ["l2norm"] * self.l2norm + ["slices"] * self.sliced
        return f"{tokens} | {self.key_heads}, {self.value_heads} | {', '.join(flags)}"


CASES = (
    Case(1),
    Case(1, sliced=False),
    Case(8),
    Case(8, packed=True),
    Case(128, packed=True),
    Case(1, 8, 32, l2norm=False, sliced=False),
    Case(8, 8, 32, l2norm=False, sliced=False),
    Case(1, 2, 8, l2norm=False, sliced=False),
)


def inputs_for(case: Case) -> dict[str, torch.Tensor]:
    """As `recurrence.run` takes them."""
    ends = np.linspace(0, TOKENS, case.sequences + 1, dtype=int)
    if case.packed:
        ends[1:-1] = np.sort(np.random.default_rng(0).integers(0, TOKENS, case.sequences - 1))
    heads = case.key_heads, case.value_heads
    drawn = recurrence.sample(np.diff(ends).tolist(), *heads, HEAD_SIZE, HEAD_SIZE, "model")
    inputs = {name: torch.from_numpy(array).cuda() for name, array in drawn.items()}
    inputs |= {name: inputs[name].bfloat16() for name in ("q", "k", "v", "beta")}
    if case.sliced:
        projection = torch.cat([inputs[name] for name in "qkv"], 1)
        inputs |= zip("qkv", projection.split([heads[0], *heads], 1), strict=True)
    return inputs


def bind(
    name: str, case: Case, inputs: dict[str, torch.Tensor]
) -> Callable[[], tuple[torch.Tensor, torch.Tensor]]:
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule as fla

    rows = 1 if case.packed else case.sequences
    return partial(
        {"tilec": chunk_gated_delta_rule, "FLA": fla}[name],
        *[inputs[each].unflatten(0, (rows, -1)) for each in ("q", "k", "v", "g", "beta")],
        initial_state=inputs["initial_state"],
        output_final_state=True,
        use_qk_l2norm_in_kernel=case.l2norm,
        cu_seqlens=inputs["cu_seqlens"] if case.packed else None,
    )


def compile_share(case: Case, share: slice) -> None:
    from triton.runtime.errors import OutOfResources

    keep_configs(share)
    inputs = inputs_for(case)
    if share.start == 0:
        bind("tilec", case, inputs)()
    # The tuner passes over a config that does not fit, unless it has no other.
    with contextlib.suppress(OutOfResources):
        bind("FLA", case, inputs)()


def compile_all() -> None:
    """Fills the two libraries' caches on disk, on every core."""
    distinct = {(case.key_heads, case.value_heads, case.packed): case for case in CASES}.values()
    shares = max(1, len(os.sched_getaffinity(0)) // len(distinct))
    jobs = [(case, slice(first, None, shares)) for case in distinct for first in range(shares)]
    with ProcessPoolExecutor(len(jobs), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compile_share, *zip(*jobs, strict=True)))


def peak_megabytes(run: Callable[[], object]) -> float:
    """Beyond the inputs."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def compare(case: Case) -> dict[str, dict[str, Any]]:
    inputs = inputs_for(case)
    exact = {name: x.double() for name, x in inputs.items()}
    expected = recurrence.run(recurrence.normalised(exact) if case.l2norm else exact)
    results = {}
    for name in ("tilec", "FLA"):
        run = bind(name, case, inputs)
        first = run()
        results[name] = {
            "errors": {
                output: recurrence.relative_error(x.view(right.shape), right)
                for (output, right), x in zip(expected.items(), first, strict=True)
            },
            "same_bits": all(all(map(torch.equal, first, run())) for _ in range(REPEATS)),
            "megabytes": peak_megabytes(run),
            "microseconds": time_microseconds(run),
        }
    return results


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.delta_rule", description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    arguments = parser.parse_args()

    card = describe_card()
    print(", ".join(card.values()))
    compile_all()
    print("| sequences | heads | call | tilec, us | FLA | speed-up | MB | FLA's | error ratio |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    rows, is_right = [], True
    for case in CASES:
        results = compare(case)
        rows.append(case._asdict() | results)
        ours, theirs = results["tilec"], results["FLA"]
        ratios = [error / theirs["errors"][key] for key, error in ours["errors"].items()]
        is_right &= ours["same_bits"] and all(ratio <= MOST_RATIO for ratio in ratios)
        times = ours["microseconds"], theirs["microseconds"]
        print(
            f"| {case} | {times[0]:.1f} | {times[1]:.1f} | {times[1] / times[0]:.1f} "
            f"| {ours['megabytes']:.0f} | {theirs['megabytes']:.0f} | {max(ratios):.2f} |"
        )
    if arguments.json:
        document = {"format": "tilec-delta-rule-benchmark", "version": 2, "card": card}
        arguments.json.write_text(json.dumps(document | {"cases": rows}, indent=2) + "\n")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
