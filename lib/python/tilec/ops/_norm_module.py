"""The gated RMSNorm as the module of vLLM and SGLang."""

from typing import Any

import torch

from tilec.ops._norm import is_sigmoid, normalise


class GatedNorm(torch.nn.Module):  # type: ignore[misc]
    """The two servers differ in the default of `norm_before_gate`, which a subclass gives."""

    _norm_before_gate: bool

    def __init__(
        self,
        hidden_size: int,
        eps: float = 1e-5,
        group_size: int | None = None,
        norm_before_gate: bool | None = None,
        device: Any = None,
        dtype: Any = None,
        activation: str = "swish",
    ) -> None:
        super().__init__()
        self.eps, self.group_size, self.activation = eps, group_size, activation
        self.norm_before_gate = (
            self._norm_before_gate if norm_before_gate is None else bool(norm_before_gate)
        )
        self.weight = torch.nn.Parameter(torch.ones(hidden_size, device=device, dtype=dtype))
        self.register_parameter("bias", None)

    def forward(self, x: Any, z: Any = None) -> Any:
        options = float(self.eps), self.group_size, is_sigmoid(self.activation)
        return normalise(x, z, self.weight, self.bias, *options, self.norm_before_gate)[0]
