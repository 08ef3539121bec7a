"""The calls of both sides by routine and `--by` fields, and the routines that replaced one another."""

from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.replacements import Calls, Replacements, find_replacements
from mkltrace.analysis.diff.rows import Rows, rows_of
from mkltrace.analysis.diff.sides import Side
from mkltrace.model.tally import partition


class RoutineCalls(NamedTuple):
    base: Calls
    new: Calls
    replacements: Replacements

    @classmethod
    def of(cls, comparison: Comparison) -> "RoutineCalls":
        sides = comparison.base, comparison.new
        if comparison.gate.fields:
            base, new = map(_by_routine_and_fields, sides, rows_of(*sides, comparison.gate))
        else:
            base, new = map(_by_routine, sides)
        return cls(base, new, Replacements(find_replacements(base, new)))


def _by_routine(side: Side) -> Calls:
    by_routine = partition(side.fastest_run, attrgetter("shape.routine"))
    return {(routine, ()): tallies for routine, tallies in by_routine.items()}


def _by_routine_and_fields(side: Side, rows: Rows) -> Calls:
    return partition(side.fastest_run, lambda tally: (tally.shape.routine, rows.field_values(tally)))
