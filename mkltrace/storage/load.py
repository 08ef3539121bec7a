"""Read a saved profile or baseline back, trusting nothing in it."""

import json
from collections import Counter
from typing import Any, TypeVar, get_type_hints

from mkltrace.dialects import DIALECTS
from mkltrace.errors import InputError
from mkltrace.model import histogram
from mkltrace.model.profile import Banner, DamagedLine, Failure, Profile, Run, Sample, SlowCall
from mkltrace.model.shape import Context, Shape, Value
from mkltrace.model.tally import Tally, combine
from mkltrace.storage import SCHEMA

Row = dict[str, Any]
Record = TypeVar("Record", Banner, Context, DamagedLine, Failure)

_FIELD_TYPES = {record: get_type_hints(record) for record in (Banner, Context, DamagedLine, Failure)}


def load_profile(data: bytes, source: str) -> Profile:
    try:
        document = json.loads(data)
        schema = _count(document["schema"])
        if schema > SCHEMA:
            raise InputError(f"it has schema {schema}, and this mkltrace reads up to {SCHEMA}: upgrade mkltrace")
        if (kind := document.get("kind", "profile")) not in ("profile", "baseline"):
            raise InputError(f"it is the result of mkltrace {kind!s:.20}, not a profile or a baseline")
        profile = _baseline(document, source) if kind == "baseline" else _profile(document)
        if not (document["complete"] or profile.problems):
            profile.problems.add(f"{source}: it was saved from incomplete input")
        return profile
    except json.JSONDecodeError as error:
        raise InputError(f"the saved profile is damaged or cut short (line {error.lineno}: {error.msg})") from None
    except KeyError as error:
        raise InputError(f"the saved profile is damaged: {error} is missing") from None
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"the saved profile is damaged: {error}") from None


def _baseline(document: Row, source: str) -> Profile:
    tallies = (
        Tally(_shape(row), _record(Context, row), calls, calls, 0, 0, 0, 0, b"")
        for row in document["shapes"]
        if (calls := _count(row["calls"]))
    )
    return Profile(
        combine(tallies),
        sources=[source],
        notes={"A baseline holds counts only, so its calls are untimed."},
        is_baseline=True,
    )


def _profile(document: Row) -> Profile:
    profile = Profile(
        tallies=combine(tally for row in document["shapes"] for tally in _tallies(row)),
        slowest=[_slow_call(row) for row in document["slowest"] + document["slowest_rest"]],
        slowest_limit=_count(document["slowest_limit"]),
        sources=list(map(_text, document["sources"])),
        lines=_count(document["lines"]["total"]),
        damaged=_count(document["lines"]["damaged"]),
        damage=[_record(DamagedLine, row) for row in document["damage"]],
        banners=Counter({_record(Banner, row): _count(row["count"]) for row in document["banners"]}),
        failures=Counter({_record(Failure, row): _count(row["count"]) for row in document["errors"]}),
        runs=list(map(_run, document["runs"])),
        notes=set(map(_text, document["notes"])),
        warnings=set(map(_text, document["warnings"])),
        problems=set(map(_text, document["problems"])),
    )
    for totals, key, label in ((profile.creation, "creation", "name"), (profile.left_out, "left_out", "option")):
        for row in document[key]:
            totals.add(_text(row[label]), _count(row["calls"]), _count(row["time_ns"]))
    profile.total_ranks()
    if (profile.total.calls, profile.total.time_ns) != (document["calls"], document["time_ns"]):
        raise ValueError("its shapes do not add up to its totals")
    return profile


def _tallies(row: Row) -> list[Tally]:
    shape, tallies = _shape(row), []
    for part in row["parts"]:
        calls, untimed, time_ns, min_ns, max_ns, squares = (_count(part[key]) for key in Tally._fields[2:-1])
        buckets = [(_count(bucket, histogram.BUCKETS), _count(count)) for bucket, count in part["histogram"]]
        timed = sum(count for _, count in buckets)
        if not calls or calls != untimed + timed or timed * squares < time_ns**2:
            raise ValueError(f"the statistics of {shape.name} contradict each other")
        times = time_ns, min_ns, max_ns, squares
        tallies.append(Tally(shape, _record(Context, part), calls, untimed, *times, histogram.pack(buckets)))
    if sum(tally.calls for tally in tallies) != row["calls"]:
        raise ValueError(f"the parts of {shape.name} do not add up to its calls")
    return tallies


def _shape(row: Row) -> Shape:
    name, library = _text(row["name"]), row.get("library", "mkl")
    if library not in DIALECTS:
        raise InputError(f"it holds calls of the library {library!r}, which this mkltrace does not know")
    return DIALECTS[library].form_class(name).shape_of(name, {key: _value(value) for key, value in row["args"].items()})


def _value(value: Any) -> Value:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) or (isinstance(item, int) and abs(item) < 10**40) for item in items):
        raise TypeError(f"{value!r:.40} is no argument")
    return tuple(items) if isinstance(value, list) else items[0]


def _slow_call(row: Row) -> SlowCall:
    region = _record(Context, row).region
    return SlowCall(_shape(row), _count(row["time_ns"]), _text(row["source"]), _count(row["line"]), region)


def _run(row: Row) -> Run:
    history = tuple(Sample(*map(_count, sample)) for sample in row["history"])
    measures = _count(row["wall_ns"]), _count(row["peak_memory_bytes"])
    return Run(_text(row["command"]), _record(Context, row).rank, _count(row["exit_code"]), *measures, history)


def _record(record: type[Record], row: Row) -> Record:
    values = [row.get(field) for field in record._fields]
    for value, (field, expected) in zip(values, _FIELD_TYPES[record].items()):
        if not isinstance(value, expected):
            raise TypeError(f"{field} cannot be {value!r:.40}")
    return record._make(values)


def _count(value: object, limit: int = 2**256) -> int:
    if type(value) is not int or not 0 <= value < limit:
        raise TypeError(f"{value!r:.40} stands where a count belongs")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.40} stands where text belongs")
    return value
