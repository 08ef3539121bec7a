"""`mkltrace replay`, and `mkltrace.replay()`."""

from mkltrace.errors import Error, InputError
from mkltrace.files.folders import saved_data
from mkltrace.files.paths import source_name
from mkltrace.model.diagnostics import SAVED_INCOMPLETE
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.replay import ReplayReport
from mkltrace.storage.replay_result import load_replay


def replay(profile: Profile, options: ReplayOptions, controls: ReplayControls, rows: int) -> ReplayReport:
    """Time the costliest shapes on each candidate. The report's tables have that many rows, or with 0 all."""
    from mkltrace.measure import workload  # noqa: PLC0415 - it needs Linux, and a saved replay does not

    return ReplayReport(workload.replay(profile, options, controls), profile, rows)


def saved_replay(path: str, rows: int) -> ReplayReport:
    """Return the report of a replay that was saved as JSON."""
    name = source_name(path)
    try:
        result, is_complete = load_replay(saved_data(path))
    except InputError as error:
        raise Error(f"{name}: {error}") from None
    profile = Profile(sources=[name], diagnostics=set() if is_complete else {SAVED_INCOMPLETE.of(name)})
    return ReplayReport(result, profile, rows)
