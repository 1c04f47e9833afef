"""With PyTorch and CuPy. Tensors on the CPU run in the emulator."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tilec
from benchmark.ops import OPS, tolerance_used

KERNELS = Path(__file__).parent / "inputs/kernels.cpp"
# One that is tuned, and so fixed, and one that is ragged.
GPU_SHAPES = {
    "causal_conv1d": [(1, 768, 512, 4), (2, 5, 63, 3)],
    "fp8_quant": [(16, 4096, 128), (3, 21, 7)],
} | {name: [(2, 512, 3, 64, 64), (1, 65, 2, 12, 7)] for name in OPS if name.startswith("gdn")}


def scale_kernel(**options):
    return tilec.compile(KERNELS, kernel="scale", **options)


class Case:
    def __init__(self, torch, device, name, shape):
        self.op, self.shape, self.torch = OPS[name], shape, torch
        self.tensors = [torch.tensor(x, device=device) for x in self.op.inputs(shape).values()]
        self.extra = shape[2:3] if name == "fp8_quant" else ()
        self.function = getattr(tilec.ops, name)

    def __call__(self, *tensors):
        results = self.function(*tensors, *self.extra)
        return results if isinstance(results, tuple) else (results,)

    def reseed(self, seed):
        for tensor, x in zip(
            self.tensors, self.op.inputs(self.shape, seed=seed).values(), strict=True
        ):
            tensor.copy_(self.torch.tensor(x))

    def check(self, results, seed=0):
        expected = self.op.reference(self.shape, self.op.inputs(self.shape, seed=seed))
        for actual, wanted in zip(results, expected.values(), strict=True):
            assert tolerance_used(actual.cpu().numpy(), wanted) <= 1


def cases(torch, device, name):
    return [Case(torch, device, name, shape) for shape in GPU_SHAPES[name][device == "cpu" :]]


@pytest.mark.parametrize("name", OPS)
def test_eager(torch, device, name):
    for case in cases(torch, device, name):
        case.check(case(*case.tensors))
        case.check(case(*[torch.cat([x, x], -1)[..., x.shape[-1] :] for x in case.tensors]))
        shifted = [torch.cat([x.new_ones(1), x.ravel()])[1:].view(x.shape) for x in case.tensors]
        case.check(case(*shifted))
        torch.library.opcheck(
            getattr(torch.ops.tilec, name).default,
            (*case.tensors, *case.extra),
            test_utils=("test_schema", "test_faketensor"),
        )


@pytest.mark.parametrize("name", OPS)
def test_in_a_cuda_graph(torch, cuda, name):
    for case in cases(torch, cuda, name):
        graph = torch.cuda.CUDAGraph()
        # With no warm-up, so the kernel may well be compiled and loaded in here.
        with torch.cuda.graph(graph):
            results = case(*case.tensors)
        for seed in (1, 2):
            case.reseed(seed)
            graph.replay()
            case.check(results, seed)
        # Rebinding them inside the next capture would free them in there.
        del results


@pytest.mark.parametrize("name", OPS)
def test_compiled_between_other_ops(torch, device, name):
    """On the GPU those are Triton's kernels, so its LLVM shares the process with ours."""
    for case in cases(torch, device, name):

        def model(*doubled, case=case):
            return [result * 2 for result in case(*[tensor * 0.5 for tensor in doubled])]

        torch.compiler.reset()
        backend = "inductor" if device == "cuda" else "aot_eager"
        model = torch.compile(
            model, fullgraph=True, backend=backend, dynamic=case.shape[1] % 2 == 1
        )
        case.check([result / 2 for result in model(*[tensor * 2 for tensor in case.tensors])])


def test_beside_a_triton_kernel(torch, cuda, tmp_path, monkeypatch):
    import triton
    import triton.language as tl

    @triton.jit
    def add_one(pointer, size: tl.constexpr):
        addresses = pointer + tl.arange(0, size)
        tl.store(addresses, tl.load(addresses) + 1)

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    monkeypatch.setenv("TILEC_CACHE", str(tmp_path / "tilec"))
    for size in (32, 64):
        x = torch.ones(1, size, device=cuda)
        add_one[(1,)](x, size)
        assert scale_kernel(N=size)(x, 3).tolist() == [[6] * size]


def test_waits_for_a_kernel_that_lets_the_next_start_early(torch, cuda):
    import triton
    import triton.language as tl

    if torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("launches overlap from Hopper on")

    @triton.jit
    def add_one_late(pointer):
        tl.extra.cuda.gdc_launch_dependents()
        start = tl.extra.cuda.globaltimer()
        now = start
        while now < start + 2_000_000:
            now = tl.extra.cuda.globaltimer()
        addresses = pointer + tl.arange(0, 64)
        tl.store(addresses, tl.load(addresses) + 1)

    scale = scale_kernel()
    x, y = torch.zeros(2, 1, 64, device=cuda)

    def step():
        add_one_late[(1,)](x)
        scale(x, 3, out=y)

    for steps in (1, 2):
        step()
        assert y.tolist() == [[3 * steps] * 64]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    graph.replay()
    assert y.tolist() == [[9] * 64]


