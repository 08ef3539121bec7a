"""The edits of a comparison as a table, with the source lines that they may come from beneath it."""

from collections import Counter
from collections.abc import Callable, Iterator

from mkltrace.analysis.diff.changes import Change, added_flops
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.pairing import Edit
from mkltrace.analysis.diff.work import Growth, Measure
from mkltrace.analysis.fields import describe_fields
from mkltrace.reports.columns import source_cell
from mkltrace.reports.document import Column, Row, Table, Unit
from mkltrace.units import plural, size, work

_SITES_OF_AN_EDIT = 3
_MAX_SITES = 10

_LABELS = [Column("change", "Change"), Column("args", "What")]
_COUNT_COLUMNS = [
    Column("base_calls", "Before", Unit.COUNT),
    Column("new_calls", "After", Unit.COUNT),
    Column("time_change_ns", "Time", Unit.NS, is_change=True),
    Column("flops_change", "Work", Unit.FLOPS, is_change=True),
]
_WORK_COLUMNS = [
    Column("base_calls", "Calls", Unit.COUNT),
    Column("new_calls", "Now", Unit.COUNT),
    Column("base_flops", "Work", Unit.FLOPS),
    Column("new_flops", "Now", Unit.FLOPS),
    Column("base_bytes", "Bytes", Unit.BYTES),
    Column("new_bytes", "Now", Unit.BYTES),
    Column("percent", "%", Unit.PERCENT, is_change=True),
]
_SPELLINGS: dict[Measure, Callable[[int], str]] = {
    Measure.FLOPS: work,
    Measure.BYTES: size,
    Measure.CALLS: lambda calls: plural(calls, "call"),
}


def changes_table(edits: list[Edit], comparison: Comparison, limit: int) -> Table:
    """A limit of 0 shows all."""
    gate = comparison.gate
    has_times = all(side.profile.total.timed for side in (comparison.base, comparison.new))

    def cells(changes: list[Change]) -> Row:
        counts: Row = [sum(change.base.calls for change in changes), sum(change.new.calls for change in changes)]
        return counts + (_work_cells(changes) if gate.checks_work else _cost_cells(changes, has_times))

    shown = edits[: limit or None]
    rows: list[Row] = [[edit.label, describe_edit(edit, gate), *cells(edit.changes)] for edit in shown]
    footer: list[Row] = []
    if others := edits[len(shown) :]:
        footer.append([plural(len(others), "other"), None, *cells([each for edit in others for each in edit.changes])])

    columns = _LABELS + (_WORK_COLUMNS if gate.checks_work else _COUNT_COLUMNS)
    most_work_first = sorted(shown, key=lambda edit: -added_flops(edit.changes))
    site_notes = [note for edit in most_work_first for note in _site_notes(edit, comparison)]
    notes = list(dict.fromkeys(site_notes))[:_MAX_SITES]
    return Table("changes", "", columns, rows, footer, notes).without_empty_columns(always_kept=4)


def describe_edit(edit: Edit, gate: Gate) -> str:
    """SGEMM -> DGEMM, same shape, 20 calls, in region solve"""
    parts = [edit.description]
    if edit.moved_calls:
        parts.append(plural(edit.moved_calls, "call"))
    last = edit.changes[-1]
    if last.growth and last.growth.measure is Measure.CALLS:
        parts.append("by count")
    elif last.growth and last.growth.fails and edit.changes[0].name != last.name:
        parts.append(f"gated as {last.name} alone")  # so it fails even if the two together do less work
    elif last.growth and last.growth.fails and last.suspects.shape and not last.shape:
        parts.append(f"most in {last.suspects.shape.describe()}")
    return ", ".join(parts + describe_fields(gate.fields, last.field_values))


def describe_growth(growth: Growth) -> str:
    """30.0 MFLOP -> 966 MFLOP"""
    spell = _SPELLINGS[growth.measure]
    return f"{spell(growth.base)} -> {spell(growth.new)}"


def _cost_cells(changes: list[Change], has_times: bool) -> Row:
    added_ns = sum((change.new.time_ns or 0) - (change.base.time_ns or 0) for change in changes)
    return [added_ns if has_times else None, added_flops(changes) or None]


def _work_cells(changes: list[Change]) -> Row:
    base: dict[Measure, int] = Counter()
    new: dict[Measure, int] = Counter()
    for change in changes:
        if growth := change.growth:
            base[growth.measure] += growth.base
            new[growth.measure] += growth.new
    measure, *other_measures = base
    percent = 100 * (new[measure] / base[measure] - 1) if base[measure] and not other_measures else None
    return [base.get(Measure.FLOPS), new.get(Measure.FLOPS), base.get(Measure.BYTES), new.get(Measure.BYTES), percent]


def _site_notes(edit: Edit, comparison: Comparison) -> Iterator[str]:
    """DPOTRF at solve.py:12 (9 calls): factor = cholesky(gram)"""
    calls: Counter[tuple[str, str]] = Counter()
    for change in edit.changes:
        for site, count in change.suspects.calls_by_site:
            calls[site, change.name] += count
    for site, name in list(calls)[:_SITES_OF_AN_EDIT]:
        fact = f"{name} at {site} ({plural(calls[site, name], 'call')})"
        text = source_cell(site, comparison.new.profile)
        yield f"{fact}: {text}" if text else fact
