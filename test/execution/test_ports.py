"""Kernels that compute what Helion's examples do, with the same tiling."""

from pathlib import Path

import numpy as np
import pytest
from execution.formats import ROUNDOFF, normal, rounded, whole

PORTS = Path(__file__).resolve().parent / "ports"


def offsets_of(lengths):
    return np.cumsum([0, *lengths])


def log_softmax(x):
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def test_bmm(device):
    a, b = normal(3, 130, 75, dtype="f16"), normal(3, 75, 37, dtype="f16")
    device.load(PORTS / "bmm.cpp", {"block_sizes": [2, 64, 32, 32]}).check(
        {"a": a, "b": b}, {"c": a @ b}, rtol=ROUNDOFF["f16"], atol=1e-4
    )


def test_concatenate(device):
    kernel = device.load(PORTS / "concatenate.cpp")
    for widths in ((45, 70), (44, 1100), (1, 3), (0, 8), (8, 0)):
        left, right = (normal(19, width) for width in widths)
        kernel.check({"left": left, "right": right}, {"joined": np.hstack([left, right])})


def test_jagged_dense_add(device):
    kernel = device.load(PORTS / "jagged_dense_add.cpp")
    for width in (77, 100):
        lengths = [0, width, 1, *np.random.default_rng(0).integers(0, 50, 67)]
        rows = [normal(length, seed=seed) for seed, length in enumerate(lengths)]
        dense = normal(len(rows), width)
        sums = dense + [np.pad(row, (0, width - len(row))) for row in rows]
        inputs = {"packed": np.concatenate(rows), "offsets": offsets_of(lengths), "dense": dense}
        kernel.check(inputs, {"sums": rounded(sums, "f32")})


def test_jsd(device):
    kernel = device.load(PORTS / "jsd.cpp")
    log_q, log_p = (rounded(log_softmax(normal(21, 301, seed=seed)), "f32") for seed in range(2))
    q, p = np.exp(log_q), np.exp(log_p)
    log_mix = np.log(p / 4 + q * 3 / 4)
    # For each beta, the divergence's terms and their derivatives by log q.
    cases = {
        0: (p * (log_p - log_q), -p),
        1: (q * (log_q - log_p), q * (log_q - log_p + 1)),
        0.25: (
            p * (log_p - log_mix) / 4 + q * (log_q - log_mix) * 3 / 4,
            q * (log_q - log_mix) * 3 / 4,
        ),
    }
    for labels in (np.arange(21) % 4 - 1, np.full(21, -100)):
        weights = (labels >= 0)[:, None] / max((labels >= 0).sum(), 1)
        for beta, (terms, slopes) in cases.items():
            kernel.check(
                {"log_q": log_q, "log_p": log_p, "labels": labels, "beta": beta},
                {"loss": (terms * weights).sum(), "gradient": slopes * weights},
                rtol=1e-5,
                atol=1e-8,
            )


def test_welford(device):
    kernel = device.load(PORTS / "welford.cpp")
    for width in (2500, 37):
        # With this mean, a variance from the sum of squares in f32 would be off by a tenth.
        x = rounded(1000 + normal(5, width), "f32")
        weight, bias = normal(width), normal(width, seed=1)
        y = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        kernel.check({"x": x, "weight": weight, "bias": bias}, {"y": y * weight + bias}, atol=1e-3)


def test_int4_gemm(device):
    kernel = device.load(PORTS / "int4_gemm.cpp")
    for m, n, k in ((70, 144, 200), (17, 35, 74)):
        a, b = normal(m, k, dtype="bf16"), np.random.default_rng(0).integers(-8, 8, (k, n))
        packed = b[1::2] << 4 | b[::2] & 15
        kernel.check({"a": a, "b": packed}, {"c": a @ b}, rtol=ROUNDOFF["bf16"], atol=1e-3)


def test_gather_gemv(device):
    kernel = device.load(PORTS / "gather_gemv.cpp")
    ids = np.array([3, 0, 3, 4, 1])
    for size in (72, 45):
        w, x = normal(6, size, size, dtype="f16"), normal(size, dtype="f16")
        kernel.check({"w": w, "ids": ids, "x": x}, {"y": w[ids] @ x}, atol=1e-4)


def test_moe_matmul(device):
    kernel = device.load(PORTS / "moe_matmul.cpp")
    counts = [5, 0, 131, 1]
    experts = np.random.default_rng(0).permutation(np.repeat(range(len(counts)), counts))
    for n, k in ((40, 136), (19, 67)):
        x, w = normal(len(experts), k, dtype="bf16"), normal(len(counts), k, n, dtype="bf16")
        kernel.check(
            {"x": x, "w": w, "order": np.argsort(experts), "offsets": offsets_of(counts)},
            {"y": np.einsum("tk,tkn->tn", x, w[experts])},
            rtol=ROUNDOFF["bf16"],
            atol=1e-4,
        )


