"""The switch that makes a sequence's results independent of its batch."""

from tilec.ops import _custom_op, _kernels


def set_batch_invariant(enabled: bool = True) -> None:
    """From now on, a sequence's bits depend neither on the others in its call nor on their number.

    It holds for the whole process. Call it before `warm_up`, and while no other thread runs an op.
    """
    _kernels.is_batch_invariant = bool(enabled)
    _kernels.kernel_on.cache_clear()
    _custom_op.forget_plans()
