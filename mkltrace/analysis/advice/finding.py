"""What a rule returns."""

from typing import NamedTuple

from mkltrace.analysis.study import Study

_MIN_SHARE = 0.01


def least_time_ns(study: Study) -> float:
    """What must be at stake for a finding to be shown.

    Advice goes by the time of the calls, never by the wall time. A log has none, and must get the
    same findings as the profile of its run.
    """
    return max(_MIN_SHARE * study.total.time_ns, 1)


class Advice(NamedTuple):
    name: str  # of the routine, or of what else it is about
    time_ns: int  # at stake
    evidence: str
    remedy: str  # a question where the log cannot prove it
    gain: str | None = None  # only what was measured: see docs/advice.md


class Finding(NamedTuple):
    """Advice as it is shown, with its rule and its share of the time of all calls."""

    rule: str
    name: str
    time_ns: int
    share_percent: float | None
    evidence: str
    remedy: str
    gain: str | None

    @classmethod
    def of(cls, rule: str, advice: Advice, study: Study) -> "Finding":
        total_ns = study.total.time_ns
        share_percent = 100 * advice.time_ns / total_ns if total_ns else None
        return cls(rule, advice.name, advice.time_ns, share_percent, advice.evidence, advice.remedy, advice.gain)
