"""Check findings by replay: what each would save, and which save nothing."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mkltrace.analysis.advice.contention import all_threaded_calls
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.outcome import Outcome, outcome_of
from mkltrace.analysis.advice.proposals import CONTENTION, PROPOSALS, trials_for
from mkltrace.analysis.stats import Stats
from mkltrace.model.trial import Trial, TrialTimes
from mkltrace.units import duration

_MIN_RATIO = 1.05  # that counts as faster
_MIN_SAVED_SHARE = 0.001  # of the time of all calls
_NEARLY_ALL_PERCENT = 95
_RULES_ABOUT_THREADS = ("single-threaded", CONTENTION)

# Without a sign in the log, one thread must win by more than other data could explain.
_CONTENTION_MIN_RATIO = 2
_CONTENTION_MIN_SAVED_NS = 50_000_000
_CONTENTION_MIN_SHARE = 0.1

Measure = Callable[[Sequence[Trial]], TrialTimes]


class Checked(NamedTuple):
    findings: list[Finding]  # those that save most first, and then those without a clear saving
    notes: list[str]
    warnings: list[str]
    was_interrupted: bool = False


def check(findings: list[Finding], stats: Stats, cores: int, measure: Measure) -> Checked:
    """`measure` is not called if there is nothing to measure."""
    trials = [_trials_of(finding, stats, cores) for finding in findings]
    suspect = _suspected_contention(findings, stats)
    suspect_trials = _trials_of(suspect, stats, cores) if suspect else []
    all_trials = [trial for each in [*trials, suspect_trials] for trial in each]
    if not all_trials:
        return Checked(findings, ["Nothing here can be measured by a replay."], warnings=[])
    times = measure(all_trials)

    kept, notes = [], []
    for finding, its_trials in zip(findings, trials):
        if not (outcome := outcome_of(its_trials, times)):
            kept.append(finding)
            notes += _why_not_measured(finding, its_trials, times)
        elif judged := _judged(finding, outcome, stats, times):
            kept.append(judged)
        else:
            notes.append(f"Dropped {finding.rule}: {finding.name}, as the change gained next to nothing.")
    if suspect and (outcome := outcome_of(suspect_trials, times)):
        kept += _contention_if_shown(suspect, outcome, stats, times)

    if any(finding.gain for finding in kept) or len(kept) < len(findings):
        notes.insert(0, f"Measured on this machine with {times.library}, on random operands.")
    kept.sort(key=lambda finding: -(finding.saved_ns or 0))
    return Checked(kept, notes, times.warnings, times.was_interrupted)


def _trials_of(finding: Finding, stats: Stats, cores: int) -> list[Trial]:
    tallies = finding.tallies
    if finding.rule == CONTENTION:  # it goes by the logged time, and fewer threads would not spare the start-up
        later_calls = {start_up.tally: start_up.other_calls() for start_up in stats.start_ups}
        tallies = [later_calls.get(tally, tally) for tally in tallies]
    return trials_for(finding.rule, [tally for tally in tallies if tally.calls], cores)


def _suspected_contention(findings: list[Finding], stats: Stats) -> Finding | None:
    is_known = any(finding.rule == CONTENTION for finding in findings)
    advice = None if is_known else all_threaded_calls(stats, evidence="")
    return Finding.of(CONTENTION, advice, stats) if advice else None


def _contention_if_shown(suspect: Finding, outcome: Outcome, stats: Stats, times: TrialTimes) -> Iterator[Finding]:
    least_ns = max(_CONTENTION_MIN_SAVED_NS, _CONTENTION_MIN_SHARE * stats.total.time_ns)
    if times.is_like_the_log and outcome.ratio >= _CONTENTION_MIN_RATIO and outcome.saved.low_ns >= least_ns:
        logged, replayed = duration(outcome.logged_ns), duration(outcome.proposed.time_ns)
        evidence = f"Calls that one thread replays in {replayed} took {logged}."
        yield _with_gain(suspect._replace(evidence=evidence), outcome, stats, times)


def _why_not_measured(finding: Finding, trials: list[Trial], times: TrialTimes) -> list[str]:
    reasons = [times.reasons[call] for trial in trials for call in trial.calls if call in times.reasons]
    return [f"Could not measure {finding.rule}: {finding.name}; {reason}." for reason in reasons[:1]]


def _judged(finding: Finding, outcome: Outcome, stats: Stats, times: TrialTimes) -> Finding | None:
    """None if it gains nothing."""
    is_faster = outcome.ratio >= _MIN_RATIO and outcome.saved.time_ns >= _MIN_SAVED_SHARE * stats.total.time_ns
    if is_faster and outcome.proposed.is_clearly_below(outcome.present):
        return _with_gain(finding, outcome, stats, times)
    if is_faster:
        return finding._replace(gain="Not clear: it was faster, but within the noise of this machine.")
    if times.was_busy and finding.rule in _RULES_ABOUT_THREADS:
        return finding._replace(gain="Not clear: this machine was too busy to compare threads.")
    return None


def _with_gain(finding: Finding, outcome: Outcome, stats: Stats, times: TrialTimes) -> Finding:
    has_wall_time = stats.outside_ns is not None
    whole_ns, whole = (stats.whole_ns, "the run") if has_wall_time else (stats.total.time_ns, "the time in calls")
    saved_percent = 100 * outcome.saved.time_ns / whole_ns
    share = f"{saved_percent:.1f}% of {whole}"

    if finding.rule == CONTENTION:
        gain = _gain_against_the_log(outcome, share, times.is_like_the_log)
    else:
        gain = _gain_within_the_replay(outcome, share, PROPOSALS[finding.rule].condition)
    replayed_percent = math.floor(100 * outcome.logged_ns / finding.time_ns)
    if replayed_percent < _NEARLY_ALL_PERCENT:
        gain += f" That is for the {replayed_percent}% of the time at stake that was replayed."
    return finding._replace(gain=gain, saved_ns=round(outcome.saved.time_ns), saved_percent=saved_percent)


def _gain_against_the_log(outcome: Outcome, share: str, is_like_the_log: bool) -> str:
    """The log is one sample, and of calls with cold caches. So it gives neither an interval nor a factor."""
    condition = "" if is_like_the_log else ", if the log's machine and library are as fast as these"
    return f"Saves about {duration(outcome.saved.time_ns)}, {share}{condition}."


def _gain_within_the_replay(outcome: Outcome, share: str, condition: str) -> str:
    typical, least, most = map(duration, outcome.saved)
    factor = f"{outcome.ratio:.2f}" if outcome.ratio < 10 else f"{outcome.ratio:,.0f}"
    condition = f", {condition}" if condition else ""
    return f"Saves {typical} ({least} to {most}), {share}{condition}: {factor} times as fast."
