"""The columns of the table. Each module has a function `bind(call: Call) -> Run`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from benchmark.cases import Case, Folders

# Queues the op on the current stream, and returns its outputs. This alone is timed.
Run = Callable[[], Sequence[torch.Tensor]]


@dataclass(frozen=True)
class Call:
    folders: Folders
    case: Case
    # Both in the order that the kernel declares them. An implementation may ignore `outputs`.
    inputs: list[torch.Tensor]
    outputs: list[torch.Tensor]


def as_outputs(returned: torch.Tensor | Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
    return [returned] if isinstance(returned, torch.Tensor) else returned
