"""How the time and memory of a compile grow with a kernel's unrolled operations. Needs no GPU.

PYTHONPATH=tools python3 -m benchmark.scaling
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmark.compiler import Cost, measure_cost

MOST_GROWTH = 15
KERNEL = """#include <tilec/hl.h>
HL_KERNEL(unrolled) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto y = hl::output("y", hl::f32, {M, N});
  for (auto n : hl::tile(N, 256)) {
    auto total = x[0, n];
    for (int i = 0; i < COUNT; ++i)
      STEP;
    y[0, n] = total;
  }
}
"""
STEPS = {
    "arithmetic": "total = hl::maximum(total * total + i, total)",
    "loads": "total += x[i, n]",
    "stores": "y[i, n] = total + i",
    "reductions": "total += hl::amax(total, 0)",
}


def cost(build: Path, step: str, count: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "unrolled.cpp")
        source.write_text(KERNEL.replace("COUNT", str(count)).replace("STEP", step))
        return measure_cost([str(build / "bin/tilec"), "compile", str(source), "-o", folder])


def main() -> int:
    parser = argparse.ArgumentParser("python3 -m benchmark.scaling", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--steps", type=int, default=100, help="of the smaller; default: 100")
    arguments = parser.parse_args()
    counts, worst = (arguments.steps, 10 * arguments.steps), 0.0
    print(f"| unrolled step | {counts[0]} of them | {counts[1]} | time | memory |")
    print("|---|--:|--:|--:|--:|")
    for name, step in STEPS.items():
        small, large = (cost(arguments.build, step, count) for count in counts)
        growth = large.seconds / small.seconds, large.peak_megabytes / small.peak_megabytes
        worst = max(worst, *growth)
        cells = [f"{x.seconds:.1f} s, {x.peak_megabytes:.0f} MB" for x in (small, large)]
        print(f"| {name} | {' | '.join([*cells, *(f'{x:.1f}x' for x in growth)])} |", flush=True)
    return 0 if worst <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
