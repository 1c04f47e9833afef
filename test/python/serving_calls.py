"""A valid call of each serving function, for tests of how it is run and not of what it computes."""

from tilec import ops


def _convolution(library, batch, length):
    return ops.causal_conv1d_fn, {
        "x": library.normal((batch, length, 24), "bfloat16")[..., 8:].swapaxes(1, 2),
        "weight": library.normal((16, 4), "bfloat16"),
        "initial_states": library.normal((batch, 16, 3), "bfloat16"),
        "return_final_states": True,
        "final_states_out": library.normal((batch, 16, 3), "bfloat16"),
        "activation": "silu",
    }


def _packed_convolution(library, batch, length):
    return ops.causal_conv1d_fn, {
        "x": library.normal((batch, 16, length), "bfloat16"),
        "weight": library.normal((16, 4), "float32"),
        "bias": library.normal(16, "float32"),
        "seq_idx": library.array([sorted(library.random.integers(0, 3, length))] * batch, "int64"),
    }


def _slots(library, batch):
    return library.array(library.random.permutation(7)[:batch], "int32")


def _update(library, batch, length):
    return ops.causal_conv1d_update, {
        "x": library.normal((batch, 16, 1), "bfloat16"),
        "conv_state": library.normal((7, 3, 16), "bfloat16").swapaxes(1, 2),
        "weight": library.normal((16, 4), "bfloat16"),
        "conv_state_indices": _slots(library, batch),
    }


def _quantization(library, batch, length):
    return ops.per_token_group_quant_fp8, {
        "x": library.normal((batch * length, 256), "bfloat16"),
        "group_size": 128,
        "dtype": library.dtype("float8_e4m3fn"),
        "column_major_scales": True,
        "tma_aligned_scales": True,
    }


def _quantization_into(library, batch, length):
    return ops.per_token_group_quant_fp8, {
        "x": library.normal((batch, length, 256), "bfloat16"),
        "group_size": 128,
        "column_major_scales": True,
        "out_q": library.normal((batch, length, 256), "float8_e4m3fn"),
    }


def _tokens(library, *lead):
    return {
        "q": library.normal((*lead, 1, 64), "bfloat16"),
        "k": library.normal((*lead, 1, 64), "bfloat16"),
        "v": library.normal((*lead, 2, 128), "bfloat16"),
        "g": library.uniform((*lead, 2), "float32", -0.05, 0),
        "beta": library.uniform((*lead, 2), "bfloat16", 0, 1),
        "use_qk_l2norm_in_kernel": True,
    }


def _prefill(library, batch, length):
    return ops.chunk_gated_delta_rule, _tokens(library, batch, length) | {"scale": 0.25}


def _states(library, count):
    state = library.normal((count, 2, 64, 128), "float32")
    return {"initial_state": state, "output_final_state": True}


def _packed_prefill(library, batch, length):
    offsets = [0, *sorted(library.random.integers(0, length, batch - 1)), length]
    named = _tokens(library, 1, length) | _states(library, batch)
    return ops.chunk_gated_delta_rule, named | {"cu_seqlens": library.array(offsets, "int64")}


def _recurrent(library, batch, length):
    named = _tokens(library, batch, 1) | _states(library, batch)
    return ops.fused_recurrent_gated_delta_rule, named


def _step(library, batch, length):
    pool = {"state": library.normal((7, 2, 64, 128), "float32"), "indices": _slots(library, batch)}
    return ops.gated_delta_rule_step, _tokens(library, batch) | pool


def _norm(library, batch, length):
    x, g = (library.normal((batch, length, 16), "bfloat16") for _ in "xg")
    return ops.rms_norm_gated, {"x": x, "g": g, "weight": library.normal(16, "bfloat16")}


# Each takes a library, a batch and a length, and gives a function and its arguments by name.
CALLS = {
    call.__name__.lstrip("_"): call
    for call in [
        *[_convolution, _packed_convolution, _update, _quantization, _quantization_into],
        *[_prefill, _packed_prefill, _recurrent, _step, _norm],
    ]
}
