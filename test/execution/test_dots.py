import numpy as np
import pytest
from execution.devices import PLAIN
from execution.formats import FLOATS, normal, rounded, whole

# The error of a dot of depth 64, over the sum of its terms' magnitudes. In the kernel's order.
ACCURACY = {"ieee": 2**-21, "tf32x3": 2**-20, "bf16x3": 2**-16, "tf32": 2**-11}
SHAPE = {"M": 32, "N": 24, "K": 64}


def error(kernel):
    a, b = normal(32, 64), normal(64, 24)
    c = kernel.run({"a": a, "b": b}, {"c": (32, 24)})["c"]
    return (abs(c - a @ b) / (abs(a) @ abs(b))).max()


@pytest.mark.parametrize("precision", ACCURACY)
def test_a_precision_that_a_dot_names_wins_over_the_config(device, precision):
    config = {"dot_precision": "ieee" if precision == "tf32" else "tf32"}
    kernel = device.load("dots:single", config, named=list(ACCURACY).index(precision), **SHAPE)
    # A dot far more accurate than was asked for has ignored the request.
    assert ACCURACY[precision] / 32 < error(kernel) < ACCURACY[precision]


def test_a_dot_is_accurate_by_default(target):
    assert error(target.load("dots:single", **SHAPE)) < ACCURACY["tf32x3"]


@pytest.mark.parametrize("precision", ACCURACY)
def test_accuracy_and_extreme_values(device, precision):
    kernel = device.load("dots:single", {"dot_precision": precision}, **SHAPE)
    assert error(kernel) < ACCURACY[precision]

    a, b = normal(32, 64), normal(64, 24)
    a[1, 3], a[2, 60], a[4, 0], b[7, 5] = np.inf, -np.inf, np.nan, np.inf
    a[6] = 0
    a[6, 9], b[9] = 3e38, 0.5
    # These have no low part when split, and infinity times that would be a NaN.
    b[3, :4], a[:3, 7] = [1, -2, 0, 0.5], [1, 0, -4]
    a = rounded(a, "f32")
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(1)
    kernel.check({"a": a, "b": b}, {"c": expected}, rtol=1e-3, atol=64 * ACCURACY[precision])


@pytest.mark.parametrize(("warps", "depth"), [(1, 32), (4, 128)])
@pytest.mark.parametrize("side", ["a", "b"])
def test_a_split_keeps_16_bits_beside_far_larger_values(target, side, warps, depth):
    config = {"dot_precision": "bf16x3", "num_warps": warps}
    kernel = target.load("dots:single", config, M=32, N=32, K=depth)
    # A lone warp splits fragments, on the tensor cores. Four share the work, and split rows.
    assert ("m16n8k8.row.col.f32.bf16" in kernel.ptx) == (warps == 1)
    rng = np.random.default_rng(0)
    values = rounded(normal(32, depth) * 2.0 ** rng.integers(-50, 50, (32, depth)), "f32")
    values[5, 7] = np.nan
    pick = np.eye(depth)[:, :32]
    expected = values[:, :32].copy()
    expected[5] = np.nan
    inputs = {"a": values, "b": pick} if side == "a" else {"a": pick.T, "b": values.T}
    kernel.check(inputs, {"c": expected if side == "a" else expected.T}, rtol=2**-16)


def test_tf32_rounds_and_does_not_truncate(target):
    kernel = target.load("dots:single", {"dot_precision": "tf32"}, M=16, N=16, K=16)
    below, above = np.full((16, 16), 1 + 2**-10 - 2**-13), np.full((16, 16), 1 + 2**-10)
    kernel.check({"a": below, "b": np.eye(16)}, {"c": above})
    kernel.check({"a": np.eye(16), "b": below}, {"c": above})


def test_one_warp_makes_a_product_into_a_right_operand(target):
    kernel = target.load("dots:chained", {"num_warps": 1}, dtype="f16", M=16, K=32)
    assert "movmatrix" in kernel.ptx
    a, b = whole(16, 32, bound=1), whole(16, 32, bound=1, seed=1)
    scores = a @ b.T
    expected = {"left": scores @ b + scores.T @ a, "right": a.T @ scores + scores.sum(0)}
    kernel.check({"a": a, "b": b}, expected)


def test_a_long_sum_stays_accurate_by_default(device):
    a, b = abs(normal(16, 4096)), abs(normal(4096, 16))
    kernel = device.load(PLAIN / "matmul.cpp", dtype="f32", M=16, N=16, K=4096)
    kernel.check({"a": a, "b": b}, {"c": a @ b}, rtol=2e-6)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 100, 17), (65, 1, 48), (5, 7, 3)], ids=str)
@pytest.mark.parametrize("dtype", FLOATS)
def test_tiny_and_odd_shapes(device, dtype, shape):
    m, n, k = shape
    a, b = whole(m, k), whole(k, n, seed=1)
    kernel = device.load("dots:single", dtype=dtype, M=m, N=n, K=k)
    kernel.check({"a": a, "b": b}, {"c": a @ b})


@pytest.mark.parametrize(("dtype", "warps"), [("f32", 4), ("f16", 1), ("bf16", 16)])
def test_chained_and_transposed_dots(anywhere, dtype, warps):
    a, b = whole(24, 17, bound=3), whole(24, 17, bound=3, seed=1)
    scores = a @ b.T
    expected = {"left": scores @ b + scores.T @ a, "right": a.T @ scores + scores.sum(0)}
    kernel = anywhere.load("dots:chained", {"num_warps": warps}, dtype=dtype, M=24, K=17)
    kernel.check({"a": a, "b": b}, expected)


def test_infinities_in_padding_reach_neither_operand(anywhere):
    a = 2.0 ** whole(35, 50, bound=2)
    anywhere.load("dots:reciprocals").check({"a": a}, {"c": (1 / a) @ (1 / a).T})


@pytest.mark.parametrize("stages", [1, 3, 4])
def test_pipelined_loops_shorter_than_their_ring(target, stages):
    kernel = target.load("dots:scaled", {"num_stages": stages})
    for k in (0, 8, 16, 17, 32, 40, 48, 64, 200):
        a, scale, b = whole(32, k), whole(k), whole(k, 32)
        kernel.check({"a": a, "scale": scale, "b": b}, {"c": a * scale @ b})
