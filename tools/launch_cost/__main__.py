"""PYTHONPATH=tools:build/python python3 -m launch_cost"""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import cupy
import tilec
import torch
from tilec.ops import vllm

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


def report_decode_ops() -> None:
    def ones(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.ones(shape, dtype=dtype, device="cuda")

    ops, x, index = tilec.ops, ones(1, 128), torch.zeros(1, dtype=torch.int32, device="cuda")
    report("ops.per_token_group_quant_fp8", lambda: ops.per_token_group_quant_fp8(x, 128))
    window, weight = ones(1, 128, 4), ones(128, 4)
    report("ops.causal_conv1d_update", lambda: ops.causal_conv1d_update(x, window, weight))
    head, gate = ones(1, 1, 128), ones(1, 1, dtype=torch.float32)
    step = head, head, head, -gate, gate / 128, ones(1, 1, 128, 128, dtype=torch.float32), index
    report("ops.gated_delta_rule_step", lambda: ops.gated_delta_rule_step(*step))
    pool, slot = ones(2, 3, 128).mT, index + 1
    update = x, pool, weight, None, "silu", slot
    report("ops.vllm.causal_conv1d_update", lambda: vllm.causal_conv1d_update(*update))
    mixed, states = ones(1, 3 * 128), ones(2, 1, 128, 128, dtype=torch.float32)
    decode = mixed, gate, gate, gate[0], gate[0], 0.1, states, ones(1, 1, 1, 128), slot, True
    report(
        "ops.vllm's packed decode",
        lambda: vllm.fused_recurrent_gated_delta_rule_packed_decode(*decode),
    )


def main() -> None:
    print(torch.cuda.get_device_name(), flush=True)
    seven = tilec.compile(SEVEN, lazy=False)
    subprocess.run([tilec.PREFIX / "bin" / "launch_cost", seven.folder], check=True)

    tensors = [torch.randn(1, 1, 4, 32, device="cuda") for _ in range(7)]
    inputs, arrays = tensors[:5], [cupy.asarray(tensor) for tensor in tensors]
    report("PyTorch, outputs given", lambda: seven(*tensors))
    report("PyTorch, outputs allocated", lambda: seven(*inputs))
    report("CuPy, outputs given", lambda: seven(*arrays))
    rows = torch.randn(1, 128, device="cuda")
    report("tilec.ops.fp8_quant", lambda: tilec.ops.fp8_quant(rows))
    report_decode_ops()
    report("torch.add, for scale", lambda: torch.add(inputs[0], inputs[1], out=tensors[6]))
    report("tilec.compile, from the cache", lambda: tilec.compile(SEVEN), per_batch=1)


if __name__ == "__main__":
    main()
