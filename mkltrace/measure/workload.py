"""The two kinds of replay: a profile's costliest shapes on each candidate, and the trials of advice."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse

from mkltrace.cores import usable_cores
from mkltrace.errors import Error
from mkltrace.measure.candidate import Candidate, start_candidates
from mkltrace.measure.installed import NAMES, InstalledLibrary, choose_libraries, find, how_to_select
from mkltrace.measure.machine import differences_from, logged_threads
from mkltrace.measure.own_libraries import own_libraries
from mkltrace.measure.schedule import Benchmark, Measurements, Schedule, plausible_ns
from mkltrace.model.intervals import Timing
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.model.replay import CandidateResult, LeftOut, LoggedShape, Peaks, Replay, Trial, TrialTimes
from mkltrace.model.shape import Args, Shape, stopped_early
from mkltrace.model.tally import Group, Tally, by_shape, group_by
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.libraries import name_and_version
from mkltrace.routines.mkl import CpuRoutine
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
    """Time the costliest shapes on each candidate, and add up what the whole workload would take there."""
    if not profile.total.calls:
        raise Error("there are no calls to replay: the filters left none")
    if not profile.total.time_ns:
        raise Error("these calls have no times to tell which are the costliest: use a log or a profile, not a baseline")
    groups, left_out = _split_replayable(profile.tallies)
    benchmarks = _benchmarks_for(groups, profile.total.time_ns)
    own = own_libraries(profile)
    libraries, threads = choose_libraries(options.libraries, own.blas), options.threads or _default_threads(profile)

    with start_candidates(libraries, threads, profile, controls.stop, all_needed=bool(options.libraries)) as pool:
        candidates = _distinct(pool.candidates)
        schedule = Schedule(candidates, options.budget_ns, controls.on_progress, drops_slow_candidates=True)
        measured = schedule.measure(benchmarks, _PEAK_BENCHMARKS)
    warnings = own.warnings + pool.warnings + _dropped_warnings(measured)
    candidates = [candidate for candidate in candidates if candidate not in measured.dropped]

    logged = [LoggedShape(shape, group.calls, group.time_ns) for shape, group in groups.items()]
    candidates = _comparable(candidates, logged, measured, warnings)
    tried = {benchmark.shape for benchmark in benchmarks}
    shapes = []
    for each in logged:
        reason = _why_left_out(each.shape, candidates, measured) if each.shape in tried else "it costs next to nothing"
        if reason:
            left_out.append(LeftOut(each, reason))
        else:
            shapes.append(each)

    warnings += _few_samples_warnings(shapes, candidates, measured)
    results = [_result_of(candidate, candidates, shapes, measured, profile) for candidate in candidates]
    results.sort(key=lambda result: result.total.time_ns)
    left_out.sort(key=lambda each: -each.logged.time_ns)
    return Replay(shapes, left_out, results, warnings, measured.was_interrupted)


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
    unfit = group_by(
        filter(_why_not_replayable, tallies), lambda tally: (tally.shape, _why_not_replayable(tally) or "")
    )
    left_out = [LeftOut(LoggedShape(shape, group.calls, group.time_ns), why) for (shape, why), group in unfit.items()]
    groups = group_by(filterfalse(_why_not_replayable, tallies), by_shape)
    return dict(sorted(groups.items(), key=lambda item: -item[1].time_ns)), left_out


def _why_not_replayable(tally: Tally) -> str | None:
    if stopped_early(tally.shape, tally.context):
        return "it failed, and may have stopped early"
    if not tally.context.is_on_a_cpu:
        return "it ran on a GPU"
    return None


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


def _measured_by(shape: Shape, candidate: Candidate, candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate whose time counts for this one. A program that changes its BLAS keeps MKL for its FFTs."""
    if shape.name != FFT_COMPUTE or candidate.kind == "mkl":
        return candidate
    with_ffts = [each for each in candidates if each.kind == "mkl"]
    return min(with_ffts, key=lambda each: abs(each.threads - candidate.threads), default=candidate)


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
    sources = [_measured_by(shape, candidate, candidates) for candidate in candidates]
    return next((measured.why_not(source, shape) for source in sources if not measured.timing(source, shape)), None)


