"""`mkltrace.advise` and `mkltrace.replay`, which return the JSON of those commands as dictionaries."""

import json
import os
import warnings
from collections.abc import Iterable
from numbers import Integral
from threading import Event
from typing import cast

from mkltrace.api.arguments import as_list, checked_time_ns
from mkltrace.api.profiles import Profile, StrPath
from mkltrace.api.reading import load
from mkltrace.api.rows import FindingRow, ReplayResult
from mkltrace.commands import advise as advise_command
from mkltrace.commands import replay as replay_command
from mkltrace.errors import Error
from mkltrace.model.options import DEFAULT_BUDGET_NS, MAX_THREADS, ReplayControls, ReplayOptions
from mkltrace.render.json import finding_row, replay_document
from mkltrace.system import require_linux

_BUDGET_S = DEFAULT_BUDGET_NS / 1e9


def advise(
    calls: Profile | StrPath, *, replay: bool = False, library: StrPath | None = None, budget_s: float | None = None
) -> list[FindingRow]:
    """Return the findings of `mkltrace advise`: what looks wrong, and what to try. The most time at stake is first.

    With `replay` they are measured on this machine and ranked by what they save. Those that save nothing are dropped.
    """
    if not replay and (library is not None or budget_s is not None):
        raise Error("library and budget_s need replay=True")
    libraries = [] if library is None else [library]
    options = _replay_options(libraries, (), _BUDGET_S if budget_s is None else budget_s) if replay else None
    profile = (calls if isinstance(calls, Profile) else load(calls))._model
    report = advise_command.advise(profile, options, ReplayControls(stop=Event()))
    for message in [*(warning.message for warning in advise_command.warnings_about(profile)), *report.warnings]:
        warnings.warn(message, stacklevel=2)
    return list(map(finding_row, report.findings))


def replay(
    calls: Profile | StrPath,
    *,
    libraries: StrPath | Iterable[StrPath] = (),
    threads: int | Iterable[int] = (),
    budget_s: float = _BUDGET_S,
) -> ReplayResult:
    """Make the costliest calls again on each library and thread count. Returns the JSON of `mkltrace replay`.

    Raises Error if a library that is named cannot be used, or if nothing could be replayed.
    """
    options = _replay_options(libraries, threads, budget_s)
    profile = (calls if isinstance(calls, Profile) else load(calls))._model
    report = replay_command.replay(profile, options, ReplayControls(stop=Event()), rows=0)
    if not report.replay.shapes:
        raise Error(report.replay.why_nothing())
    return cast("ReplayResult", json.loads(json.dumps(replay_document(report))))  # with lists for its tuples


def _replay_options(libraries: object, threads: object, budget_s: object) -> ReplayOptions:
    require_linux("replay")
    budget_ns = checked_time_ns("budget_s", budget_s, may_be_zero=False)
    return ReplayOptions(checked_libraries(libraries), checked_threads(threads), budget_ns)


def checked_libraries(libraries: object) -> list[str]:
    given = as_list(libraries)
    names = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    if len(names) < len(given):
        raise Error(f"libraries are names such as 'mkl', or paths, not {libraries!r}")
    return names


def checked_threads(threads: object) -> list[int]:
    given = as_list(threads)
    counts = [int(each) for each in given if isinstance(each, Integral) and 1 <= int(each) <= MAX_THREADS]
    if len(counts) < len(given):
        raise Error(f"threads are counts such as [1, 2, 4], not {threads!r}")
    return sorted(set(counts))
