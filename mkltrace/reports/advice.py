"""The result of `mkltrace advise`: each finding in words, with its sites and what a replay says it would save."""

import math
from typing import NamedTuple

from mkltrace.analysis.advice import NON_FINITE, find_all
from mkltrace.analysis.advice.finding import Finding, share_percent
from mkltrace.analysis.advice.gains import CONTENTION, Checked, Gain, Verdict
from mkltrace.analysis.sites import Site, costliest_sites
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import TRACER
from mkltrace.model.replay import TrialTimes
from mkltrace.model.sections import BLAS_LAPACK
from mkltrace.model.tally import Tally
from mkltrace.reports import remarks
from mkltrace.reports.columns import FIGURE_COLUMNS, describe_site, name_of_base, short_source, with_base_named
from mkltrace.reports.document import Column, Document, Row, Table, Unit
from mkltrace.reports.findings import WORDS
from mkltrace.reports.findings.operands import suspected_calls
from mkltrace.units import duration

NO_FINDINGS = "No findings: nothing that was seen matches a known problem."

_WHAT_OPERANDS_TELL = "can tell repeated work, unused structure and NaNs."
_NAMED_SITES = 3
_NEARLY_ALL_PERCENT = 95
# What the program must allow for a gain, which no replay can tell.
_CONDITIONS = {
    "explicit-inverse": ", if each inverse multiplies one vector",
}
_UNCLEAR = {
    Verdict.WITHIN_NOISE: "Not clear: it was faster, but within the noise of this machine.",
    Verdict.MACHINE_BUSY: "Not clear: this machine was too busy to compare threads.",
}

_WHERE = Column("sites", "Where")
_SAVED = Column("saved_ns", "Saves", Unit.NS)
_SAVED_SHARE = Column("saved_percent", "% saved", Unit.PERCENT)
_COLUMNS = [
    Column("rule", "Rule"),
    Column("name", "About"),
    Column("time_ns", "At stake", Unit.NS),
    FIGURE_COLUMNS["share"],
    Column("evidence", "Evidence"),
    Column("advice", "Try"),
    Column("gain", "Measured gain"),
    _WHERE,
    _SAVED,
    _SAVED_SHARE,
]


class Advice(NamedTuple):
    """A finding as every format shows it."""

    rule: str
    name: str
    time_ns: int  # at stake
    share_percent: float | None
    evidence: str
    remedy: str
    sites: list[Site]  # the costliest few
    tallies: list[Tally]  # the calls that it is about
    # A log cannot tell these: only a replay does.
    gain: str | None = None
    saved_ns: int | None = None
    saved_percent: float | None = None


def advise(stats: Stats) -> list[Advice]:
    """Return the findings in words, in the order of `find_all`."""
    return [_in_words(finding, stats) for finding in find_all(stats)]


def caveat(stats: Stats) -> str | None:
    """Return the line which says what cannot be found in these calls, as their operands were not seen."""
    if BLAS_LAPACK not in stats.sections or any(context.sight for context in stats.contexts):
        return None
    if TRACER in stats.profile.seen_by:
        return f"No operands were seen: `mkltrace run --operands all` {_WHAT_OPERANDS_TELL}"
    return f"A log has no operands: `mkltrace run` {_WHAT_OPERANDS_TELL}"


class AdviceReport:
    def __init__(self, stats: Stats, checked: list[Checked] | None = None, times: TrialTimes | None = None) -> None:
        """`checked` and `times` are the result of `gains.check`, if there was a replay."""
        self.stats = stats
        self.profile = stats.profile
        self.headline = remarks.headline(stats)
        self.findings = advise(stats) if checked is None else _with_gains(checked, stats, times)
        self.warnings = times.warnings if times else []
        self.was_interrupted = bool(times and times.was_interrupted)

        self.notes = [] if checked is None else _notes_on_replay(checked, times)
        self.notes += [f"Warning: {warning}." for warning in self.warnings]
        self.notes += remarks.filter_notes(stats.profile)
        self.notes += filter(None, [caveat(stats)])
        self.if_empty = NO_FINDINGS
        if checked:
            self.if_empty = "No finding is left: none of the changes gained anything."

    def document(self) -> Document:
        table = Table("findings", "Findings", _COLUMNS, [_row(finding) for finding in self.findings])
        table = with_base_named(table.without_if_empty(_WHERE, _SAVED, _SAVED_SHARE), self.stats)
        notes = self.notes if self.findings else [self.if_empty, *self.notes]
        return Document(self.headline, [table], notes)


