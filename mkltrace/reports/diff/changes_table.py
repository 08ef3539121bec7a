"""The edits of a comparison as a table, with the source lines that they may come from beneath it."""

from collections import Counter
from collections.abc import Callable, Iterator

from mkltrace.analysis.diff.changes import Change, Difference, Measure, Slowdown
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.edits import Edit, Kind, changed_arguments, size_of
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.fields import describe_fields
from mkltrace.model.shape import Shape, spell
from mkltrace.reports.columns import BEFORE_AND_AFTER, ROUTINE, describe_calls_at
from mkltrace.reports.document import Bad, Column, Good, Mixed, Row, Table, Unit, cut
from mkltrace.routines.problems import SIZE_NAMES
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
_SLOWDOWN_COLUMNS = [ROUTINE, *BEFORE_AND_AFTER, Column("percent", "+%", Unit.PERCENT)]
_SPELLINGS: dict[Measure, Callable[[int], str]] = {
    Measure.FLOPS: work,
    Measure.BYTES: size,
    Measure.CALLS: lambda calls: plural(calls, "call"),
}


def changes_table(edits: list[Edit], comparison: Comparison, limit: int) -> Table:
    """Return a row for each edit. A limit of 0 shows all."""
    gate = comparison.gate

    def cells(changes: list[Change]) -> Row:
        counts: Row = [sum(change.base.calls for change in changes), sum(change.new.calls for change in changes)]
        return counts + (_work_cells(changes) if gate.checks_work else cost_cells(changes, comparison))

    shown, others = cut(edits, limit)
    rows: list[Row] = [[label_edit(edit, gate), describe_edit(edit, gate), *cells(edit.changes)] for edit in shown]
    columns = _LABELS + (_WORK_COLUMNS if gate.checks_work else _COUNT_COLUMNS)
    notes = _site_notes(sorted(shown, key=lambda edit: -edit.added_flops), comparison)
    table = Table("changes", "", columns, rows, notes=notes)
    if others:
        table = table.with_others(len(others), None, *cells([each for edit in others for each in edit.changes]))
    return table.without_empty_columns(always_kept=4)


def slowdowns_table(slowdowns: list[Slowdown]) -> Table:
    rows: list[Row] = []
    for name, before, after in slowdowns:
        percent = 100 * (after.time_ns / before.time_ns - 1) if before.time_ns else None
        rows.append([name, before.time_ns, after.time_ns, percent])
    return Table("slowdowns", "Slower", _SLOWDOWN_COLUMNS, rows)


def label_edit(edit: Edit, gate: Gate) -> str:
    if edit.kind is not Kind.SINGLE:
        return Mixed("changed")
    direction = edit.changes[0].direction(gate)
    return Bad(direction) if direction in ("added", "more") else Good(direction)  # a gate is there to catch more calls


def describe_edit(edit: Edit, gate: Gate) -> str:
    """Return a phrase such as "SGEMM -> DGEMM, same shape, 20 calls, in region solve"."""
    first, last = edit.changes[0], edit.changes[-1]
    parts = [_DESCRIPTIONS[edit.kind](edit)]
    if edit.kind is not Kind.SINGLE:
        parts.append(plural(edit.calls, "call"))
    if gate.checks_work:
        if last.difference.is_paid_for:
            parts.append("paid for by savings")
        elif last.difference.measure is Measure.CALLS:
            parts.append("by count")
        elif last.fails and first.name != last.name:
            parts.append("not paid for by savings")  # the table may show fewer FLOPs, but not their precision or bytes
        elif last.fails and not last.shape and (shape := last.most_grown_shape()):
            parts.append(f"most in {shape.describe()}")
    return ", ".join(parts + describe_fields(gate.fields, last.field_values))


def describe_work(difference: Difference) -> str:
    """Return a phrase such as "30.0 MFLOP -> 966 MFLOP"."""
    return " -> ".join(map(_SPELLINGS[difference.measure], (difference.base, difference.new)))


