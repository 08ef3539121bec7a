"""Read a saved profile or baseline back, trusting nothing in it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from mkltrace.errors import InputError
from mkltrace.model import histogram
from mkltrace.model.diagnostics import FROM_BASELINE, NO_ATTAINABLE_RATES, SAVED_INCOMPLETE
from mkltrace.model.profile import (
    LOG,
    TRACER,
    Call,
    DamagedLine,
    FirstCalls,
    PackedSamples,
    Profile,
    Run,
    Sample,
    Totals,
)
from mkltrace.model.shape import Shape
from mkltrace.model.subtotals import SAVED_FIELDS, Subtotal, Subtotals, all_shapes_of
from mkltrace.model.tally import Group, Tally, combine
from mkltrace.patterns import regex
from mkltrace.routines.trivial import ALL_TRIVIAL
from mkltrace.storage import SCHEMA
from mkltrace.storage.attainable import attainable_in
from mkltrace.storage.checked import (
    DAMAGE_ERRORS,
    Row,
    Stack,
    as_banner,
    as_context,
    as_count,
    as_failure,
    as_repeated_shape,
    as_shape,
    as_stack,
    as_text,
    optional,
    optional_count,
    optional_list,
    shared,
)
from mkltrace.storage.layout import Rows, parse_lazily
from mkltrace.storage.migrations import diagnostics_in
from mkltrace.storage.parts import quick_tallies

_CONFLICT_MARKER = regex(rb"(?m) ^ (?: <{7} | ={7} | >{7} ) (?= \s )")  # <<<<<<< HEAD


def load_profile(data: bytes, source: str) -> Profile:
    with naming_damage(data, "the saved profile"):
        with suppress(json.JSONDecodeError):  # the whole text has the last word, and the right line number
            return _load(parse_lazily(data, "shapes", "runs", "subtotals"), source)
        return _load(json.loads(data), source)


@contextmanager
def naming_damage(data: bytes, what: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading these bytes into one line."""
    try:
        yield
    except json.JSONDecodeError as error:
        if marker := _CONFLICT_MARKER.search(data):
            line = data.count(b"\n", 0, marker.start()) + 1
            raise InputError(f"line {line} is a merge-conflict marker: resolve the conflict, or save it anew") from None
        raise InputError(f"{what} is damaged or cut short (line {error.lineno}: {error.msg})") from None
    except KeyError as error:
        raise InputError(f"{what} is damaged: {error} is missing") from None
    except DAMAGE_ERRORS as error:
        raise InputError(f"{what} is damaged: {error}") from None


def check_schema(document: Row) -> None:
    schema = as_count(document["schema"])
    if schema > SCHEMA:
        raise InputError(f"it has schema {schema}, and this mkltrace reads up to {SCHEMA}: upgrade mkltrace")


def _load(document: Row, source: str) -> Profile:
    check_schema(document)
    holds = document.get("kind", "profile")
    if holds == "replay":
        return _replay_result(document, source)
    if holds not in ("profile", "baseline"):
        raise InputError(f"it is the result of mkltrace {holds!s:.20}, not a profile or a baseline")
    profile = baseline_of(document, source) if holds == "baseline" else _profile(document)
    profile.seen_by = seen_by_in(document)
    if not document["complete"] and not profile.problems:
        profile.diagnostics.add(SAVED_INCOMPLETE.of(source))
    return profile


def _replay_result(document: Row, source: str) -> Profile:
    """It adds only a yardstick, so it is no source of calls, and a replay that was cut short takes none away."""
    profile = Profile(attainable=attainable_in(optional_list(document, "candidates")))
    if not profile.attainable:
        profile.diagnostics.add(NO_ATTAINABLE_RATES.of(name=source))
    return profile


def baseline_of(document: Row, source: str) -> Profile:
    tallies, source_lines = [], {}
    for row in document["shapes"]:
        if calls := as_count(row["calls"]):  # a row may have been edited to 0
            untimed = Tally(
                as_shape(row),
                as_context(row, stacks=[]),
                calls,
                untimed=calls,
                time_ns=0,
                min_ns=0,
                max_ns=0,
                squares=0,
                histogram=b"",
            )
            tallies.append(untimed)
        if "source_text" in row:
            source_lines[as_text(row["site"])] = as_text(row["source_text"])
    return Profile(
        tallies=combine(tallies),
        sources=[source],
        source_lines=source_lines,
        diagnostics={FROM_BASELINE.of()},
        is_baseline=True,
        baseline_processes=as_count(document.get("processes", 0)),
        damaged=as_count(document.get("damaged", 0)),
    )


def _profile(document: Row) -> Profile:
    stacks = [as_stack(frames) for frames in optional_list(document, "stacks")]
    profile = Profile(
        tallies=_all_tallies(document["shapes"], stacks),
        subtotals=_subtotals(document["subtotals"]) if "subtotals" in document else None,
        slowest=[_call(row) for row in document["slowest"] + document["slowest_rest"]],
        slowest_limit=as_count(document["slowest_limit"]),
        sources=[as_text(source) for source in document["sources"]],
        lines=as_count(document["lines"]["total"]),
        damaged=as_count(document["lines"]["damaged"]),
        damage=[_damaged_line(row) for row in document["damage"]],
        banners=Counter({as_banner(row): as_count(row["count"]) for row in document["banners"]}),
        failures=Counter({as_failure(row): as_count(row["count"]) for row in document["errors"]}),
        creation=_totals(document["creation"], label_key="name"),
        left_out=_totals(document["left_out"], label_key="option"),
        floor_tallies=_floor_tallies(document.get("trivial_calls")),
        runs=[_run(row) for row in document["runs"]],
        source_lines={as_text(row["site"]): as_text(row["text"]) for row in optional_list(document, "source_lines")},
        region_wall_ns=_region_wall_times(optional_list(document, "regions")),
        attainable=attainable_in(optional_list(document, "replayed")),
        diagnostics=diagnostics_in(document),
    )
    _add_first_calls(profile, optional_list(document, "first_calls"), stacks)
    profile.recount_rank_times()
    total = profile.total
    if total.calls != document["calls"] or total.time_ns != document["time_ns"]:
        raise ValueError("its shapes do not add up to its totals")
    if profile.subtotals:
        of_origins = Group([subtotal.tally for subtotal in profile.subtotals.rows])
        if (of_origins.calls, of_origins.time_ns) != (total.calls, total.time_ns):
            raise ValueError("its subtotals do not add up to its totals")
    return profile


