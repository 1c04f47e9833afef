"""The gated RMSNorm that follows a Gated DeltaNet, with the function of FLA."""

from tilec._arrays import Array
from tilec.ops._custom_op import like, planned_op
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


@planned_op(
    "rms_norm_gated(Tensor x, Tensor? gate, Tensor? weight, Tensor? bias, float eps, "
    "int? group_size, bool sigmoid, bool norm_before_gate) -> Tensor",
    lambda x, *_: [like(x)],
)
def normalise(
    plan: Plan,
    x: Operand,
    gate: Operand | None,
    weight: Operand | None,
    bias: Operand | None,
    eps: float,
    group_size: int | None,
    sigmoid: bool,
    norm_before_gate: bool,
) -> list[Operand]:
    _, known = _ROWS(x, gate, weight, bias)
    if gate and gate.shape != x.shape:
        raise ArgumentError(f"the gate has shape {list(gate.shape)}, but 'x' has {list(x.shape)}")
    N = known["N"] if group_size is None else group_size
    if N < 1 or known["N"] % N:
        raise ArgumentError(f"argument 'group_size' is {N}, expected a divisor of {known['N']}")
    # Heads that are columns of a wider projection keep their axis, and are read in place.
    by_heads = known["N"] == N and x.ndim > 2
    G = x.shape[-2] if by_heads else known["N"] // N

    def grouped(rows: Operand) -> Operand:
        rows = rows if by_heads else rows.unflatten(rows.ndim - 1, G, N)
        rows = rows.unflatten(0, 1, G) if rows.ndim == 2 else rows
        while rows.ndim > 3:
            rows = plan.flatten(rows)
        return rows

    def of_groups(vector: Operand) -> Operand:
        return plan.packed(vector).restrided((G, N), (0 if by_heads else N, 1))

    y = plan.empty(x, x.shape, x.dtype)
    settings = {
        **{"N": N, "dtype": x.dtype, "sigmoid": sigmoid, "norm_before_gate": norm_before_gate},
        **{"gate_dtype": known.get("gate", x.dtype), "has_gate": gate is not None},
        **{"weight_dtype": known.get("weight_dtype", x.dtype), "has_weight": weight is not None},
        "has_bias": bias is not None,
    }
    arguments = {
        "x": plan.aligned(grouped(x)),
        "gate": gate and plan.aligned(grouped(gate)),
        "weight": weight and of_groups(weight),
        "bias": bias and of_groups(bias),
        "eps": eps,
        "y": grouped(y),
    }
    plan.launch("rms_norm_gated", settings, arguments)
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
