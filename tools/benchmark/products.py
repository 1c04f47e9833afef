"""Checks and times the matmul, int8 and attention examples beside cuBLAS, cuDNN and Triton.

It exits with 1 if one of ours is out of tolerance.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import tilec
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from benchmark import triton_products
from benchmark.card import describe_card
from benchmark.compiler import KERNELS
from benchmark.timing import time_microseconds

# Relative to an element's own size plus its row's root mean square. Rounding attention's weights to
# bf16 adds noise of about 2^-9 of the latter, and the worst of 2^26 elements is six times that.
TOLERANCE = 2**-6

Run = Callable[[], torch.Tensor]


@dataclass(frozen=True)
class Product:
    example: str
    sizes: dict[str, int]
    # The sizes that the kernel cannot leave dynamic.
    required: list[str]
    flops: float
    arguments: list[object]
    expected: torch.Tensor
    peers: dict[str, Run]


def _normal(count: int, *shape: int) -> list[torch.Tensor]:
    return [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for _ in range(count)]


def matmul(size: int = 4096) -> Product:
    a, b = _normal(2, size, size)
    peers: dict[str, Run] = {
        "cuBLAS": partial(torch.matmul, a, b),
        "Triton": partial(triton_products.matmul, a, b),
    }
    sizes = dict.fromkeys("MNK", size)
    return Product("matmul", sizes, [], 2 * size**3, [a, b], a.double() @ b.double(), peers)


def int8_matmul(size: int = 4096) -> Product:
    a, b = torch.randint(-128, 128, (2, size, size), dtype=torch.int8, device="cuda")
    peers: dict[str, Run] = {"torch._int_mm": partial(torch._int_mm, a, b.T)}
    sizes, expected = dict.fromkeys("MNK", size), (a.double() @ b.double().T).int()
    return Product("int8_matmul", sizes, [], 2 * size**3, [a, b], expected, peers)


def _attend(backend: SDPBackend, *inputs: torch.Tensor) -> torch.Tensor:
    with sdpa_kernel(backend):
        q, k, v = (x[None] for x in inputs)
        return scaled_dot_product_attention(q, k, v, is_causal=True)[0]


def attention(heads: int = 4 * 32, length: int = 4096, width: int = 128) -> Product:
    inputs = _normal(3, heads, length, width)
    groups = zip(*(x.double().split(8) for x in inputs), strict=True)
    return Product(
        "attention",
        {"H": heads, "S": length, "D": width},
        ["D"],
        # Two products, each of which needs half of its square.
        2 * heads * length**2 * width,
        [*inputs, width**-0.5],
        torch.cat([_attend(SDPBackend.MATH, *group) for group in groups]),
        {
            "cuDNN": partial(_attend, SDPBackend.CUDNN_ATTENTION, *inputs),
            "Triton": partial(triton_products.attention, *inputs),
        },
    )


def our_runs(product: Product, folder: Path) -> dict[str, Run]:
    """Called from Python: as a new kernel is, with no sizes fixed and no table, and as tuned."""
    source = KERNELS / "examples" / f"{product.example}.cpp"
    required = {name: product.sizes[name] for name in product.required}
    kernels = {
        "tilec, untuned": tilec.compile(shutil.copy(source, folder), set=required),
        "tilec, tuned": tilec.compile(source, set=product.sizes),
    }
    return {name: partial(kernel, *product.arguments) for name, kernel in kernels.items()}


def tolerance_used(actual: torch.Tensor, expected: torch.Tensor) -> float:
    if not expected.is_floating_point():
        return 0 if torch.equal(actual, expected) else 1e9
    allowed = TOLERANCE * (expected.abs() + expected.square().mean(-1, keepdim=True).sqrt())
    return float(((actual - expected).abs() / allowed).nan_to_num(1e9).max())


def measure(product: Product, run: Run) -> dict[str, float]:
    used = tolerance_used(run(), product.expected)
    microseconds = time_microseconds(run)
    return {
        "microseconds": microseconds,
        "tflops": product.flops / microseconds / 1e6,
        "tolerance_used": used,
    }


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.products", description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    card = describe_card()
    print(", ".join(card.values()))
    results = {}
    for product in (matmul(), int8_matmul(), attention()):
        settings = ",".join(f"{name}={size}" for name, size in product.sizes.items())
        with tempfile.TemporaryDirectory(prefix="tilec-benchmark-") as folder:
            runs = our_runs(product, Path(folder)) | product.peers
        results[product.example] = {name: measure(product, run) for name, run in runs.items()}
        for name, each in results[product.example].items():
            print(
                f"{product.example} {settings}, {name}: {each['microseconds']:.1f} us,",
                f"{each['tflops']:.0f} TFLOP/s, {each['tolerance_used']:.2f} of the tolerance",
            )
    if arguments.json:
        document = {"format": "tilec-product-benchmark", "version": 1, "card": card, **results}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    ours = [x for each in results.values() for name, x in each.items() if name.startswith("tilec")]
    return int(any(each["tolerance_used"] > 1 for each in ours))


if __name__ == "__main__":
    sys.exit(main())
