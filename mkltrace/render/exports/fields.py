"""The fields of an exported call. docs/reference.md describes them."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, Generic, TypeVar

from mkltrace.model.batch import MISSING, Batch, IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.shape import Context, Shape, Value, library_of
from mkltrace.model.tally import PPM_PER_PERCENT

Shared = TypeVar("Shared")

_CACHE_SIZE = 1 << 16


def shape_fields(shape: Shape, context: Context) -> dict[str, Any]:
    args = shape.args
    return {
        "name": shape.name,
        "library": library_of(shape, context),
        "family": shape.routine.family,
        "precision": shape.precision,
        "args": args,
        "m": _size(args.get("m")),
        "n": _size(args.get("n")),
        "k": _size(args.get("k")),
        "operands": shape.operands or None,
        "flops": shape.flops,
    }


def context_fields(context: Context) -> dict[str, Any]:
    return {
        "thread": context.thread,
        "threads": context.threads,
        "device": context.device,
        "implementation": context.implementation,
        "region": context.region,
        "info": context.info,
    }


def site_fields(context: Context) -> dict[str, Any]:
    """Return the fields that only the tracer tells."""
    return {"site": context.site, "function": context.function, "process": context.process}


def last_fields(shape: Shape, context: Context) -> dict[str, Any]:
    """Return the fields that end a row. New ones go here, so that no column changes its place."""
    ppm = context.sight and context.sight.nonzero_ppm
    nonzero_percent = None if ppm is None else ppm / PPM_PER_PERCENT
    return {"via": context.via, "bytes": shape.operand_bytes, "nonzero_percent": nonzero_percent}


def shared_fields(shape: Shape, context: Context) -> list[dict[str, Any]]:
    """Return the three stretches of a row that lie around a call's own numbers."""
    return [shape_fields(shape, context) | context_fields(context), site_fields(context), last_fields(shape, context)]


def flattened(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields with each dictionary as JSON text, as arguments differ from routine to routine."""
    return {key: compact_json(value) if isinstance(value, dict) else value for key, value in fields.items()}


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _size(value: Value | None) -> int | None:
    return value if type(value) is int else None


class SingleCalls(Generic[Shared]):
    """Takes batches apart into calls. What the calls of one tally share is prepared only once."""

    def __init__(self, prepare: Callable[[Shape, Context], Shared]) -> None:
        self._prepare = prepare
        self._catalog: Catalog | None = None
        self._shared_by_id: dict[int, Shared] = {}

    def of(self, batch: Batch) -> Iterator[tuple[Shared, int | None, int | None, int, int | None]]:
        """Yield for each call what it shares, its time, its rank, its line and its start."""
        if batch.catalog is not self._catalog or len(self._shared_by_id) > _CACHE_SIZE:
            self._catalog, self._shared_by_id = batch.catalog, {}
        shared_by_id = self._shared_by_id
        for tally_id in dict.fromkeys(batch.tally_ids):
            if tally_id not in shared_by_id:
                shared_by_id[tally_id] = self._prepare(*batch.catalog[tally_id])
        shared = [shared_by_id[tally_id] for tally_id in batch.tally_ids]
        starts_ns: Iterable[int | None] = _with_none(batch.stamps_ns) if batch.stamps_ns else repeat(None)
        return zip(shared, _with_none(batch.times_ns), batch.call_ranks(), batch.call_lines(), starts_ns)


def _with_none(values: IntArray) -> list[int | None]:
    return [None if value == MISSING else value for value in values]
