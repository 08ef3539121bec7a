"""GFLOP/s and GB/s, for the calls whose logged time can support them."""

from collections.abc import Iterable
from typing import NamedTuple

from mkltrace.model.profile import Profile
from mkltrace.model.shape import FFT
from mkltrace.model.tally import Group, Tally
from mkltrace.work.formulas import BLAS1, BLAS2

TRIVIAL_FLOPS = 2_000  # a fraction of a microsecond on any core
NEAR_FLOOR = 3  # times the floor; beyond it the floor is less than a third of the time
MEMORY_BOUND = (BLAS1, BLAS2, "BLAS extension")

_MIN_TRIVIAL_CALLS = 20
_SCALAR = {"lartg", "lartgp", "rotg", "rotmg", "lamch", "lapy2", "laev2", "ilaenv"}
_TRIVIAL_ELEMENTS = 100  # of a routine that only moves data, perhaps with a stride


class Rate(NamedTuple):
    per_ns: float  # which is GFLOP/s or GB/s
    covered: float  # the share of the group's time behind it


def _is_trivial(tally: Tally) -> bool:
    form, _, flops = shape = tally.shape
    if flops is None:
        return form.operation in _SCALAR
    if flops > TRIVIAL_FLOPS or form.family not in (BLAS1, BLAS2, FFT) or tally.context.device != "CPU":
        return False
    return flops > 0 or all(size <= _TRIVIAL_ELEMENTS for size in shape.values[:1] if isinstance(size, int))


def timer_floor_ns(tallies: Iterable[Tally]) -> int | None:
    """What this log shows for a call that does next to nothing; None if it has too few of those."""
    trivial = Group([t for t in tallies if (t.shape.flops or 0) <= TRIVIAL_FLOPS and _is_trivial(t)])
    return trivial.quantile_ns(0.5) or None if trivial.timed >= _MIN_TRIVIAL_CALLS else None


class Rates:
    def __init__(self, profile: Profile) -> None:
        self.floor_ns = timer_floor_ns(profile.tallies)
        self._near_ns = NEAR_FLOOR * (self.floor_ns or 0)
        # A call that MKL rejects returns at once, and an ERROR line does not say which call it was.
        self._rejected = {failure.name for failure in profile.failures}

    def floor_time_ns(self, tallies: Iterable[Tally]) -> int:
        """How much of their time could be the floor."""
        floor = self.floor_ns or 0
        return sum([t.time_ns if t.time_ns < (share := floor * (t.calls - t.untimed)) else share for t in tallies])

    def measurable(self, tallies: Iterable[Tally]) -> list[Tally]:
        """Those that did their work and took clearly longer than the floor."""
        near_ns = self._near_ns
        clear = [t for t in tallies if t.time_ns > near_ns * t.calls and not t.context.info]
        return [t for t in clear if t.shape.name not in self._rejected] if self._rejected else clear

    def gflops(self, group: Group) -> Rate | None:
        flops = time_ns = 0
        for shape, _, calls, untimed, its_ns, _, _, _, _ in self.measurable(group.tallies):
            each = shape.flops
            if each is not None and not 0 < each <= TRIVIAL_FLOPS:
                flops += each * (calls - untimed)
                time_ns += its_ns
        return Rate(flops / time_ns, time_ns / group.time_ns) if flops else None

    def gigabytes(self, group: Group) -> Rate | None:
        """Each operand counts once, so this is a lower bound on the traffic."""
        moved = time_ns = 0
        for tally in self.measurable(group.tallies):
            shape = tally.shape
            if shape.form.family in MEMORY_BOUND and not _is_trivial(tally) and (each := shape.operand_bytes):
                moved += each * (tally.calls - tally.untimed)
                time_ns += tally.time_ns
        return Rate(moved / time_ns, time_ns / group.time_ns) if moved else None