@pytest.mark.parametrize("has_table", [True, False], ids=["DLPack table", "attributes"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *[("f16", "float16"), ("bf16", "bfloat16"), ("i8", "int8"), ("u8", "uint8")],
        *[("e4m3", "float8_e4m3fn"), ("e5m2", "float8_e5m2"), ("bool", "bool")],
    ],
)
def test_dtypes(torch, device, has_table, ours, theirs):
    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    x = torch.arange(6, device=device).view(2, 3).to(getattr(torch, theirs))
    copy = tilec.compile(KERNELS, kernel="copy", dtype=ours)
    y = copy(x if has_table else x.as_subclass(Older))
    assert (y.dtype, y.device, y.tolist()) == (x.dtype, x.device, x.tolist())


def test_strides_workspace_and_zeroing(torch, device):
    pairs = tilec.compile(KERNELS, kernel="pairs")
    x = torch.randn(2, 514, device=device)[:, :128].T
    expected = torch.nn.functional.pad(x[:-1] + x[1:], (0, 0, 1, 1))
    assert torch.equal(pairs(x), expected)
    for view in (lambda a: a[:, 0, 1:], lambda a: a[:, :, 1], lambda a: a[:, 1, ::2]):
        around = torch.full((129, 2, 3), torch.nan, device=device)
        assert torch.equal(pairs(x, out=view(around)), expected)
        assert around.isnan().sum() == around.numel() - expected.numel()
    y = tilec.compile(KERNELS, kernel="by_columns")(expected)
    assert y.stride() == (1, 130)
    assert torch.equal(y, expected)


def test_a_graph_captures_workspace_and_zeroing(torch, cuda):
    pairs = tilec.compile(KERNELS, kernel="pairs")
    x, y = torch.ones(2, 3, device=cuda), torch.ones(3, 5, device=cuda)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        pairs(x, out=y[:, :3])
    for value in (2, 3):
        x.fill_(value)
        y.fill_(9)
        graph.replay()
        assert y.tolist() == [[row] * 3 + [9] * 2 for row in (0, 2 * value, 0)]


def test_each_thread_uses_its_current_stream(torch, cuda):
    scale = scale_kernel()

    def work(factor):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.zeros(4, 8, device=cuda)
            torch.cuda._sleep(20_000_000)
            x += 1
            return scale(x, factor).unique().tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(1, 9))) == [[factor] for factor in range(1, 9)]


def test_cupy(cuda):
    cupy = pytest.importorskip("cupy")
    scale, x = scale_kernel(), cupy.ones((3, 14), "f")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.cuda.Device().synchronize()
        y = cupy.zeros_like(x)
        stream.synchronize()
        stream.begin_capture()
        scale(x, 3, out=y)
        graph = stream.end_capture()
        assert not y.any()
        graph.launch()
        assert (y == 3).all()
        assert (scale(x, 2) == 2).all()
        assert (tilec.ops.fp8_quant(x[:, ::2], 7)[0].round() == 448).all()
        rows = cupy.arange(12, dtype="f").reshape(3, 4)
        pairs = tilec.compile(KERNELS, kernel="pairs")
        assert (pairs(rows.T)[1:-1] == (rows[:, :-1] + rows[:, 1:]).T).all()
    with pytest.raises(tilec.Error, match="CuPy cannot make an array of e4m3"):
        tilec.ops.per_token_group_quant_fp8(x, 7)


def test_refusals_leave_the_device_usable(torch, device, tmp_path):
    scale, x = scale_kernel(), torch.ones(4, 8, device=device)

    def refuses(message, call):
        with pytest.raises(tilec.Error, match=re.escape(message)):
            call()
        assert scale(x, 2).unique().tolist() == [2]

    refuses("'x' has dtype f64, expected f32", lambda: scale(x.double(), 2))
    refuses("'y' has shape [2, 8]", lambda: scale(x, 2, out=x[:2].clone()))
    refuses("'x' has stride 8 in dimension 1", lambda: scale(x.T, 2))
    fixed = scale_kernel(M=1, N=4)
    refuses("'x' is aligned to 4 bytes, expected 16", lambda: fixed(x[:1, 1:5], 2))
    halves, half = tilec.compile(KERNELS, kernel="halves"), x.new_empty(4)
    refuses("'first' is written, so it may not overlap", lambda: halves(x[0], 0, half, half))
    if device == "cpu":
        return
    refuses("'y' is on the CPU, but 'x' is on GPU 0", lambda: scale(x, 2, out=x.cpu()))
    refuses("'y' is on the CPU", lambda: scale(x, 2, out=np.ones((4, 8), "f")))
    other = "sm_90a" if torch.cuda.get_device_capability()[0] == 8 else "sm_80"
    refuses(f"is compiled for {other}, which the", lambda: scale_kernel(arch=other)(x, 2))

    folder = Path(shutil.copytree(scale.folder, tmp_path / "copy"))
    manifest = json.loads((folder / "scale.json").read_text())
    foreign = next(scale_kernel(arch=other).folder.glob("*.cubin")).read_bytes()
    for cubin in folder.glob("*.cubin"):
        cubin.write_bytes(foreign)
    refuses("it is damaged", lambda: tilec.load(folder))
    # Without checksums, the driver sees the cubin.
    unchecked = [each | {"checksums": {}} for each in manifest["variants"]]
    (folder / "scale.json").write_text(json.dumps(manifest | {"variants": unchecked}))
    refuses("CUDA_ERROR_NO_BINARY_FOR_GPU", lambda: tilec.load(folder)(x, 2))
    (folder / "scale.json").write_text(json.dumps(manifest | {"version": 99}))
    refuses("it is from a newer tilec", lambda: tilec.load(folder))
