"""mkltrace.iter_calls."""

import os
from collections.abc import Iterator
from typing import cast

from mkltrace.api import inputs
from mkltrace.api.arguments import Words
from mkltrace.api.profiles import Row, StrPath
from mkltrace.api.rows import CallRow
from mkltrace.commands.ingest import iter_batches
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.render.exports.fields import SingleCalls, context_fields, shape_fields, site_fields


def iter_calls(
    path: StrPath,
    *,
    only: Words = (),
    exclude: Words = (),
    region: Words = (),
    phase: str | None = None,
    warmup: int = 0,
    skip: int = 0,
    max_calls: int | None = None,
    max_time_s: float | None = None,
    min_time_s: float = 0,
) -> Iterator[CallRow]:
    """Yield each call of a log or folder in order, in flat memory, with the fields of `mkltrace export`.

    The keywords are the command line's filters of those names.
    """
    options = IngestOptions(
        selection=inputs.checked_selection(only, exclude, region),
        window=inputs.checked_window(warmup, skip, max_calls, max_time_s, min_time_s),
        phase=inputs.checked_phase(phase),
        keep_origin=False,
    )
    profile = Profile()
    regions: set[str | None] = set()
    calls = SingleCalls(_shared_fields)
    for batch in iter_batches(os.fspath(path), options, profile):
        for (shared, site), time_ns, rank, line, start_ns in calls.of(batch):
            regions.add(shared["region"])
            args = dict(shared["args"])  # the caller may change it
            own = {"args": args, "time_ns": time_ns, "rank": rank, "source": batch.source, "line": line}
            yield cast("CallRow", {**shared, **own, **site, "start_ns": start_ns})
    inputs.raise_or_warn(profile, regions, options, os.fspath(path))


def _shared_fields(shape: Shape, context: Context) -> tuple[Row, Row]:
    """Of all calls of one shape and context: the keys before a call's own in an export, and those after."""
    return shape_fields(shape, context) | context_fields(context), site_fields(context)
