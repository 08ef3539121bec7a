"""Which differences in time could be chance.

Of ten identical runs on a shared machine, two differed by 13% in the median, and one pair in five by over 50%.
"""

from typing import NamedTuple

NOISE_FLOOR_NS = 5_000_000
ENOUGH_RERUNS = 3  # of each side, from which their own spread shows the noise


class Noise(NamedTuple):
    """How much a time may grow by chance: by a percentage or by a fixed time, whichever is more."""

    percent: float
    floor_ns: int = 0

    def is_exceeded(self, before_ns: float, after_ns: float) -> bool:
        return after_ns - before_ns > max(self.floor_ns, before_ns * self.percent / 100)

    def explains(self, before_ns: float, after_ns: float) -> bool:
        """Return whether neither time exceeds the other by more than this noise."""
        return not (self.is_exceeded(before_ns, after_ns) or self.is_exceeded(after_ns, before_ns))


USUAL_NOISE = Noise(10, NOISE_FLOOR_NS)
BUSY_MACHINE_NOISE = Noise(50)


def is_about_equal(before: float, after: float) -> bool:
    """Return whether two amounts of any unit are within the usual noise's percentage."""
    return Noise(USUAL_NOISE.percent).explains(before, after)


def ranges_overlap(before_ns: list[int], after_ns: list[int]) -> bool:
    return min(before_ns) <= max(after_ns) and min(after_ns) <= max(before_ns)
