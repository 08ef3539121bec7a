"""What is known of a test afterwards. It rides on the test's report, so pytest-xdist can send only plain data."""

from heapq import nsmallest
from typing import Any, Literal, TypedDict

from mkltrace.model.profile import Profile
from mkltrace.model.tally import group_by
from mkltrace.reports.columns import source_cell

RESULT = "mkltrace_result"  # the attribute of the report
VANISHED = "mkltrace_vanished"  # the key in a worker's output

_COSTS_OF_A_TEST = 3

Standing = Literal["same", "allowed", "fails", "new"]  # of a test towards the baseline


class Cost(TypedDict):
    name: str
    site: str
    source_text: str
    calls: int
    time_ns: int


class Result(TypedDict):
    test: str  # its name in the baseline
    calls: int
    time_ns: int
    costliest: list[Cost]
    import_calls: int
    has_library: bool
    why_incomplete: str
    standing: Standing | None  # None if it was not compared
    rows: list[dict[str, Any]] | None  # its new entry, under --mkltrace-update
    seen_by: list[str]


def costliest(profile: Profile) -> list[Cost]:
    """Return the pairs of routine and site with the most time."""
    groups = group_by(profile.tallies, lambda tally: (tally.shape.name, tally.context.site or ""))
    costs = []
    for name, site in nsmallest(_COSTS_OF_A_TEST, groups, key=lambda key: (-groups[key].time_ns, key)):
        group, text = groups[name, site], str(source_cell(site, profile) or "")
        costs.append(Cost(name=name, site=site, source_text=text, calls=group.calls, time_ns=group.time_ns))
    return costs
