"""A compiled kernel inside torch.compile, and the docs' example of a forward and a backward one."""

import importlib
import re
from pathlib import Path

import pytest
import tilec

ROOT = Path(__file__).parents[2]
KERNELS = Path(__file__).parent / "inputs/kernels.cpp"


def test_one_graph_serves_every_size(torch, device):
    names = ("scale", "halves", "increment", "pairs", "by_columns")
    scale, halves, increment, pairs, by_columns = (tilec.compile(KERNELS, kernel=x) for x in names)

    def model(x, counts, factor):
        increment(counts)
        first, second = halves(shift=0.5, x=scale(x + 1, factor).flatten())
        given = torch.empty_like(x)
        scale(x, 2, out=given)
        return first - second, pairs(given.T), by_columns(x) * 2

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, stance in ((4, "default"), (7, "fail_on_recompile")):
        x = torch.arange(rows * 6.0, device=device).reshape(rows, 6).clone()
        counts = torch.arange(3, device=device)
        with torch.compiler.set_stance(stance):
            difference, sums, doubled = compiled(x, counts, rows + 5)
        assert counts.tolist() == [1, 2, 3]
        assert (difference == -3 * rows * (rows + 5) - 0.5).all()
        assert torch.equal(sums[1:-1], 2 * (x.T[:-1] + x.T[1:]))
        assert torch.equal(doubled, 2 * x)


def test_a_traced_call_is_refused_as_an_eager_one_is(torch):
    halves = tilec.compile(KERNELS, kernel="halves")
    compiled = torch.compile(lambda x: halves(x, 0), fullgraph=True, backend="aot_eager")
    with pytest.raises(tilec.Error, match="N must be even"):
        compiled(torch.ones(5))
    with pytest.raises(RuntimeError, match="no variant of halves takes tensors of these dtypes"):
        compiled(torch.ones(4, dtype=torch.int32))


def test_the_documented_function_with_a_gradient(torch, device, tmp_path, monkeypatch):
    page = (ROOT / "docs/python.md").read_text()
    code = re.search(r"## Gradients.*?```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "documented.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module("documented").RmsNorm
    torch.manual_seed(0)
    ours = [torch.randn(x, device=device, requires_grad=True) for x in ((5, 1024), (1024,))]
    exact = [x.detach().double().requires_grad_() for x in ours]
    loss = torch.compile(lambda *x: function.apply(*x).sin().sum(), fullgraph=True)
    loss(*ours).backward()
    torch.rms_norm(exact[0], [1024], exact[1], 1e-6).sin().sum().backward()
    for x, wanted in zip(ours, exact, strict=True):
        torch.testing.assert_close(x.grad.double(), wanted.grad, rtol=1e-4, atol=1e-4)
