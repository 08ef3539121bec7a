"""What a rule returns."""

from typing import NamedTuple

from mkltrace.analysis.study import Study

MIN_SHARE = 0.01  # of the time, for a finding to be shown


class Advice(NamedTuple):
    name: str  # of the routine, or of what else it is about
    time_ns: int  # at stake
    evidence: str
    remedy: str  # a question where the log cannot prove it
    gain: str | None = None  # only what was measured: see docs/advice.md


class Finding(NamedTuple):
    """Advice as it is shown, with its rule and its share of the time."""

    rule: str
    name: str
    time_ns: int
    share_percent: float | None
    evidence: str
    remedy: str
    gain: str | None

    @classmethod
    def of(cls, rule: str, advice: Advice, study: Study) -> "Finding":
        share_percent = study.share_percent(advice.time_ns)
        return cls(rule, advice.name, advice.time_ns, share_percent, advice.evidence, advice.remedy, advice.gain)
