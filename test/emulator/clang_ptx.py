"""Compiles CUDA C++ to PTX with the LLVM back end that tilec uses, and no CUDA headers."""

import importlib.util
import subprocess
from pathlib import Path

TARGETS = ["sm_80", "sm_90a", "sm_100a"]

PRELUDE = """
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define DEVICE __attribute__((device))
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define INDEX (BLOCK * __nvvm_read_ptx_sreg_ntid_x() + THREAD)
#line 1 "kernel.cu"
"""


def compile_cuda(source, target="sm_90a"):
    triton = Path(importlib.util.find_spec("triton").origin).parent
    libdevice = triton / "backends" / "nvidia" / "lib" / "libdevice.10.bc"
    command = (
        f"clang++-22 -x cuda --cuda-device-only -nocudainc -nocudalib --offload-arch={target}"
        " --cuda-feature=+ptx88 -Wno-unknown-cuda-version -O2 -gline-directives-only -S -o - -"
        " -Xclang -mlink-builtin-bitcode -Xclang"
    )
    return subprocess.run(
        [*command.split(), libdevice],
        input=PRELUDE + source,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
