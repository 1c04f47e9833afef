"""The steps that run in a worker, on the GPU."""

import importlib

import torch

from benchmark.card import describe_card
from benchmark.cases import OURS, Case, Folders, Result, read_tensors
from benchmark.implementations import Call, Run
from benchmark.ops import tolerance_used
from benchmark.timing import time_microseconds

TIMED_DECAY = "model"
REPEATS = 200


def open_card() -> dict[str, str]:
    torch.cuda.synchronize()
    return describe_card()


def warm_up(folders: Folders, implementation: str, case: Case) -> Result:
    """Makes the first call of something that has no result to check, so that it compiles."""
    _bind(folders, implementation, case, TIMED_DECAY)()
    torch.cuda.synchronize()
    return Result()


def check(folders: Folders, implementation: str, case: Case) -> Result:
    """Compares with the reference. A peer compiles and tunes itself in this, its first call."""
    result = Result()
    for decay in case.op.decays:
        run = _bind(folders, implementation, case, decay)
        outputs = [output.cpu().numpy() for output in run()]
        expected = read_tensors(folders, case, decay, "expected").values()
        pairs = zip(outputs, expected, strict=True)
        result.tolerance_used[decay] = max(tolerance_used(*pair) for pair in pairs)
    return result


def time(folders: Folders, implementation: str, case: Case) -> float:
    run = _bind(folders, implementation, case, TIMED_DECAY)
    if implementation == OURS:
        _require_same_bits(run)
    microseconds = time_microseconds(run)
    # Dozens of workers share the card's memory.
    torch.cuda.empty_cache()
    return microseconds


def _require_same_bits(run: Run) -> None:
    outputs = run()
    first = [output.view(torch.int32).clone() for output in outputs]
    for repeat in range(REPEATS):
        for output in outputs:
            output.fill_(torch.nan)
        if not all(map(torch.equal, first, (output.view(torch.int32) for output in run()))):
            raise RuntimeError(f"run {repeat + 2} gave other bits than the first")


def _bind(folders: Folders, implementation: str, case: Case, decay: str) -> Run:
    arrays = read_tensors(folders, case, decay, "inputs").values()
    inputs = [torch.from_numpy(array).cuda() for array in arrays]
    # Poisoned on the host, so that a sanitizer has no kernel but the one under test to watch. A
    # peer that allocates its own outputs drops these, and PyTorch's allocator reuses their memory.
    shapes = case.op.output_shapes(case.shape).values()
    outputs = [torch.full(shape, torch.nan).cuda() for shape in shapes]
    module = importlib.import_module(f"benchmark.implementations.{implementation}")
    run: Run = module.bind(Call(folders, case, inputs, outputs))
    return run
