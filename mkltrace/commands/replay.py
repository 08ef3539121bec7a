"""`mkltrace replay`, and `mkltrace.replay()`."""

from mkltrace.measure import workload
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.replay import ReplayReport


def replay(profile: Profile, options: ReplayOptions, controls: ReplayControls, rows: int) -> ReplayReport:
    """Time the costliest shapes on each candidate. The report's tables have that many rows, or with 0 all."""
    return ReplayReport(workload.replay(profile, options, controls), profile, rows)
