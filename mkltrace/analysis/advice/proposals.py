"""For each rule that can be measured, the calls that its advice would lead to."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, padded_lengths
from mkltrace.analysis.advice.finding import with_operation
from mkltrace.model.replay import Call, LoggedShape, Trial
from mkltrace.model.shape import Args, Shape
from mkltrace.model.tally import Tally, group_by
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import CpuRoutine

CONTENTION = "thread-contention"

_MAX_SHAPES = 200  # of one finding, the costliest
_STACKED_VECTORS = 256  # more gain nothing further
_BATCH_SIZE = 1000
_LEAST_CONTENDED_NS = 100_000  # a shorter call's logged time may be mostly that of logging it

Proposed = dict[Call, float]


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
    return is_known and not tally.context.info and tally.context.is_on_a_cpu
