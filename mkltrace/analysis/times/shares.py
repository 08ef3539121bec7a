"""Split the time in kernels of several runs into the same rows: one for each routine and value of the `--by` fields.

The calls of routines that replaced one another share a row.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.replacements import FieldValues, Replacement, Replacements
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.model.shape import Routine
from mkltrace.model.tally import Tally, partition

_FIELDS_OF_ONE_RANK = {"rank", "process", "file"}


class Part(NamedTuple):
    """One row's calls in one run."""

    tallies: list[Tally]
    calls: int
    untimed: int
    time_ns: int  # the mean of a rank, unless the rows keep ranks apart


class Share(NamedTuple):
    name: str  # of the routine; where it was replaced, of the old one
    replaced_by: tuple[str, ...]
    field_values: FieldValues
    parts: list[Part]  # one for each run

    @property
    def label(self) -> str:
        return f"{self.name} -> {', '.join(self.replaced_by)}" if self.replaced_by else self.name

    @property
    def change_ns(self) -> int:
        """From the first run to the last."""
        return self.parts[-1].time_ns - self.parts[0].time_ns


class _RowKey(NamedTuple):
    name: str
    is_replaced: bool
    field_values: FieldValues


def keeps_ranks_apart(fields: Sequence[str]) -> bool:
    return not _FIELDS_OF_ONE_RANK.isdisjoint(fields)


def shares_of(runs: list[WholeRun], replacements: Replacements, fields: Sequence[str]) -> list[Share]:
    """In no particular order. Rows without any time are left out."""
    rows: defaultdict[_RowKey, list[list[Tally]]] = defaultdict(lambda: [[] for _ in runs])
    for index, run in enumerate(runs):
        for (routine, field_values), tallies in run.calls.items():
            for key, some in _placed(routine, field_values, tallies, replacements):
                rows[key][index] += some

    divisors = [1 if keeps_ranks_apart(fields) else run.ranks for run in runs]
    shares = []
    for key, by_run in rows.items():
        parts = list(map(_part, by_run, divisors))
        if any(part.untimed < part.calls for part in parts):
            shares.append(Share(key.name, _successors(key, replacements), key.field_values, parts))
    return shares


def _placed(
    routine: Routine, field_values: FieldValues, tallies: list[Tally], replacements: Replacements
) -> Iterator[tuple[_RowKey, list[Tally]]]:
    """A routine may have been replaced at some sizes only."""
    candidates = replacements.of_routine(routine.name, field_values)
    by_replacement: dict[Replacement | None, list[Tally]]
    if any(candidate.sizes for candidate in candidates):
        by_replacement = partition(tallies, lambda tally: replacements.of_shape(tally.shape, field_values))
    else:
        by_replacement = {candidates[0] if candidates else None: tallies}
    for replacement, some in by_replacement.items():
        name = replacement.old if replacement else routine.name
        yield _RowKey(name, replacement is not None, field_values), some


def _successors(key: _RowKey, replacements: Replacements) -> tuple[str, ...]:
    if not key.is_replaced:
        return ()
    involving = replacements.of_routine(key.name, key.field_values)
    return tuple(dict.fromkeys(replacement.new for replacement in involving if replacement.old == key.name))


def _part(tallies: list[Tally], divisor: int) -> Part:
    calls = sum(map(attrgetter("calls"), tallies))
    untimed = sum(map(attrgetter("untimed"), tallies))
    time_ns = sum(map(attrgetter("time_ns"), tallies))
    return Part(tallies, calls, untimed, time_ns // divisor)
