"""mkltrace.replay."""

import json
import os
from collections.abc import Iterable
from numbers import Integral
from threading import Event
from typing import cast

from mkltrace.api.arguments import as_list, checked_time_ns
from mkltrace.api.profiles import Profile, StrPath, load
from mkltrace.api.rows import ReplayResult
from mkltrace.errors import Error
from mkltrace.measure import workload
from mkltrace.model.options import DEFAULT_BUDGET_NS, MAX_THREADS, ReplayControls, ReplayOptions
from mkltrace.render.replay_json import render_replay
from mkltrace.reports.replay import ReplayReport


def replay(
    calls: Profile | StrPath,
    *,
    libraries: StrPath | Iterable[StrPath] = (),
    threads: int | Iterable[int] = (),
    budget_s: float = DEFAULT_BUDGET_NS / 1e9,
) -> ReplayResult:
    """Make the costliest calls again on each library and thread count. Returns the JSON of `mkltrace replay`.

    Raises Error if a library that is named cannot be used, or if nothing could be replayed.
    """
    options = replay_options(libraries, threads, budget_s)
    profile = (calls if isinstance(calls, Profile) else load(calls))._model
    result = workload.replay(profile, options, ReplayControls(stop=Event()))
    if not result.shapes:
        raise Error(result.why_nothing())
    text = "".join(render_replay(ReplayReport(result, profile, limit=0)))
    return cast("ReplayResult", json.loads(text))


def replay_options(libraries: object, threads: object, budget_s: object) -> ReplayOptions:
    budget_ns = checked_time_ns("budget_s", budget_s, may_be_zero=False)
    return ReplayOptions(_checked_libraries(libraries), _checked_threads(threads), budget_ns)


def _checked_libraries(libraries: object) -> list[str]:
    given = as_list(libraries)
    names = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    if len(names) < len(given):
        raise Error(f"libraries are names such as 'mkl', or paths, not {libraries!r}")
    return names


def _checked_threads(threads: object) -> list[int]:
    given = as_list(threads)
    counts = [int(each) for each in given if isinstance(each, Integral) and 1 <= int(each) <= MAX_THREADS]
    if len(counts) < len(given):
        raise Error(f"threads are counts such as [1, 2, 4], not {threads!r}")
    return sorted(set(counts))
