"""Write a profile as the JSON of a profile or of a baseline."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, TypeAlias, cast

from mkltrace.model import histogram
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.model.events import Banner
from mkltrace.model.numpy_import import count_import_checks
from mkltrace.model.outside import Spot, lines_of
from mkltrace.model.profile import LOG, Attainable, Call, Profile, Run, RunningCall
from mkltrace.model.shape import Context, Shape, ShapeKey, library_of, sorted_with_shapes, value_order
from mkltrace.model.sight import Sight
from mkltrace.model.subtotals import Subtotal
from mkltrace.model.tally import Group, Tally, group_by, partition, sum_of, time_of
from mkltrace.routines.trivial import ALL_TRIVIAL, floor_calls
from mkltrace.storage import SCHEMA, schema
from mkltrace.storage.layout import json_text

StackIndexes: TypeAlias = dict[tuple[str, ...], int]  # each stack's place in the file's list of them


def profile_json(profile: Profile) -> Iterator[str]:
    """Yield the text of a schema.ProfileFile. Rows are made as they are written."""
    total = profile.total
    slowest = [_slowest_row(call) for call in profile.slowest]
    stacks = _stack_indexes(profile)
    document = {
        "schema": SCHEMA,
        "kind": "profile",
        "complete": profile.complete,
        **({"running": list(map(running_row, profile.running))} if profile.is_snapshot else {}),
        "calls": total.calls,
        "untimed": total.untimed,
        "time_ns": total.time_ns,
        "lines": schema.Lines(total=profile.lines, damaged=profile.damaged),
        "sources": profile.sources,
        "banners": [_banner_row(banner, profile.banners[banner]) for banner in sorted(profile.banners, key=str)],
        "routines": map(routine_row, group_of_each_routine(profile)),
        "shapes": _shape_rows_with_parts(profile, stacks),
        "slowest": slowest[: profile.slowest_limit],
        "slowest_rest": slowest[profile.slowest_limit :],
        "slowest_limit": profile.slowest_limit,
        "errors": [
            schema.ErrorRow(name=name, message=message, count=count)
            for (name, message), count in sorted(profile.failures.items())
        ],
        "damage": [schema.DamageRow(source=source, line=line, text=text) for source, line, text in profile.damage],
        "creation": [
            schema.CreationRow(name=name, calls=calls, time_ns=time_ns)
            for name, (calls, time_ns) in profile.creation.items()
        ],
        "left_out": [
            schema.FilterRow(option=option, calls=calls, time_ns=time_ns)
            for option, (calls, time_ns) in profile.left_out.items()
        ],
        "trivial_calls": _trivial_parts(profile),
        "runs": map(_run_row, profile.runs),
        "diagnostics": diagnostic_rows(profile.diagnostics),
        "notes": profile.notes,
        "warnings": profile.warnings,
        "problems": profile.problems,
    }
    only_with_content = {
        "seen_by": _seen_by(profile),
        "predates_python_ffts": profile.predates_python_ffts,
        "stacks": list(stacks),
        "first_calls": _first_calls_rows(profile, stacks),
        "replayed": [_rates_row(rates) for rates in sorted(profile.attainable, key=str)],
        "source_lines": [
            schema.SourceLineRow(site=site, text=text) for site, text in sorted(profile.source_lines.items())
        ],
        "regions": [
            schema.RegionRow(name=name, wall_ns=wall_ns) for name, wall_ns in sorted(profile.region_wall_ns.items())
        ],
        "outside": _outside_rows(profile, stacks),
        "subtotals": profile.subtotals and _subtotal_rows(profile.subtotals.rows),
    }
    return json_text(document | _with_content(only_with_content))


def diagnostic_rows(diagnostics: Iterable[Diagnostic]) -> list[schema.DiagnosticRow]:
    """Return a row for each, sorted by code, severity and message."""
    distinct = sorted({(each.code, each.severity, each.message) for each in diagnostics})
    return [{"code": code, "severity": severity.value, "message": message} for code, severity, message in distinct]


def _with_content(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if value}


def _seen_by(profile: Profile) -> list[str]:
    """Return nothing for the log alone, which a file without the key stands for."""
    return [] if profile.seen_by == {LOG} else sorted(profile.seen_by)


# Baselines


class Baseline(NamedTuple):
    """The result of `mkltrace baseline`."""

    profile: Profile
    by: tuple[str, ...]


def render_baseline(baseline: Baseline) -> Iterator[str]:
    return baseline_json(baseline.profile, baseline.by)


def baseline_json(profile: Profile, by: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the text of a schema.BaselineFile, which holds no times or threads. `by` may add "site" and "function"."""
    head = {"schema": SCHEMA, "kind": "baseline", "complete": profile.complete}
    only_with_content = {
        "diagnostics": diagnostic_rows(profile.blind_spots),
        "seen_by": _seen_by(profile),
        "predates_python_ffts": profile.predates_python_ffts,
        "damaged": profile.damaged,
        "processes": count_import_checks(profile.tallies) and profile.processes,  # a diff explains that count by it
    }
    return json_text(head | _with_content(only_with_content) | {"shapes": baseline_rows(profile, by)})


