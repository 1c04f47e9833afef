"""Times the emulator on a bf16 matmul for each generation, and on ten times the work."""

import time

import numpy as np
from emulation import poisoned
from triton_ptx import Descriptor
from witnesses import Matmul, matmul, random_matrix


def seconds(witness, capability, m, n, k):
    (bm, bn, bk), rng = witness.block, np.random.default_rng(0)
    a = witness.operand(random_matrix(rng, (m, k), witness.dtype)[0], (bm, bk))
    b = witness.operand(random_matrix(rng, (k, n), witness.dtype)[0], (bk, bn))
    out = Descriptor(poisoned((m, n)), (bm, bn)) if witness.tma else poisoned((m, n))
    arguments = [a, b, out, *np.int32([m, n, k])]
    constants = {"bm": bm, "bn": bn, "bk": bk, "ta": False, "tb": False}
    kernel = witness.compile(matmul, arguments, constants, capability, (m // bm, n // bn))
    times = []
    for _ in range(3):
        start = time.perf_counter()
        kernel.run()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    shapes = [(512, 512, 512), (5120, 512, 512), (512, 512, 5120)]
    print("target", *("x".join(map(str, shape)) for shape in shapes), sep="\t")
    for capability in (80, 90, 100):
        witness = Matmul("bf16", (128, 128, 64), tma=capability > 80)
        row = (f"{seconds(witness, capability, *shape):.3f} s" for shape in shapes)
        print(f"sm_{capability}", *row, sep="\t")
