"""Every op on the cards that have 99 KiB of shared memory, in the emulator."""

import json

import numpy as np
import pytest
from benchmark import recurrence
from benchmark.ops import OPS, tolerance_used
from numpy.testing import assert_allclose
from python.libraries import ROUNDOFF, NumPy
from python.serving_calls import CALLS
from python.test_ops_memory import results_of
from python.test_shipped import call
from tilec import ops
from tilec.ops import _custom_op, _kernels

ARCHS = ("sm_86", "sm_89", "sm_120")
LIBRARY = NumPy(np)


@pytest.fixture
def use_card(monkeypatch):
    """Makes the ops compile for a target, and checks the size of each launch."""
    compile_kernel, sizes = _kernels._compiled, []

    def measured(op, arch, settings):
        kernel = compile_kernel(op, arch, settings)
        manifest = json.loads((kernel.folder / f"{op}.json").read_text())
        launches = [each for variant in manifest["variants"] for each in variant["launches"]]
        sizes.extend(launch["shared_bytes"] for launch in launches)
        return kernel

    def use_card(arch):
        monkeypatch.setattr(_kernels, "arch_of", lambda ordinal: arch)
        monkeypatch.setattr(_kernels, "_compiled", measured)
        monkeypatch.setattr(_kernels, "kernel_on", _kernels.kernel_on.__wrapped__)
        _custom_op.forget_plans()

    yield use_card
    _custom_op.forget_plans()
    assert max(sizes) <= 99 * 1024


# sm_89 takes the rows of sm_86. f16 with l2norm has the most tiles to hold.
@pytest.mark.parametrize(
    ("arch", "dtype", "K", "V"),
    [
        ("sm_86", "float16", 256, 256),
        ("sm_89", "bfloat16", 128, 128),
        ("sm_120", "float16", 192, 64),
    ],
)
def test_the_delta_rule(use_card, arch, dtype, K, V):
    use_card(arch)
    inputs = recurrence.sample([70, 3], 1, 1, K, V, "model")
    # The second sequence repeats a key at a beta of 2, and so takes the third launch too.
    inputs["k"][70:], inputs["beta"][70:] = inputs["k"][70], 2
    inputs |= {name: LIBRARY.array(inputs[name], dtype) for name in ("q", "k", "v", "beta")}
    exact = recurrence.normalised({name: LIBRARY.wide(x) for name, x in inputs.items()})
    tokens = {name: inputs.pop(name)[None] for name in ("q", "k", "v", "g", "beta")}
    results = ops.chunk_gated_delta_rule(
        **tokens, **inputs, output_final_state=True, use_qk_l2norm_in_kernel=True
    )
    for actual, right in zip(results, recurrence.run(exact).values(), strict=True):
        assert recurrence.relative_error(LIBRARY.wide(actual), right) < 2 * ROUNDOFF[dtype]


@pytest.mark.parametrize(
    ("name", "arch", "shape"),
    [
        *[(name, "sm_86", (1, 65, 1, 256, 256)) for name in OPS if name.startswith("gdn")],
        *[(name, "sm_120", (1, 65, 1, 128, 128)) for name in OPS if name.startswith("gdn")],
        ("gdn_chunk_fwd_h", "sm_89", (1, 130, 1, 64, 64)),
        ("causal_conv1d", "sm_89", (2, 5, 64, 3)),
        ("fp8_quant", "sm_120", (3, 1024, 512)),
    ],
)
def test_a_float32_op(use_card, name, arch, shape):
    use_card(arch)
    op = OPS[name]
    inputs = op.inputs(shape)
    expected = op.reference(shape, inputs).values()
    for actual, right in zip(call(op, shape, inputs.values()), expected, strict=True):
        assert tolerance_used(actual, right) <= 1


@pytest.mark.parametrize(
    ("name", "arch"),
    [("convolution", "sm_89"), ("update", "sm_120"), ("step", "sm_86"), ("norm", "sm_86")]
    + [("quantization", arch) for arch in ARCHS],
)
def test_another_op_agrees_with_the_default_target(use_card, name, arch):
    """The ops' own tests compare that target's results with float64."""
    function, named = CALLS[name](LIBRARY, 3, 5)
    expected = results_of(function, named)
    use_card(arch)
    for actual, right in zip(results_of(function, named), expected, strict=True):
        assert_allclose(LIBRARY.wide(actual), LIBRARY.wide(right), 2 * ROUNDOFF["bfloat16"])
