"""Compiles a kernel, and launches it on PyTorch's tensors."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmark.runtime import Device, Kernel, Pointer

_DTYPES = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "e4m3",
    torch.bool: "bool",
    torch.int8: "i8",
    torch.uint8: "u8",
    torch.int32: "i32",
    torch.int64: "i64",
}


def compile_kernel(
    build: Path, source: Path, settings: str, arch: str, folder: Path, *flags: str
) -> None:
    command = [str(build / "bin/tilec"), "compile", str(source), "--arch", arch, "-o", str(folder)]
    command += ["--set", settings] if settings else []
    subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)


def bind_kernel(build: Path, folder: Path, values: list[Any]) -> Callable[[], None]:
    """`values` are tensors, which the caller keeps alive, and NumPy scalars."""
    kernel = Kernel(build / "lib/libtilec_runtime.so", folder, Device.GPU)
    arguments = [
        Pointer(x.data_ptr(), tuple(x.shape), _DTYPES[x.dtype], x.stride())
        if isinstance(x, torch.Tensor)
        else x
        for x in values
    ]
    workspace = torch.empty(kernel.workspace_bytes(*arguments), dtype=torch.uint8, device="cuda")

    def launch() -> None:
        stream = torch.cuda.current_stream().cuda_stream
        kernel.launch(*arguments, stream=stream, workspace=(workspace.data_ptr(), len(workspace)))

    return launch
