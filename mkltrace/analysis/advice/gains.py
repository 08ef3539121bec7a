"""Check findings by replay: what each would save, and which save nothing."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.proposals import CONTENTION, trials_for
from mkltrace.analysis.advice.threads import all_threaded_calls
from mkltrace.analysis.stats import Stats
from mkltrace.model.replay import Timing, Trial, TrialTimes

_MIN_RATIO = 1.05  # that counts as faster
_MIN_SAVED_SHARE = 0.001  # of the time of all calls
_RULES_ABOUT_THREADS = ("single-threaded", CONTENTION)
# Without a sign in the log, one thread must win by more than other data could explain.
_CONTENTION_MIN_RATIO = 2
_CONTENTION_MIN_SAVED_NS = 50_000_000
_CONTENTION_MIN_SHARE = 0.1

Measure = Callable[[Sequence[Trial]], TrialTimes]


class Gain(NamedTuple):
    """The present calls against the proposed ones, summed over the trials that could be measured."""

    logged_ns: int
    present: Timing
    proposed: Timing

    @property
    def ratio(self) -> float:
        return self.present.time_ns / self.proposed.time_ns

    @property
    def saved(self) -> Timing:
        """The ratio, applied to the lesser time: logging inflates short calls, and this machine may be slower."""
        base_ns = min(self.logged_ns, self.present.time_ns)
        typical_ns = base_ns * (1 - self.proposed.time_ns / self.present.time_ns)
        least_ns = base_ns * (1 - self.proposed.high_ns / self.present.low_ns)
        most_ns = base_ns * (1 - self.proposed.low_ns / self.present.high_ns)
        return Timing(typical_ns, least_ns, most_ns)


class Verdict(Enum):
    GAINS = auto()
    GAINS_NOTHING = auto()
    WITHIN_NOISE = auto()
    MACHINE_BUSY = auto()
    NOT_MEASURED = auto()


class Checked(NamedTuple):
    finding: Finding
    verdict: Verdict
    gain: Gain | None = None  # if it gains
    obstacle: str | None = None  # why replay could not time its calls


def check(
    findings: list[Finding], stats: Stats, cores: int, measure: Measure
) -> tuple[list[Checked], TrialTimes | None]:
    """Return a verdict on each finding, and the times behind them. There are none if nothing can be measured."""
    trials = [_trials_of(finding, stats, cores) for finding in findings]
    contention = _possible_contention(findings, stats)
    contention_trials = _trials_of(contention, stats, cores) if contention else []
    all_trials = [trial for each in [*trials, contention_trials] for trial in each]
    if not all_trials:
        return [Checked(finding, Verdict.NOT_MEASURED) for finding in findings], None
    times = measure(all_trials)

    checked = [_checked(finding, its_trials, stats, times) for finding, its_trials in zip(findings, trials)]
    gain = _gain_of(contention_trials, times)
    if contention and gain and _shows_contention(gain, stats, times):
        checked.append(Checked(contention._replace(evidence=(gain,)), Verdict.GAINS, gain))
    return checked, times


def _trials_of(finding: Finding, stats: Stats, cores: int) -> list[Trial]:
    tallies = finding.calls.tallies
    if finding.rule == CONTENTION:  # it goes by the logged time, and fewer threads would not spare the start-up
        later_calls = {start_up.tally: start_up.other_calls() for start_up in stats.start_ups}
        tallies = [later_calls.get(tally, tally) for tally in tallies]
    return trials_for(finding.rule, [tally for tally in tallies if tally.calls], cores)


def _possible_contention(findings: list[Finding], stats: Stats) -> Finding | None:
    """Return the threaded calls as a finding that only a replay could prove, unless the log has shown it."""
    is_known = any(finding.rule == CONTENTION for finding in findings)
    threaded = None if is_known else all_threaded_calls(stats)
    return threaded._replace(rule=CONTENTION) if threaded else None


def _shows_contention(gain: Gain, stats: Stats, times: TrialTimes) -> bool:
    least_ns = max(_CONTENTION_MIN_SAVED_NS, _CONTENTION_MIN_SHARE * stats.total.time_ns)
    return times.is_like_the_log and gain.ratio >= _CONTENTION_MIN_RATIO and gain.saved.low_ns >= least_ns


def _checked(finding: Finding, trials: list[Trial], stats: Stats, times: TrialTimes) -> Checked:
    gain = _gain_of(trials, times)
    if not gain:
        obstacles = (times.reasons[call] for trial in trials for call in trial.calls if call in times.reasons)
        return Checked(finding, Verdict.NOT_MEASURED, obstacle=next(obstacles, None))

    is_faster = gain.ratio >= _MIN_RATIO and gain.saved.time_ns >= _MIN_SAVED_SHARE * stats.total.time_ns
    if is_faster and gain.proposed.is_clearly_below(gain.present):
        return Checked(finding, Verdict.GAINS, gain)
    if is_faster:
        return Checked(finding, Verdict.WITHIN_NOISE)
    if times.was_busy and finding.rule in _RULES_ABOUT_THREADS:
        return Checked(finding, Verdict.MACHINE_BUSY)
    return Checked(finding, Verdict.GAINS_NOTHING)


def _gain_of(trials: list[Trial], times: TrialTimes) -> Gain | None:
    measured = [trial for trial in trials if all(call in times.timings for call in trial.calls)]
    if not measured:
        return None
    present = [(trial.logged.calls, _present_timing(trial, times)) for trial in measured]
    proposed = [(count, times.timings[call]) for trial in measured for call, count in trial.proposed.items()]
    return Gain(sum(trial.logged.time_ns for trial in measured), Timing.total(present), Timing.total(proposed))


def _present_timing(trial: Trial, times: TrialTimes) -> Timing:
    if trial.present:
        return times.timings[trial.present]
    mean_ns = trial.logged.time_ns / trial.logged.calls
    return Timing(mean_ns, mean_ns, mean_ns)
