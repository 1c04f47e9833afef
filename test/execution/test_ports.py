"""Kernels that compute what ten of Helion's examples do, written from the docs alone."""

from pathlib import Path

import numpy as np
from execution.formats import ROUNDOFF, normal, rounded

PORTS = Path(__file__).resolve().parent / "ports"


def offsets_of(lengths):
    return np.cumsum([0, *lengths])


def log_softmax(x):
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def test_bmm(device):
    a, b = normal(3, 130, 75, dtype="f16"), normal(3, 75, 37, dtype="f16")
    device.load(PORTS / "bmm.cpp").check(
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
