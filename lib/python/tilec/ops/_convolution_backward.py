"""The gradients of the causal convolution."""

from collections.abc import Mapping
from typing import Any

from tilec.ops._convolution_plan import fake_like, filter_for, is_channel_last, new_like
from tilec.ops._custom_op import each_like, planned_op
from tilec.ops._plan import Operand, Plan


@planned_op(
    "causal_conv1d_backward(Tensor x, Tensor weight, Tensor? bias, Tensor? initial_states, "
    "Tensor? seq_idx, bool silu, Tensor dy, Tensor? dfinal_states) "
    "-> (Tensor, Tensor, Tensor, Tensor)",
    lambda x, weight, bias, initial, *_: [
        fake_like(x),
        *each_like(weight, bias),
        None if initial is None else fake_like(x, initial.shape[2]),
    ],
)
def _backward(
    plan: Plan,
    x: Operand,
    weight: Operand,
    bias: Operand | None,
    initial_states: Operand | None,
    seq_idx: Operand | None,
    silu: bool,
    dy: Operand,
    dfinal_states: Operand | None,
) -> list[Operand | None]:
    channel_last = is_channel_last(x.strides)

    def turned(array: Operand) -> Operand:
        return array.swapaxes(1, 2) if channel_last else array

    dx, dinitial = new_like(plan, x), initial_states and new_like(plan, x, initial_states.shape[2])
    dweight, dbias = (each and plan.empty(each, each.shape, each.dtype) for each in (weight, bias))
    settings, arguments = filter_for(plan, x, weight, bias, silu)
    settings |= {
        "channel_last": channel_last,
        "has_seq_idx": seq_idx is not None,
        "has_initial_state": initial_states is not None,
        "has_final_state": dfinal_states is not None,
    }
    inputs = {"x": x, "dy": dy, "initial_state": initial_states, "dfinal_state": dfinal_states}
    arguments |= {name: each and plan.aligned(turned(each)) for name, each in inputs.items()}
    arguments |= {
        **{"seq_idx": seq_idx and plan.offsets(seq_idx), "dweight": dweight, "dbias": dbias},
        **{"dx": turned(dx), "dinitial_state": dinitial and turned(dinitial)},
    }
    plan.launch("causal_conv1d_backward", settings, arguments)
    return [dx, dweight, dbias, dinitial]


def gradients(named: Mapping[str, Any], dy: Any, dfinal_states: Any = None) -> dict[str, Any]:
    """Also of the float32 op, which has only the first three arguments."""
    names = "x", "weight", "bias", "initial_states"
    results = _backward(
        *[named.get(name) for name in (*names, "seq_idx")],
        *(named.get("silu", False), dy),
        dfinal_states if named.get("return_final_states") else None,
    )
    return dict(zip(names, results, strict=True))
