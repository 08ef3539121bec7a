"""Check findings by replay: the calls that each rule's advice would lead to, and what they would save."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, padded_lengths
from mkltrace.analysis.advice.finding import Finding, with_operation
from mkltrace.analysis.advice.threads import all_threaded_calls
from mkltrace.analysis.stats import Stats
from mkltrace.model.replay import Call, LoggedShape, Timing, Trial, TrialTimes
from mkltrace.model.shape import Args, Shape, stopped_early
from mkltrace.model.tally import Tally, group_by
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import CpuRoutine

CONTENTION = "thread-contention"

_MAX_SHAPES = 200  # of one finding, the costliest
_STACKED_VECTORS = 256  # more gain nothing further
_BATCH_SIZE = 1000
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

    def instead(self, operation: str, args: Args, suffix: str = "") -> Call:
        name = with_operation(self.shape.name.removesuffix("_64"), self.shape.routine.operation, operation)
        return Call(CpuRoutine.shape_of(name + suffix, args), self.threads)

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
    n, lda = logged.integers("n", "lda")
    system: Args = {"n": n, "nrhs": 1, "lda": lda, "ldb": n}
    if logged.shape.routine.operation == "getri":  # the factors are there already
        return {logged.instead("getrs", {"trans": "N", **system}): logged.calls}
    return {logged.instead("gesv", system): logged.calls}


def _one_factorization(logged: _Logged) -> Proposed:
    operation, args = logged.shape.routine.operation, logged.shape.args
    if operation.endswith("trf"):
        return {Call(logged.shape, logged.threads): 1}
    matrix_type = operation.removesuffix("sv")
    n, lda = logged.integers("n", "lda")
    if matrix_type == "ge":
        factorization, solution = logged.instead("getrf", {"m": n, "n": n, "lda": lda}), {"trans": "N", **args}
    else:
        factorization, solution = logged.instead(f"{matrix_type}trf", {"uplo": args["uplo"], "n": n, "lda": lda}), args
    return {factorization: 1, logged.instead(f"{matrix_type}trs", solution): logged.calls}


def _stacked_vectors(logged: _Logged) -> Proposed:
    m, n, lda = logged.integers("m", "n", "lda")
    trans = logged.shape.args["trans"]
    rows, inner = (m, n) if trans == "N" else (n, m)
    vectors = min(logged.calls, _STACKED_VECTORS)
    sizes = {"m": rows, "n": vectors, "k": inner, "lda": lda, "ldb": inner, "ldc": rows}
    return {logged.instead("gemm", {"transa": trans, "transb": "N", **sizes}): logged.calls / vectors}


def _one_batch(logged: _Logged) -> Proposed:
    m, n, k, lda, ldb, ldc = logged.integers("m", "n", "k", "lda", "ldb", "ldc")
    args = logged.shape.args
    columns_of_a = k if args["transa"] == "N" else m
    columns_of_b = n if args["transb"] == "N" else k
    batch_size = min(logged.calls, _BATCH_SIZE)
    args |= {"stridea": lda * columns_of_a, "strideb": ldb * columns_of_b, "stridec": ldc * n, "batch_size": batch_size}
    return {logged.instead("gemm", args, suffix="_BATCH_STRIDED"): logged.calls / batch_size}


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
    "repeated-factorization": _one_factorization,
    "gemv-loop": _stacked_vectors,
    "tiny-gemms": _one_batch,
    "awkward-fft-size": _padded,
    "single-threaded": _all_cores,
    CONTENTION: _one_thread,
}


def trials_for(rule: str, tallies: Iterable[Tally], cores: int) -> list[Trial]:
    """Return a trial for each shape, the costliest first. A rule that cannot be measured has none."""
    if rule not in PROPOSALS:
        return []
    groups = group_by(filter(_can_be_repeated, tallies), lambda tally: (tally.shape, tally.context.threads or 1))
    trials = []
    for (shape, threads), group in sorted(groups.items(), key=lambda item: -item[1].time_ns):
        if rule == CONTENTION and group.time_ns < _LEAST_CONTENDED_NS * group.calls:
            continue
        logged = _Logged(shape, min(threads, cores), group.calls, cores)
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
    return is_known and not stopped_early(tally.shape, tally.context) and tally.context.is_on_a_cpu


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
