"""Replay a profile's costliest shapes on each candidate, and add up what the whole workload would take there."""

from itertools import filterfalse

from mkltrace.cores import usable_cores
from mkltrace.errors import Error
from mkltrace.measure.candidate import Candidate, start_candidates
from mkltrace.measure.lineup import Lineup
from mkltrace.measure.machine import logged_threads
from mkltrace.measure.schedule import Benchmark, Measurements, Schedule, plausible_ns
from mkltrace.model.intervals import Timing
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.model.replay import CandidateResult, Comparison, LeftOut, LoggedShape, Peaks, Replay
from mkltrace.model.shape import Args, Shape
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.libraries import name_and_version
from mkltrace.routines.mkl import CpuRoutine
from mkltrace.routines.replayable import replayed_shape, why_not_replayable
from mkltrace.units import plural

_NEGLIGIBLE = 0.005  # the share of the time, in the cheapest shapes, that is not worth their turns
_ENOUGH_SAMPLES = 6  # the range of fewer holds the true median less than 19 times in 20
_ALWAYS_TRIED = 200  # shapes
_PEAK_ORDER, _PEAK_LENGTH = 768, 8_000_000  # a GEMM that is near the best rate, and vectors that no cache holds
_PEAK_GEMM: Args = {"transa": "N", "transb": "N", **dict.fromkeys(["m", "n", "k", "lda", "ldb", "ldc"], _PEAK_ORDER)}
_STREAM = CpuRoutine.shape_of("DCOPY", {"n": _PEAK_LENGTH, "incx": 1, "incy": 1})
_PEAK_BENCHMARKS = [
    Benchmark(CpuRoutine.shape_of("DGEMM", _PEAK_GEMM), weight=0, estimate_ns=40e6),
    Benchmark(CpuRoutine.shape_of("SGEMM", _PEAK_GEMM), weight=0, estimate_ns=30e6),
    Benchmark(_STREAM, weight=0, estimate_ns=60e6),
]


def replay(profile: Profile, options: ReplayOptions, controls: ReplayControls) -> Replay:
    if not profile.total.calls:
        raise Error("there are no calls to replay: the filters left none")
    if not profile.total.time_ns:
        raise Error("these calls have no times to tell which are the costliest: use a log or a profile, not a baseline")
    groups, left_out = _split_replayable(profile.tallies)
    benchmarks = _benchmarks_for(groups, profile.total.time_ns)
    lineup = Lineup(profile, options.libraries)
    libraries, threads = lineup.for_replay(list(groups)), options.threads or _default_threads(profile)

    with start_candidates(libraries, threads, profile, controls.stop, lineup.named) as pool:
        candidates = [each for each in _distinct(pool.candidates) if any(map(each.can_make, groups))]
        droppable = [each for each in candidates if not lineup.runs_as_the_program(each)]
        schedule = Schedule(candidates, options.budget_ns, controls.on_progress, droppable)
        measured = schedule.measure(benchmarks, _PEAK_BENCHMARKS)
    warnings = [*lineup.warnings, *pool.warnings, *measured.warnings, *_dropped_warnings(measured)]
    warnings += [
        f"{library.path} is not measured: these calls are FFTs, and it did not run them"
        for library in lineup.named
        if all(candidate.library != library for candidate in candidates)
    ]
    candidates = [candidate for candidate in candidates if candidate not in measured.dropped]

    logged = [LoggedShape(shape, group.calls, group.time_ns) for shape, group in groups.items()]
    tried = logged[: len(benchmarks)]
    left_out += [LeftOut(each, "it costs next to nothing") for each in logged[len(benchmarks) :]]
    comparisons = []
    for able, shapes in _by_candidates(tried, candidates):
        compared = _comparable(able, shapes, measured, warnings)
        reasons = {each: _why_left_out(each.shape, compared, measured) for each in shapes}
        left_out += [LeftOut(each, reason) for each, reason in reasons.items() if reason]
        if timed := [each for each in shapes if not reasons[each]]:
            comparisons.append(_comparison_of(timed, compared, measured, lineup))

    warnings += _few_samples_warnings([each for shapes, _ in comparisons for each in shapes], candidates, measured)
    left_out.sort(key=lambda each: -each.logged.time_ns)
    return Replay(comparisons, left_out, warnings, measured.was_interrupted)


def _benchmarks_for(groups: dict[Shape, Group], whole_ns: int) -> list[Benchmark]:
    """Return the shapes that are worth timing, from groups that are ordered by time.

    A shape's fastest call is the least disturbed, and so the best estimate.
    """
    benchmarks: list[Benchmark] = []
    rest_ns = sum(group.time_ns for group in groups.values())
    for shape, group in groups.items():
        if len(benchmarks) >= _ALWAYS_TRIED and rest_ns < _NEGLIGIBLE * whole_ns:
            break
        benchmarks.append(Benchmark(shape, group.time_ns / whole_ns, plausible_ns(shape, group.min_ns or 0)))
        rest_ns -= group.time_ns
    return benchmarks


def _split_replayable(tallies: list[Tally]) -> tuple[dict[Shape, Group], list[LeftOut]]:
    """Return the calls that can be replayed, by shape and the costliest first, and then the others."""
    unfit = group_by(filter(why_not_replayable, tallies), lambda tally: (tally.shape, why_not_replayable(tally) or ""))
    left_out = [LeftOut(LoggedShape(shape, group.calls, group.time_ns), why) for (shape, why), group in unfit.items()]
    groups = group_by(filterfalse(why_not_replayable, tallies), replayed_shape)
    return dict(sorted(groups.items(), key=lambda item: -item[1].time_ns)), left_out


