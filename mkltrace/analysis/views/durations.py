"""Single calls: the slowest ones, and how durations are spread."""

from collections import Counter
from collections.abc import Iterator

from mkltrace.analysis.columns import Settings, ranked
from mkltrace.analysis.document import BAR, COUNT, IDENTIFIER, NS, PERCENT, Cell, Column, Table
from mkltrace.analysis.study import Study
from mkltrace.analysis.views.merged import ARGUMENTS, ROUTINE
from mkltrace.model.histogram import middle_of
from mkltrace.model.tally import Group
from mkltrace.units import plural


def slowest(study: Study, settings: Settings, section: str) -> Iterator[Table]:
    calls = [call for call in study.profile.slowest if call.shape.form.section == section][: settings.limit or None]
    if not calls:
        return
    several = len(set(study.profile.sources)) > 1
    columns = [ROUTINE, ARGUMENTS, Column("time_ns", "Time", NS), Column("share_percent", "%", PERCENT)]
    columns += [Column("file", "File")] * several + [Column("line", "Line", IDENTIFIER)]
    rows: list[list[Cell]] = [
        [call.shape.name, call.shape.describe(), call.time_ns, study.share(call.time_ns)] for call in calls
    ]
    for row, call in zip(rows, calls):
        row += [call.source, call.line] if several else [call.line]
    whole = study.section_totals[section]
    rest, rest_ns = whole.calls - len(calls), whole.time_ns - sum(call.time_ns for call in calls)
    others: list[Cell] = [plural(rest, "other"), None, rest_ns, study.share(rest_ns), *[None] * (1 + several)]
    if whole.timed == len(calls):
        others[2:4] = None, None
    notes = ("No more single calls were kept.",) if len(calls) < min(settings.limit or whole.timed, whole.timed) else ()
    yield Table("raw", f"Slowest {section} calls", columns, rows, (others,) if rest else (), notes)


def top_routines(study: Study, settings: Settings) -> dict[str, Group]:
    timed = {name: group for routines in study.sections.values() for name, group in routines.items() if group.timed}
    return {name: timed[name] for name in ranked(timed, study, settings, str)}


def octaves(group: Group) -> dict[int, int]:
    """Calls by k, where 2**(k-1) <= nanoseconds < 2**k. No bucket straddles those bounds."""
    counts: Counter[int] = Counter()
    for bucket, count in group.buckets:
        counts[middle_of(bucket).bit_length()] += count
    return {octave: counts[octave] for octave in range(min(counts), max(counts) + 1)}


def histograms(study: Study, settings: Settings) -> Iterator[Table]:
    columns = [Column("from_ns", "From", NS), Column("below_ns", "Below", NS), Column("calls", "Calls", COUNT)]
    floor_octave = study.rates.floor_ns and study.rates.floor_ns.bit_length()
    for name, group in top_routines(study, settings).items():
        counts = octaves(group)
        most = max(counts.values())
        rows: list[list[Cell]] = [
            [2**k // 2, 2**k, count, count / most, "timer floor" if k == floor_octave else None]
            for k, count in counts.items()
        ]
        yield Table("hist", f"Durations of {name}", [*columns, Column("bar", "", BAR), Column("note", "")], rows)
