"""The serving functions under PyTorch's machinery give the bits that they give eagerly."""

import pytest
import tilec
from python.libraries import Torch
from python.serving_calls import CALLS

every_call = pytest.mark.parametrize("name", CALLS)


def make(torch, device, name, seed=0, sizes=(2, 70)):
    return CALLS[name](Torch(torch, device, seed), *sizes)


def tensors_in(torch, *trees):
    return [x for x in torch.utils._pytree.tree_leaves(trees) if isinstance(x, torch.Tensor)]


def check_against_eager(torch, results, named, eager):
    """The arguments are compared too, since some are written."""
    function, fresh = eager
    pairs = tensors_in(torch, results, named), tensors_in(torch, function(**fresh), fresh)
    for actual, expected in zip(*pairs, strict=True):
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_stride=True)


@every_call
def test_schemas_and_fakes(torch, device, name):
    seen = []

    class Watched(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments=(), named=None):
            if op.namespace == "tilec":
                seen.append((op, arguments, named))
            return op(*arguments, **named or {})

    function, given = make(torch, device, name)
    with Watched():
        function(**given)
    (call,) = seen
    torch.library.opcheck(*call, test_utils="test_faketensor")
    # PyTorch's check of a schema cannot compare fp8.
    if "out_q" not in given:
        torch.library.opcheck(*call, test_utils="test_schema")


@every_call
def test_an_eager_call_skips_the_dispatcher(torch, name, monkeypatch):
    function, named = make(torch, "cpu", name, sizes=(2, 3))
    monkeypatch.setattr(torch._ops.OpOverload, "__call__", None)
    function(**named)


@every_call
def test_in_a_cuda_graph(torch, cuda, name):
    function, named = make(torch, cuda, name)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = function(**named)
    for seed in (1, 2):
        eager = make(torch, cuda, name, seed)
        for tensor, new in zip(tensors_in(torch, named), tensors_in(torch, eager), strict=True):
            tensor.copy_(new)
        graph.replay()
        check_against_eager(torch, results, named, eager)


@every_call
def test_compiled_once_for_all_sizes(torch, device, name):
    torch.compiler.reset()
    backend = "inductor" if device == "cuda" else "aot_eager"
    function, _ = make(torch, device, name)
    compiled = torch.compile(function, fullgraph=True, backend=backend, dynamic=True)
    for stance, sizes in [("default", (5, 70)), ("fail_on_recompile", (6, 9))]:
        _, named = make(torch, device, name, sizes=sizes)
        with torch.compiler.set_stance(stance):
            results = compiled(**named)
        check_against_eager(torch, results, named, make(torch, device, name, sizes=sizes))


@pytest.mark.parametrize("name", ["update", "quantization", "quantization_into", "step"])
def test_without_a_derivative_an_input_may_need_a_gradient_and_then_backward_fails(torch, name):
    function, named = make(torch, "cpu", name, sizes=(2, 3))
    key, value = next(iter(named.items()))
    value.requires_grad_()
    if "out_q" in named:
        with pytest.raises(tilec.Error, match=f"'{key}' needs a gradient, but .* written in place"):
            function(**named)
        return
    result = tensors_in(torch, function(**named))[0]
    with pytest.raises(RuntimeError, match=r"tilec's op \w+ has no derivative"):
        result.float().sum().backward()


def test_without_a_derivative_a_gradient_is_refused_when_compiled(torch):
    function, named = make(torch, "cpu", "step")
    named["v"].requires_grad_()
    torch.compiler.reset()
    with pytest.raises(Exception, match="'v' needs a gradient"):
        torch.compile(function, fullgraph=True, backend="aot_eager")(**named)


def test_autograd_learns_that_a_state_was_written(torch):
    function, named = make(torch, "cpu", "update")
    loss = (torch.ones((), requires_grad=True) * named["conv_state"]).sum()
    function(**named)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_arrays_on_two_devices(torch, cuda):
    function, named = make(torch, cuda, "update")
    with pytest.raises(tilec.Error, match="'weight' is on the CPU, but 'x' is on GPU 0"):
        function(**named | {"weight": named["weight"].cpu()})
