"""The backward pass on each target's tensor cores, against float64 autograd of the recurrence."""

import numpy as np
from benchmark.recurrence import relative_error
from execution.devices import SHIPPED
from execution.formats import ROUNDOFF
from python import differentiable


def test_heads_of_128(native):
    inputs = differentiable.delta_rule_inputs("cpu", (1, 100), (1, 2, 128, 128), states=2)
    named = {"spans": [(0, 1), (1, 100)], "use_qk_l2norm_in_kernel": True}
    weights = [differentiable.normal("cpu", inputs[x].shape) for x in ("v", "initial_state")]
    expected, _ = differentiable.results_and_gradients(
        lambda **x: differentiable.delta_rule(**x, **named),
        {name: x.double() for name, x in inputs.items()},
        [x.double() for x in weights],
    )

    inputs |= zip(("do", "dfinal_state"), weights, strict=True)
    given = {name: x.double().squeeze(0).numpy() for name, x in inputs.items()}
    shapes = {f"d{name}": given[name].shape for name in given.keys() & expected.keys()}
    source = SHIPPED / "gated_delta_rule_backward.cpp"
    kernel = native.load(source, H=1, HV=2, K=128, V=128, l2norm=True)
    for name, actual in kernel.run(given | {"cu_seqlens": np.array([0, 1, 100])}, shapes).items():
        assert relative_error(actual, expected[name[1:]].squeeze(0).numpy()) < 2 * ROUNDOFF["bf16"]
