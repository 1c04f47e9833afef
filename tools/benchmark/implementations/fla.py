"""flash-linear-attention's kernels for the three Gated DeltaNet ops."""

import math

from fla.ops.common.chunk_delta_h import chunk_gated_delta_rule_fwd_h
from fla.ops.common.chunk_o import chunk_fwd_o
from fla.ops.gated_delta_rule.chunk_fwd_wy import chunk_gated_delta_rule_fwd_wy

from benchmark.implementations import Call, Run


def bind(call: Call) -> Run:
    # FLA takes its gates in base 2. Its own pipeline makes them so, so this is not timed.
    *others, gates = call.inputs
    inputs = [*others, gates / math.log(2)]
    runs: dict[str, Run] = {
        "gdn_recompute_w_u": lambda: chunk_gated_delta_rule_fwd_wy(*inputs),
        "gdn_chunk_fwd_h": lambda: chunk_gated_delta_rule_fwd_h(*inputs)[:2],
        "gdn_chunk_fwd_o": lambda: [chunk_fwd_o(*inputs)],
    }
    return runs[call.case.op_name]
