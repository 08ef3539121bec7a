"""The words of each rule: what was seen, and what to try. A remedy is a question where the shapes cannot prove it."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, TINY_SIZE, paddings_of
from mkltrace.analysis.advice.finding import Finding, with_operation
from mkltrace.analysis.advice.gains import Gain
from mkltrace.analysis.advice.threads import STALL_RATIO, Plateau, Stalls, threading_layers
from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.stats import Imbalance, Stats, Waiting
from mkltrace.model.tally import Group, time_of
from mkltrace.reports.failures import count_failures, is_about_an_argument
from mkltrace.reports.remarks import describe_waiting
from mkltrace.routines.errors import has_own_codes, numerical_cause
from mkltrace.text import first_few
from mkltrace.units import duration, plural

Words: TypeAlias = tuple[str, str]  # the evidence and the remedy

_NAMED = 3  # of the failures or lengths of one finding


class _Library(NamedTuple):
    """What to call a library, and how its threads are set."""

    name: str
    more_threads: str  # how to get them, to follow "Then"
    one_thread: str = "OMP_NUM_THREADS=1"
    threaded_build: str = "link a build of the library that has threads"  # likewise, where this one is sequential


_MKL = _Library("MKL", "raise MKL_NUM_THREADS or OMP_NUM_THREADS", "MKL_NUM_THREADS=1", "link a threaded layer")
_OPENBLAS = _Library("OpenBLAS", "raise OPENBLAS_NUM_THREADS or OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS=1")
_OPENBLAS_WITH_OPENMP = _Library("OpenBLAS", "raise OMP_NUM_THREADS")  # it ignores its own variable
_ANOTHER_BLAS = "link a threaded BLAS, such as OpenBLAS"
_UNKNOWN = _Library("The library", "raise OMP_NUM_THREADS, or link a threaded BLAS")

_LIBRARIES = {
    "mkl": _MKL,
    "openblas": _OPENBLAS,
    "blis": _Library("BLIS", "raise BLIS_NUM_THREADS or OMP_NUM_THREADS", "BLIS_NUM_THREADS=1"),
    "fftw": _Library("FFTW", "call fftw_plan_with_nthreads before planning"),
    "reference": _Library("The reference library", _ANOTHER_BLAS, threaded_build=_ANOTHER_BLAS),
}


def _main_library(calls: Group, stats: Stats) -> _Library:
    """Return the library that ran the costliest of these calls. Without calls it is MKL, for its ERROR lines."""
    if not calls.tallies:
        return _MKL
    costliest = max(calls.tallies, key=time_of)
    if costliest.library == "openblas" and threading_layers(costliest.context, stats.profile) == {"openmp"}:
        return _OPENBLAS_WITH_OPENMP
    return _LIBRARIES.get(costliest.library, _UNKNOWN)


def _describe(calls: Group, stats: Stats) -> str:
    """Return such as `300 calls in 126 ms, led by uplo=U n=600 lda=600`."""
    top = costliest_shape(calls, stats)
    link = "with" if top.calls == calls.calls else "led by"
    return f"{plural(calls.calls, 'call')} in {duration(calls.time_ns)}, {link} {top.tallies[0].shape.describe()}"


def _describe_sign(sign: object) -> str:
    """Return the sentence for one sign of threads that wait for a core."""
    match sign:
        case Waiting():
            return describe_waiting(sign)
        case Stalls():
            return (
                f"{plural(sign.calls, 'call')} took over {STALL_RATIO} times what their work needs, as if waiting "
                f"for a core. Those alone lost {duration(sign.lost_ns)}, led by {sign.led_by}."
            )
        case Plateau():
            return (
                f"{sign.shapes} shapes of {sign.name} all take about {duration(sign.median_ns)}, "
                f"though their work differs {sign.work_ratio:,}-fold."
            )
    assert isinstance(sign, Gain)
    return f"Calls that one thread replays in {duration(sign.proposed.time_ns)} took {duration(sign.logged_ns)}."


def _failed_call(finding: Finding, stats: Stats) -> Words:
    [name] = finding.evidence
    counts = sorted(count_failures(stats).items())
    failures = [f"{what} ({plural(count, 'time')})" for (routine, what), count in counts if routine == name]
    evidence = "; ".join(failures[:_NAMED]) + ("; ..." if len(failures) > _NAMED else ".")

    # A positive `info` is about the data, and a negative one about an argument.
    infos = [tally.context.info or 0 for tally in finding.calls.tallies]
    is_rejected = any(info < 0 for info in infos) and not has_own_codes(finding.name)
    errors = [error for error in stats.profile.failures if error.name == name]
    library = _main_library(finding.calls, stats)
    causes = []
    if is_rejected or any(map(is_about_an_argument, errors)):
        causes.append(f"{library.name} rejected an argument and computed nothing.")
    if any(info > 0 for info in infos):
        causes.append(numerical_cause(finding.calls.tallies[0].shape.routine.operation))
    cause = " ".join(causes) or f"{library.name} reported an error."
    return evidence, f"{cause} Does the program expect that, and check for it?"


def _timer_floor(finding: Finding, stats: Stats) -> Words:
    return (
        f"Trivial calls are timed at {duration(stats.rates.floor_ns or 0)}. Over {plural(stats.total.timed, 'call')} "
        f"that could be {duration(finding.time_ns)} of their {duration(stats.total.time_ns)}.",
        "Trust the counts of short calls, not their times. Time the program untraced before you tune them.",
    )


def _explicit_inverse(finding: Finding, stats: Stats) -> Words:
    calls = _describe(finding.calls, stats)
    if finding.calls.tallies[0].shape.routine.operation == "getri":
        solver = with_operation(finding.name, "getri", "getrs")
        return f"{calls}.", f"If the inverse is only multiplied, solve with the factors instead ({solver})."
    return (
        f"As many right-hand sides as rows: {calls}.",
        "Is this numpy.linalg.inv, which calls it so? If the inverse is only multiplied, use solve.",
    )


def _awkward_fft_size(finding: Finding, stats: Stats) -> Words:
    worst = costliest_shape(finding.calls, stats).tallies[0].shape
    others = {padding for tally in finding.calls.tallies for padding in paddings_of(tally.shape)}
    ordered = list(dict.fromkeys(paddings_of(worst) + sorted(others)))
    paddings = first_few([f"{old} to {new}" for old, new in ordered[: _NAMED + 1]], _NAMED)
    length = "A logical length (2(n-1) for REDFT00, 2(n+1) for RODFT00)" if worst.arg("kinds") else "A length"
    return (
        f"{length} has a prime factor of 61 or more: {_describe(finding.calls, stats)}.",
        f"Pad {', '.join(paddings)}, if the method allows it: padding changes the result.",
    )


def _slower_driver(finding: Finding, stats: Stats) -> Words:
    shapes = [tally.shape for tally in finding.calls.tallies]
    slow = shapes[0].routine.operation
    faster = with_operation(finding.name, slow, FASTER_DRIVERS[slow])
    remedy = f"Call {faster}, which divides and conquers. It needs more workspace."
    if any("N" in (shape.arg("jobu"), shape.arg("jobvt")) for shape in shapes):
        remedy += " It cannot compute the vectors of one side alone, and so may gain nothing here."
    return f"{_describe(finding.calls, stats)}.", remedy


def _gemv_loop(finding: Finding, stats: Stats) -> Words:
    return (
        f"One shape over and over: {_describe(finding.calls, stats)}.",
        "Is it one matrix, and are the vectors independent? Then stack them and call GEMM once.",
    )


def _tiny_gemms(finding: Finding, stats: Stats) -> Words:
    is_mkl = _main_library(finding.calls, stats) is _MKL
    batch_call = "one GEMM_BATCH_STRIDED call" if is_mkl else "one batched GEMM, if the library has it,"
    return (
        f"No size above {TINY_SIZE}: {_describe(finding.calls, stats)}. Tracing inflates such short times.",
        f"Are they independent? Then {batch_call} can do them.",
    )


def _repeated_factorization(finding: Finding, stats: Stats) -> Words:
    return (
        f"One shape is factored again and again: {_describe(finding.calls, stats)}.",
        "Is it the same matrix each time? Shapes cannot tell. If so, factor it once and keep the factors.",
    )


def _single_threaded(finding: Finding, stats: Stats) -> Words:
    library = _main_library(finding.calls, stats)
    contexts = {tally.context for tally in finding.calls.tallies}
    is_sequential = all(threading_layers(context, stats.profile) == {"sequential"} for context in contexts)
    return (
        f"Large calls were allowed one thread: {_describe(finding.calls, stats)}.",
        f"Are other cores idle? Then {library.threaded_build if is_sequential else library.more_threads}.",
    )


def _thread_contention(finding: Finding, stats: Stats) -> Words:
    one_thread = _main_library(finding.calls, stats).one_thread
    return (
        " ".join(map(_describe_sign, finding.evidence)),
        f"Is the machine busy or oversubscribed? Try fewer threads ({one_thread}), or pin them.",
    )


def _rank_imbalance(finding: Finding, stats: Stats) -> Words:
    [imbalance] = finding.evidence
    assert isinstance(imbalance, Imbalance)
    fields = "rank,site" if stats.has_sites else "rank,name"
    return (
        f"It has {duration(imbalance.max_ns)} of calls, {imbalance.ratio:.2f} times the mean of "
        f"{plural(stats.rank_count, 'rank')}. At stake is what they could all wait together.",
        f"Do the others wait for it? `--by {fields}` shows whether it has more work or runs slower.",
    )


def _onednn_reorders(finding: Finding, stats: Stats) -> Words:
    return (
        f"Layout conversions: {_describe(finding.calls, stats)}.",
        "Can tensors keep one layout between layers (channels-last), and weights be packed once?",
    )


def _onednn_reference(finding: Finding, stats: Stats) -> Words:
    return (
        f"Unoptimized reference code ran: {_describe(finding.calls, stats)}.",
        "Does this CPU support these data types? ONEDNN_VERBOSE=dispatch says why faster code was skipped.",
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "failed-call": _failed_call,
    "timer-floor": _timer_floor,
    "explicit-inverse": _explicit_inverse,
    "awkward-fft-size": _awkward_fft_size,
    "slower-driver": _slower_driver,
    "gemv-loop": _gemv_loop,
    "tiny-gemms": _tiny_gemms,
    "repeated-factorization": _repeated_factorization,
    "single-threaded": _single_threaded,
    "thread-contention": _thread_contention,
    "rank-imbalance": _rank_imbalance,
    "onednn-reorders": _onednn_reorders,
    "onednn-reference": _onednn_reference,
}
