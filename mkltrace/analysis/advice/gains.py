"""Check findings by replay: the calls that each rule's advice would lead to, and what they would save."""

import math
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, padded_lengths
from mkltrace.analysis.advice.finding import Finding, with_operation
from mkltrace.analysis.advice.operands import real_name, sight_of
from mkltrace.analysis.advice.savings import is_a_driver
from mkltrace.analysis.advice.threads import all_threaded_calls
from mkltrace.analysis.stats import Stats
from mkltrace.model.intervals import Timing
from mkltrace.model.replay import Call, LoggedShape, Trial, TrialTimes
from mkltrace.model.shape import Args, Shape
from mkltrace.model.sight import IDENTITY
from mkltrace.model.tally import Tally, group_by
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import CpuRoutine
from mkltrace.routines.replayable import replayed_shape, why_not_replayable

CONTENTION = "thread-contention"

_MAX_SHAPES = 200  # of one finding, the costliest
_STACKED_VECTORS = 256  # more gain nothing further
_LEAST_CONTENDED_NS = 100_000  # a shorter call's logged time may be mostly that of logging it

Proposed = dict[Call, float]
_MIN_RATIO = 1.05  # that counts as faster
_MIN_SAVED_SHARE = 0.001  # of the time of all calls
_RULES_ABOUT_THREADS = ("single-threaded", CONTENTION)
# Without a sign in the log, one thread must win by more than other data could explain.
_CONTENTION_MIN_RATIO = 2
_CONTENTION_MIN_SAVED_NS = 50_000_000
_CONTENTION_MIN_SHARE = 0.1

Measure = Callable[[Sequence[Trial]], TrialTimes]


class _Logged(NamedTuple):
    shape: Shape
    threads: int
    calls: int
    cores: int  # of this machine
    are_inverses: bool  # their right-hand side is the identity

    def instead(self, operation: str, args: Args) -> Call:
        name = with_operation(self.shape.name.removesuffix("_64"), self.shape.routine.operation, operation)
        return Call(CpuRoutine.shape_of(name, args), self.threads)

    def integers(self, *names: str) -> list[int]:
        """Return these arguments. Raises KeyError if the log lacks one."""
        integers = {name: value for name, value in self.shape.args.items() if isinstance(value, int)}
        return [integers[name] for name in names]


def _faster_driver(logged: _Logged) -> Proposed:
    operation, args = logged.shape.routine.operation, logged.shape.args
    if operation == "gesvd":  # GESDD has one job for both sides
        m, n, lda = logged.integers("m", "n", "lda")
        job_of_the_long_side = args["jobu"] if m >= n else args["jobvt"]  # "S" gives all of the short side anyway
        job = "A" if job_of_the_long_side == "A" else "S"
        args = {"jobz": job, "m": m, "n": n, "lda": lda, "ldu": m, "ldvt": n if job == "A" else min(m, n)}
    return {logged.instead(FASTER_DRIVERS[operation], args): logged.calls}


def _one_solve(logged: _Logged) -> Proposed:
    operation, args = logged.shape.routine.operation, logged.shape.args
    if logged.are_inverses:
        columns = "nrhs" if "nrhs" in args else "n" if args["side"] == "L" else "m"
        return {logged.instead(operation, args | {columns: 1}): logged.calls}
    [n] = logged.integers("n")
    return {_solve_with_factors(logged, args | {"nrhs": 1, "ldb": n}): logged.calls}


def _solves_alone(logged: _Logged) -> Proposed:
    """Only repeats are replayed. The first call with each matrix is not among them, and still factors it."""
    if logged.are_inverses or not is_a_driver(logged.shape):
        return {}
    if not logged.shape.routine.operation.endswith("sv"):
        raise KeyError("trs")  # no one routine does the rest of its work
    return {_solve_with_factors(logged, logged.shape.args): logged.calls}


def _solve_with_factors(logged: _Logged, args: Args) -> Call:
    matrix_type = logged.shape.routine.operation[:2]
    return logged.instead(f"{matrix_type}trs", {"trans": "N", **args} if matrix_type.startswith("g") else args)


def _real_routine(logged: _Logged) -> Proposed:
    args = {
        name: "T" if name.startswith("trans") and value == "C" else value for name, value in logged.shape.args.items()
    }
    return {Call(CpuRoutine.shape_of(real_name(logged.shape), args), logged.threads): logged.calls}


def _stacked_vectors(logged: _Logged) -> Proposed:
    m, n, lda = logged.integers("m", "n", "lda")
    trans = logged.shape.args["trans"]
    rows, inner = (m, n) if trans == "N" else (n, m)
    vectors = min(logged.calls, _STACKED_VECTORS)
    sizes = {"m": rows, "n": vectors, "k": inner, "lda": lda, "ldb": inner, "ldc": rows}
    return {logged.instead("gemm", {"transa": trans, "transb": "N", **sizes}): logged.calls / vectors}


def _padded(logged: _Logged) -> Proposed:
    shape = logged.shape
    padded = shape.routine.shape_of(shape.name, shape.args | {"lengths": padded_lengths(shape)})
    return {Call(padded, logged.threads): logged.calls}


def _all_cores(logged: _Logged) -> Proposed:
    return {Call(logged.shape, logged.cores): logged.calls}


def _one_thread(logged: _Logged) -> Proposed:
    return {Call(logged.shape, threads=1): logged.calls}


PROPOSALS: dict[str, Callable[[_Logged], Proposed]] = {
    "slower-driver": _faster_driver,
    "explicit-inverse": _one_solve,
    "repeated-factorization": _solves_alone,
    "repeated-product": lambda _: {},
    "real-as-complex": _real_routine,
    "gemv-loop": _stacked_vectors,
    "awkward-fft-size": _padded,
    "single-threaded": _all_cores,
    CONTENTION: _one_thread,
}


def trials_for(rule: str, tallies: Iterable[Tally], cores: int) -> list[Trial]:
    """Return a trial for each shape, the costliest first. A rule that cannot be measured has none."""
    if rule not in PROPOSALS:
        return []
    repeatable = filter(_can_be_repeated, tallies)
    groups = group_by(repeatable, lambda tally: (replayed_shape(tally), tally.context.threads or 1))
    trials = []
    for (shape, threads), group in sorted(groups.items(), key=lambda item: -item[1].time_ns):
        if rule == CONTENTION and group.time_ns < _LEAST_CONTENDED_NS * group.calls:
            continue
        are_inverses = all(IDENTITY in sight_of(tally).proven for tally in group.tallies)
        logged = _Logged(shape, min(threads, cores), group.calls, cores, are_inverses)
        try:
            proposed = PROPOSALS[rule](logged)
        except KeyError:  # the log lacks an argument
            continue
        present = None if rule == CONTENTION else Call(shape, logged.threads)
        trials.append(Trial(LoggedShape(shape, group.calls, group.time_ns), present, proposed))
        if len(trials) == _MAX_SHAPES:
            break
    return trials


def _can_be_repeated(tally: Tally) -> bool:
    is_known = isinstance(tally.shape.routine, CpuRoutine) or tally.shape.name == FFT_COMPUTE
    return is_known and not why_not_replayable(tally)


class Gain(NamedTuple):
    """The present calls against the proposed ones, summed over the trials that could be measured."""

    logged_ns: int
    present: Timing
    proposed: Timing

    @property
    def ratio(self) -> float:
        """It is infinite where the calls can simply be left out."""
        return self.present.time_ns / self.proposed.time_ns if self.proposed.time_ns else math.inf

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
    is_known = any(finding.rule in (CONTENTION, "several-thread-pools") for finding in findings)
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
