"""The five ops: their shapes, valid inputs, float64 references and tolerance. Needs only NumPy.

op = OPS["gdn_chunk_fwd_o"]
inputs = op.inputs((1, 65, 2, 64, 64), "model")
expected = op.reference((1, 65, 2, 64, 64), inputs)
assert tolerance_used(actual, expected["o"]) <= 1
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
# By name, in the order that the kernel declares them.
Tensors = dict[str, Array]

CHUNK = 64
E4M3_MAX = 448.0
LEAST_GROUP_MAX = 1e-10
TOLERANCE = 1e-3
# Under "contest" the state is forgotten at once, and exp(g[i] - g[j]) overflows above the diagonal.
# Under "model" the state lives across chunks, as in a trained model.
DECAYS = ("contest", "model")


@dataclass(frozen=True)
class Op:
    name: str
    size_names: tuple[str, ...]
    ranked_shapes: tuple[Shape, ...]
    other_timed_shapes: tuple[Shape, ...]
    untimed_shapes: tuple[Shape, ...]
    # No config table has a row for these.
    unlisted_shapes: tuple[Shape, ...]
    # The kinds of input to check with. An op without gates has just one.
    decays: tuple[str, ...]
    sample: Callable[[Shape, str, np.random.Generator], Tensors]
    compute: Callable[[Shape, Tensors], Tensors]
    output_shapes: Callable[[Shape], dict[str, Shape]]

    @property
    def timed_shapes(self) -> tuple[Shape, ...]:
        return self.ranked_shapes + self.other_timed_shapes

    @property
    def all_shapes(self) -> tuple[Shape, ...]:
        return self.timed_shapes + self.untimed_shapes

    def sizes(self, shape: Shape) -> dict[str, int]:
        return dict(zip(self.size_names, shape, strict=True))

    def settings(self, shape: Shape) -> str:
        """The shape as `tilec --set` takes it, with the option that docs/ops.md advises for it."""
        known = self.sizes(shape)
        if self.name == "gdn_chunk_fwd_h":
            B, T, H, K, V = shape
            known |= {"pieces": 8} if T >= 2048 and B * H * V <= 256 and K <= 128 else {}
        return ",".join(f"{name}={value}" for name, value in known.items())

    def inputs(self, shape: Shape, decay: str = "model", seed: int = 0) -> Tensors:
        """Valid inputs: dense, float32, and the same for the same seed."""
        if decay not in DECAYS:
            raise ValueError(f"the decay must be one of {', '.join(DECAYS)}, not {decay!r}")
        sampled = self.sample(shape, decay, np.random.default_rng(seed))
        return {name: np.ascontiguousarray(x, np.float32) for name, x in sampled.items()}

    def reference(self, shape: Shape, inputs: Mapping[str, Array]) -> Tensors:
        """The outputs, worked out in float64."""
        return self.compute(shape, {name: x.astype(np.float64) for name, x in inputs.items()})


def tolerance_used(actual: Array, expected: Array) -> float:
    """The worst element's error over `1e-3 + 1e-3 * |expected|`: right is at most 1.

    It is infinite if either side holds a NaN or an infinity.
    """
    if actual.shape != expected.shape:
        raise ValueError(f"the output has shape {actual.shape}, expected {expected.shape}")
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    worst = 0.0
    # In blocks, so that the temporaries stay in the cache.
    block = 1 << 14
    with np.errstate(invalid="ignore"):
        for start in range(0, actual.size, block):
            wanted = expected[start : start + block]
            error = np.abs(actual[start : start + block] - wanted) / (1 + np.abs(wanted))
            worst = np.maximum(worst, error.max())
    return float("inf") if np.isnan(worst) else float(worst) / TOLERANCE


def _normal(rng: np.random.Generator, *shape: int) -> Array:
    return rng.standard_normal(shape, np.float32)


def _sample_conv(shape: Shape, _decay: str, rng: np.random.Generator) -> Tensors:
    B, D, S, W = shape
    return {"x": _normal(rng, B, D, S), "weight": _normal(rng, D, W), "bias": _normal(rng, D)}


def _conv(shape: Shape, t: Tensors) -> Tensors:
    _, _, S, W = shape
    padded = np.pad(t["x"], ((0, 0), (0, 0), (W - 1, 0)))
    taps = (padded[..., j : j + S] * t["weight"][:, j, None] for j in range(W))
    return {"y": sum(taps, t["bias"][:, None])}


def _sample_quant(shape: Shape, _decay: str, rng: np.random.Generator) -> Tensors:
    return {"x": _normal(rng, *shape[:2])}


def _quant(shape: Shape, t: Tensors) -> Tensors:
    T, H, G = shape
    groups = t["x"].reshape(T, H // G, G)
    scales = np.maximum(np.abs(groups).max(-1), LEAST_GROUP_MAX) / E4M3_MAX
    quantized = np.clip(groups / scales[..., None], -E4M3_MAX, E4M3_MAX)
    return {"x_q": quantized.reshape(T, H), "x_s": scales}


def _chunk_count(tokens: int) -> int:
    return -(-tokens // CHUNK)


def _to_chunks(x: Array) -> Array:
    """[B, T, H, N] as [B, chunks, H, 64, N], with zeros past T."""
    B, T, H, N = x.shape
    padded = np.pad(x, ((0, 0), (0, -T % CHUNK), (0, 0), (0, 0)))
    return padded.reshape(B, _chunk_count(T), CHUNK, H, N).swapaxes(2, 3)


def _from_chunks(x: Array, tokens: int) -> Array:
    B, chunks, H, _, N = x.shape
    return x.swapaxes(2, 3).reshape(B, chunks * CHUNK, H, N)[:, :tokens]


def _gate_chunks(g: Array) -> Array:
    """[B, T, H] as [B, chunks, H, 64, 1]. Past T nothing more decays."""
    tokens = g.shape[1]
    return _to_chunks(g[:, np.minimum(np.arange(tokens + -tokens % CHUNK), tokens - 1), :, None])


def _causal_decay(gates: Array) -> Array:
    """exp(g[i] - g[j]) for j <= i, and zero above the diagonal."""
    decay: Array = np.exp(np.tril(gates - gates.swapaxes(-1, -2)))
    return np.tril(decay)


def _sample_recompute(shape: Shape, decay: str, rng: np.random.Generator) -> Tensors:
    B, T, H, K, V = shape
    k = _normal(rng, B, T, H, K) / np.sqrt(K)
    v = _normal(rng, B, T, H, V)
    beta = 1 / (1 + np.exp(-_normal(rng, B, T, H)))
    noise = _normal(rng, B, T, H, 1).astype(np.float64)
    log_decay = -np.abs(noise).cumsum(1) if decay == "contest" else -np.logaddexp(0, -(noise + 5))
    g = _from_chunks(_to_chunks(log_decay).cumsum(3), T)[..., 0].astype(np.float32)

    keys = _to_chunks(k.astype(np.float64))
    lower = _to_chunks(beta[..., None]) * (keys @ keys.swapaxes(-1, -2))
    lower *= _causal_decay(_gate_chunks(g.astype(np.float64)))
    transform = np.linalg.inv(np.eye(CHUNK) + np.tril(lower, -1))
    return {"k": k, "v": v, "beta": beta, "A": _from_chunks(transform, T), "g": g}


def _recompute(shape: Shape, t: Tensors) -> Tensors:
    transform, beta = _to_chunks(t["A"]), t["beta"][..., None]
    w = transform @ _to_chunks(t["k"] * (beta * np.exp(t["g"])[..., None]))
    u = transform @ _to_chunks(t["v"] * beta)
    return {"w": _from_chunks(w, shape[1]), "u": _from_chunks(u, shape[1])}


def _sample_fwd_h(shape: Shape, decay: str, rng: np.random.Generator) -> Tensors:
    earlier = _sample_recompute(shape, decay, rng)
    return {"k": earlier["k"], **_recompute(shape, earlier), "g": earlier["g"]}


def _fwd_h(shape: Shape, t: Tensors) -> Tensors:
    B, T, H, K, V = shape
    k, w, u, g = _to_chunks(t["k"]), _to_chunks(t["w"]), _to_chunks(t["u"]), _gate_chunks(t["g"])
    h, v_new = np.empty((B, _chunk_count(T), H, K, V)), np.empty(u.shape)
    state = np.zeros((B, H, K, V))
    for c in range(_chunk_count(T)):
        h[:, c] = state
        v_new[:, c] = u[:, c] - w[:, c] @ state
        last = g[:, c, :, -1:]
        gated = v_new[:, c] * np.exp(last - g[:, c])
        state = state * np.exp(last) + k[:, c].swapaxes(-1, -2) @ gated
    return {"h": h, "v_new": _from_chunks(v_new, T)}


def _sample_fwd_o(shape: Shape, decay: str, rng: np.random.Generator) -> Tensors:
    earlier = _sample_fwd_h(shape, decay, rng)
    states = _fwd_h(shape, earlier)
    q = _normal(rng, *shape[:4])
    return {
        "q": q,
        "k": earlier["k"],
        "v_new": states["v_new"],
        "h": states["h"],
        "g": earlier["g"],
    }


def _fwd_o(shape: Shape, t: Tensors) -> Tensors:
    _, T, _, K, _ = shape
    q, g = _to_chunks(t["q"]), _gate_chunks(t["g"])
    scores = (q @ _to_chunks(t["k"]).swapaxes(-1, -2)) * _causal_decay(g)
    o = scores @ _to_chunks(t["v_new"]) + (q @ t["h"]) * np.exp(g)
    return {"o": _from_chunks(o / np.sqrt(K), T)}


def _delta_net_op(
    name: str,
    sample: Callable[[Shape, str, np.random.Generator], Tensors],
    compute: Callable[[Shape, Tensors], Tensors],
    output_shapes: Callable[[int, int, int, int, int], dict[str, Shape]],
) -> Op:
    return Op(
        name,
        ("B", "T", "H", "K", "V"),
        ranked_shapes=((1, 64, 1, 64, 64), (2, 512, 3, 64, 64), (2, 1024, 3, 64, 64)),
        other_timed_shapes=(
            (3, 1024, 4, 100, 100),
            (4, 1024, 4, 128, 128),
            (2, 1536, 4, 128, 128),
            (4, 2048, 8, 64, 64),
        ),
        untimed_shapes=(
            (1, 64, 2, 64, 64),
            (2, 128, 4, 64, 64),
            (1, 256, 4, 64, 128),
            (1, 64, 1, 128, 128),
            (2, 128, 2, 100, 100),
            (2, 65, 2, 64, 64),
            (2, 200, 3, 64, 64),
        ),
        unlisted_shapes=(
            (1, 128, 1, 64, 64),
            (1, 2048, 4, 64, 64),
            (2, 1024, 8, 128, 128),
            (2, 768, 2, 96, 96),
        ),
        decays=DECAYS,
        sample=sample,
        compute=compute,
        output_shapes=lambda shape: output_shapes(*shape),
    )


OPS = {
    op.name: op
    for op in (
        Op(
            "causal_conv1d",
            ("B", "D", "S", "W"),
            ranked_shapes=((1, 1536, 2048, 4), (1, 2560, 2048, 4), (1, 2560, 4096, 4)),
            other_timed_shapes=((1, 768, 512, 4), (1, 768, 2048, 4)),
            untimed_shapes=(
                (1, 64, 64, 4),
                (2, 128, 128, 4),
                (1, 256, 256, 3),
                (1, 128, 64, 8),
                (4, 64, 128, 4),
            ),
            unlisted_shapes=(
                (1, 2560, 2047, 4),
                (8, 4096, 100, 4),
                (2, 1024, 3000, 4),
                (4, 512, 640, 3),
            ),
            decays=("model",),
            sample=_sample_conv,
            compute=_conv,
            output_shapes=lambda shape: {"y": shape[:3]},
        ),
        Op(
            "fp8_quant",
            ("T", "H", "G"),
            ranked_shapes=((256, 4096, 128), (256, 8192, 128), (4096, 7168, 128)),
            other_timed_shapes=((16, 4096, 128),),
            untimed_shapes=(
                (1, 256, 64),
                (4, 512, 128),
                (16, 1024, 64),
                (1, 4096, 128),
                (8, 4096, 128),
            ),
            unlisted_shapes=((1000, 5120, 128), (64, 2048, 64), (32, 7168, 128), (2048, 4096, 64)),
            decays=("model",),
            sample=_sample_quant,
            compute=_quant,
            output_shapes=lambda shape: {"x_q": shape[:2], "x_s": (shape[0], shape[1] // shape[2])},
        ),
        _delta_net_op(
            "gdn_recompute_w_u",
            _sample_recompute,
            _recompute,
            lambda B, T, H, K, V: {"w": (B, T, H, K), "u": (B, T, H, V)},
        ),
        _delta_net_op(
            "gdn_chunk_fwd_h",
            _sample_fwd_h,
            _fwd_h,
            lambda B, T, H, K, V: {"h": (B, _chunk_count(T), H, K, V), "v_new": (B, T, H, V)},
        ),
        _delta_net_op(
            "gdn_chunk_fwd_o",
            _sample_fwd_o,
            _fwd_o,
            lambda B, T, H, K, V: {"o": (B, T, H, V)},
        ),
    )
}
