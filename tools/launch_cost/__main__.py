"""PYTHONPATH=tools:build/python python3 -m launch_cost"""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import cupy
import tilec
import torch

SEVEN = Path(__file__).with_name("seven.cpp")


def report(name: str, call: Callable[[], object], per_batch: int = 200, batches: int = 51) -> None:
    """A batch is short enough that the driver's queue never fills."""
    seconds = []
    for _ in range(batches):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(per_batch):
            call()
        seconds.append((time.perf_counter() - start) / per_batch)
    print(f"{name:36} {statistics.median(seconds) * 1e6:6.2f} us", flush=True)


def main() -> None:
    print(torch.cuda.get_device_name(), flush=True)
    seven = tilec.compile(SEVEN)
    subprocess.run([tilec.PREFIX / "bin" / "launch_cost", seven.folder], check=True)

    tensors = [torch.randn(1, 1, 4, 32, device="cuda") for _ in range(7)]
    inputs, arrays = tensors[:5], [cupy.asarray(tensor) for tensor in tensors]
    report("PyTorch, outputs given", lambda: seven(*tensors))
    report("PyTorch, outputs allocated", lambda: seven(*inputs))
    report("CuPy, outputs given", lambda: seven(*arrays))
    rows = torch.randn(1, 128, device="cuda")
    report("tilec.ops.fp8_quant", lambda: tilec.ops.fp8_quant(rows))
    report("torch.add, for scale", lambda: torch.add(inputs[0], inputs[1], out=tensors[6]))
    report("tilec.compile, from the cache", lambda: tilec.compile(SEVEN), per_batch=1)


if __name__ == "__main__":
    main()
