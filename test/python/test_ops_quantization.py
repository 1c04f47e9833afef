"""`per_token_group_quant_fp8`, bit for bit against ml_dtypes' cast of the float32 quotient."""

import re

import ml_dtypes
import numpy as np
import pytest
import tilec
from numpy.testing import assert_array_equal
from tilec.ops import per_token_group_quant_fp8

E4M3 = "float8_e4m3fn"
# CuPy has no fp8.
pytestmark = pytest.mark.parametrize("library", ["numpy", "torch-cpu", "torch-cuda"], indirect=True)


def check(library, results, x, group_size, eps=1e-10, ue8m0=False):
    shape = (*x.shape[:-1], x.shape[-1] // group_size, group_size)
    groups = library.wide(x).astype(np.float32).reshape(shape)
    scales = np.maximum(abs(groups).max(-1), np.float32(eps)) / np.float32(448)
    if ue8m0:
        scales = np.exp2(np.ceil(np.log2(np.maximum(scales, 1e-10), dtype=float))).astype(
            np.float32
        )
    codes = (groups / scales[..., None]).astype(ml_dtypes.float8_e4m3fn).reshape(x.shape)
    assert [result.dtype for result in results] == [library.dtype(E4M3), library.dtype("float32")]
    assert_array_equal(library.wide(results[0]), codes.astype(float), strict=True)
    assert_array_equal(library.wide(results[1]), scales.astype(float), strict=True)


def test_any_rank_and_strides(library):
    x = library.normal((2, 3, 192), "bfloat16")
    for view in (x, x[0], x[0, :, :128], x[..., 2:130], x[:, :2], x[:, :0], x[0, :0]):
        check(library, per_token_group_quant_fp8(view, 64), view, 64)


def test_a_scale_comes_from_its_whole_group(library):
    x = library.normal((7, 4096), "float32")
    check(library, per_token_group_quant_fp8(x, 512, 3.0, library.dtype(E4M3)), x, 512, eps=3.0)


@pytest.mark.parametrize(("aligned", "rows"), [(False, 5), (True, 8)])
def test_column_major_powers_of_two(library, aligned, rows):
    values = library.random.standard_normal((2, 5, 96))
    values[0, 1, :32] = 0
    x = library.array(values, "float16")
    for view, strides in [(x[0], (1, rows)), (x, (3 * rows, 1, rows))]:
        results = per_token_group_quant_fp8(
            view, 32, column_major_scales=True, tma_aligned_scales=aligned, use_ue8m0=True
        )
        check(library, results, view, 32, ue8m0=True)
        assert library.strides(results[1]) == strides


def test_the_least_power_of_two_is_that_of_vllm(library):
    x = library.array([[0] * 32, [1e-9] * 32, [448 * 2**-32] * 32], "float32")
    results = per_token_group_quant_fp8(x, 32, use_ue8m0=True)
    check(library, results, x, 32, ue8m0=True)
    assert library.wide(results[1]).tolist() == [[2**-33], [2**-33], [2**-32]]


@pytest.mark.parametrize("columns", [64, 80], ids=["dense", "some columns"])
def test_codes_go_into_out_q(library, columns):
    x = library.normal((2, 3, 64), "bfloat16")
    for part in (slice(None), 1):
        memory = library.array(np.zeros((2, 3, columns)), E4M3)
        out = memory[part, ..., :64]
        results = per_token_group_quant_fp8(x[part], 64, out_q=out)
        assert results[0] is out
        check(library, results, x[part], 64)
        assert not library.wide(memory)[..., 64:].any()


def test_wrong_arguments(library):
    x, codes = library.normal((2, 3, 64), "bfloat16"), library.normal((3, 3, 64), E4M3)

    def refuses(message, **named):
        with pytest.raises(tilec.Error, match=re.escape(message)):
            per_token_group_quant_fp8(**{"x": x, "group_size": 64} | named)

    refuses("'x' has rank 1, expected rank 2 or more: [..., T, H]", x=x[0, 0])
    refuses("'x' has dtype e4m3, expected bf16 or f16 or f32", x=codes)
    refuses("H must be a multiple of the group size G", x=x[..., :48])
    refuses("'group_size' is 0, expected 1 or more", group_size=0)
    refuses("eps must be at least 1e-20", eps=0.0)
    refuses("'dtype' is float8_e5m2, but only float8_e4m3fn is", dtype=library.dtype("float8_e5m2"))
    refuses("'out_q' has dtype bf16, expected e4m3", out_q=x)
    refuses("'out_q' has shape [3, 3, 64], expected [2, 3, 64]", out_q=codes)
