"""A comparison as a document for people, and as JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

from mkltrace.analysis import remarks
from mkltrace.analysis.columns import without_empty_columns
from mkltrace.analysis.diff.compare import Amount, Change, Comparison
from mkltrace.analysis.diff.pairing import Edit, edits_of
from mkltrace.analysis.document import CHANGE, COUNT, FLOPS, NS, PERCENT, Cell, Column, Document, Table
from mkltrace.storage import SCHEMA
from mkltrace.units import duration, plural, work

_STEADY_RUNS = 3
_COLUMNS = [
    Column("change", "Change"),
    Column("args", "What"),
    Column("base_calls", "Before", COUNT),
    Column("new_calls", "After", COUNT),
    Column("time_change_ns", "Time", CHANGE + NS),
    Column("flops_change", "Work", CHANGE + FLOPS),
]


def verdict(comparison: Comparison, edits: list[Edit]) -> str:
    word = "INCOMPLETE" if not comparison.complete else "FAILED" if comparison.failed else "PASSED"
    parts = [plural(len(edits), "change") if edits else "no change"]
    if comparison.tolerated:
        parts[0] += f" beyond the tolerance ({comparison.tolerated:,} within it)"
    else:
        parts[0] += " in the calls"
    if comparison.gate.max_slowdown_percent is not None:
        parts.append(plural(len(comparison.slowdowns), "slower routine"))
    for label, side in ("base", comparison.base), ("new", comparison.new):
        if side.profile.damaged:
            parts.append(f"{plural(side.profile.damaged, 'damaged line')} in {label} may hide calls")
    return f"{word}: {', '.join(parts)}"


def tell(edit: Edit, comparison: Comparison) -> str:
    place = [
        f"{field} {value}" for field, value in zip(comparison.gate.fields, edit.changes[0].place) if value is not None
    ]
    what = edit.routines + (", " if edit.detail.startswith("same") else " ") + edit.detail
    return ", ".join([what.rstrip(), *[plural(edit.moved, "call")] * bool(edit.moved), *(f"in {p}" for p in place)])


def diff_document(comparison: Comparison, sides: str, limit: int, how_to_accept: str | None = None) -> Document:
    edits = edits_of(comparison.changes)
    shown = edits[: limit or None]
    tables = []
    if edits:
        timed = bool(comparison.base.profile.total.timed and comparison.new.profile.total.timed)
        rows = [_row(edit.kind, tell(edit, comparison), edit.changes, timed) for edit in shown]
        rest = [change for edit in edits[len(shown) :] for change in edit.changes]
        footer = (_row(plural(len(edits) - len(shown), "other"), None, rest, timed),) if rest else ()
        tables.append(without_empty_columns(Table("changes", "", _COLUMNS, rows, footer), 4))
    if comparison.slowdowns:
        columns = [Column("name", "Routine"), Column("base_ns", "Before", NS), Column("new_ns", "After", NS)]
        slower: list[list[Cell]] = [
            [name, was, now, 100 * (now / was - 1) if was else None] for name, was, now in comparison.slowdowns
        ]
        tables.append(Table("slowdowns", "Slower", [*columns, Column("percent", "+%", PERCENT)], slower))
    notes = list(diff_notes(comparison))
    if how_to_accept and comparison.complete and any(change.fails for change in comparison.changes):
        notes += ["If this is intended, accept it with", f"  {how_to_accept}"]
    return Document([verdict(comparison, edits), sides], tables, notes)


def _row(kind: str, what: str | None, changes: list[Change], timed: bool) -> list[Cell]:
    before, after = _sum(change.base for change in changes), _sum(change.new for change in changes)
    time_ns = (after.time_ns or 0) - (before.time_ns or 0) if timed else None
    return [kind, what, before.calls, after.calls, time_ns, (after.flops or 0) - (before.flops or 0) or None]


def _sum(amounts: Iterable[Amount]) -> Amount:
    calls, times, flops = zip(*amounts)
    return Amount(sum(calls), sum(filter(None, times)), sum(filter(None, flops)))


def environment_changes(comparison: Comparison) -> dict[str, tuple[str, str]]:
    before, after = (remarks.environment(s.profile, s.profile.contexts) for s in (comparison.base, comparison.new))
    return {fact: (was, after[fact]) for fact, was in before.items() if after.get(fact, was) != was}


def diff_notes(comparison: Comparison) -> Iterator[str]:
    base, new = comparison.base, comparison.new
    before, after = base.total, new.total
    totals = [f"Calls {before.calls:,} -> {after.calls:,}"]
    if before.flops and after.flops:
        totals.append(f"known work {work(before.flops)} -> {work(after.flops)}")
    if before.time_ns and after.time_ns:
        totals.append(f"time {duration(before.time_ns)} -> {duration(after.time_ns)}")
    yield ", ".join(totals) + "."
    for fact, (was, now) in environment_changes(comparison).items():
        yield f"The {fact} differs: {was} -> {now}."
    for label, side in ("Base", base), ("New", new):
        yield from (f"{label}: {note}" for note in remarks.filter_notes(side.profile) if note.startswith("--"))
        if side.profile.problems:
            yield f"{label} is incomplete: {remarks.abridged(side.profile.problems)}"
    if comparison.gate.max_slowdown_percent is not None:
        runs = len(base.runs), len(new.runs)
        yield (
            f"The time gate compared the best of {plural(runs[0], 'run')} with the best of {runs[1]:,}. "
            + (
                "Counts are those of single runs."
                if min(runs) >= _STEADY_RUNS
                else f"With fewer than {_STEADY_RUNS} a side, noise often fails it."
            )
        )


def change_row(change: Change, comparison: Comparison) -> dict[str, Any]:
    row = {"change": change.kind, "name": change.name, "library": change.library}
    amounts = {
        f"{side}_{field}": value
        for side, amount in (("base", change.base), ("new", change.new))
        for field, value in amount._asdict().items()
    }
    place = dict(zip(comparison.gate.fields, change.place))
    return {**row, "args": change.shape and change.shape.args, **place, **amounts, "fails": change.fails}


def diff_json(comparison: Comparison) -> dict[str, Any]:
    edits = edits_of(comparison.changes)
    sides = {
        label: {"sources": side.profile.sources, "runs": len(side.runs), "damaged": side.profile.damaged}
        | side.total._asdict()
        for label, side in (("base", comparison.base), ("new", comparison.new))
    }
    return {
        "schema": SCHEMA,
        "kind": "diff",
        "complete": comparison.complete,
        "passed": comparison.complete and not comparison.failed,
        **sides,
        "summary": [f"{edit.kind}: {tell(edit, comparison)}" for edit in edits],
        "changes": [change_row(change, comparison) for edit in edits for change in edit.changes],
        "tolerated": comparison.tolerated,
        "slowdowns": [slowdown._asdict() for slowdown in comparison.slowdowns],
        "environment": environment_changes(comparison),
    }
