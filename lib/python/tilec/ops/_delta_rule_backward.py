"""The gradients of the gated delta rule, and the summaries that GPUs exchange."""

from collections.abc import Mapping
from typing import Any

from tilec.ops._custom_op import each_like, like, planned_op
from tilec.ops._delta_rule_plan import DTYPES, GATES, QKV, RATES, DeltaRule, fake_states
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import Signature

# Both ops start with these arguments of the forward pass.
TOKENS = ("q", "k", "v", "g", "beta", "A_log", "dt_bias", "cu_seqlens")
OPTIONS = ("scale", "l2norm", "beta_limit")
_SCHEMA = (
    "Tensor q, Tensor k, Tensor v, Tensor? g, Tensor? beta, Tensor? A_log, Tensor? dt_bias, "
    "Tensor? cu_seqlens, float? scale, bool l2norm, int beta_limit"
)
_TOKENS = Signature(DTYPES, **QKV, **GATES, **RATES, cu_seqlens="offset[N+1]?")
_DIFFERENTIATED = ("q", "k", "v", "g", "beta", "A_log", "dt_bias", "initial_state")


def _rule(plan: Plan, v_first: bool = False) -> DeltaRule:
    _TOKENS(*map(plan.named, TOKENS))
    named = {name: plan.named(name) for name in (*TOKENS, *OPTIONS)}
    return DeltaRule(plan, o=None, v_first=v_first, **named)


@planned_op(
    f"gated_delta_rule_backward({_SCHEMA}, bool v_first, Tensor? initial_state, Tensor do, "
    f"Tensor? dfinal_state) -> ({', '.join(['Tensor'] * len(_DIFFERENTIATED))})",
    lambda *arguments: each_like(*arguments[:7], arguments[-3]),
)
def _backward(plan: Plan, *given: Any) -> list[Operand | None]:
    *_, v_first, initial_state, do, dfinal_state = given
    rule = _rule(plan, v_first)
    settings, arguments = rule.of_tokens(packed=True)
    settings |= {
        "state_dtype": initial_state.dtype if initial_state else "f32",
        "has_initial_state": initial_state is not None,
        "has_final_state": dfinal_state is not None,
        "pieces": rule.pieces(),
    }
    arguments |= {
        "initial_state": initial_state and plan.packed(initial_state),
        "do": plan.aligned(plan.flatten(do)),
        "dfinal_state": dfinal_state and plan.packed(dfinal_state),
    }
    results: dict[str, Operand] = {}
    for name in _DIFFERENTIATED:
        if (taken := arguments.get(name)) is None:
            continue
        # The kernel also gives the gradients of a g and a beta that the caller left out.
        gradient = results[name] = plan.empty(do, (plan.named(name) or taken).shape, taken.dtype)
        arguments[f"d{name}"] = gradient if gradient.ndim == taken.ndim else plan.flatten(gradient)
    plan.launch("gated_delta_rule_backward", settings, arguments)
    return [plan.named(name) and results[name] for name in _DIFFERENTIATED]


def gradients(named: Mapping[str, Any], do: Any, dfinal_state: Any) -> dict[str, Any]:
    results = _backward(
        *[named[name] for name in (*TOKENS, *OPTIONS, "v_first", "initial_state")],
        *(do, dfinal_state if named["has_final_state"] else None),
    )
    return dict(zip(_DIFFERENTIATED, results, strict=True))


def _fake_summary(q: Any, k: Any, v: Any, *rest: Any) -> list[Any]:
    N, HV, K, V = fake_states(q, v, rest[4], False)
    return [like(v, (N, HV, V + K, K), "f32")]


@planned_op(f"gated_delta_rule_summary({_SCHEMA}, bool backward) -> Tensor", _fake_summary)
def summarise(plan: Plan, *given: Any) -> list[Operand]:
    """See kernels/gated_delta_rule_summary.cpp."""
    rule = _rule(plan)
    settings, arguments = rule.of_tokens(packed=True)
    settings |= {"backward": given[-1], "pieces": max(rule.pieces(), 1)}
    K, (HV, V) = rule.q.shape[3], rule.v.shape[2:]
    summary = plan.empty(rule.v, (rule.sequences, HV, V + K, K), "f32")
    plan.launch("gated_delta_rule_summary", settings, arguments | {"summary": summary})
    return [summary]
