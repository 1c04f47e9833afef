"""A submission's Helion kernels alone, without the padding and copies around them."""

from collections.abc import Sequence
from unittest import mock

import helion
import torch

from benchmark.implementations import Call, Run, submission


def bind(call: Call) -> Run:
    launch = helion.Kernel.__call__
    with mock.patch.object(helion.Kernel, "__call__", autospec=True, side_effect=launch) as calls:
        outputs = submission.bind(call)()

    if not calls.called:
        raise RuntimeError("the submission calls no Helion kernel")

    def run() -> Sequence[torch.Tensor]:
        for each in calls.call_args_list:
            launch(*each.args, **each.kwargs)
        return outputs

    return run