def _result_of(
    candidate: Candidate,
    candidates: list[Candidate],
    shapes: list[LoggedShape],
    measured: Measurements,
    profile: Profile,
) -> CandidateResult:
    sources = {each.shape: _measured_by(each.shape, candidate, candidates) for each in shapes}
    timings = {shape: timing for shape, source in sources.items() if (timing := measured.timing(source, shape))}
    name, version = name_and_version(candidate.banner.version)
    is_in_use = {banner.version for banner in profile.banners} == {candidate.banner.version}
    threads = candidate.granted_threads
    return CandidateResult(
        library=name,
        version=version,
        path=candidate.library.path,
        lapack_path=candidate.library.lapack_path,
        threads=threads,
        selection=how_to_select(candidate.library, candidate.kind, candidate.banner.threading, threads, is_in_use),
        timings=timings,
        borrowed=frozenset(shape for shape, source in sources.items() if source is not candidate),
        total=Timing.total((each.calls, timings[each.shape]) for each in shapes),
        peaks=_peaks_of(candidate, measured),
    )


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


def time_trials(
    trials: Sequence[Trial], profile: Profile, options: ReplayOptions, controls: ReplayControls
) -> TrialTimes:
    """Time the present and the proposed calls of advice, on the library that the program used."""
    calls = {call for trial in trials for call in trial.calls}
    threads = sorted({call.threads for call in calls})
    logged_kind = _logged_kind(profile)
    library = _library_to_use(options.libraries, logged_kind)

    with start_candidates([library], threads, profile, controls.stop, all_needed=True) as pool:
        measured = Schedule(pool.candidates, options.budget_ns, controls.on_progress).measure(
            _benchmarks_of_trials(trials)
        )

    candidates, warnings = pool.candidates, pool.warnings
    banner = candidates[0].banner
    is_the_same_library = candidates[0].kind == logged_kind
    if not is_the_same_library:
        warnings.append(f"the calls were not made with {banner.version}, so their own library may gain more or less")
    is_like_the_log = is_the_same_library and not any(differences_from(profile, [banner]))

    times = TrialTimes({}, {}, banner.version, is_like_the_log, pool.was_busy, warnings, measured.was_interrupted)
    candidates_by_threads = {candidate.threads: candidate for candidate in candidates}
    for call in calls:
        candidate = candidates_by_threads[call.threads]
        if timing := measured.timing(candidate, call.shape):
            times.timings[call] = timing
        else:
            times.reasons[call] = measured.why_not(candidate, call.shape)
    return times


def _logged_kind(profile: Profile) -> str:
    """Return the library that took most of the time, leaving out oneDNN and cuBLAS, which cannot be replayed."""
    tallies = (tally for tally in profile.tallies if tally.shape.routine.is_blas_lapack_or_fft)
    groups = group_by(tallies, lambda tally: tally.library)
    return max(groups, key=lambda library: groups[library].time_ns, default="mkl")


def _library_to_use(named: Sequence[str], logged_kind: str) -> InstalledLibrary:
    as_logged = find(logged_kind) if logged_kind in NAMES and not named else None
    return as_logged or choose_libraries(named)[0]


def _benchmarks_of_trials(trials: Sequence[Trial]) -> list[Benchmark]:
    """Return a benchmark for each shape of the trials, the costliest trial first.

    The shapes of a trial are neighbours, so that they are timed in turn, and the budget ends between trials.
    """
    whole_ns = sum(trial.logged.time_ns for trial in trials)
    weights: defaultdict[Shape, float] = defaultdict(float)
    threads: defaultdict[Shape, set[int]] = defaultdict(set)
    estimates_ns: dict[Shape, float] = {}
    for trial in sorted(trials, key=lambda trial: -trial.logged.time_ns):
        estimate_ns = plausible_ns(trial.logged.shape, trial.logged.time_ns / trial.logged.calls)
        for shape, thread_count in trial.calls:
            weights[shape] += trial.logged.time_ns / whole_ns / len(trial.calls)
            threads[shape].add(thread_count)
            estimates_ns[shape] = max(estimate_ns, estimates_ns.get(shape, 0))
    return [
        Benchmark(shape, weight, estimates_ns[shape], frozenset(threads[shape])) for shape, weight in weights.items()
    ]
