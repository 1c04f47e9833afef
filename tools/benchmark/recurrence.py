"""Gated DeltaNet's definition, token by token, and valid inputs for it. Needs only NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmark.ops import Tensors

# Under "forgetful" the state is gone at once, and otherwise it lives across chunks, as in a trained
# model. "correlated" keys have a cosine of a half, so that a chunk's tokens depend on one another.
KINDS = ("forgetful", "correlated", "model")


def sample(lengths: Sequence[int], H: int, HV: int, K: int, V: int, kind: str) -> Tensors:
    """In the order of the kernel's arguments, and not yet rounded to their dtypes."""
    random = np.random.default_rng([H, HV, K, V, *lengths])
    T = sum(lengths)

    def normal(*shape: int) -> Any:
        return random.standard_normal(shape, np.float32)

    keys, noise = normal(T, H, K) + (kind == "correlated"), normal(T, HV)
    return {
        "q": normal(T, H, K),
        "k": keys / np.linalg.norm(keys, axis=-1, keepdims=True),
        "v": normal(T, HV, V),
        "g": -abs(noise).cumsum(0) if kind == "forgetful" else -np.logaddexp(0, -noise - 5),
        "beta": 1 / (1 + np.exp(-normal(T, HV))),
        "cu_seqlens": np.cumsum([0, *lengths], dtype=np.int32),
        "initial_state": normal(len(lengths), HV, K, V),
    }


def run(inputs: dict[str, Any], scale: float | None = None) -> dict[str, Any]:
    """Gives o and final_state, in the inputs' precision. They may be NumPy's or PyTorch's."""
    q, k, v, beta = (inputs[name] for name in ("q", "k", "v", "beta"))
    decays, offsets = np.e ** inputs["g"], inputs["cu_seqlens"].tolist()
    key_heads = [head * k.shape[1] // v.shape[1] for head in range(v.shape[1])]
    q, k = q[:, key_heads] * (q.shape[2] ** -0.5 if scale is None else scale), k[:, key_heads]
    o, states = v * np.nan, inputs["initial_state"] * 1
    for n, state in enumerate(states):
        for t in range(int(offsets[n]), int(offsets[n + 1])):
            state *= decays[t, :, None, None]
            residual = v[t, :, None] - k[t, :, None] @ state
            state += k[t, :, :, None] * (beta[t, :, None, None] * residual)
            o[t] = (q[t, :, None] @ state)[:, 0]
    return {"o": o, "final_state": states}


def relative_error(actual: Any, expected: Any) -> float:
    """The root mean square of the difference, over that of `expected`."""
    return float((((actual - expected) ** 2).sum() / (expected**2).sum()) ** 0.5)
