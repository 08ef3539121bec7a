"""`mkltrace advise`, and `mkltrace.advise()`."""

from functools import partial

from mkltrace.analysis.advice import find_all, gains
from mkltrace.analysis.stats import Stats
from mkltrace.cores import usable_cores
from mkltrace.model.diagnostics import Diagnostic, warning
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.advice import AdviceReport

NO_TIMES = warning("no-times", "these calls have no times, so only failures can be found")


def advise(profile: Profile, replay: ReplayOptions | None, controls: ReplayControls) -> AdviceReport:
    """Return the findings. With options for a replay, each is measured, and those that save nothing are dropped."""
    stats = Stats(profile)
    if not (replay and stats.total.timed):
        return AdviceReport(stats)

    from mkltrace.measure import trials  # noqa: PLC0415 - plain advice must not wait for it

    measure = partial(trials.time_trials, profile=profile, options=replay, controls=controls)
    checked, times = gains.check(find_all(stats), stats, usable_cores(), measure)
    return AdviceReport(stats, checked, times)


def warnings_about(profile: Profile) -> list[Diagnostic]:
    total = profile.total
    return [NO_TIMES.of()] if total.calls and not total.timed else []
