"""What a rule returns."""

from typing import NamedTuple

from mkltrace.analysis.sites import Site, costliest_sites, has_sites
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Tally

_MIN_SHARE = 0.01
_NAMED_SITES = 3


def least_time_ns(stats: Stats) -> float:
    """What must be at stake for a finding to be shown.

    Advice goes by the time of the calls, never by the wall time. A log has none, and must get the
    same findings as the profile of its run.
    """
    return max(_MIN_SHARE * stats.total.time_ns, 1)


class Advice(NamedTuple):
    name: str  # of the routine, or of what else it is about
    time_ns: int  # at stake
    tallies: list[Tally]  # the calls that it is about
    evidence: str
    remedy: str  # a question where the shapes cannot prove it


class Finding(NamedTuple):
    """Advice as it is shown, with its rule, its share of the time of all calls, and where they were made."""

    rule: str
    name: str
    time_ns: int
    share_percent: float | None
    evidence: str
    remedy: str
    sites: list[Site]  # the costliest few
    tallies: list[Tally]  # the calls that it is about
    # A log cannot tell these: only a replay does.
    gain: str | None = None
    saved_ns: int | None = None
    saved_percent: float | None = None  # of the wall time if that is known, else of the time of all calls

    @classmethod
    def of(cls, rule: str, advice: Advice, stats: Stats) -> "Finding":
        total_ns = stats.total.time_ns
        share_percent = 100 * advice.time_ns / total_ns if total_ns else None
        sites = costliest_sites(advice.tallies, stats.profile, _NAMED_SITES) if has_sites(stats) else []
        return cls(
            rule, advice.name, advice.time_ns, share_percent, advice.evidence, advice.remedy, sites, advice.tallies
        )
