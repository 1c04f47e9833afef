"""Gated DeltaNet's definition, token by token, and valid inputs for it. Needs only NumPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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


# A constant, or an interval from which each token draws its own.
Range = float | tuple[float, float]


class Ranges(NamedTuple):
    """How large each input is."""

    key_norm: Range
    values: float
    beta: Range
    g: Range
    # In units of `values`.
    state: float = 0
    correlated: bool = False


def draws(T: int, H: int = 2, HV: int = 4, K: int = 128, V: int = 128) -> Tensors:
    """The random numbers of one sequence, for `with_ranges`."""
    drawn = sample([T], H, HV, K, V, "model")
    random = np.random.default_rng(T)
    return drawn | {
        "correlated": sample([T], H, HV, K, V, "correlated")["k"],
        # A tenth of these are zero, so that some keys are.
        "key_norm": np.maximum(0, 1 - random.random((T, H, 1), np.float32) / 0.9),
        "beta": random.random((T, HV), np.float32),
        "g": random.random((T, HV), np.float32),
    }


def with_ranges(drawn: dict[str, Any], ranges: Ranges) -> dict[str, Any]:
    """Inputs as `sample` gives them. The draws may be NumPy's or PyTorch's."""

    def within(name: str) -> Any:
        limits = getattr(ranges, name)
        low, width = (
            (limits[0], limits[1] - limits[0]) if isinstance(limits, tuple) else (limits, 0)
        )
        return low + width * drawn[name]

    return {
        "q": drawn["q"],
        "k": drawn["correlated" if ranges.correlated else "k"] * within("key_norm"),
        "v": drawn["v"] * ranges.values,
        "g": within("g"),
        "beta": within("beta"),
        "cu_seqlens": drawn["cu_seqlens"],
        "initial_state": drawn["initial_state"] * (ranges.values * ranges.state),
    }


def normalised(inputs: dict[str, Any]) -> dict[str, Any]:
    """With q and k as `l2norm` makes them."""
    return inputs | {
        x: inputs[x] / ((inputs[x] ** 2).sum(-1) + 1e-6)[..., None] ** 0.5 for x in "qk"
    }


def run(inputs: dict[str, Any], scale: float | None = None) -> dict[str, Any]:
    """Gives o and final_state, in the inputs' precision. They may be NumPy's or PyTorch's."""
    q, k, v, beta = (inputs[name] for name in ("q", "k", "v", "beta"))
    decays, offsets = np.e ** inputs["g"], inputs["cu_seqlens"].tolist()
    key_heads = [head * k.shape[1] // v.shape[1] for head in range(v.shape[1])]
    q, k = q[:, key_heads] * (q.shape[2] ** -0.5 if scale is None else scale), k[:, key_heads]
    o, states = v * 1, inputs["initial_state"] * 1
    o[:] = 0
    for n, state in enumerate(inputs["initial_state"]):
        for t in range(int(offsets[n]), int(offsets[n + 1])):
            state = state * decays[t, :, None, None]
            residual = v[t, :, None] - k[t, :, None] @ state
            state = state + k[t, :, :, None] * (beta[t, :, None, None] * residual)
            o[t] = (q[t, :, None] @ state)[:, 0]
        states[n] = state
    return {"o": o, "final_state": states}


def relative_error(actual: Any, expected: Any) -> float:
    """The root mean square of the difference, over that of `expected`."""
    return float((((actual - expected) ** 2).sum() / (expected**2).sum()) ** 0.5)
