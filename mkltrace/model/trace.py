"""Calls as the tracer gives them, before any option of a pass has had a say. A call log stores these."""

from typing import NamedTuple

from mkltrace.model.batch import IntArray
from mkltrace.model.events import Event
from mkltrace.model.shape import Context, Shape


class CallKind(NamedTuple):
    """All that many calls share. The kinds of a source are numbered from 0, in the order in which they come."""

    shape: Shape
    context: Context
    rank: int | None


class TraceChunk(NamedTuple):
    """Consecutive calls of one source. Call i is of the kind `kind_numbers[i]`."""

    new_kinds: list[CallKind]
    kind_numbers: IntArray
    starts_ns: IntArray  # since the trace began
    times_ns: IntArray
    events: list[tuple[int, Event]]  # in order, each with the number of calls before it
    clock_ns: int | None = None  # how far the trace has come
    is_last: bool = False
    predates_python_ffts: bool = False  # see Profile