class _Split(NamedTuple):
    """What splits a shape in a baseline. Each is empty where it is unknown or not wanted."""

    region: str
    function: str
    site: str
    library: str  # last, so that another library changes the order of no rows


def baseline_rows(profile: Profile, by: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """Yield a schema.BaselineRow for each shape, library and region, sorted."""

    @cache
    def split_of(context: Context, library: str) -> _Split:
        function = context.function if "function" in by or "site" in by else None  # it tells a site that has moved
        site = context.site if "site" in by else None
        return _Split(context.region or "", function or "", site or "", library)

    calls: Counter[tuple[Shape, _Split]] = Counter()
    for tally in profile.tallies:
        calls[tally.shape, split_of(tally.context, tally.library)] += tally.calls

    for shape, split in sorted_with_shapes(calls, lambda key, shape_key: (shape_key(key[0]), key[1])):
        place = {"region": split.region, "function": split.function, "site": split.site}
        place["source_text"] = profile.source_lines.get(split.site, "")
        yield {**shape_keys(shape, split.library), **_with_content(place), "calls": calls[shape, split]}


# Routines and shapes. The Python API returns these rows too.


def group_of_each_routine(profile: Profile) -> list[Group]:
    """Return a group for each routine and library, the most time first."""
    groups = group_by(profile.tallies, lambda tally: (tally.shape.name, tally.library))
    return [groups[key] for key in sorted(groups, key=lambda key: (-groups[key].time_ns, key))]


def tallies_of_each_shape(profile: Profile) -> list[list[Tally]]:
    """Return a list for each shape and library, the most time first."""

    def most_time_first(tallies: list[Tally], shape_key: ShapeKey) -> tuple[object, ...]:
        return -sum(map(time_of, tallies)), shape_key(tallies[0].shape), tallies[0].library

    by_library = partition(profile.tallies, lambda tally: tally.library).values()
    lists = (own for tallies in by_library for own in partition(tallies, lambda tally: tally.shape).values())
    return sorted_with_shapes(lists, most_time_first)


def routine_row(group: Group) -> schema.RoutineRow:
    first = group.tallies[0]
    routine = first.shape.routine
    return {"name": routine.name, "library": first.library, "family": routine.family, **group_row(group)}


def group_row(group: Group) -> schema.GroupRow:
    return {**_statistics(group), "total_flops": group.flops}


def shape_row(group: Group) -> schema.ShapeRow:
    first = group.tallies[0]
    shape = first.shape
    return {
        **shape_keys(shape, first.library),
        "family": shape.routine.family,
        "precision": shape.precision,
        **_statistics(group),
        "flops": shape.flops,
        "flops_nominal": shape.flops_nominal,
        "bytes": shape.operand_bytes,
        "operands": {name: list(sizes) for name, sizes in shape.operands.items()} or None,
        "nonzero_percent": group.nonzero_percent,
    }


def _statistics(group: Group) -> schema.Statistics:
    return {
        "calls": group.calls,
        "untimed": group.untimed,
        "time_ns": group.time_ns,
        "min_ns": group.min_ns,
        "median_ns": group.median_ns,
        "p99_ns": group.p99_ns,
        "max_ns": group.max_ns,
    }


def shape_keys(shape: Shape, library: str) -> schema.ShapeKeys:
    return {"name": shape.name, "library": library, "args": cast("schema.Args", shape.args)}


def context_keys(context: Context, stacks: StackIndexes) -> schema.ContextKeys:
    """Return the fields that are known."""
    values = {key: getattr(context, key) for key in schema.CONTEXT_KEYS}
    values["stack"] = None if context.stack is None else stacks[context.stack]
    values["sight"] = context.sight and _sight_keys(context.sight)
    return cast("schema.ContextKeys", {key: value for key, value in values.items() if value is not None})


def _sight_keys(sight: Sight) -> dict[str, object]:
    values = sight._asdict()
    values["structure"] = sight.structure and sight.structure._asdict()
    values["non_finite"] = sight.non_finite and sight.non_finite._asdict()
    return {key: value for key, value in values.items() if value != Sight._field_defaults[key]}


# The other rows of a profile.


def _stack_indexes(profile: Profile) -> StackIndexes:
    """Number the stacks. Each is written once, as 100,000 shapes may share a few."""
    stacks = {context.stack for context in profile.contexts if context.stack is not None}
    stacks |= {spot.stack for spot in profile.outside if spot.stack}
    return {stack: index for index, stack in enumerate(sorted(stacks))}


def _shape_rows_with_parts(profile: Profile, stacks: StackIndexes) -> Iterator[dict[str, object]]:
    keys_of = lru_cache(maxsize=1 << 14)(partial(context_keys, stacks=stacks))
    order_of = lru_cache(maxsize=1 << 14)(value_order)
    for tallies in tallies_of_each_shape(profile):
        tallies.sort(key=lambda tally: order_of(tally.context))
        by_context = partition(tallies, lambda tally: tally.context.plain())
        parts = [_part_in_pieces(pieces, context, keys_of) for context, pieces in by_context.items()]
        yield {**shape_row(Group(tallies)), "parts": parts}


def _part_in_pieces(
    pieces: list[Tally], context: Context, keys_of: Callable[[Context], schema.ContextKeys]
) -> Mapping[str, object]:
    if len(pieces) == 1:
        return _part(pieces[0], keys_of(pieces[0].context))
    rows = [_part(each, keys_of(Context(sight=each.context.sight, rival=each.context.rival))) for each in pieces]
    return {**_part(sum_of(pieces, pieces[0].shape, context), keys_of(context)), "pieces": rows}


def _part(tally: Tally, context: schema.ContextKeys) -> schema.Part:
    return {
        **context,
        "calls": tally.calls,
        "untimed": tally.untimed,
        "time_ns": tally.time_ns,
        "min_ns": tally.min_ns,
        "max_ns": tally.max_ns,
        "squares": tally.squares,
        "histogram": histogram.unpack(tally.histogram),
    }


def _trivial_parts(profile: Profile) -> list[schema.Part] | None:
    if profile.floor_tallies is None:
        return None
    trivial = floor_calls(profile.floor_tallies)
    return [_part(trivial.as_tally(ALL_TRIVIAL, Context()), context={})] if trivial.calls else []


def _subtotal_rows(subtotals: list[Subtotal]) -> Iterator[schema.SubtotalRow]:
    """Yield them context by context, as sort keys for all of them would take much memory."""
    by_context = defaultdict(list)
    for subtotal in subtotals:
        by_context[subtotal.tally.context].append(subtotal)
    for context in sorted(by_context, key=value_order):
        keys = context_keys(context, stacks={})
        for tally, flops in sorted_with_shapes(by_context[context], lambda row, shape_key: shape_key(row.tally.shape)):
            yield {**shape_keys(tally.shape, tally.library), **_part(tally, keys), "total_flops": flops}


def _first_calls_rows(profile: Profile, stacks: StackIndexes) -> list[schema.FirstCallsRow]:
    return [
        {
            **shape_keys(shape, library_of(shape, context)),
            **context_keys(context, stacks),
            "calls": first.calls,
            "time_ns": first.time_ns,
            "opening_calls": first.opening_calls,
        }
        for (shape, context), first in sorted(
            profile.first_calls.items(), key=lambda item: (item[0][0].sort_key(), value_order(item[0][1]))
        )
    ]


def _outside_rows(profile: Profile, stacks: StackIndexes) -> list[schema.OutsideRow]:
    def part(spot: Spot) -> schema.OutsidePart:
        return {
            "function": spot.function,
            "stack": stacks[spot.stack] if spot.stack else None,
            "is_waiting": spot.is_waiting,
            "loop": spot.loop,
            "time_ns": profile.outside[spot],
        }

    return [
        {
            "site": line.site,
            "function": line.function or "",
            "source_text": profile.source_lines.get(line.site, ""),
            "time_ns": line.time_ns,
            "waiting_ns": line.waiting_ns,
            "parts": list(map(part, line.spots)),
        }
        for line in lines_of(profile.outside)
    ]


def _slowest_row(call: Call) -> schema.SlowestRow:
    keys = shape_keys(call.shape, call.library or call.shape.routine.logged_by)
    site: schema.CallContext = {} if call.site is None else {"site": call.site}
    return {**keys, "time_ns": call.time_ns, "source": call.source, "line": call.line, "region": call.region, **site}


def running_row(call: RunningCall) -> schema.RunningRow:
    return {
        **shape_keys(call.shape, call.library),
        "site": call.site,
        "elapsed_ns": call.elapsed_ns,
        "rank": call.rank,
        "process": call.process,
        "thread": call.thread,
    }


def _banner_row(banner: Banner, count: int) -> schema.BannerRow:
    always = "isa", "threading", "interface", "threads"  # the rest is told only by the tracer
    facts = {key: value for key, value in banner._asdict().items() if value is not None or key in always}
    return cast("schema.BannerRow", {**facts, "count": count})


def _rates_row(rates: Attainable) -> schema.RatesRow:
    gflops = {"double": rates.double_gflops, "single": rates.single_gflops}
    return {"library": rates.library, "threads": rates.threads, "attainable": {"gflops": gflops, "gbs": rates.gbs}}


def _run_row(run: Run) -> schema.RunRow:
    row: schema.RunRow = {
        "command": run.command,
        "rank": run.rank,
        "exit_code": run.exit_code,
        "wall_ns": run.wall_ns,
        "cpu_ns": run.cpu_ns,
        "waiting_ns": run.waiting_ns,
        "idle_ns": run.idle_ns,
        "call_cost_ns": run.call_cost_ns,
        "peak_memory_bytes": run.peak_memory_bytes,
        "history": [(sample.elapsed_ns, sample.memory_bytes, sample.calls) for sample in run.history],
    }
    if run.command_digest:
        row["command_digest"] = run.command_digest
    if run.outside_ns is not None:
        row["outside_ns"] = run.outside_ns
    if run.unreturned_ns:
        row["unreturned_ns"] = run.unreturned_ns
    return row
