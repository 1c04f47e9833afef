"""The five float32 ops on NumPy's arrays, against the float64 references."""

import numpy as np
import pytest
import tilec
from benchmark.ops import OPS, tolerance_used
from tilec.ops._chunk_steps import pieces_for


def call(op, shape, arrays):
    results = getattr(tilec.ops, op.name)(*arrays, *shape[2:3] * (op.name == "fp8_quant"))
    return results if isinstance(results, tuple) else (results,)


def shifted(x):
    memory = np.empty(x.size + 1, x.dtype)
    memory[1:] = x.ravel()
    return memory[1:].reshape(x.shape)


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    shifted,
    lambda x: np.concatenate([x, x[..., :2]], -1)[..., : x.shape[-1]],
    lambda x: x[::-1].copy()[::-1],
]
DELTA_NET = [name for name in OPS if name.startswith("gdn")]


def test_a_long_recurrence_of_few_heads_is_cut_into_pieces_as_in_the_benchmark():
    op, long = OPS["gdn_chunk_fwd_h"], (1, 2050, 1, 16, 8)
    for shape in (long, *op.timed_shapes, *op.unlisted_shapes):
        assert (pieces_for(op.sizes(shape)) == 8) == op.settings(shape).endswith("pieces=8")
    assert pieces_for(op.sizes(long)) == 8
    inputs = op.inputs(long)
    expected = op.reference(long, inputs).values()
    for actual, wanted in zip(call(op, long, inputs.values()), expected, strict=True):
        assert tolerance_used(actual, wanted) <= 1


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("causal_conv1d", [(2, 5, 63, 3), (1, 3, 1, 3), (1, 2, 1026, 3)]),
        ("fp8_quant", [(3, 21, 7), (1, 7, 7)]),
        *[(name, [(1, 65, 2, 12, 7), (2, 1, 1, 12, 7)]) for name in DELTA_NET],
    ],
)
def test_any_shape_strides_and_alignment(name, shapes):
    op = OPS[name]
    for shape in shapes:
        inputs = op.inputs(shape)
        expected = op.reference(shape, inputs).values()
        for layout in LAYOUTS:
            results = call(op, shape, map(layout, inputs.values()))
            for actual, wanted in zip(results, expected, strict=True):
                assert tolerance_used(actual, wanted) <= 1
    no_rows = (0, *shape[1:])
    inputs = [x if key in ("weight", "bias") else x[:0] for key, x in inputs.items()]
    empty = call(op, no_rows, inputs)
    assert [result.shape for result in empty] == list(op.output_shapes(no_rows).values())


def test_wrong_arguments():
    x = np.ones((2, 14), np.float32)
    with pytest.raises(tilec.Error, match=r"'x' has rank 1, expected rank 2: \[T, H\]"):
        tilec.ops.fp8_quant(x[0])
    with pytest.raises(tilec.Error, match="H must be a multiple of the group size G"):
        tilec.ops.fp8_quant(x[:, :10], 7)
    with pytest.raises(tilec.Error, match="'x' has dtype f64, expected f32"):
        tilec.ops.fp8_quant(x.astype(float), group_size=7)
    with pytest.raises(TypeError, match="'x' is a list, expected an array"):
        tilec.ops.fp8_quant([1.0])
    with pytest.raises(TypeError, match="'bias' is a NoneType, expected an array of PyTorch"):
        tilec.ops.causal_conv1d(x[None], x[:, :3], None)
