"""What the serving ops compute for one sequence, in NumPy's float64."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_decay(a, A_log, dt_bias):
    return -np.exp(A_log) * np.logaddexp(0, a + dt_bias)


def delta_rule(q, k, v, g, beta, state, l2norm=True):
    """Takes tokens [T, ...] and a state [HV, K, V]. Gives o, and the state after 0 to T tokens."""
    if l2norm:
        q, k = (x / np.sqrt((x * x).sum(-1, keepdims=True) + 1e-6) for x in (q, k))
    q, k = (x.repeat(v.shape[1] // x.shape[1], 1) for x in (q, k))
    o, states = np.empty_like(v), [state]
    for t in range(len(v)):
        state = state * np.exp(g[t, :, None, None])
        residual = v[t] - np.einsum("hk,hkv->hv", k[t], state)
        state = state + np.einsum("hk,h,hv->hkv", k[t], beta[t], residual)
        o[t] = np.einsum("hk,hkv->hv", q[t], state) * q.shape[2] ** -0.5
        states.append(state)
    return o, np.array(states)


def convolved(history, weight, bias=0, silu=False):
    """The last two axes are channels and tokens, of which the first W - 1 precede the output's."""
    width = weight.shape[1]
    length = history.shape[-1] - width + 1
    y = sum(history[..., j : j + length] * weight[:, j, None] for j in range(width))
    y = y + np.reshape(bias, (-1, 1))
    return y * sigmoid(y) if silu else y