def test_squeeze_excite(device):
    kernel = device.load(PORTS / "squeeze_excite.cpp", N=136)
    for m, k in ((131, 72), (9, 21)):
        x = normal(m, 136, dtype="f16")
        down, up = normal(136, k, dtype="f16") / 8, normal(k, 136, dtype="f16") / 8
        down, up = rounded(down, "f16"), rounded(up, "f16")
        hidden = np.maximum(x @ down, 0)
        gates = 1 / (1 + np.exp(-hidden @ up))
        # Each output is computed from the one before it as that was stored, in f16.
        kernel.check(
            {"x": x, "down": down, "up": up},
            {"hidden": hidden, "gates": gates, "y": x * gates},
            rtol=2 * ROUNDOFF["f16"],
            atol=1e-3,
        )


def test_mamba2_chunk_scan(device):
    batch, tokens, heads, groups, width, state, length = 2, 100, 4, 2, 24, 20, 72
    chunks = -(-tokens // length)
    steps = np.random.default_rng(0).uniform(0, 0.1, (batch, heads, chunks, length))
    dt, decay = rounded(steps, "f32"), rounded(-steps.cumsum(-1), "f32")
    cb = normal(batch, chunks, groups, length, length, dtype="bf16")
    x = normal(batch, tokens, heads, width, dtype="bf16")
    c = normal(batch, tokens, groups, state, dtype="bf16")
    states = normal(batch, chunks, heads, width, state, dtype="bf16")
    skip = normal(heads)

    y = x * skip[:, None]
    for b, t, h in np.ndindex(batch, tokens, heads):
        (i, m), g = divmod(t, length), h // (heads // groups)
        own = decay[b, h, i, m]
        mix = cb[b, i, g, m] * np.exp(own - decay[b, h, i]) * dt[b, h, i]
        y[b, t, h] += np.exp(own) * states[b, i, h] @ c[b, t, g]
        y[b, t, h] += mix[: m + 1] @ x[b, t - m : t + 1, h]

    # Both the mix and the result are rounded to bf16.
    device.load(PORTS / "mamba2_chunk_scan.cpp", S=state).check(
        {"cb": cb, "x": x, "dt": dt, "decay": decay, "c": c, "states": states, "skip": skip},
        {"y": y},
        rtol=ROUNDOFF["bf16"],
        atol=4e-3,
    )


@pytest.mark.parametrize("exclusive", [False, True])
def test_batched_attention(device, exclusive):
    q, k, v = (normal(3, 50, 16, dtype="f16", seed=seed) for seed in range(3))
    o = np.exp(log_softmax(q @ k.swapaxes(1, 2) / 4)) @ v
    unit = v / np.linalg.norm(v, axis=-1, keepdims=True)
    o -= exclusive * (o * unit).sum(-1, keepdims=True) * unit
    config = {"block_sizes": [2, 32, 32]}
    kernel = device.load(PORTS / "batched_attention.cpp", config, D=16, exclusive=exclusive)
    kernel.check({"q": q, "k": k, "v": v}, {"o": o}, atol=2e-3)


def test_jagged_tiles(device):
    offsets = offsets_of([3, 0, 40, 1, 17, 9])
    x, dense, bias = whole(70, 20), whole(6, 20, 24, seed=1), whole(6, 24, seed=2)
    parts = np.split(x, offsets[1:-1])
    filled = [part for part in parts if len(part)]
    sums = np.array([part.sum(0) for part in parts])
    means = sums / np.diff(offsets).clip(1)[:, None]
    cases = {
        "statistics": {"sums": sums, "means": means},
        "softmax": {"y": np.vstack([np.exp(log_softmax(part.T)).T for part in filled])},
        "layer_norm": {"y": np.vstack([(p - p.mean()) / np.sqrt(p.var() + 1e-6) for p in filled])},
        "dense_bmm": {"y": np.vstack([part @ dense[i] + bias[i] for i, part in enumerate(parts)])},
    }
    for name, expected in cases.items():
        kernel = device.load(f"../ports/jagged:jagged_{name}", D=20)
        inputs = {"x": x, "offsets": offsets, "dense": dense, "bias": bias}
        kernel.check(inputs, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["vanilla", "retention", "simple_gla", "mamba2_ssd", "gla"])
def test_linear_attention(device, kind):
    q, k, v = (normal(3, 40, 16, seed=seed) for seed in range(3))
    axes = {"vanilla": 0, "retention": 1, "gla": 3}.get(kind, 2)
    g = -np.abs(normal(*(3, 40, 16)[:axes], *[1] * (3 - axes), seed=3)) / 4 * (axes > 0)
    if kind == "mamba2_ssd":
        # Each token's step scales both its head's rate and its value.
        steps = np.abs(normal(3, 40, 1, seed=4))
        g, v = rounded(g[:, :1] * steps, "f32"), rounded(v * steps, "f32")
    state, o, decays = np.zeros((3, 16, 16)), [], np.exp(np.broadcast_to(g, k.shape))
    for t in range(40):
        state = state * decays[:, t, :, None] + k[:, t, :, None] * v[:, t, None, :]
        o.append(np.einsum("hk,hkv->hv", q[:, t], state))
    settings = {"K": 16, "decay_axes": axes}
    kernel = device.load(PORTS / "linear_attention.cpp", **settings)
    kernel.check({"q": q, "k": k, "v": v, "g": g}, {"o": np.stack(o, 1)}, atol=1e-3)


def test_split_k_barrier(device):
    a, b = whole(40, 100), whole(100, 50, seed=1)
    device.load(PORTS / "split_k_barrier.cpp").check({"a": a, "b": b}, {"c": a @ b})
