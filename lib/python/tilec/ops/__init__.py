"""The shipped ops, on arrays of PyTorch, CuPy or NumPy, of any strides and alignment.

torch.compile can trace them, as custom ops. Those that train a model have gradients. The modules
`vllm`, `sglang` and `transformers` have the same ops as those libraries call them.
"""

from tilec.ops._chunk_steps import gdn_chunk_fwd_h, gdn_chunk_fwd_o, gdn_recompute_w_u
from tilec.ops._convolution import (
    causal_conv1d,
    causal_conv1d_fn,
    causal_conv1d_update,
    causal_conv1d_varlen_states,
)
from tilec.ops._delta_rule import (
    chunk_gated_delta_rule,
    fused_recurrent_gated_delta_rule,
    gated_delta_rule_step,
)
from tilec.ops._distributed import build_cp_context
from tilec.ops._invariance import set_batch_invariant
from tilec.ops._kernels import use_folder
from tilec.ops._norm import rms_norm_gated
from tilec.ops._quantization import fp8_quant, per_token_group_quant_fp8
from tilec.ops._warm_up import warm_up

__all__ = [
    "build_cp_context",
    "causal_conv1d",
    "causal_conv1d_fn",
    "causal_conv1d_update",
    "causal_conv1d_varlen_states",
    "chunk_gated_delta_rule",
    "fp8_quant",
    "fused_recurrent_gated_delta_rule",
    "gated_delta_rule_step",
    "gdn_chunk_fwd_h",
    "gdn_chunk_fwd_o",
    "gdn_recompute_w_u",
    "per_token_group_quant_fp8",
    "rms_norm_gated",
    "set_batch_invariant",
    "use_folder",
    "warm_up",
]
