"""Time the present and the proposed calls of advice, on the library that the program used."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mkltrace.measure.installed import Installed, choose_libraries, find, kind_of
from mkltrace.measure.machine import differences_from
from mkltrace.measure.schedule import Job, Schedule, plausible_ns
from mkltrace.measure.session import started
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape
from mkltrace.model.trial import Trial, TrialTimes


def time_trials(
    trials: Sequence[Trial], profile: Profile, options: ReplayOptions, controls: ReplayControls
) -> TrialTimes:
    calls = {call for trial in trials for call in trial.calls}
    threads = sorted({call.threads for call in calls})
    logged_kind = _logged_kind(profile)
    library = _library_to_use(options.libraries, logged_kind)

    with started([library], threads, profile, controls.stop, all_needed=True) as session:
        measured = Schedule(session.candidates, options.budget_ns, controls.on_progress).measure(_jobs_for(trials))

    candidates, warnings = session.candidates, session.warnings
    banner = candidates[0].banner
    is_the_same_library = kind_of(banner.version) == logged_kind
    if not is_the_same_library:
        warnings.append(f"the calls were not made with {banner.version}, so their own library may gain more or less")
    is_like_the_log = is_the_same_library and not any(differences_from(profile, [banner]))

    times = TrialTimes({}, {}, banner.version, is_like_the_log, session.was_busy, warnings, measured.was_interrupted)
    candidates_by_threads = {candidate.threads: candidate for candidate in candidates}
    for call in calls:
        candidate = candidates_by_threads[call.threads]
        if timing := measured.timing(candidate, call.shape):
            times.timings[call] = timing
        else:
            times.reasons[call] = measured.why_not(candidate, call.shape)
    return times


def _logged_kind(profile: Profile) -> str | None:
    """Of the library with most of the time. A log is MKL's."""
    time_ns: Counter[str] = Counter()
    for tally in profile.tallies:
        time_ns[tally.context.traced_library or "mkl"] += tally.time_ns
    return kind_of(max(time_ns, key=time_ns.__getitem__))


def _library_to_use(named: Sequence[str], logged_kind: str | None) -> Installed:
    as_logged = find(logged_kind) if logged_kind and not named else None
    return as_logged or choose_libraries(named)[0]


def _jobs_for(trials: Sequence[Trial]) -> list[Job]:
    """The shapes of a trial are neighbours, so that they are timed in turn, and the budget ends between trials."""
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
    return [Job(shape, weight, estimates_ns[shape], frozenset(threads[shape])) for shape, weight in weights.items()]