def _in_words(finding: Finding, stats: Stats) -> Advice:
    tallies = finding.calls.tallies
    evidence, remedy = WORDS[finding.rule](finding, stats)
    sites = costliest_sites(tallies, stats.profile, _NAMED_SITES) if stats.has_sites else []
    sites += [finding.site] if finding.site else []
    share = share_percent(finding.time_ns, finding.calls, stats)
    return Advice(finding.rule, finding.name, finding.time_ns, share, evidence, remedy, sites, tallies)


def _with_gains(checked: list[Checked], stats: Stats, times: TrialTimes | None) -> list[Advice]:
    """Return a NaN first, then those that save most, then those without a clear saving. The rest is dropped."""
    kept = []
    for finding, verdict, gain, _ in checked:
        advice = _in_words(finding, stats)._replace(gain=_UNCLEAR.get(verdict))
        if gain and times:
            sentence = _describe_gain(finding, gain, stats, times)
            saved_ns = gain.saved.time_ns
            advice = advice._replace(
                gain=sentence, saved_ns=round(saved_ns), saved_percent=share_percent(saved_ns, finding.calls, stats)
            )
        if verdict is not Verdict.GAINS_NOTHING:
            kept.append(advice)
    return sorted(kept, key=lambda advice: (advice.rule != NON_FINITE, -(advice.saved_percent or 0)))


def _describe_gain(finding: Finding, gain: Gain, stats: Stats, times: TrialTimes) -> str:
    typical, least, most = map(duration, gain.saved)
    share = f"{share_percent(gain.saved.time_ns, finding.calls, stats):.1f}% of {name_of_base(stats)}"
    if finding.rule == CONTENTION:  # the log is one sample, with cold caches, so it gives no interval and no factor
        condition = "" if times.is_like_the_log else ", if the log's machine and library are as fast as these"
        sentence = f"Saves about {typical}, {share}{condition}."
    else:
        factor = f"{gain.ratio:.2f}" if gain.ratio < 10 else f"{gain.ratio:,.0f}"
        speed = f": {factor} times as fast" if gain.proposed.time_ns else ""
        condition = _CONDITIONS.get(finding.rule, "")
        sentence = f"Saves {typical} ({least} to {most}), {share}{condition}{speed}."

    replayed_percent = math.floor(100 * gain.logged_ns / finding.calls.time_ns)
    if replayed_percent < _NEARLY_ALL_PERCENT:
        sentence += f" That is for the {replayed_percent}% of these calls' time that was replayed."
    if suspected_calls(finding):
        sentence += " The suspected calls are not counted."
    return sentence


def _notes_on_replay(checked: list[Checked], times: TrialTimes | None) -> list[str]:
    if not times:
        return ["Nothing here can be measured by a replay."]
    notes = []
    if any(each.verdict is not Verdict.NOT_MEASURED for each in checked):
        notes.append(f"Measured on this machine with {times.library}, on random operands.")
    for finding, verdict, _, obstacle in checked:
        if verdict is Verdict.GAINS_NOTHING:
            notes.append(f"Dropped {finding.rule}: {finding.name}, as the change gained next to nothing.")
        elif obstacle:
            notes.append(f"Could not measure {finding.rule}: {finding.name}; {obstacle}.")
    return notes


def _row(found: Advice) -> Row:
    where = " | ".join(map(_with_its_text, found.sites)) or None
    stake: Row = [found.rule, found.name, found.time_ns, found.share_percent]
    return [*stake, found.evidence, found.remedy, found.gain, where, found.saved_ns, found.saved_percent]


def _with_its_text(site: Site) -> str:
    return f"{describe_site(site)}: {short_source(site.source_text)}" if site.source_text else describe_site(site)