def _all_tallies(rows: Iterable[Row], stacks: list[Stack]) -> list[Tally]:
    tallies = quick_tallies(rows.text, stacks) if isinstance(rows, Rows) else None
    if tallies is None:
        tallies = [tally for row in rows for tally in _tallies(row, stacks)]
    return combine(tallies)


def _subtotals(rows: Iterable[Row]) -> Subtotals:
    subtotals = []
    for row in rows:
        tally = _tally(all_shapes_of(as_repeated_shape(row).routine), row, stacks=[])
        is_ratable = bool(optional(row, "ratable", bool))
        subtotals.append(Subtotal(tally, optional_count(row, "total_flops"), is_ratable))
    return Subtotals(subtotals, SAVED_FIELDS)


def _add_first_calls(profile: Profile, rows: list[Row], stacks: list[Stack]) -> None:
    contexts = profile.contexts if rows else set()
    for row in rows:
        context = as_context(row, stacks)
        first = FirstCalls(as_count(row["calls"]), as_count(row["time_ns"]), as_count(row["opening_calls"]))
        if context in contexts:
            profile.add_first_calls(as_repeated_shape(row), context, first)


def seen_by_in(document: Row) -> set[str]:
    ways = {as_text(way) for way in optional_list(document, "seen_by")}
    if unknown := ways - {LOG, TRACER}:
        raise InputError(f"its calls were seen by {min(unknown)!r:.40}, which this mkltrace does not know")
    return ways or {LOG}


def _region_wall_times(rows: list[Row]) -> Counter[str]:
    return Counter({as_text(row["name"]): as_count(row["wall_ns"]) for row in rows})


def _tallies(row: Row, stacks: list[Stack]) -> list[Tally]:
    shape = as_shape(row)
    tallies = [_tally(shape, part, stacks) for part in row["parts"]]
    if sum(tally.calls for tally in tallies) != row["calls"]:
        raise ValueError(f"the parts of {shape.name} do not add up to its calls")
    return tallies


def _tally(shape: Shape, part: Row, stacks: list[Stack]) -> Tally:
    buckets = [(as_count(bucket, histogram.BUCKETS), as_count(count)) for bucket, count in part["histogram"]]
    tally = Tally(
        shape,
        as_context(part, stacks),
        calls=as_count(part["calls"]),
        untimed=as_count(part["untimed"]),
        time_ns=as_count(part["time_ns"]),
        min_ns=as_count(part["min_ns"]),
        max_ns=as_count(part["max_ns"]),
        squares=as_count(part["squares"]),
        histogram=shared(histogram.pack(buckets)),
    )
    if tally.min_ns == tally.max_ns == tally.time_ns:  # one object for all three saves an eighth of the memory
        tally = tally._replace(min_ns=tally.time_ns, max_ns=tally.time_ns)
    histogram_agrees = tally.timed == sum(count for _, count in buckets)
    has_negative_variance = tally.timed * tally.squares < tally.time_ns**2
    if not tally.calls or not histogram_agrees or has_negative_variance:
        raise ValueError(f"the statistics of {shape.name} contradict each other")
    return tally


def _floor_tallies(parts: list[Row] | None) -> list[Tally] | None:
    return None if parts is None else [_tally(ALL_TRIVIAL, part, stacks=[]) for part in parts]


def _call(row: Row) -> Call:
    region, site = optional(row, "region", str), optional(row, "site", str)
    shape = as_repeated_shape(row)
    return Call(shape, as_count(row["time_ns"]), as_text(row["source"]), as_count(row["line"]), region, site)


def _damaged_line(row: Row) -> DamagedLine:
    return DamagedLine(as_text(row["source"]), as_count(row["line"]), as_text(row["text"]))


def _totals(rows: list[Row], label_key: str) -> Totals:
    totals = Totals()
    for row in rows:
        totals.add(as_text(row[label_key]), as_count(row["calls"]), as_count(row["time_ns"]))
    return totals


def _samples(rows: list[list[int]]) -> PackedSamples:
    """Packing them refuses whatever is no count."""
    if not set(map(len, rows)) <= {len(Sample._fields)}:
        raise ValueError("a sample of its history does not have three numbers")
    return PackedSamples(rows)


def _run(row: Row) -> Run:
    return Run(
        command=as_text(row["command"]),
        rank=optional(row, "rank", int),
        exit_code=as_count(row["exit_code"]),
        wall_ns=as_count(row["wall_ns"]),
        peak_memory_bytes=as_count(row["peak_memory_bytes"]),
        history=_samples(row["history"]),
        cpu_ns=optional_count(row, "cpu_ns"),
        waiting_ns=optional_count(row, "waiting_ns"),
        call_cost_ns=optional_count(row, "call_cost_ns"),
    )
