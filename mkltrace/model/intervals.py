"""The statistics of measured times: a median, its interval, and when one candidate is faster than another."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

FAR_SLOWER = 3  # times, which no noise explains; threads that wait for a core can be 100 times as slow
_FALSE_WINS = 1 / 60  # a third of the promised 1 in 20, as the samples are looked at after every round
_LEAST_GAIN = 1.03  # a smaller one can come from where the code and data happen to lie in memory
# Equal programs whose times scatter by 25% seldom open such gaps; the tests simulate that.
_WIDE_GAPS = {1: math.inf, 2: 2.0}  # as a factor between two intervals, by the number of samples
_WIDE_GAP = 1.5  # from three samples on


class Timing(NamedTuple):
    """A median, with an interval that holds the true one about 19 times in 20."""

    time_ns: float
    low_ns: float
    high_ns: float

    @classmethod
    def of(cls, samples_ns: Sequence[float]) -> "Timing":
        """Return the timing by the ranks of the samples, whatever their distribution. It spans all of up to 7."""
        ordered, outside = sorted(samples_ns), _outside_each_end(len(samples_ns))
        return cls(statistics.median(ordered), ordered[outside], ordered[-1 - outside])

    @classmethod
    def total(cls, counted: Iterable[tuple[float, "Timing"]]) -> "Timing":
        """Return the timing of so many calls of each. The ends add up too, as a slow machine slows them all."""
        sums = [0.0, 0.0, 0.0]
        for calls, timing in counted:
            sums = [so_far + calls * each for so_far, each in zip(sums, timing)]
        return cls(*sums)

    def is_clearly_below(self, other: "Timing") -> bool:
        return self.high_ns < other.low_ns

    def beats(self, other: "Timing") -> bool:
        """Return whether it is clearly below the other, and by enough to be worth a change."""
        return self.is_clearly_below(other) and other.time_ns >= _LEAST_GAIN * self.time_ns


def is_clearly_faster(samples_ns: Sequence[float], rival_ns: Sequence[float], contenders: int = 1) -> bool:
    """Return whether these samples beat the rival's, where so many contenders have had the chance to.

    The intervals must be apart. Three samples of equal candidates are so once in 20, and among five contenders far
    more often. So either there are enough samples to rule that out, or the gap is wider than noise makes it.
    """
    ours, theirs = Timing.of(samples_ns), Timing.of(rival_ns)
    if not ours.beats(theirs):
        return False
    counts = len(samples_ns), len(rival_ns)
    is_gap_wide = theirs.low_ns > _WIDE_GAPS.get(min(counts), _WIDE_GAP) * ours.high_ns
    return is_gap_wide or contenders * _chance_of_lying_below(*counts) <= _FALSE_WINS


def is_clear_loser(samples_ns: Sequence[float], rival_ns: Sequence[float]) -> bool:
    """Return whether more samples would be wasted on this candidate. One sample can tell, if it is far slower."""
    return min(samples_ns) > FAR_SLOWER * max(rival_ns) or is_clearly_faster(rival_ns, samples_ns)


def _outside_each_end(count: int) -> int:
    """Return how many of so many samples lie below the median's interval. As many lie above it."""
    rank_deviation = math.sqrt(count) / 2  # of the true median among the samples
    return max(math.floor(count / 2 - 1.96 * rank_deviation), 0)


def _chance_of_lying_below(count: int, rival_count: int) -> float:
    """Return how often the interval of so many samples is below a rival's, if every order of them is as likely."""
    needed = count - _outside_each_end(count)  # of ours, before the rival's interval begins
    first = needed + _outside_each_end(rival_count)
    orders = sum(math.comb(count, ours) * math.comb(rival_count, first - ours) for ours in range(needed, first + 1))
    return orders / math.comb(count + rival_count, first)
