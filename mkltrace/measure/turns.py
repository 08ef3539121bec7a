"""Let candidates take turns within a budget of time, so that a machine's slow minute slows them all."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

C = TypeVar("C", bound=Hashable)


class Turns(Generic[C]):
    def __init__(self, candidates: Iterable[C], budget_ns: int, on_progress: Callable[[float], object]) -> None:
        """Start the budget's clock. After each turn `on_progress` is called with the share that is spent."""
        self.running = list(candidates)  # in the order of the next round
        self.budget_ns = budget_ns
        self._deadline_ns = time.monotonic_ns() + budget_ns
        self._fair_share_ns = budget_ns / max(len(self.running), 1)
        self._spent_ns: Counter[C] = Counter()
        self._on_progress = on_progress

    @property
    def time_left_ns(self) -> int:
        return self._deadline_ns - time.monotonic_ns()

    def round(self) -> Iterator[C]:
        """Yield each running candidate once. Its turn lasts until the next is asked for.

        The first of one round is the last of the next, so that none always has the same place.
        """
        order = self.running
        self.running = order[1:] + order[:1]
        for candidate in order:
            if candidate in self.running:
                start_ns = time.monotonic_ns()
                yield candidate
                self._spent_ns[candidate] += time.monotonic_ns() - start_ns
                self._on_progress(1 - max(self.time_left_ns, 0) / self.budget_ns)

    def has_had_its_share(self, candidate: C) -> bool:
        return self._spent_ns[candidate] > self._fair_share_ns

    def drop(self, candidate: C) -> None:
        self.running.remove(candidate)

    def drop_losers(self, loses_to: Callable[[C, C], bool], kept: Collection[C] = ()) -> dict[C, C]:
        """Drop each candidate that loses to a running rival, unless it is `kept`. Return them, each with that rival."""
        winners_by_loser = {}
        for candidate in [each for each in self.running if each not in kept]:
            for rival in self.running:
                if rival != candidate and loses_to(candidate, rival):
                    winners_by_loser[candidate] = rival
                    self.drop(candidate)
                    break
        return winners_by_loser
