"""Times the ops' backward passes, as autograd calls them, and the forward pass of long sequences.

It exits with 1 if one of our results is not finite, or its bits differ between runs.
"""

import argparse
import importlib
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from tilec import ops

from benchmark.card import describe_card
from benchmark.delta_rule import HEAD_SIZE, peak_megabytes
from benchmark.implementations import floor
from benchmark.timing import time_microseconds

Run = Callable[[], Sequence[torch.Tensor]]
MODULES = {"FLA": "fla.ops.gated_delta_rule", "FlashQLA": "flash_qla"}


class Row(NamedTuple):
    name: str
    ours: Run
    # By a peer's name, what makes its call.
    peers: Mapping[str, Callable[[], Callable[[], object]]]


def _normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def _with_gradients(function: Callable[..., Any], inputs: Sequence[torch.Tensor], like: Any) -> Run:
    weights = torch.randn_like(like)

    def run() -> Any:
        leaves = [x.detach().requires_grad_() for x in inputs]
        return torch.autograd.grad(function(*leaves), leaves, weights)

    return run


def delta_rule(batch: int, length: int, H: int, HV: int, backward: bool) -> Row:
    """A model that trains asks for l2norm. The forward pass alone is timed bare, as peers do."""
    q, k, v = (_normal(batch, length, heads, HEAD_SIZE) for heads in (H, H, HV))
    g, beta = _normal(batch, length, HV).float().sigmoid() * -0.04, _normal(batch, length, HV)
    inputs = q, F.normalize(k, dim=-1), v, g, beta.sigmoid()

    def bind(function: Callable[..., Any]) -> Run:
        def output(*x: torch.Tensor) -> Any:
            return function(*x, use_qk_l2norm_in_kernel=backward)[0]

        return _with_gradients(output, inputs, v) if backward else lambda: [output(*inputs)]

    def theirs(module: str) -> Run:
        return bind(importlib.import_module(module).chunk_gated_delta_rule)

    passes = "forward and backward" if backward else "forward"
    name = f"delta rule, {passes}, {batch} x {length}, {H} and {HV} heads"
    peers = {peer: partial(theirs, module) for peer, module in MODULES.items()}
    return Row(name, bind(ops.chunk_gated_delta_rule), peers)


def _beside_a_copy(name: str, run: Run, x: torch.Tensor, reads: int, writes: int) -> Row:
    words = x.nbytes // 4
    return Row(
        name, run, {"floor": lambda: floor.copy(_normal(reads * words).float(), writes * words)}
    )


def convolution(channel_last: bool) -> Row:
    x = _normal(1, 8192, 8192)
    x = x.mT if channel_last else x
    function = partial(ops.causal_conv1d_fn, activation="silu")
    run = _with_gradients(function, (x, _normal(8192, 4), _normal(8192)), x)
    layout = "channel-last" if channel_last else "channel-first"
    return _beside_a_copy(f"conv, forward and backward, 8192 x 8192, {layout}", run, x, 3, 2)


def norm() -> Row:
    x, gate = (_normal(8192, 32, HEAD_SIZE) for _ in range(2))
    run = _with_gradients(ops.rms_norm_gated, (x, gate, _normal(HEAD_SIZE)), x)
    return _beside_a_copy("norm, forward and backward, 8192 x 32 heads", run, x, 5, 3)


def rows() -> Iterator[Row]:
    yield delta_rule(1, 8192, 16, 32, backward=True)
    yield delta_rule(8, 1024, 16, 32, backward=True)
    yield delta_rule(1, 32768, 2, 8, backward=True)
    yield delta_rule(1, 32768, 2, 8, backward=False)
    yield delta_rule(8, 1024, 8, 32, backward=False)
    yield from (convolution(True), convolution(False), norm())


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.training", description=__doc__)
    peers = ["floor", *MODULES]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="default: all")
    parser.add_argument("--rows", default="", metavar="PATTERN", help="only rows that contain this")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU")

    print(", ".join(describe_card().values()))
    print("| case | by | us | MB |\n|---|---|--:|--:|")
    is_right = True
    for row in rows():
        if not re.search(arguments.rows, row.name):
            continue
        first = row.ours()
        is_right &= all(x.isfinite().all() for x in first)
        is_right &= all(all(map(torch.equal, first, row.ours())) for _ in range(20))
        theirs = {peer: bind() for peer, bind in row.peers.items() if peer in arguments.peers}
        for name, run in ({"tilec": row.ours} | theirs).items():
            microseconds, megabytes = time_microseconds(run), peak_megabytes(run)
            print(f"| {row.name} | {name} | {microseconds:.1f} | {megabytes:.0f} |", flush=True)
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
