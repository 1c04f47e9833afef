"""Checks and times Gated DeltaNet's whole forward pass beside flash-linear-attention's.

It exits with 1 if our error is more than 1.5 times FLA's, or our bits differ between runs.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmark import recurrence
from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.launching import bind_kernel, compile_kernel
from benchmark.timing import time_microseconds

SOURCE = KERNELS / "gated_delta_rule.cpp"
HEAD_SIZE = 128
MOST_ERROR_RATIO = 1.5
REPEATS = 200

Inputs = dict[str, torch.Tensor]
# Gives o and final_state.
Run = Callable[[], tuple[torch.Tensor, torch.Tensor]]


class Shape(NamedTuple):
    sequences: int
    length: int
    key_heads: int
    value_heads: int


SHAPES = (Shape(1, 8192, 8, 32), Shape(8, 1024, 8, 32), Shape(1, 8192, 2, 8))


def inputs_for(shape: Shape, kind: str = "model") -> Inputs:
    lengths = [shape.length] * shape.sequences
    drawn = recurrence.sample(lengths, *shape[2:], HEAD_SIZE, HEAD_SIZE, kind)
    inputs = {name: torch.from_numpy(array).cuda() for name, array in drawn.items()}
    return inputs | {name: inputs[name].bfloat16() for name in ("q", "k", "v", "beta")}


def tilec(build: Path, folder: Path, inputs: Inputs) -> Run:
    outputs = torch.empty_like(inputs["v"]), torch.empty_like(inputs["initial_state"])
    launch = bind_kernel(build, folder, [*inputs.values(), *outputs])

    def run() -> tuple[torch.Tensor, torch.Tensor]:
        launch()
        return outputs

    return run


def fla(shape: Shape, inputs: Inputs) -> Run:
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule

    # Told that the sequences are of one length, it need not look them up.
    batched = [inputs[name].unflatten(0, shape[:2]) for name in ("q", "k", "v", "g", "beta")]

    def run() -> tuple[torch.Tensor, torch.Tensor]:
        o, state = chunk_gated_delta_rule(
            *batched, initial_state=inputs["initial_state"], output_final_state=True
        )
        return o.flatten(0, 1), state

    return run


def errors(run: Run, expected: Inputs) -> dict[str, float]:
    results = zip(expected.items(), run(), strict=True)
    return {name: recurrence.relative_error(x.double(), right) for (name, right), x in results}


def peak_megabytes(bind: Callable[[Inputs], Run], inputs: Inputs) -> float:
    """Beyond the inputs."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    bind(inputs)()
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def compare(build: Path, folder: Path, shape: Shape) -> dict[str, dict[str, Any]]:
    binders = {"tilec": partial(tilec, build, folder), "FLA": partial(fla, shape)}
    results: dict[str, dict[str, Any]] = {name: {"errors": {}} for name in binders}
    for kind in recurrence.KINDS:
        inputs = inputs_for(shape, kind)
        expected = recurrence.run({name: x.double() for name, x in inputs.items()})
        for name, bind in binders.items():
            for output, error in errors(bind(inputs), expected).items():
                results[name]["errors"][f"{output}, {kind}"] = error
    for name, bind in binders.items():
        run = bind(inputs)
        first = [output.clone() for output in run()]
        results[name] |= {
            "same_bits": all(all(map(torch.equal, first, run())) for _ in range(REPEATS)),
            "megabytes": peak_megabytes(bind, inputs),
            "microseconds": time_microseconds(run),
        }
    return results


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.delta_rule", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    arguments = parser.parse_args()

    card = describe_card()
    print(", ".join(card.values()))
    rows, is_right = [], True
    for shape in SHAPES:
        with tempfile.TemporaryDirectory(prefix="tilec-benchmark-") as folder:
            heads = f"H={shape.key_heads},HV={shape.value_heads},K={HEAD_SIZE},V={HEAD_SIZE}"
            # As tilec.ops does: a lone sequence may have a row of its own in the table.
            sizes = heads + ",N=1" * (shape.sequences == 1)
            compile_kernel(arguments.build, SOURCE, sizes, card["arch"], Path(folder))
            results = compare(arguments.build, Path(folder), shape)
        rows.append(shape._asdict() | results)
        ours, theirs = results["tilec"], results["FLA"]
        ratios = [error / theirs["errors"][key] for key, error in ours["errors"].items()]
        is_right &= ours["same_bits"] and all(ratio <= MOST_ERROR_RATIO for ratio in ratios)
        print(shape, f"has at most {max(ratios):.2f} times FLA's error")
        for name, each in results.items():
            print(f"  {name}: {each['microseconds']:.1f} us, {each['megabytes']:.0f} MB")
    if arguments.json:
        document = {"format": "tilec-delta-rule-benchmark", "version": 1, "card": card}
        arguments.json.write_text(json.dumps(document | {"shapes": rows}, indent=2) + "\n")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
