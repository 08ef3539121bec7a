"""mkltrace.advise."""

import json
import warnings
from threading import Event
from typing import cast

from mkltrace.api.profiles import Profile, StrPath, load
from mkltrace.api.replaying import replay_options
from mkltrace.api.rows import FindingRow
from mkltrace.commands import advise as command
from mkltrace.errors import Error
from mkltrace.model.options import DEFAULT_BUDGET_NS, ReplayControls, ReplayOptions
from mkltrace.render.json import render_advice


def advise(
    calls: Profile | StrPath, *, replay: bool = False, library: StrPath | None = None, budget_s: float | None = None
) -> list[FindingRow]:
    """What looks wrong or slow, and what to try: the findings of `mkltrace advise`, the most time at stake first.

    With `replay` they are measured on this machine and ranked by what they save. Those that save nothing are dropped.
    """
    options = _checked_options(replay, library, budget_s)
    profile = (calls if isinstance(calls, Profile) else load(calls))._model
    report = command.advise(profile, options, ReplayControls(stop=Event()))
    for message in [*(warning.message for warning in command.warnings_about(profile)), *report.warnings]:
        warnings.warn(message, stacklevel=2)
    document = json.loads("".join(render_advice(report)))
    return cast("list[FindingRow]", document["findings"])


def _checked_options(replay: bool, library: object, budget_s: object) -> ReplayOptions | None:
    if not replay:
        if library is not None or budget_s is not None:
            raise Error("library and budget_s need replay=True")
        return None
    libraries = [] if library is None else [library]
    return replay_options(libraries, threads=(), budget_s=DEFAULT_BUDGET_NS / 1e9 if budget_s is None else budget_s)
