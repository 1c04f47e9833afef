"""The definitions of the ops in plain PyTorch, whose gradients autograd finds in float64."""

import torch
from python.libraries import ROUNDOFF
from torch.nn.functional import pad, silu, softplus

_GENERATOR = torch.Generator().manual_seed(0)


def normal(device, shape, dtype="bfloat16", deviation=1):
    values = torch.empty(shape).normal_(0, deviation, generator=_GENERATOR)
    return values.to(device, getattr(torch, dtype))


def delta_rule_inputs(device, lead, heads, dtype="bfloat16", states=0, decay=0.02):
    H, HV, K, V = heads
    _GENERATOR.manual_seed(0)
    inputs = {
        "q": normal(device, (*lead, H, K), dtype, K**-0.5),
        "k": normal(device, (*lead, H, K), dtype, K**-0.5),
        "v": normal(device, (*lead, HV, V), dtype),
        "g": normal(device, (*lead, HV), "float32").sigmoid() * -2 * decay,
        "beta": normal(device, (*lead, HV), dtype).sigmoid(),
    }
    if states:
        inputs["initial_state"] = normal(device, (states, HV, K, V), "float32")
    return inputs


def delta_rule(q, k, v, g=None, beta=None, initial_state=None, spans=None, scale=None, **named):
    """Takes the keywords of FLA. `spans` are those of the sequences in a packed row."""
    (B, T, HV, V), K = v.shape, q.shape[3]
    is_v_first = named.get("state_v_first")
    o, finals = torch.zeros_like(v), []
    for n, (begin, end) in enumerate(spans or [(0, T)] * B):
        b = 0 if spans else n
        state = v.new_zeros(HV, K, V) if initial_state is None else initial_state[n]
        state = state.mT if is_v_first and initial_state is not None else state
        for t in range(begin, end):
            query, key = (x[b, t].repeat_interleave(HV // x.shape[2], 0) for x in (q, k))
            if named.get("use_qk_l2norm_in_kernel"):
                query, key = (x * (x.square().sum(1, True) + 1e-6).rsqrt() for x in (query, key))
            step = v.new_zeros(HV) if g is None else g[b, t]
            if named.get("use_gate_in_kernel"):
                step = -named["A_log"].exp() * softplus(step + named["dt_bias"])
            strength = v.new_ones(HV) if beta is None else beta[b, t]
            strength = strength.sigmoid() if named.get("use_beta_sigmoid_in_kernel") else strength
            state = state * step.exp()[:, None, None]
            residual = v[b, t] - torch.einsum("hk,hkv->hv", key, state)
            state = state + torch.einsum("hk,h,hv->hkv", key, strength, residual)
            o[b, t] = torch.einsum("hk,hkv->hv", query, state) * (scale or K**-0.5)
        finals.append(state.mT if is_v_first else state)
    return o, torch.stack(finals)


def convolved(x, weight, bias=None, initial_states=None, seq_idx=None, **named):
    S, kept = x.shape[2], weight.shape[1] - 1
    history = pad(x, (kept, 0)) if initial_states is None else torch.cat([initial_states, x], 2)
    ids = torch.zeros_like(x[:, :1]) if seq_idx is None else seq_idx[:, None].to(x.device)
    earlier = torch.cat([ids[..., :1]] * kept + [ids], 2)
    y = 0 if bias is None else bias[:, None]
    for j in range(kept + 1):
        sees = (earlier[..., j : j + S] == ids) & (ids >= 0)
        y = y + history[..., j : j + S].where(sees, 0) * weight[:, j, None]
    y = (silu(y) if named.get("activation") else y).where(ids >= 0, 0)
    return (y, history[..., S:]) if named.get("return_final_states") else y


def normalised(x, gate, weight, bias, eps, group_size, is_sigmoid, norm_before_gate):
    factor = 1 if gate is None else gate.sigmoid() if is_sigmoid else silu(gate)
    groups = (x if norm_before_gate else x * factor).unflatten(-1, (-1, group_size or x.shape[-1]))
    y = (groups * (groups.square().mean(-1, True) + eps).rsqrt()).flatten(-2)
    y = y * (1 if weight is None else weight) + (0 if bias is None else bias)
    return y * factor if norm_before_gate else y


def results_and_gradients(function, inputs, weights=None):
    """The gradients are of a weighted sum of the results. By default the weights are drawn."""
    inputs = {name: x.detach().requires_grad_() for name, x in inputs.items()}
    results = function(**inputs)
    results = [results] if torch.is_tensor(results) else list(results)
    weights = weights or [normal(x.device, x.shape, str(x.dtype)[6:]) for x in results]
    gradients = torch.autograd.grad(results, list(inputs.values()), weights)
    named = {f"result {i}": x.detach() for i, x in enumerate(results)}
    return named | dict(zip(inputs, gradients, strict=True)), weights


def check_gradients(function, definition, inputs):
    """Each error must be within two roundoffs of the first input's dtype, in the mean of squares.

    f32 has the bound of products that are split in two bf16 parts.
    """
    actual, weights = results_and_gradients(function, inputs)
    widened = {name: x.cpu().double() for name, x in inputs.items()}
    expected, _ = results_and_gradients(definition, widened, [x.cpu().double() for x in weights])
    bound = 2 * max(ROUNDOFF[str(next(iter(inputs.values())).dtype)[6:]], 2**-16)
    for name, right in expected.items():
        assert name not in inputs or actual[name].dtype == inputs[name].dtype
        own = max(bound, ROUNDOFF[str(actual[name].dtype)[6:]])
        assert (actual[name].cpu() - right).norm() <= own * right.norm(), name
    return actual
