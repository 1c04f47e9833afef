"""The gated RMSNorm that follows a Gated DeltaNet, with the function of FLA."""

from collections.abc import Mapping
from typing import Any

from tilec._arrays import Array
from tilec.ops._custom_op import each_like, like, planned_op
from tilec.ops._errors import ArgumentError, refuse
from tilec.ops._plan import Operand, Plan
from tilec.ops._signature import FLOATS, Signature

_DTYPES = dict.fromkeys(["dtype", "gate", "weight_dtype"], FLOATS)
_ROWS = Signature(
    _DTYPES,
    x="dtype[..., N]",
    gate="gate[..., N]?",
    weight="weight_dtype[N]?",
    bias="weight_dtype[N]?",
)


def is_sigmoid(activation: str) -> bool:
    if activation not in ("swish", "silu", "sigmoid"):
        raise ArgumentError(
            f"argument 'activation' is {activation!r}, expected 'swish', 'silu' or 'sigmoid'"
        )
    return activation == "sigmoid"


_SCHEMA = (
    "Tensor x, Tensor? gate, Tensor? weight, Tensor? bias, float eps, int? group_size, "
    "bool sigmoid, bool norm_before_gate"
)


class _Groups:
    """Views the arguments of `_SCHEMA` as kernels/rms_norm_gated.h takes them."""

    def __init__(self, plan: Plan) -> None:
        x, gate, weight, bias, eps, group_size, sigmoid, norm_before_gate = plan.arguments[:8]
        _, known = _ROWS(x, gate, weight, bias)
        if gate and gate.shape != x.shape:
            raise ArgumentError(
                f"the gate has shape {list(gate.shape)}, but 'x' has {list(x.shape)}"
            )
        N = known["N"] if group_size is None else group_size
        if N < 1 or known["N"] % N:
            raise ArgumentError(f"argument 'group_size' is {N}, expected a divisor of {known['N']}")
        # Heads that are columns of a wider projection keep their axis, and are read in place.
        self.by_heads = known["N"] == N and x.ndim > 2
        self.plan, self.N, self.G = plan, N, x.shape[-2] if self.by_heads else known["N"] // N

        def of_groups(vector: Operand) -> Operand:
            return plan.packed(vector).restrided((self.G, N), (0 if self.by_heads else N, 1))

        self.settings = {
            **{"N": N, "dtype": x.dtype, "sigmoid": sigmoid, "norm_before_gate": norm_before_gate},
            **{"gate_dtype": known.get("gate", x.dtype), "has_gate": gate is not None},
            "weight_dtype": known.get("weight_dtype", x.dtype),
            **{"has_weight": weight is not None, "has_bias": bias is not None},
        }
        self.arguments = {
            "x": plan.aligned(self.of(x)),
            "gate": gate and plan.aligned(self.of(gate)),
            "weight": weight and of_groups(weight),
            "bias": bias and of_groups(bias),
            "eps": eps,
        }

    def of(self, rows: Operand) -> Operand:
        rows = rows if self.by_heads else rows.unflatten(rows.ndim - 1, self.G, self.N)
        rows = rows.unflatten(0, 1, self.G) if rows.ndim == 2 else rows
        while rows.ndim > 3:
            rows = self.plan.flatten(rows)
        return rows


@planned_op(
    f"rms_norm_gated_backward({_SCHEMA}, Tensor dy) -> (Tensor, Tensor, Tensor, Tensor)",
    lambda *arguments: each_like(*arguments[:4]),
)
def _backward(plan: Plan, *given: Any) -> list[Operand | None]:
    groups = _Groups(plan)
    dx, dgate, dweight, dbias = results = [x and plan.empty(x, x.shape, x.dtype) for x in given[:4]]
    weights = 1 if groups.by_heads else groups.G
    arguments = {
        "dy": plan.aligned(groups.of(given[-1])),
        **{"dx": groups.of(dx), "dgate": dgate and groups.of(dgate)},
        "dweight": dweight and dweight.unflatten(0, weights, groups.N),
        "dbias": dbias and dbias.unflatten(0, weights, groups.N),
    }
    settings = groups.settings | {"shares_weight": groups.by_heads}
    plan.launch("rms_norm_gated_backward", settings, groups.arguments | arguments)
    return results


def _gradients(named: Mapping[str, Any], dy: Any) -> dict[str, Any]:
    return dict(zip(("x", "gate", "weight", "bias"), _backward(*named.values(), dy), strict=True))


@planned_op(f"rms_norm_gated({_SCHEMA}) -> Tensor", lambda x, *_: [like(x)], _gradients)
def normalise(plan: Plan, x: Operand, *_: Any) -> list[Operand]:
    groups = _Groups(plan)
    y = plan.empty(x, x.shape, x.dtype)
    plan.launch("rms_norm_gated", groups.settings, groups.arguments | {"y": groups.of(y)})
    return [y]


def rms_norm_gated(
    x: Array,
    g: Array,
    weight: Array | None,
    bias: Array | None = None,
    activation: str = "swish",
    residual: Array | None = None,
    prenorm: bool = False,
    residual_in_fp32: bool = False,
    eps: float = 1e-6,
) -> Array:
    """Normalises the last axis of x, applies weight and bias, and multiplies by activation(g)."""
    if residual is not None or prenorm:
        refuse({"residual": residual, "prenorm": bool(prenorm)})
    y: Array = normalise(x, g, weight, bias, float(eps), None, is_sigmoid(activation), True)[0]
    return y
