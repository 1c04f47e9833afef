"""Our kernels, launched through the C API."""

import torch

from benchmark.implementations import Call, Run
from benchmark.runtime import Device, Kernel, Pointer


def bind(call: Call) -> Run:
    library = call.folders.build / "lib/libtilec_runtime.so"
    kernel = Kernel(library, call.folders.compiled(call.case), Device.GPU, call.case.op_name)

    def run() -> list[torch.Tensor]:
        pointers = [Pointer(x.data_ptr(), tuple(x.shape)) for x in call.inputs + call.outputs]
        kernel.launch(*pointers, stream=torch.cuda.current_stream().cuda_stream)
        return call.outputs

    return run
