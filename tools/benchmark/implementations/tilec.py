"""Our kernels, launched through the C API."""

import torch

from benchmark.implementations import Call, Run
from benchmark.launching import bind_kernel


def bind(call: Call) -> Run:
    folder = call.folders.compiled(call.case)
    launch = bind_kernel(call.folders.build, folder, call.inputs + call.outputs)

    def run() -> list[torch.Tensor]:
        launch()
        return call.outputs

    return run
