"""The few findings that stand in a report, so that nobody needs to know of `mkltrace advise`."""

from collections.abc import Sequence
from typing import NamedTuple

from mkltrace.analysis.advice import NON_FINITE
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.stats import Stats
from mkltrace.reports.advice import NO_FINDINGS, Advice, caveat
from mkltrace.reports.columns import name_of_base
from mkltrace.text import first_few
from mkltrace.units import duration, plural

TITLE = "Top findings"

_SHOWN = 3
_NAMED_RULES = 2
_NO_FAILURES = "No call failed. Without times, nothing else can be found."


class TopFindings(NamedTuple):
    shown: list[Advice]  # each with its costliest site alone
    others: list[Advice]
    notes: list[str]  # that there are none, and what could not be found


def top_findings(findings: list[Advice], stats: Stats) -> TopFindings:
    """Return the first of the ranked findings. A NaN or Inf ranks first, and never takes the place of a saving."""
    count = _SHOWN + sum(finding.rule == NON_FINITE for finding in findings)
    shown = [finding._replace(sites=finding.sites[:1]) for finding in findings[:count]]
    if_none = [] if findings else [NO_FINDINGS if stats.total.timed else _NO_FAILURES]
    return TopFindings(shown, findings[count:], [*if_none, *filter(None, [caveat(stats)])])


def pointer_to_advice(findings: Sequence[Advice | Finding], stats: Stats, noun: str = "finding") -> list[str]:
    """Return a line that names these findings, if there are any."""
    if not findings:
        return []
    rules = first_few(list(dict.fromkeys(finding.rule for finding in findings)), _NAMED_RULES)
    on_what = " on the profile (run -o NAME.json)" if stats.profile.runs else ""  # a plain run leaves no file to name
    return [f"Run mkltrace advise{on_what} for {plural(len(findings), noun)}: {', '.join(rules)}"]


def describe_stake(finding: Advice, stats: Stats) -> str:
    if not finding.time_ns:
        return ""
    stake = f"At stake: {duration(finding.time_ns)}"
    if finding.share_percent is None or finding.share_percent > 100:  # ranks wait for another outside their calls
        return f"{stake}, summed over the ranks" if stats.imbalance else stake
    return f"{stake}, {finding.share_percent:,.1f}% of {name_of_base(stats)}"
