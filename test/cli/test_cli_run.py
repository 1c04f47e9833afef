"""`tilec run`, on a kernel file and on a compiled folder, and the .npy files that it takes."""

import io
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
X = np.arange(15, dtype=np.float32).reshape(3, 5)
ARGUMENTS = "--input x=x.npy --input factor=3 --input total=total.npy -o out"
RUN = f"run compiled --device emulator {ARGUMENTS}"


def save(x=X):
    np.save("x.npy", x)
    np.save("total.npy", np.ones(x.shape))


def assert_results(x=X, dtype=np.float32):
    assert sorted(os.listdir("out")) == ["total.npy", "y.npy"]
    np.testing.assert_array_equal(np.load("out/y.npy"), x.astype(dtype) * 3 + 1, strict=True)
    np.testing.assert_array_equal(np.load("out/total.npy"), x.astype(dtype) + 1, strict=True)


@pytest.mark.parametrize("device", ["emulator", "reference"])
def test_writes_each_output_and_inout_and_names_the_device(tilec, device):
    save()
    assert device in tilec(f"run scale.cpp --device {device} {ARGUMENTS}").stdout
    assert_results()


def test_finds_a_device_that_can_run_the_folder(tilec):
    save()
    tilec(f"run compiled {ARGUMENTS}")
    assert_results()


@pytest.mark.parametrize(
    ("dtype", "file"), [("bf16", np.float32), ("f16", np.float16), ("i64", np.int64)]
)
def test_an_output_has_its_dtype_but_bf16_travels_as_float32(tilec, dtype, file):
    save()
    tilec(f"run scale.cpp --set dtype={dtype} --device reference {ARGUMENTS}")
    assert_results(dtype=file)


def test_a_folder_picks_its_variant_by_sizes_and_options(tilec):
    for settings in ("M=2,N=5", "M=3,N=5", "M=3,N=5,dtype=i32"):
        tilec(f"compile scale.cpp --set {settings} -o several")
    run = RUN.replace("compiled", "several")
    save()
    tilec(f"{run} --set dtype=i32")
    assert_results(dtype=np.int32)
    tilec(f"{run} --set dtype=f32")
    assert_results()
    tilec.refuses(f"{run} --set dtype=f16", "several has no variant for ")
    tilec.refuses(f"{run} --arch sm_80", "several has no variant for ")
    save(X[:2] + 0.5)
    tilec(run)
    assert_results(X[:2] + 0.5)
    save(X[:1])
    tilec.refuses(run, "argument 'x' has shape [1, 5], expected [M, N] with M = ")
    save(X + 0.5)
    tilec.refuses(f"{run} --set dtype=i32", "cannot read x.npy: 0.5 is not a value of i32")


@pytest.mark.parametrize(
    "x",
    [
        *[(X - 7).astype(dtype) for dtype in ("f2", "f8", ">f4", "i1", ">i2", "i8")],
        (X * 17).astype("u1"),
        X > 7,
        np.asfortranarray(X),
        X[:0],
    ],
    ids=lambda x: x.dtype.str + str(x.strides),
)
def test_reads_any_plain_array(tilec, x):
    save(x)
    tilec(RUN)
    assert_results(x)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_reads_later_formats_from_any_path(tilec, version):
    save()
    with Path("a=b, 数据.npy").open("wb") as file:
        np.lib.format.write_array(file, X + 1, version)
    tilec(RUN.replace("x=x.npy", "'x=a=b, 数据.npy'"))
    assert_results(X + 1)


@pytest.mark.parametrize(
    ("dtype", "theirs"), [("bf16", "bfloat16"), ("e4m3", "float8_e4m3fn"), ("e5m2", "float8_e5m2")]
)
def test_reads_the_narrow_floats_of_ml_dtypes(tilec, dtype, theirs):
    # Every result is exact in each of the three.
    x = (X % 4 - 1).astype(getattr(ml_dtypes, theirs))
    for stored in (x, np.asfortranarray(x).view(f"V{x.itemsize}")):
        save(stored)
        tilec(f"run scale.cpp --set dtype={dtype} --device reference {ARGUMENTS}")
        assert_results(x)


