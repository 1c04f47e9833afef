"""The shipped ops, on arrays of PyTorch, CuPy or NumPy, of any strides and alignment.

With PyTorch they run as custom ops, so torch.compile can trace them. None has a derivative.
"""

from tilec.ops._chunk_steps import gdn_chunk_fwd_h, gdn_chunk_fwd_o, gdn_recompute_w_u
from tilec.ops._convolution import causal_conv1d, causal_conv1d_fn, causal_conv1d_update
from tilec.ops._delta_rule import (
    chunk_gated_delta_rule,
    fused_recurrent_gated_delta_rule,
    gated_delta_rule_step,
)
from tilec.ops._quantization import fp8_quant, per_token_group_quant_fp8

__all__ = [
    "causal_conv1d",
    "causal_conv1d_fn",
    "causal_conv1d_update",
    "chunk_gated_delta_rule",
    "fp8_quant",
    "fused_recurrent_gated_delta_rule",
    "gated_delta_rule_step",
    "gdn_chunk_fwd_h",
    "gdn_chunk_fwd_o",
    "gdn_recompute_w_u",
    "per_token_group_quant_fp8",
]
