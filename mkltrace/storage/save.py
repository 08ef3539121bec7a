"""A profile or a baseline as JSON, a row to a line. docs/formats.md describes both."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from mkltrace.model import histogram
from mkltrace.model.profile import Profile, SlowCall, Totals
from mkltrace.model.shape import Context, Shape, value_order
from mkltrace.model.tally import Group, Tally, by_shape, group_by
from mkltrace.storage import SCHEMA

Row = dict[str, Any]

_encode: Callable[[object], str] = json.JSONEncoder(check_circular=False).encode


def json_lines(document: Mapping[str, object]) -> Iterator[str]:
    """Lists, and iterators in their place, get a line for each row, so that files diff and stream well."""
    for index, (key, value) in enumerate(document.items()):
        yield f"{',' if index else '{'}\n  {_encode(key)}: "
        if not isinstance(value, list | Iterator):
            yield _encode(value)
            continue
        opening = "["
        for row in value:
            yield f"{opening}\n    {_encode(row)}"
            opening = ","
        yield "[]" if opening == "[" else "\n  ]"
    yield "\n}\n"


def identity(shape: Shape) -> Row:
    return {"name": shape.name, "library": shape.form.library, "args": shape.args}


def routine_rows(profile: Profile) -> Iterator[Row]:
    groups = group_by(profile.tallies, lambda tally: (tally.shape.form.name, tally.shape.form.library))
    for (name, library), group in sorted(groups.items(), key=lambda item: (-item[1].time_ns, item[0])):
        yield {"name": name, "library": library, **_family(group), **_statistics(group), "total_flops": group.flops}


def shape_groups(profile: Profile) -> list[tuple[Shape, Group]]:
    groups = group_by(profile.tallies, by_shape)
    return sorted(groups.items(), key=lambda item: (-item[1].time_ns, item[0].sort_key()))


def shape_row(shape: Shape, group: Group) -> Row:
    work = {"flops": shape.flops, "bytes": shape.operand_bytes}
    return identity(shape) | _family(group) | {"precision": shape.precision} | _statistics(group) | work


def profile_document(profile: Profile) -> Row:
    total = profile.total
    slowest = [_slow_row(call) for call in profile.slowest]
    return {
        "schema": SCHEMA,
        "kind": "profile",
        "complete": profile.complete,
        "calls": total.calls,
        "untimed": total.calls - total.timed,
        "time_ns": total.time_ns,
        "lines": {"total": profile.lines, "damaged": profile.damaged},
        "sources": profile.sources,
        "banners": [banner._asdict() | {"count": count} for banner, count in sorted(profile.banners.items(), key=str)],
        "routines": routine_rows(profile),
        "shapes": (
            shape_row(shape, group) | {"parts": list(map(_part, sorted(group.tallies, key=_context_order)))}
            for shape, group in shape_groups(profile)
        ),
        "slowest": slowest[: profile.slowest_limit],
        "slowest_rest": slowest[profile.slowest_limit :],
        "slowest_limit": profile.slowest_limit,
        "errors": [failure._asdict() | {"count": count} for failure, count in sorted(profile.failures.items())],
        "damage": [line._asdict() for line in profile.damage],
        "creation": _totals(profile.creation, "name"),
        "left_out": _totals(profile.left_out, "option"),
        "runs": [run._asdict() for run in profile.runs],
        "notes": sorted(profile.notes),
        "warnings": sorted(profile.warnings),
        "problems": sorted(profile.problems),
    }


def baseline_document(profile: Profile) -> Row:
    """Nothing in it depends on times, threads, paths or the machine."""
    groups = group_by(profile.tallies, lambda tally: (tally.shape, tally.context.region))
    rows = (
        identity(shape) | ({"region": region} if region else {}) | {"calls": groups[shape, region].calls}
        for shape, region in sorted(groups, key=lambda key: (key[0].sort_key(), key[1] or ""))
    )
    return {"schema": SCHEMA, "kind": "baseline", "complete": profile.complete, "shapes": rows}


def _family(group: Group) -> Row:
    return {"family": group.tallies[0].shape.form.family}


def _statistics(group: Group) -> Row:
    return {
        "calls": group.calls,
        "untimed": group.calls - group.timed,
        "time_ns": group.time_ns,
        "min_ns": group.min_ns,
        "median_ns": group.median_ns,
        "p99_ns": group.p99_ns,
        "max_ns": group.max_ns,
    }


def _part(tally: Tally) -> Row:
    known = {field: value for field, value in zip(Context._fields, tally.context) if value is not None}
    return known | dict(zip(Tally._fields[2:], (*tally[2:-1], histogram.unpack(tally.histogram))))


def _context_order(tally: Tally) -> tuple[object, ...]:
    return tuple(map(value_order, tally.context))


def _slow_row(call: SlowCall) -> Row:
    place = {"source": call.source, "line": call.line, "region": call.region}
    return identity(call.shape) | {"time_ns": call.time_ns} | place


def _totals(totals: Totals, label: str) -> list[Row]:
    return [{label: key, "calls": calls, "time_ns": time_ns} for key, (calls, time_ns) in totals.items()]
