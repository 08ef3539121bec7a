"""GFLOP/s and GB/s, for the calls whose logged time can support them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mkltrace.model.shape import FFT, Form
from mkltrace.model.tally import Group, Tally
from mkltrace.work.formulas import BLAS1, BLAS2, TRIVIAL_FLOPS

NEAR_FLOOR = 3  # times the floor; beyond it the floor is less than a third of the time
MEMORY_BOUND = (BLAS1, BLAS2, "BLAS extension")

_MIN_TRIVIAL_CALLS = 20
_SCALAR = {"lartg", "lartgp", "rotg", "rotmg", "lamch", "lapy2", "laev2", "ilaenv"}
_TRIVIAL_ELEMENTS = 100  # of a routine that only moves data, perhaps with a stride


class Rate(NamedTuple):
    per_ns: float  # which is GFLOP/s or GB/s
    covered: float  # the share of the group's time behind it


def _is_trivial(tally: Tally) -> bool:
    form, values, flops = tally.shape
    if flops is None:
        return form.operation in _SCALAR
    if flops > TRIVIAL_FLOPS or tally.context.device != "CPU":
        return False
    return flops > 0 or (isinstance(values[0], int) and values[0] <= _TRIVIAL_ELEMENTS)


def timer_floor_ns(by_form: Mapping[Form, list[Tally]]) -> int | None:
    """What this log shows for a call that does next to nothing; None if it has too few of those."""
    simple = (its for form, its in by_form.items() if form.family in (BLAS1, BLAS2, FFT) or form.operation in _SCALAR)
    trivial = Group([tally for tallies in simple for tally in tallies if _is_trivial(tally)])
    return trivial.median_ns or None if trivial.timed >= _MIN_TRIVIAL_CALLS else None


class Rates:
    def __init__(self, by_form: Mapping[Form, list[Tally]], rejected: set[str]) -> None:
        """A call that MKL rejected returned at once, and its ERROR line names only the routine."""
        self.floor_ns = timer_floor_ns(by_form)
        self._near_ns = NEAR_FLOOR * (self.floor_ns or 0)
        self._rejected = rejected
        self._rated: dict[Group, tuple[int, int]] = {}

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
        flops, time_ns = self._work(group)
        return Rate(flops / time_ns, time_ns / group.time_ns) if flops else None

    def _work(self, group: Group) -> tuple[int, int]:
        """The FLOPs and the time of the calls that get a rate."""
        if group.parts:
            flops, time_ns = map(sum, zip(*map(self._work, group.parts)))
            return flops, time_ns
        if group not in self._rated:
            flops = time_ns = 0
            for tally in self.measurable(group.tallies):
                each = tally.shape.flops
                if each is not None and (each > TRIVIAL_FLOPS or not each):
                    flops += each * (tally.calls - tally.untimed)
                    time_ns += tally.time_ns
            self._rated[group] = flops, time_ns
        return self._rated[group]

    def gigabytes(self, group: Group) -> Rate | None:
        """Each operand counts once, so this is a lower bound on the traffic."""
        moved = time_ns = 0
        for tally in self.measurable(group.tallies):
            shape = tally.shape
            if shape.form.family in MEMORY_BOUND and not _is_trivial(tally) and (each := shape.operand_bytes):
                moved += each * (tally.calls - tally.untimed)
                time_ns += tally.time_ns
        return Rate(moved / time_ns, time_ns / group.time_ns) if moved else None
