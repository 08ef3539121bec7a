"""Time the candidates in turns with the program as it is, until more runs would not change the answer."""

from collections.abc import Callable, Hashable, Mapping
from statistics import median
from typing import Protocol, TypeVar

from mkltrace.measure.turns import Turns
from mkltrace.model.intervals import is_clear_loser, is_clearly_faster

DECISIVE_RUNS = 4  # of each, with which one candidate can prove a narrow lead
_SURE_RUNS = 6  # with which one of many can
_LEAST_ROUNDS = 3
_ROUNDS_TO_RANK = 5  # several candidates that all beat the program
_MAX_ROUNDS = 12


class Timed(Hashable, Protocol):
    samples_ns: list[int]


C = TypeVar("C", bound=Timed)


def entrants(as_is_ns: float, times_ns: Mapping[C, float], time_left_ns: float, runs: int = DECISIVE_RUNS) -> list[C]:
    """Return the fastest so far: as many as have the time for so many more runs, and at least one."""
    chosen: list[C] = []
    round_ns = as_is_ns
    for candidate in sorted(times_ns, key=times_ns.__getitem__):
        round_ns += times_ns[candidate]
        if not chosen or runs * round_ns <= time_left_ns:
            chosen.append(candidate)
    return chosen


def race(as_is: C, candidates: list[C], take_turn: Callable[[C], bool], time_left_ns: int) -> None:
    """`take_turn` adds a sample and returns whether the candidate may go on. It raises when the time is up."""
    turns = Turns([*candidates, as_is], time_left_ns, lambda share: None)
    for rounds in range(1, _MAX_ROUNDS + 1):
        for candidate in turns.round():
            if not take_turn(candidate):
                turns.drop(candidate)
        turns.drop_losers(lambda ours, rival: _loses(ours, rival, as_is), kept=[as_is])

        medians_ns = {each: median(each.samples_ns) for each in turns.running if each is not as_is}
        left = entrants(median(as_is.samples_ns), medians_ns, turns.time_left_ns, max(_SURE_RUNS - rounds, 1))
        for candidate in medians_ns.keys() - left:
            turns.drop(candidate)
        if not left:
            return
        leader = left[0]
        has_won = is_clearly_faster(leader.samples_ns, as_is.samples_ns, len(candidates))
        if has_won and rounds >= (_LEAST_ROUNDS if len(left) == 1 else _ROUNDS_TO_RANK):
            return


def _loses(candidate: Timed, rival: Timed, as_is: Timed) -> bool:
    ours_ns, theirs_ns = candidate.samples_ns, rival.samples_ns
    is_hopeless = rival is as_is and len(ours_ns) >= DECISIVE_RUNS and median(ours_ns) >= median(theirs_ns)
    return is_hopeless or is_clear_loser(ours_ns, theirs_ns)