def cost_cells(changes: list[Change], comparison: Comparison) -> Row:
    """Return the time and the work that these changes add."""
    has_times = comparison.base.fastest.timed and comparison.new.fastest.timed
    added_ns = sum(change.added_ns for change in changes) if has_times else None
    return [added_ns, sum(change.added_flops for change in changes) or None]


def _describe_single(edit: Edit) -> str:
    (change,) = edit.changes
    return f"{change.name} {change.shape.describe() if change.shape else ''}".rstrip()


def _describe_renamed(edit: Edit) -> str:
    shapes = "same shape" if len(edit.moves) == 1 else f"same {len(edit.moves):,} shapes"
    return f"{' -> '.join(edit.routines)}, {shapes}"


def _describe_resized(edit: Edit) -> str:
    """Return a phrase such as "DGEQRF n=64 -> 96; DORGQR n=k=64 -> 96"."""
    by_routine: dict[str, str] = {}
    for loss, gain in edit.moves:
        changed = changed_arguments(loss, gain).items()
        parts = [f"{'='.join(names)}={spell(old)} -> {spell(new)}" for (old, new), names in changed]
        by_routine.setdefault(loss.name, " ".join([loss.name, *parts]))
    return "; ".join(by_routine.values())


def _describe_replaced(edit: Edit) -> str:
    """Return a phrase such as "DSYEV -> DSYEVD n=640 jobz=V -> N, with more workspace queries"."""
    shapes = [change.shape for change in edit.changes if change.shape and not change.shape.routine.is_query]
    sizes = set(map(size_of, shapes))
    words = [" -> ".join(edit.routines)]
    if len(sizes) == 1:
        words += [f"{name}={spell(value)}" for name, value in shapes[-1].args.items() if name in SIZE_NAMES]
        if len(shapes) == 2:  # one old and one new
            words += _changed_options(*shapes)

    parts = [" ".join(words)]
    if len(sizes) > 1:
        parts.append(f"{len(sizes):,} sizes")
    added_queries = sum(each.added_calls for each in edit.changes if each.shape and each.shape.routine.is_query)
    if added_queries:  # or the counts before and after would seem not to fit
        parts.append(f"with {'more' if added_queries > 0 else 'fewer'} workspace queries")
    return ", ".join(parts)


def _changed_options(old: Shape, new: Shape) -> Iterator[str]:
    """Yield the letters that both routines take, and that differ."""
    for name, value in old.args.items():
        new_value = new.arg(name)
        if isinstance(value, str) and new_value is not None and new_value != value:
            yield f"{name}={spell(value)} -> {spell(new_value)}"


_DESCRIPTIONS = {
    Kind.SINGLE: _describe_single,
    Kind.RENAMED: _describe_renamed,
    Kind.RESIZED: _describe_resized,
    Kind.REPLACED: _describe_replaced,
}


def _work_cells(changes: list[Change]) -> Row:
    base: dict[Measure, int] = Counter()
    new: dict[Measure, int] = Counter()
    for change in changes:
        base[change.difference.measure] += change.difference.base
        new[change.difference.measure] += change.difference.new
    measure, *other_measures = base
    percent = 100 * (new[measure] / base[measure] - 1) if base[measure] and not other_measures else None
    return [base.get(Measure.FLOPS), new.get(Measure.FLOPS), base.get(Measure.BYTES), new.get(Measure.BYTES), percent]


def _site_notes(edits: list[Edit], comparison: Comparison) -> list[str]:
    """Return lines such as "DPOTRF at solve.py:12 (9 calls): factor = cholesky(gram)"."""
    places: list[tuple[tuple[str, str], int]] = []
    for edit in edits:
        calls: Counter[tuple[str, str]] = Counter()
        for change in edit.changes:
            calls.update({(change.name, site): count for site, count in change.calls_by_site().items()})
        places += list(calls.items())[:_SITES_OF_AN_EDIT]

    listed = list(dict.fromkeys(places))[:_MAX_SITES]
    return [describe_calls_at(site, name, count, comparison.new.profile) for (name, site), count in listed]
