"""Time the present and the proposed calls of advice, on the library that the program used."""

from collections import defaultdict
from collections.abc import Sequence

from mkltrace.measure.candidate import Candidate, start_candidates
from mkltrace.measure.lineup import Lineup
from mkltrace.measure.machine import differences_from
from mkltrace.measure.schedule import Benchmark, Schedule, plausible_ns
from mkltrace.model.options import ReplayControls, ReplayOptions
from mkltrace.model.profile import Profile
from mkltrace.model.replay import Call, Trial, TrialTimes
from mkltrace.model.shape import Shape


def time_trials(
    trials: Sequence[Trial], profile: Profile, options: ReplayOptions, controls: ReplayControls
) -> TrialTimes:
    calls = {call for trial in trials for call in trial.calls}
    threads = sorted({call.threads for call in calls})
    lineup = Lineup(profile, options.libraries)
    libraries = lineup.for_trials([call.shape for call in calls])

    with start_candidates(libraries, threads, profile, controls.stop, lineup.named) as pool:
        chosen = {call: each for call in calls if (each := _first_for(call, pool.candidates))}
        candidates = [each for each in pool.candidates if each in chosen.values()]
        measured = Schedule(candidates, options.budget_ns, controls.on_progress).measure(_benchmarks_of_trials(trials))

    warnings = [*lineup.warnings, *pool.warnings, *measured.warnings]
    strangers = {each.banner.version for each in candidates if not lineup.is_of_a_logged_kind(each)}
    warnings += [
        f"the calls were not made with {each}, so their own library may gain more or less" for each in strangers
    ]
    banners = [each.banner for each in candidates]
    is_like_the_log = not strangers and not any(differences_from(profile, banners))
    names = " and ".join(dict.fromkeys(banner.version for banner in banners)) or "no library"

    times = TrialTimes({}, {}, names, is_like_the_log, pool.was_busy, warnings, measured.was_interrupted)
    for call in calls:
        if call not in chosen:
            times.reasons[call] = measured.why_skipped(call.shape)
        elif timing := measured.timing(chosen[call], call.shape):
            times.timings[call] = timing
        else:
            times.reasons[call] = measured.why_not(chosen[call], call.shape)
    return times


def _first_for(call: Call, candidates: list[Candidate]) -> Candidate | None:
    return next((each for each in candidates if each.threads == call.threads and each.can_make(call.shape)), None)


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
