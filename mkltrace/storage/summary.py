"""Read what a saved profile was made from, in a twentieth of the time that loading it takes."""

from typing import NamedTuple, TypedDict

import msgspec

from mkltrace.errors import InputError
from mkltrace.files.folders import saved_data
from mkltrace.model.profile import Total
from mkltrace.storage import schema
from mkltrace.storage.decoding import with_surrogates_spelled_out


class Launch(msgspec.Struct, frozen=True):
    """One start of a program by `run`. Its rank and its wall time in nanoseconds serve as its identity."""

    wall_ns: int
    rank: int | None = None


class _Keys(TypedDict):
    calls: int
    time_ns: int
    sources: list[str]
    left_out: list[schema.FilterRow]
    runs: list[Launch]


class Summary(NamedTuple):
    path: str
    sources: list[str]
    total: Total  # before any filter
    is_filtered: bool
    launches: list[Launch]


def summary_of(path: str) -> Summary | None:
    """Return None for a file that is damaged. Loading it tells how."""
    try:
        keys = msgspec.json.decode(with_surrogates_spelled_out(saved_data(path)), type=_Keys)
    except (InputError, OSError, ValueError, RecursionError, msgspec.MsgspecError):
        return None
    calls = keys["calls"] + sum(row["calls"] for row in keys["left_out"])
    time_ns = keys["time_ns"] + sum(row["time_ns"] for row in keys["left_out"])
    return Summary(path, keys["sources"], Total(calls, time_ns), bool(keys["left_out"]), keys["runs"])
