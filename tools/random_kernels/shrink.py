"""Makes a failing case small."""

import time
from collections.abc import Callable

from random_kernels.case import Case
from random_kernels.choices import Branch, Choices


def shrink(
    seed: int, draw: Callable[[Choices], Case], fails: Callable[[Case], bool], seconds: float
) -> Case:
    """Makes choices plain, whole branches first, for as long as the case still fails."""
    deadline = time.monotonic() + seconds
    best = Choices(seed)
    case = draw(best)
    tried: set[Branch] = set()
    while (untried := best.fancy - tried) and time.monotonic() < deadline:
        branch = min(untried, key=lambda branch: (len(branch), branch))
        tried.add(branch)
        choices = Choices(seed, best.plain | {branch})
        candidate = draw(choices)
        grew = candidate.source.count("\n") > case.source.count("\n")
        if not grew and (candidate == case or fails(candidate)):
            best, case = choices, candidate
    return case
