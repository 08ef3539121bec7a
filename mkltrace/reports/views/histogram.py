"""How the durations of the top routines are spread, in powers of two."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.ranking import top_keys
from mkltrace.analysis.stats import Stats
from mkltrace.model.histogram import middle_of
from mkltrace.model.tally import Group
from mkltrace.reports.document import Column, Row, Table, Unit
from mkltrace.reports.tables import TableOptions

_COLUMNS = [
    Column("from_ns", "From", Unit.NS),
    Column("below_ns", "Below", Unit.NS),
    Column("calls", "Calls", Unit.COUNT),
    Column("bar", "", Unit.BAR),
    Column("note", ""),
]


class Octave(NamedTuple):
    from_ns: int
    below_ns: int  # twice that
    calls: int


def histogram_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    floor_ns = stats.rates.floor_ns
    for name, group in top_routines(stats, options).items():
        octaves = octaves_of(group)
        most_calls = max(octave.calls for octave in octaves)
        rows: list[Row] = []
        for octave in octaves:
            note = "timer floor" if floor_ns and octave.from_ns <= floor_ns < octave.below_ns else None
            rows.append([octave.from_ns, octave.below_ns, octave.calls, octave.calls / most_calls, note])
        yield Table("hist", f"Durations of {name}", _COLUMNS, rows)


def top_routines(stats: Stats, options: TableOptions) -> dict[str, Group]:
    """Return the top routines of all sections, among those that have times."""
    timed: dict[str, Group] = {}
    for groups in stats.sections.values():
        timed |= {name: group for name, group in groups.items() if group.timed}
    return {name: timed[name] for name in top_keys(timed, stats, options.sort, options.limit)}


def octaves_of(group: Group) -> list[Octave]:
    """Return every octave from the shortest call's to the longest's. No bucket straddles two octaves."""
    calls_by_bits: Counter[int] = Counter()
    for bucket, count in group.buckets:
        calls_by_bits[middle_of(bucket).bit_length()] += count
    all_bits = range(min(calls_by_bits), max(calls_by_bits) + 1)
    return [Octave(2**bits // 2, 2**bits, calls_by_bits[bits]) for bits in all_bits]
