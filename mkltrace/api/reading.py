"""`mkltrace.load` and `mkltrace.iter_calls`, which read logs as one profile or call by call."""

import os
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import cast

from mkltrace.api.arguments import Words, checked_number, checked_time_ns, checked_words
from mkltrace.api.profiles import Profile, StrPath, public_profile
from mkltrace.api.rows import CallRow
from mkltrace.commands import reading
from mkltrace.commands.ingest import ingest_paths, iter_batches
from mkltrace.errors import Error
from mkltrace.logs.threads import default_jobs
from mkltrace.model import profile as model
from mkltrace.model.options import MAX_SHAPES, IngestOptions, Window
from mkltrace.model.selection import Selection
from mkltrace.render.exports.fields import SingleCalls, shared_fields
from mkltrace.reports.remarks import abridged


def load(
    *paths: StrPath,
    executor: Executor | None = None,
    only: Words = (),
    exclude: Words = (),
    region: Words = (),
    phase: str | None = None,
    warmup: int = 0,
    skip: int = 0,
    max_calls: int | None = None,
    max_time_s: float | None = None,
    min_time_s: float = 0,
    max_shapes: int = MAX_SHAPES,
) -> Profile:
    """Read and merge logs, folders and saved profiles. With an executor, its workers read the files.

    The other keywords are the command line's options of those names.
    Raises Error if there are no calls. Damaged lines, unreadable files and filters that match nothing give a warning.
    """
    if not paths:
        raise Error("load() needs at least one path")
    options = IngestOptions(
        selection=_checked_selection(only, exclude, region),
        window=_checked_window(warmup, skip, max_calls, max_time_s, min_time_s),
        phase=_checked_phase(phase),
        max_shapes=checked_number("max_shapes", max_shapes, least=1),
        jobs=default_jobs(),
    )
    profile = ingest_paths([os.fspath(path) for path in paths], options, executor=executor)
    raise_or_warn(profile, options, os.fspath(paths[0]))
    return public_profile(profile)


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
        selection=_checked_selection(only, exclude, region),
        window=_checked_window(warmup, skip, max_calls, max_time_s, min_time_s),
        phase=_checked_phase(phase),
        keep_origin=False,
    )
    profile = model.Profile()
    regions: set[str | None] = set()
    calls = SingleCalls(shared_fields)
    for batch in iter_batches(os.fspath(path), options, profile):
        for (shared, site, last), time_ns, rank, line, start_ns in calls.of(batch):
            regions.add(shared["region"])
            args = dict(shared["args"])  # the caller may change it
            own = {"args": args, "time_ns": time_ns, "rank": rank, "source": batch.source, "line": line}
            yield cast("CallRow", {**shared, **own, **site, "start_ns": start_ns, **last})
    raise_or_warn(profile, options, os.fspath(path), regions)


def raise_or_warn(
    profile: model.Profile, options: IngestOptions, path: str, regions: set[str | None] | None = None
) -> None:
    """Say what the command line says on stderr. Give the `regions` of the calls if the profile does not hold them."""
    if not (regions or reading.is_worth_a_result(profile, options)):
        raise reading.no_calls_error(profile, path)
    if profile.problems:
        warnings.warn(abridged(profile.problems), stacklevel=3)
    for message in reading.warnings_about([profile], options, regions):
        warnings.warn(message, stacklevel=3)


def _checked_selection(only: object, exclude: object, region: object) -> Selection:
    return Selection(
        only=checked_words("only", only, keep_case=True),
        exclude=checked_words("exclude", exclude, keep_case=True),
        regions=checked_words("region", region, keep_case=True),
    )


def _checked_window(warmup: object, skip: object, max_calls: object, max_time_s: object, min_time_s: object) -> Window:
    return Window(
        warmup=checked_number("warmup", warmup, least=0),
        skip=checked_number("skip", skip, least=0),
        max_calls=None if max_calls is None else checked_number("max_calls", max_calls, least=1),
        max_time_ns=None if max_time_s is None else checked_time_ns("max_time_s", max_time_s, may_be_zero=False),
        min_time_ns=checked_time_ns("min_time_s", min_time_s, may_be_zero=True),
    )


def _checked_phase(phase: object) -> str | None:
    if phase is None:
        return None
    if not isinstance(phase, str):
        raise Error(f"phase is a regular expression as a string, not {phase!r}")
    try:
        return re.compile(phase).pattern
    except (re.error, OverflowError, RecursionError) as error:
        raise Error(f"phase: {error}") from None
