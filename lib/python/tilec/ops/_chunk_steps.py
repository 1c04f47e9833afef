"""Three steps of Gated DeltaNet's forward pass, in float32, on chunks of 64 tokens."""

from collections.abc import Mapping
from typing import Any

from tilec._arrays import Array
from tilec.ops import _kernels
from tilec.ops._custom_op import custom_op, like
from tilec.ops._kernels import for_tma, kernel_for
from tilec.ops._signature import Signature

_CHUNK = 64
_KEYS, _VALUES, _GATES = "f32[B, T, H, K]", "f32[B, T, H, V]", "f32[B, T, H]"
_SIGNATURES = {
    "gdn_recompute_w_u": Signature(k=_KEYS, v=_VALUES, beta=_GATES, A="f32[B, T, H, C]", g=_GATES),
    "gdn_chunk_fwd_h": Signature(k=_KEYS, w=_KEYS, u=_VALUES, g=_GATES),
    "gdn_chunk_fwd_o": Signature(
        q=_KEYS, k=_KEYS, v_new=_VALUES, h="f32[B, NT, H, K, V]", g=_GATES
    ),
}


def pieces_for(sizes: Mapping[str, int]) -> int:
    """Pieces cost a launch and triple the work, so they pay only for long walks of few heads."""
    B, T, H, K, V = (sizes[name] for name in "BTHKV")
    pays = T >= 2048 and B * H * V <= 256 and K <= 128
    return 8 if pays and not _kernels.is_batch_invariant else 1


def _run(op: str, *arrays: Any) -> Any:
    library, known = _SIGNATURES[op](*arrays)
    arguments = [for_tma(library, x) if x.ndim == 4 else library.packed(x) for x in arrays]
    strided = not all(map(library.is_packed, arguments))
    options = {"pieces": pieces_for(known)} if op == "gdn_chunk_fwd_h" else {}
    ordinal = library.ordinal(arrays[0])
    return kernel_for(op, ordinal, known, "K V", strided=strided, **options)(*arguments)


@custom_op(
    "gdn_recompute_w_u(Tensor k, Tensor v, Tensor beta, Tensor A, Tensor g) -> (Tensor, Tensor)",
    lambda k, v, beta, A, g: (like(k), like(v)),
)
def gdn_recompute_w_u(k: Array, v: Array, beta: Array, A: Array, g: Array) -> tuple[Array, Array]:
    """Gated DeltaNet, step 1: gives w and u.

    k is [B, T, H, K], v is [B, T, H, V], beta and g are [B, T, H], and A is [B, T, H, 64].
    """
    w, u = _run("gdn_recompute_w_u", k, v, beta, A, g)
    return w, u


def _fake_states(k: Any, w: Any, u: Any, g: Any) -> tuple[Any, Any]:
    B, T, H, K = k.shape
    return k.new_empty((B, (T + _CHUNK - 1) // _CHUNK, H, K, u.shape[3])), like(u)


@custom_op(
    "gdn_chunk_fwd_h(Tensor k, Tensor w, Tensor u, Tensor g) -> (Tensor, Tensor)",
    _fake_states,
)
def gdn_chunk_fwd_h(k: Array, w: Array, u: Array, g: Array) -> tuple[Array, Array]:
    """Gated DeltaNet, step 2: gives h [B, cdiv(T, 64), H, K, V] and v_new [B, T, H, V]."""
    h, v_new = _run("gdn_chunk_fwd_h", k, w, u, g)
    return h, v_new


@custom_op(
    "gdn_chunk_fwd_o(Tensor q, Tensor k, Tensor v_new, Tensor h, Tensor g) -> Tensor",
    lambda q, k, v_new, h, g: like(v_new),
)
def gdn_chunk_fwd_o(q: Array, k: Array, v_new: Array, h: Array, g: Array) -> Array:
    """Gated DeltaNet, step 3: gives the output [B, T, H, V] for queries q [B, T, H, K]."""
    o: Array = _run("gdn_chunk_fwd_o", q, k, v_new, h, g)
    return o
