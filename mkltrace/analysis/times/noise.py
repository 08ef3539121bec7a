"""Which differences in time could be chance.

Of ten identical runs on a shared machine, two differed by 13% in the median, and one pair in five by over 50%.
"""

from mkltrace.analysis.diff.gate import SLOWDOWN_FLOOR_NS
from mkltrace.units import duration

_USUAL_RATIO = 1.1
USUAL_NOISE = f"within {duration(SLOWDOWN_FLOOR_NS)} or {_USUAL_RATIO - 1:.0%}"
_BUSY_RATIO = 1.5
TELLING_RERUNS = 3  # a side, from which their own spread tells the noise


def is_usual_noise(before_ns: float, after_ns: float) -> bool:
    return abs(after_ns - before_ns) < SLOWDOWN_FLOOR_NS or is_about_equal(before_ns, after_ns)


def is_about_equal(before: float, after: float) -> bool:
    return _is_within(_USUAL_RATIO, before, after)


def could_be_a_busy_machine(before_ns: float, after_ns: float) -> bool:
    return _is_within(_BUSY_RATIO, before_ns, after_ns)


def ranges_overlap(before_ns: list[int], after_ns: list[int]) -> bool:
    return min(before_ns) <= max(after_ns) and min(after_ns) <= max(before_ns)


def _is_within(ratio: float, before: float, after: float) -> bool:
    return max(before, after) <= ratio * min(before, after)