@pytest.mark.parametrize(
    ("dtype", "theirs"), [("f32", "bfloat16"), ("f16", "bfloat16"), ("e5m2", "float8_e4m3fn")]
)
def test_narrow_floats_are_not_taken_for_another_dtype(tilec, dtype, theirs):
    save(X.astype(getattr(ml_dtypes, theirs)))
    command = f"run scale.cpp --set dtype={dtype} --device reference {ARGUMENTS}"
    tilec.refuses(command, f"untyped values of that width, but the argument is {dtype}")


def test_a_file_fixes_the_width_of_the_shipped_convolution(tilec):
    x, weight = np.arange(36.0).reshape(1, 3, 12), np.arange(12.0).reshape(3, 4)
    for name, array in {"x": x, "weight": weight, "bias": np.ones(3)}.items():
        np.save(name, array)
    inputs = "--input x=x.npy --input weight=weight.npy --input bias=bias.npy"
    tilec(f"run {KERNELS}/causal_conv1d.cpp --device emulator {inputs} -o out")
    expected = [np.convolve(x[0, d], weight[d, ::-1])[:12] + 1 for d in range(3)]
    np.testing.assert_array_equal(np.load("out/y.npy")[0], expected)


def test_a_file_fixes_sizes_that_are_needed_before_it_is_declared(tilec):
    Path("early.cpp").write_text("""
        #include <cstdio>
        #include <tilec/hl.h>
        HL_KERNEL(early) {
          auto [M, N] = hl::dims("M", "N");
          std::printf("%ld", hl::specialize(M) * 100 + hl::specialize(N));
          auto x = hl::input("x", hl::f32, {M + 2, N - 7});
          auto y = hl::output("y", hl::f32, {1});
          for (auto i : hl::grid(1))
            y[i] = x[0, 1];
        }""")
    save()
    assert tilec("run early.cpp --device reference --input x=x.npy -o out").stderr == "112\n"
    tilec.refuses("run early.cpp --device reference --input z=x.npy -o out", "add --set")


def saved(array, writer=np.save):
    file = io.BytesIO()
    writer(file, array)
    return file.getvalue()


UNREADABLE = {
    "it is not a .npy file": b"1,2,3\n",
    "it is a .npz archive": saved(X, np.savez),
    "it holds pickled Python objects": saved(X.astype(object)),
    "it does not hold an array of floats, integers or bools": saved(X.astype(complex)),
    "it is truncated\n": saved(X)[:40],
    "it is truncated: the shape [3, 5] needs 60 bytes of data, and it has 59": saved(X)[:-1],
    "its format version is 9": saved(X).replace(b"NUMPY\x01", b"NUMPY\x09"),
}


@pytest.mark.parametrize("message", UNREADABLE)
def test_refuses_other_files(tilec, message):
    save()
    Path("x.npy").write_bytes(UNREADABLE[message])
    tilec.refuses(RUN, f"cannot read x.npy: {message}")


@pytest.mark.parametrize("file", ["compiled", "scale.mlir", "scale.cpp"])
@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((3, 4), "argument 'total' has shape [3, 4], expected [M, N] with N = 5"),
        ((15,), "argument 'total' has shape [15], expected rank 2"),
    ],
)
def test_wrong_sizes_at_launch(tilec, file, shape, message):
    save()
    np.save("total.npy", np.ones(shape))
    tilec.refuses(RUN.replace("compiled", file), message)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("--input factor=3", "", "the kernel needs --input factor=..."),
        ("factor=3", "facter=3", "--input facter: the kernel has no such input; it has x, factor"),
        ("factor=3", "factor=0.5", "--input factor: 0.5 is not a value of i32"),
        ("factor=3", "factor=2147483648", "--input factor: 2147483648 is not a value of i32"),
        ("factor=3", "factor=x.npy", "argument 'factor' has shape [3, 5], expected rank 0"),
        ("x=x.npy", "x=1", "argument 'x' has rank 0, expected rank 2"),
        ("x=x.npy", "x=y.npy", "cannot read y.npy: No such file"),
        ("-o", "--set N=4 -o", "the size N is 5, not 4"),
        ("-o", "--set N=five -o", "--set N=five: a size must be an integer"),
        ("-o", "--set n=5 -o", 'no variant of scale matches "n=5"'),
        ("compiled", ".", "holds no compiled kernel"),
    ],
)
def test_wrong_arguments(tilec, old, new, message):
    save()
    tilec.refuses(RUN.replace(old, new), message)