def _default_threads(profile: Profile) -> list[int]:
    cores = usable_cores()
    return sorted({1, min(logged_threads(profile) or 1, cores), cores})


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Keep one candidate for each library and granted thread count. A sequential library grants 1 for any request."""
    first_of_each: dict[object, Candidate] = {}
    for candidate in candidates:
        first_of_each.setdefault((candidate.library, candidate.granted_threads), candidate)
    return list(first_of_each.values())


def _few_samples_warnings(shapes: list[LoggedShape], candidates: list[Candidate], measured: Measurements) -> list[str]:
    def sample_count(shape: Shape) -> int:
        return max(len(measured.samples_ns.get((candidate, shape), ())) for candidate in candidates)

    unsure_ns = sum(each.time_ns for each in shapes if sample_count(each.shape) < _ENOUGH_SAMPLES)
    if 2 * unsure_ns <= sum(each.time_ns for each in shapes):
        return []
    return [f"most of the time has under {_ENOUGH_SAMPLES} samples, so the intervals may be too narrow: raise --budget"]


def _dropped_warnings(measured: Measurements) -> list[str]:
    return [
        f"{candidate.banner.version} with {plural(candidate.threads, 'thread')} was {slowness:.0f} times as slow as "
        "another on the costliest shapes, and was dropped to save the budget"
        for candidate, slowness in measured.dropped.items()
    ]


def _by_candidates(
    logged: list[LoggedShape], candidates: list[Candidate]
) -> list[tuple[list[Candidate], list[LoggedShape]]]:
    """Return the shapes that the same candidates can make, with those. The BLAS's are first, and then the costliest.

    So FFTs stand apart from the BLAS, unless all candidates are MKL.
    """
    groups: dict[tuple[Candidate, ...], list[LoggedShape]] = {}
    for each in logged:
        groups.setdefault(tuple(able for able in candidates if able.can_make(each.shape)), []).append(each)

    def order(shapes: list[LoggedShape]) -> tuple[bool, int]:
        return all(each.shape.name == FFT_COMPUTE for each in shapes), -sum(each.time_ns for each in shapes)

    return [(list(able), shapes) for able, shapes in sorted(groups.items(), key=lambda item: order(item[1]))]


def _comparable(
    candidates: list[Candidate], logged: list[LoggedShape], measured: Measurements, warnings: list[str]
) -> list[Candidate]:
    """Drop the candidates that failed on most of the workload, since a shape that one fails on is left out for all."""
    measurable = [each for each in logged if any(measured.timing(other, each.shape) for other in candidates)]
    kept = []
    for candidate in candidates:
        failed = [each for each in measurable if (candidate, each.shape) in measured.failures]
        if 2 * sum(each.time_ns for each in failed) > sum(each.time_ns for each in measurable):
            reason = measured.why_not(candidate, failed[0].shape)
            warnings.append(f"{reason} on {failed[0].shape.name}, and is not compared: it made too few of the calls")
        else:
            kept.append(candidate)
    return kept or candidates


def _why_left_out(shape: Shape, candidates: list[Candidate], measured: Measurements) -> str | None:
    if not candidates:
        return measured.why_skipped(shape)
    return next((measured.why_not(each, shape) for each in candidates if not measured.timing(each, shape)), None)


def _comparison_of(
    shapes: list[LoggedShape], candidates: list[Candidate], measured: Measurements, lineup: Lineup
) -> Comparison:
    results, as_is = [], lineup.as_is(candidates)
    for candidate in candidates:
        timings = {each.shape: timing for each in shapes if (timing := measured.timing(candidate, each.shape))}
        name, version = name_and_version(candidate.banner.version)
        result = CandidateResult(
            library=name,
            version=version,
            path=candidate.library.path,
            lapack_path=candidate.library.lapack_path,
            threads=candidate.granted_threads,
            timings=timings,
            total=Timing.total((each.calls, timings[each.shape]) for each in shapes),
            peaks=_peaks_of(candidate, measured),
            is_own=lineup.is_own(candidate),
            is_as_is=candidate in as_is,
            setting=candidate.library.setting,
        )
        results.append(result)
    return Comparison(shapes, sorted(results, key=lambda result: result.total.time_ns))


def _peaks_of(candidate: Candidate, measured: Measurements) -> Peaks | None:
    """Return the best GEMM rates and the bandwidth.

    It is None unless the large shapes of `_PEAK_BENCHMARKS` were timed, as the log's may all be small.
    """
    stream = measured.timing(candidate, _STREAM)
    if not all(measured.timing(candidate, benchmark.shape) for benchmark in _PEAK_BENCHMARKS) or not stream:
        return None
    gflops: dict[str, float] = {}
    for owner, shape in list(measured.samples_ns):
        if owner is candidate and shape.routine.operation == "gemm" and (timing := measured.timing(owner, shape)):
            precision = shape.real_precision
            gflops[precision] = max(gflops.get(precision, 0), (shape.flops or 0) / timing.time_ns)
    return Peaks(gflops, (_STREAM.operand_bytes or 0) / stream.time_ns)
