"""Divides the work of compiling FLA's kernels, which Triton tunes over dozens of configs."""

from typing import Any


def keep_configs(share: slice) -> None:
    """Lets this process compile and try only a share of each kernel's configs."""
    from triton.runtime.autotuner import Autotuner

    prune = Autotuner.prune_configs

    def pruned(tuner: Any, arguments: Any) -> Any:
        configs = list(prune(tuner, arguments))
        return configs[share] or configs[:1]

    Autotuner.prune_configs = pruned
