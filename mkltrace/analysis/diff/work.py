"""The gate on work: a routine may not do more than before, in whatever shapes.

Work follows from shapes and counts alone, even where a call failed. A baseline holds nothing else, and both sides
must be measured alike.
"""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally


class Measure(Enum):
    FLOPS = "flops"
    BYTES = "bytes"  # for a routine without FLOPs, such as a copy
    CALLS = "calls"  # where the work is unknown


class Work(NamedTuple):
    """Of one row in one run."""

    flops: int = 0
    bytes: int = 0  # of the calls without FLOPs
    known_calls: int = 0
    unknown_calls: int = 0

    @classmethod
    def of(cls, tallies: Iterable[Tally], shape_of: Callable[[Tally], Shape]) -> "Work":
        flops = byte_count = known_calls = unknown_calls = 0
        for tally in tallies:
            shape = shape_of(tally)
            if shape.routine.is_query:  # it does none
                continue
            if shape.flops is None:
                unknown_calls += tally.calls
                continue
            known_calls += tally.calls
            if shape.flops:
                flops += shape.flops * tally.calls
            else:
                byte_count += (shape.operand_bytes or 0) * tally.calls
        return cls(flops, byte_count, known_calls, unknown_calls)

    @property
    def calls(self) -> int:
        return self.known_calls + self.unknown_calls

    @property
    def is_wholly_unknown(self) -> bool:
        return self.unknown_calls > 0 and self.known_calls == 0


class Growth(NamedTuple):
    """One measure of a row on both sides."""

    measure: Measure
    base: int
    new: int
    is_tolerated: bool

    @property
    def fails(self) -> bool:
        return self.new > self.base and not self.is_tolerated

    def severity(self) -> tuple[bool, bool, bool]:
        return self.fails, not self.is_tolerated, self.new != self.base


def worst_growth(base_runs: list[Work], new_runs: list[Work], gate: Gate) -> Growth:
    """Where a side has reruns, the least work is set against the least, the most against the most, and the sums."""
    pairs = [(min(base_runs), min(new_runs)), (max(base_runs), max(new_runs))]
    if len(base_runs) == len(new_runs):
        pairs.append((_sum_of(base_runs), _sum_of(new_runs)))
    growths = [growth for before, after in pairs for growth in _growths(before, after, gate)]
    return max(growths, key=Growth.severity)


def _sum_of(runs: list[Work]) -> Work:
    return Work(*map(sum, zip(*runs)))


def _growths(before: Work, after: Work, gate: Gate) -> list[Growth]:
    if before.is_wholly_unknown or after.is_wholly_unknown:  # then what the other side knows has no counterpart
        return [_of_calls(before.calls, after.calls, gate)]
    return [_of_known_work(before, after, gate), _of_calls(before.unknown_calls, after.unknown_calls, gate)]


def _of_calls(base_calls: int, new_calls: int, gate: Gate) -> Growth:
    return Growth(Measure.CALLS, base_calls, new_calls, gate.tolerates(base_calls, new_calls))


def _of_known_work(before: Work, after: Work, gate: Gate) -> Growth:
    if before.flops or after.flops:
        measure, base, new = Measure.FLOPS, before.flops, after.flops
    else:
        measure, base, new = Measure.BYTES, before.bytes, after.bytes
    difference = abs(new - base)
    is_within_percent = 100 * difference <= gate.tolerance_percent * base

    # A tolerance in calls lets in the work of that many average calls, but only of those that were really added.
    added_calls = after.known_calls - before.known_calls
    excused_calls = min(gate.tolerance_calls, added_calls if new > base else -added_calls)
    is_within_calls = base > 0 and difference <= excused_calls * base // before.known_calls
    return Growth(measure, base, new, is_within_percent or is_within_calls)


def names_gated_by_count(tallies: Iterable[Tally]) -> list[str]:
    """The routines with calls whose work is unknown."""
    shapes = (tally.shape for tally in tallies)
    return sorted({shape.name for shape in shapes if shape.flops is None and not shape.routine.is_query})
