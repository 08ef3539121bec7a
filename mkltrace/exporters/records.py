"""The fields of an exported call."""

import json
from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import Any, Generic, TypeVar

from mkltrace.batch import Batch
from mkltrace.model.shape import Context, Shape

Prepared = TypeVar("Prepared")

_CACHED_KINDS = 1 << 16
_SIZES = ("m", "n", "k")

SHAPE_FIELDS = ("name", "library", "family", "precision", "args", *_SIZES, "operands", "flops")
CONTEXT_FIELDS = ("thread", "threads", "device", "implementation", "region", "info")
CALL_FIELDS = ("time_ns", "rank", "source", "line")


def shape_fields(shape: Shape) -> dict[str, Any]:
    form, args = shape.form, shape.args
    sizes = (size if type(size) is int else None for size in map(args.get, _SIZES))
    values = (form.name, form.library, form.family, shape.precision, args, *sizes, shape.operands or None, shape.flops)
    return dict(zip(SHAPE_FIELDS, values))


def context_fields(context: Context) -> dict[str, Any]:
    return {field: getattr(context, field) for field in CONTEXT_FIELDS}


def flat(fields: dict[str, Any]) -> dict[str, Any]:
    """Arguments differ from routine to routine, so a table holds them as JSON text."""
    return {
        key: json.dumps(value, separators=(",", ":")) if isinstance(value, dict) else value
        for key, value in fields.items()
    }


class PerKind(Generic[Prepared]):
    """Prepares once, for each kind of call, what its many calls share."""

    def __init__(self, prepare: Callable[[Shape, Context], Prepared]) -> None:
        self._prepare = prepare
        self._prepared: dict[int, Prepared] = {}

    def calls(self, batch: Batch) -> Iterator[tuple[Prepared, int | None, int | None, int]]:
        """Each call's prepared kind, time, rank and line."""
        if len(self._prepared) > _CACHED_KINDS:
            self._prepared = {}
        for kind_id in dict.fromkeys(filterfalse(self._prepared.__contains__, batch.ids)):
            self._prepared[kind_id] = self._prepare(*batch.kinds[kind_id])
        times = (None if time_ns < 0 else time_ns for time_ns in batch.times)
        return zip(map(self._prepared.__getitem__, batch.ids), times, batch.call_ranks(), batch.line_numbers())
