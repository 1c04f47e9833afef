"""`tilec.compile` and `tilec.load`, on NumPy's arrays."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tilec
from numpy.testing import assert_array_equal

KERNELS = Path(__file__).parent / "inputs/kernels.cpp"
X = np.arange(12, dtype=np.float32).reshape(3, 4)


def compiled(name, **options):
    return tilec.compile(KERNELS, kernel=name, **options)


def command(*words):
    return subprocess.run([sys.executable, "-m", "tilec", *words], capture_output=True, text=True)


def test_outputs_are_allocated_or_given():
    scale = compiled("scale")
    assert repr(scale) == "<tilec.Kernel scale(x, factor) -> y>"
    assert_array_equal(scale(X, 2), 2 * X, strict=True)
    assert_array_equal(scale(factor=np.int8(3), x=X, out=None), 3 * X)
    assert scale(X[:0], 2).shape == (0, 4)
    y = np.empty_like(X)
    for factor, call in enumerate(
        [lambda f: scale(X, y, f), lambda f: scale(X, f, y=y), lambda f: scale(X, f, out=y)]
    ):
        assert call(factor) is y
        assert_array_equal(y, factor * X)


def test_several_outputs_or_none():
    given = np.empty(6, np.float32)
    first, second = compiled("halves")(X.ravel(), 0.1, out=(None, given))
    assert second is given
    assert_array_equal(first, X.ravel()[:6])
    assert_array_equal(second, X.ravel()[6:] + np.float16(0.1))
    counts = np.array([2**40, 7])
    assert compiled("increment")(counts) is None
    assert counts.tolist() == [2**40 + 1, 8]


@pytest.mark.parametrize(
    "x",
    [X, X.T, X[::-1, ::-2], X.reshape(-1)[1:10].reshape(3, 3), np.broadcast_to(X[0], (3, 4))],
    ids=lambda x: str(x.strides),
)
def test_strides_workspace_and_zeroing(x):
    pairs, expected = compiled("pairs"), np.pad(x[:-1] + x[1:], ((1, 1), (0, 0)))
    assert_array_equal(pairs(x), expected)
    around = np.full((*expected.shape, 2), np.nan, np.float32)
    assert_array_equal(pairs(x, out=around[::-1, :, 1]), expected)
    assert np.isnan(around[..., 0]).all()


@pytest.mark.parametrize(("ours", "theirs"), [("bf16", "bfloat16"), ("e4m3", "float8_e4m3fn")])
def test_narrow_floats(ours, theirs):
    x = X.astype(getattr(pytest.importorskip("ml_dtypes"), theirs))
    assert_array_equal(compiled("copy", dtype=ours)(x), x, strict=True)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("f32", "float32"), ("bf16", "bfloat16"), ("e5m2", "float8_e5m2")]
)
def test_an_output_gets_its_declared_strides(ours, theirs):
    x = X.astype(getattr(pytest.importorskip("ml_dtypes"), theirs, theirs))
    y = compiled("by_columns", dtype=ours)(x)
    assert y.strides == (x.itemsize, 4 * x.itemsize)
    assert_array_equal(y, x, strict=True)


def test_a_size_that_only_an_output_has():
    with pytest.raises(tilec.Error, match="reveals the size N; pass the outputs, or fix it"):
        compiled("count")()
    assert compiled("count")(np.empty(2, np.int32)).tolist() == [0, 1]
    assert compiled("count", N=3)().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f(X.astype("f8"), 2), "argument 'x' has dtype f64, expected f32"),
        (lambda f: f(X.astype(">f4"), 2), "argument 'x' has dtype >f4, expected f32"),
        (lambda f: f(X.astype("f2"), 2), "argument 'x' has dtype f16, expected f32"),
        (lambda f: f(X[0], 2), "argument 'x' has shape [4], expected rank 2: [M, N]"),
        (lambda f: f(X, 2, out=X[:2].copy()), "argument 'y' has shape [2, 4], expected [M, N]"),
        (lambda f: f(X.T, 2), "argument 'x' has stride 4 in dimension 1, expected 1"),
        (lambda f: f(X[:, :2], 2), "argument 'x' has stride 4 in dimension 0, expected 2"),
        (lambda f: f(np.zeros((2, 2), "f4,i1")["f0"], 2), "a stride of 10 bytes, which is not"),
        (lambda f: f(X.view("u1")[:1, 2:6].view("f4"), 2), "is aligned to 2 bytes, expected 4"),
        (lambda f: f(X, 2, out=X), "argument 'y' is written, so it may not overlap 'x'"),
        (lambda f: f(X, 2, out=np.broadcast_to(X, X.shape)), "but the array is read-only"),
        (lambda f: f(X, 0.5), "argument 'factor' is 0.5, which is not a value of i32"),
        (lambda f: f(X, 2**31), "argument 'factor' is 2147483648, which is not a value of i32"),
    ],
)
def test_wrong_arguments(call, message):
    with pytest.raises(tilec.Error, match=re.escape(message)):
        call(compiled("scale"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f(X), "scale(x, factor) -> y needs 'factor'"),
        (lambda f: f(X, X, 2, 3), "takes 2 arguments, or 3 with its outputs, not 4"),
        (lambda f: f(X, 2, x=X), "got 'x' twice"),
        (lambda f: f(X, 2, z=X), "has no parameter 'z'"),
        (lambda f: f(X, 2, out=(X, X)), "needs 1 arrays in `out`, not 2"),
        (lambda f: f([1.0], 2), "argument 'x' is a list, expected an array of PyTorch, CuPy or"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        call(compiled("scale"))


def test_a_requirement_comes_before_the_outputs():
    with pytest.raises(tilec.Error, match=re.escape("N must be even (N = 3)")):
        compiled("halves")(X[0, :3], 0)


def test_compile_errors_and_remarks(caplog):
    with pytest.raises(tilec.CompileError, match=r"kernels\.cpp.*error: .*Q"):
        compiled("scale", Q=1)
    with pytest.raises(tilec.Error, match="unknown target 'sm_1'"):
        compiled("scale", arch="sm_80,sm_1")
    for _ in ("compiled", "cached"):
        caplog.clear()
        compiled("count", config={"block_sizes": [32, 32]})
        assert "remark: " in caplog.text


def test_messages_about_a_path_that_is_not_utf8(tmp_path, caplog):
    file = tmp_path / os.fsdecode(b"\xff.cpp")
    with pytest.raises(tilec.CompileError, match=re.escape(r"\xff.cpp: No such file")):
        tilec.compile(file)
    shutil.copy(KERNELS, file)
    tilec.compile(file, kernel="count", N=2, config={"block_sizes": [32, 32]})
    assert r"\xff.cpp:" in caplog.text


def test_a_folder_from_the_command(tmp_path):
    assert command("--version").stdout == f"tilec {tilec.__version__}\n"
    for options in ("out=f32", "out=i32"):
        result = command("compile", KERNELS, "--kernel=scale", f"--set={options}", "-o", tmp_path)
        assert result.returncode == 0, result.stderr
    either, integers = tilec.load(tmp_path), tilec.load(tmp_path, "scale", select={"out": "i32"})
    shutil.rmtree(tmp_path)
    assert_array_equal(integers(X, 2), 2 * X.astype(np.int32), strict=True)
    assert_array_equal(either(X, 2, out=np.empty_like(X)), 2 * X)
    with pytest.raises(tilec.Error, match="both accept these arguments; pick one with `select`"):
        either(X, 2)


def test_a_damaged_or_newer_folder(tmp_path):
    folder = Path(shutil.copytree(compiled("scale").folder, tmp_path / "copy"))
    cubin = next(folder.glob("*.cubin"))
    cubin.write_bytes(cubin.read_bytes().replace(b"scale", b"scalf", 1))
    with pytest.raises(tilec.Error, match=f"{cubin.name}: it is damaged"):
        tilec.load(folder)
    manifest = folder / "scale.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(tilec.Error, match="it is from a newer tilec"):
        tilec.load(folder)


def test_calls_keep_no_reference():
    scale, y = compiled("scale"), np.empty_like(X)
    before = sys.getrefcount(X), sys.getrefcount(y)
    scale(X, 2, out=y)
    with pytest.raises(tilec.Error):
        scale(X, 0.5, out=y)
    assert (sys.getrefcount(X), sys.getrefcount(y)) == before
    allocated = scale(X, 2)
    assert sys.getrefcount(allocated) == sys.getrefcount(y)


def test_threads_share_a_kernel():
    scale = compiled("scale")
    with ThreadPoolExecutor(8) as pool:
        for factor, y in enumerate(pool.map(lambda factor: scale(X, factor), range(64))):
            assert_array_equal(y, factor * X)
