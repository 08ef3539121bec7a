"""Time the present and the proposed calls of advice, on the library that the program used."""

from collections import defaultdict
from collections.abc import Sequence

from mkltrace.measure.candidate import start_candidates
from mkltrace.measure.installed import NAMES, InstalledLibrary, choose_libraries, find
from mkltrace.measure.machine import differences_from
from mkltrace.measure.schedule import Benchmark, Schedule, plausible_ns
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.model.replay import Trial, TrialTimes
from mkltrace.model.shape import Shape
from mkltrace.model.tally import group_by


def time_trials(
    trials: Sequence[Trial], profile: Profile, options: ReplayOptions, controls: ReplayControls
) -> TrialTimes:
    calls = {call for trial in trials for call in trial.calls}
    threads = sorted({call.threads for call in calls})
    logged_kind = _logged_kind(profile)
    library = _library_to_use(options.libraries, logged_kind)

    with start_candidates([library], threads, profile, controls.stop, all_needed=True) as pool:
        measured = Schedule(pool.candidates, options.budget_ns, controls.on_progress).measure(_benchmarks_for(trials))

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
    tallies = (tally for tally in profile.tallies if tally.shape.routine.logged_by == "mkl")
    groups = group_by(tallies, lambda tally: tally.library)
    return max(groups, key=lambda library: groups[library].time_ns, default="mkl")


def _library_to_use(named: Sequence[str], logged_kind: str) -> InstalledLibrary:
    as_logged = find(logged_kind) if logged_kind in NAMES and not named else None
    return as_logged or choose_libraries(named)[0]


def _benchmarks_for(trials: Sequence[Trial]) -> list[Benchmark]:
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
