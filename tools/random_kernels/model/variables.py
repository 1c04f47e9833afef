"""Variables that are assigned in a loop or condition, and declared outside it."""

from typing import Any

from random_kernels.model.promotion import KernelError, common_type, own_type
from random_kernels.model.values import Value, broadcast, corner, typed


def carry(old: Any, new: Any) -> Any:
    """What such a variable then holds. A range, span or tensor is just replaced, as in Python."""
    if not isinstance(old, Value):
        return new
    dtype = old.dtype()
    if not isinstance(new, Value):
        own_type(new)
    if dtype != (new.dtype() if isinstance(new, Value) else common_type(dtype, new)):
        raise KernelError("a carried value keeps its dtype")
    (_, assigned), _ = broadcast(old, typed(new, dtype))
    lanes = old.lanes.copy()
    lanes[corner(assigned.shape)] = assigned
    return Value(lanes, old.shape)
