import json
import os
from pathlib import Path

import numpy as np
import pytest
from benchmark.runtime import Device, Kernel, Pointer, TilecError

BUILD = Path(os.environ.get("TILEC_BUILD", Path(__file__).resolve().parents[2] / "build"))
LIBRARY = BUILD / "lib/libtilec_runtime.so"

# x[i] += step, with a block for each element.
PTX = """
.version 8.0
.target sm_80
.address_size 64
.visible .entry add(.param .u64 x, .param .u32 step, .param .u64 N) {
  .reg .b32 %r<3>;
  .reg .b64 %rd<1>;
  mov.u32 %r0, %ctaid.x;
  ld.param.u64 %rd0, [x];
  mad.wide.u32 %rd0, %r0, 4, %rd0;
  ld.param.u32 %r1, [step];
  ld.global.u32 %r2, [%rd0];
  add.s32 %r2, %r2, %r1;
  st.global.u32 [%rd0], %r2;
  ret;
}
"""
LAUNCH = {"entry": "add", "grid": ["N", 1, 1], "threads": 1, "tensor_maps": []}
DENSE = {"strides": "dense", "zeroed": False}
VARIANT = {
    "name": "any",
    "arch": "sm_80",
    "options": {},
    "sizes": [{"name": "N", "value": None}],
    "parameters": [
        {"name": "x", "kind": "inout", "dtype": "i32", "shape": ["N"], **DENSE},
        {"name": "step", "kind": "scalar", "dtype": "i32", "shape": [], **DENSE},
    ],
    "requirements": [],
    "scratch": [],
    "alignment": 1,
    "assumptions": [],
    "launches": [{**LAUNCH, "shared_bytes": 0, "registers": 0, "spill_bytes": 0}],
    "config": None,
    "source": "",
    "checksums": {},
}


@pytest.fixture
def kernel(tmp_path):
    manifest = {"format": "tilec-manifest", "version": 3, "kernel": "add", "variants": [VARIANT]}
    (tmp_path / "add.json").write_text(json.dumps(manifest))
    (tmp_path / "add.sm_80.any.ptx").write_text(PTX)
    with Kernel(LIBRARY, tmp_path, Device.EMULATOR) as kernel:
        yield kernel


def test_takes_arrays_scalars_and_pointers(kernel):
    x = np.arange(5, dtype=np.int32)
    kernel.launch(x, np.int32(10))
    kernel.launch(Pointer(x.ctypes.data, (2,), "i32"), np.int32(100))
    assert x.tolist() == [110, 111, 12, 13, 14]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.zeros(8, np.int32)[::2], "argument 'x' has stride 2 in dimension 0, expected 1"),
        (np.zeros(8, np.float16), "argument 'x' has dtype f16, expected i32"),
        (
            np.zeros(8, complex),
            "no kernel takes complex128; the dtypes are f32, f16, bf16, i32, i64, bool",
        ),
        (np.zeros(8, "i4,i1")["f0"], r"the strides \(5,\) are not whole elements"),
    ],
)
def test_refuses_the_wrong_array(kernel, x, message):
    with pytest.raises(TilecError, match=message):
        kernel.launch(x, np.int32(1))


def test_a_closed_kernel_cannot_launch(kernel):
    kernel.close()
    with pytest.raises(TilecError, match="needs a loaded kernel"):
        kernel.launch(np.zeros(1, np.int32), np.int32(1))


def test_says_why_a_folder_does_not_load(tmp_path):
    with pytest.raises(TilecError, match="holds no compiled kernel"):
        Kernel(LIBRARY, tmp_path, Device.EMULATOR)
