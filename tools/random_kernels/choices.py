"""Random choices that can be undone one at a time, which is how a failing case shrinks.

Choices form a tree, and each is drawn from the seed and its own path alone. Making one of them
plain therefore leaves the rest of the kernel as it was.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
Branch = tuple[int, ...]


class Choices:
    def __init__(self, seed: int, plain: frozenset[Branch] = frozenset()) -> None:
        """Every choice at or under a branch in `plain` takes its first option."""
        self.seed = seed
        self.plain = plain
        # The branches at or under which some choice took another option.
        self.fancy: set[Branch] = set()
        self._next = [0]

    def pick(self, options: Sequence[T], weights: Sequence[float] | None = None) -> T:
        path = tuple(self._next)
        self._next[-1] += 1
        branches = {path[: length + 1] for length in range(len(path))}
        if branches & self.plain:
            return options[0]
        (option,) = random.Random(f"{self.seed}{path}").choices(options, weights)
        if option != options[0]:
            self.fancy |= branches
        return option

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.pick(list(weights), list(weights.values()))

    def chance(self, probability: float) -> bool:
        return self.pick((False, True), (1 - probability, probability))

    @contextmanager
    def branch(self) -> Iterator[None]:
        self._next.append(0)
        yield
        self._next.pop()
        self._next[-1] += 1
