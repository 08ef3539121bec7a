"""From a profile to the JSON of a profile or of a baseline."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

from mkltrace.model import histogram
from mkltrace.model.events import Banner, Failure
from mkltrace.model.numpy_import import count_import_checks
from mkltrace.model.ordering import ShapeKey, sorted_with_shapes
from mkltrace.model.profile import LOG, Call, DamagedLine, Profile, Run, Totals
from mkltrace.model.shape import Context, Shape, value_order
from mkltrace.model.subtotals import Subtotal, combine_subtotals
from mkltrace.model.tally import Group, Tally, by_shape, group_by, partition, time_of
from mkltrace.routines.trivial import ALL_TRIVIAL, floor_calls
from mkltrace.storage import SCHEMA
from mkltrace.storage.attainable import candidate_rows
from mkltrace.storage.layout import Encoded, json_text
from mkltrace.storage.quick_rows import shape_line, subtotal_line

Row: TypeAlias = dict[str, Any]
_StackIndexes: TypeAlias = dict[tuple[str, ...], int]  # each stack's place in the file's list of them


def profile_json(profile: Profile) -> Iterator[str]:
    total = profile.total
    slowest = [_call_row(call) for call in profile.slowest]
    stacks = _stack_indexes(profile)
    document = {
        "schema": SCHEMA,
        "kind": "profile",
        "complete": profile.complete,
        "calls": total.calls,
        "untimed": total.untimed,
        "time_ns": total.time_ns,
        "lines": {"total": profile.lines, "damaged": profile.damaged},
        "sources": profile.sources,
        "banners": [banner_row(banner, profile.banners[banner]) for banner in sorted(profile.banners, key=str)],
        "routines": (routine_row(group) for group in group_of_each_routine(profile)),
        "shapes": _shape_lines(profile, stacks),
        "slowest": slowest[: profile.slowest_limit],
        "slowest_rest": slowest[profile.slowest_limit :],
        "slowest_limit": profile.slowest_limit,
        "errors": [_failure_row(failure, count) for failure, count in sorted(profile.failures.items())],
        "damage": [_damage_row(line) for line in profile.damage],
        "creation": _total_rows(profile.creation, label_key="name"),
        "left_out": _total_rows(profile.left_out, label_key="option"),
        "trivial_calls": _trivial_parts(profile),
        "runs": map(_run_row, profile.runs),
        "notes": profile.notes,
        "warnings": profile.warnings,
        "problems": profile.problems,
    }
    only_with_content = {
        "seen_by": _seen_by(profile),
        "stacks": list(stacks),
        "first_calls": _first_call_rows(profile, stacks),
        "replayed": candidate_rows(profile.attainable),
        "source_lines": [{"site": site, "text": text} for site, text in sorted(profile.source_lines.items())],
        "regions": [{"name": name, "wall_ns": wall_ns} for name, wall_ns in sorted(profile.region_wall_ns.items())],
    }
    document |= {key: rows for key, rows in only_with_content.items() if rows}
    if profile.subtotals:
        document["subtotals"] = _subtotal_lines(profile.subtotals.rows)
    return json_text(document)


class Baseline(NamedTuple):
    """The result of `mkltrace baseline`."""

    profile: Profile
    by: tuple[str, ...]


def render_baseline(baseline: Baseline) -> Iterator[str]:
    return baseline_json(baseline.profile, baseline.by)


def baseline_json(profile: Profile, by: tuple[str, ...] = ()) -> Iterator[str]:
    """It holds no times or threads, and nothing about the machine. `by` may add "site" and "function"."""
    document: Row = {"schema": SCHEMA, "kind": "baseline", "complete": profile.complete}
    if seen_by := _seen_by(profile):
        document["seen_by"] = seen_by
    if profile.damaged:
        document["damaged"] = profile.damaged
    if profile.processes and count_import_checks(profile.tallies):  # a diff needs it to explain that count
        document["processes"] = profile.processes
    document["shapes"] = baseline_rows(profile, by)
    return json_text(document)


def group_of_each_routine(profile: Profile) -> list[Group]:
    """The most time first."""
    groups = group_by(profile.tallies, lambda tally: (tally.shape.name, tally.shape.routine.logged_by))
    return [groups[key] for key in sorted(groups, key=lambda key: (-groups[key].time_ns, key))]


def routine_row(group: Group) -> Row:
    routine = group.tallies[0].shape.routine
    return {"name": routine.name, "library": routine.logged_by, "family": routine.family, **group_row(group)}


def group_row(group: Group) -> Row:
    """The figures of calls that may differ in shape."""
    return {**_statistics(group), "total_flops": group.flops}


def _seen_by(profile: Profile) -> list[str]:
    """Empty for the log alone, which a file without the key stands for."""
    return [] if profile.seen_by == {LOG} else sorted(profile.seen_by)


def _stack_indexes(profile: Profile) -> _StackIndexes:
    """A stack is written once, as 100,000 shapes may share a few."""
    stacks = {tally.context.stack for tally in profile.tallies if tally.context.stack is not None}
    return {stack: index for index, stack in enumerate(sorted(stacks))}


def _shape_lines(profile: Profile, stacks: _StackIndexes) -> Iterator[Row | Encoded]:
    """Rows with their parts, a tally for each context, which are what loading reads. One part has a quicker way."""
    context_text = cache(partial(_context_text, stacks=stacks))
    for tallies in tallies_of_each_shape(profile):
        if len(tallies) == 1:
            yield shape_line(tallies[0], context_text(tallies[0].context))
        else:
            yield _shape_row_with_parts(tallies, stacks)


def _context_text(context: Context, stacks: _StackIndexes) -> str:
    return "".join(f'"{key}": {json.dumps(value)}, ' for key, value in context_row(context, stacks).items())


def tallies_of_each_shape(profile: Profile) -> list[list[Tally]]:
    def most_time_first(tallies: list[Tally], shape_key: ShapeKey) -> tuple[object, ...]:
        return -sum(map(time_of, tallies)), shape_key(tallies[0].shape)

    return sorted_with_shapes(partition(profile.tallies, by_shape).values(), most_time_first)


def shape_row(group: Group) -> Row:
    shape = group.tallies[0].shape
    return {
        **identity_row(shape),
        "family": shape.routine.family,
        "precision": shape.precision,
        **_statistics(group),
        "flops": shape.flops,
        "flops_nominal": shape.flops_nominal,
        "bytes": shape.operand_bytes,
    }


def _shape_row_with_parts(tallies: list[Tally], stacks: _StackIndexes) -> Row:
    parts = [_part(tally, stacks) for tally in sorted(tallies, key=_context_order)]
    return {**shape_row(Group(tallies)), "parts": parts}


class _Place(NamedTuple):
    """What splits a shape in a baseline. Each is empty where it is unknown or not wanted."""

    region: str
    function: str
    site: str


def baseline_rows(profile: Profile, by: tuple[str, ...]) -> Iterator[Row]:
    @cache
    def place_of(context: Context) -> _Place:
        function = context.function if "function" in by or "site" in by else None  # it tells a site that has moved
        site = context.site if "site" in by else None
        return _Place(context.region or "", function or "", site or "")

    calls: Counter[tuple[Shape, _Place]] = Counter()
    for tally in profile.tallies:
        calls[tally.shape, place_of(tally.context)] += tally.calls

    def by_shape_and_place(key: tuple[Shape, _Place], shape_key: ShapeKey) -> tuple[object, ...]:
        shape, place = key
        return shape_key(shape), place

    for shape, place in sorted_with_shapes(calls, by_shape_and_place):
        where = {"region": place.region, "function": place.function, "site": place.site}
        where["source_text"] = profile.source_lines.get(place.site, "")
        known = {key: value for key, value in where.items() if value}
        yield {**identity_row(shape), **known, "calls": calls[shape, place]}


def identity_row(shape: Shape) -> Row:
    return {"name": shape.name, "library": shape.routine.logged_by, "args": shape.args}


def _statistics(group: Group) -> Row:
    return {
        "calls": group.calls,
        "untimed": group.untimed,
        "time_ns": group.time_ns,
        "min_ns": group.min_ns,
        "median_ns": group.median_ns,
        "p99_ns": group.p99_ns,
        "max_ns": group.max_ns,
    }


def context_row(context: Context, stacks: _StackIndexes) -> Row:
    row = {
        "file": context.file,
        "rank": context.rank,
        "region": context.region,
        "thread": context.thread,
        "threads": context.threads,
        "device": context.device,
        "implementation": context.implementation,
        "cnr": context.cnr,
        "info": context.info,
        "encloses": context.encloses,
        "process": context.process,
        "site": context.site,
        "function": context.function,
        "stack": None if context.stack is None else stacks[context.stack],
    }
    return {key: value for key, value in row.items() if value is not None}


def _part(tally: Tally, stacks: _StackIndexes) -> Row:
    return {
        **context_row(tally.context, stacks),
        "calls": tally.calls,
        "untimed": tally.untimed,
        "time_ns": tally.time_ns,
        "min_ns": tally.min_ns,
        "max_ns": tally.max_ns,
        "squares": tally.squares,
        "histogram": histogram.unpack(tally.histogram),
    }


def _subtotal_lines(subtotals: list[Subtotal]) -> Iterator[Encoded]:
    """Origin by origin, so that only those of one are combined and sorted at a time."""
    shape_key = cache(Shape.sort_key)
    by_context: defaultdict[Context, list[Subtotal]] = defaultdict(list)
    for subtotal in subtotals:
        by_context[subtotal.tally.context].append(subtotal)
    for context in sorted(by_context, key=value_order):
        context_text = _context_text(context, stacks={})
        own = combine_subtotals(by_context[context])
        for subtotal in sorted(own, key=lambda subtotal: (shape_key(subtotal.tally.shape), subtotal.is_ratable)):
            yield subtotal_line(subtotal, context_text)


def _first_call_rows(profile: Profile, stacks: _StackIndexes) -> list[Row]:
    rows = []
    for shape, context in sorted(profile.first_calls, key=lambda key: (key[0].sort_key(), value_order(key[1]))):
        first = profile.first_calls[shape, context]
        figures = {"calls": first.calls, "time_ns": first.time_ns, "opening_calls": first.opening_calls}
        rows.append({**identity_row(shape), **context_row(context, stacks), **figures})
    return rows


def _trivial_parts(profile: Profile) -> list[Row] | None:
    if profile.floor_tallies is None:
        return None
    trivial = floor_calls(profile.floor_tallies)
    return [_part(trivial.as_tally(ALL_TRIVIAL, Context()), stacks={})] if trivial.calls else []


def _context_order(tally: Tally) -> tuple[object, ...]:
    return value_order(tally.context)


def _call_row(call: Call) -> Row:
    where = {"source": call.source, "line": call.line, "region": call.region}
    if call.site is not None:
        where["site"] = call.site
    return {**identity_row(call.shape), "time_ns": call.time_ns, **where}


def banner_row(banner: Banner, count: int) -> Row:
    return {
        "version": banner.version,
        "isa": banner.isa,
        "threading": banner.threading,
        "interface": banner.interface,
        "threads": banner.threads,
        "count": count,
    }


def _failure_row(failure: Failure, count: int) -> Row:
    return {"name": failure.name, "message": failure.message, "count": count}


def _damage_row(damaged: DamagedLine) -> Row:
    return {"source": damaged.source, "line": damaged.line, "text": damaged.text}


def _total_rows(totals: Totals, label_key: str) -> list[Row]:
    return [{label_key: label, "calls": total.calls, "time_ns": total.time_ns} for label, total in totals.items()]


def _run_row(run: Run) -> Row:
    return {
        "command": run.command,
        "rank": run.rank,
        "exit_code": run.exit_code,
        "wall_ns": run.wall_ns,
        "cpu_ns": run.cpu_ns,
        "waiting_ns": run.waiting_ns,
        "call_cost_ns": run.call_cost_ns,
        "peak_memory_bytes": run.peak_memory_bytes,
        "history": [[sample.elapsed_ns, sample.memory_bytes, sample.calls] for sample in run.history],
    }
