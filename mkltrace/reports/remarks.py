"""The sentences around a report's tables: what ran, and what a reader must know to trust the figures."""

from collections.abc import Collection, Iterable, Iterator

from mkltrace.analysis.figures import Nominal
from mkltrace.analysis.stats import Stats, Waiting, has_several_threads, long_waiting, thread_limit
from mkltrace.model.profile import LOG, TRACER, Profile, Run
from mkltrace.model.sections import CUBLAS
from mkltrace.model.shape import Context
from mkltrace.model.tally import Group
from mkltrace.reports.columns import name_of_base
from mkltrace.reports.document import Bad, Table
from mkltrace.routines.fft import FFT_COMMIT
from mkltrace.routines.mkl import UNNAMED
from mkltrace.text import shorten
from mkltrace.units import duration, plural, size

NOTE_ON_NOMINAL_RATES = "~ marks a nominal rate: the true work depends on the data, so a conventional count stands in."
NOTE_ON_OVERLAP = "The calls took longer than the run, because threads or processes overlap: shares can pass 100%."

_GENERIC = "generic instruction set"
# A log's cost is spoken of only with this many calls, and with one at least so often.
_MIN_COSTLY_CALLS = 1_000
_MAX_COSTLY_INTERVAL_NS = 500_000
# The least shares that are worth a sentence.
_MIN_TRACING_SHARE = 0.1
_MIN_FLOOR_SHARE = 0.01
_LOW_RATED_SHARE = 0.75  # in the summary, at which it needs explaining
_MIN_FURTHER_RATED = 0.05  # beyond what the summary shows
_MAX_MESSAGES = 3
_MAX_COMMAND = 40


def label_of(profile: Profile) -> str:
    sources = profile.sources
    return " + ".join(sources) if len(sources) <= 2 else f"{sources[0]} and {len(sources) - 1:,} more"


def full_label_of(profile: Profile) -> str:
    """Return the whole command if there was one, as the name of a source has only its start, or is that of --log."""
    return _only_command(profile) or label_of(profile)


def _only_command(profile: Profile) -> str | None:
    commands = {run.command for run in profile.runs}
    return commands.pop() if len(commands) == 1 and len(profile.runs) == len(profile.sources) else None


def abridged(messages: Iterable[str]) -> str:
    ordered = sorted(messages)
    shown = ordered[:_MAX_MESSAGES]
    if len(ordered) > len(shown):
        shown.append(f"and {len(ordered) - len(shown):,} more")
    return "; ".join(shown)


def environment(profile: Profile, contexts: Collection[Context]) -> dict[str, str]:
    """Return what can change the calls or their speed, as far as the profile tells it."""
    cnr_modes = {context.cnr for context in contexts if context.cnr}
    values_by_fact: dict[str, set[str | None]] = {
        "version": {banner.version for banner in profile.banners},
        "instruction set": _instruction_sets(profile),
        "threading": {banner.threading for banner in profile.banners},
        "interface": {banner.interface for banner in profile.banners},
        "thread limit": {_describe_threads(thread_limit(profile, contexts))},
        "CNR mode": {"CNR off" if mode == "OFF" else f"CNR {mode}" for mode in cnr_modes},
    }
    facts = {}
    for fact, values in values_by_fact.items():
        if known := sorted(value for value in values if value):
            facts[fact] = " + ".join(known)
    return facts


def headline(stats: Stats) -> list[str]:
    profile = stats.profile
    label = shorten(command, _MAX_COMMAND) if (command := _only_command(profile)) else label_of(profile)
    if command and len(profile.runs) == 1 and profile.runs[0].rank is not None:
        label += f" (rank {profile.runs[0].rank})"
    return [": ".join(part for part in (label, setting(stats)) if part), *outcome(profile)]


def setting(stats: Stats) -> str:
    """Return such as `oneMKL 2025.3, AVX2, intel_thread, lp64, 1 thread, CNR off, 4 ranks`."""
    known = environment(stats.profile, stats.contexts)
    libraries = {(banner.version, banner.isa) for banner in stats.profile.banners}
    if TRACER in stats.profile.seen_by and len({isa for _, isa in libraries}) > 1:  # each gets its own
        known["version"] = " + ".join(sorted(f"{version} ({isa})" if isa else version for version, isa in libraries))
        known.pop("instruction set", None)
    facts = list(known.values())
    if stats.rank_count > 1:
        facts.append(f"{stats.rank_count:,} ranks")
    return ", ".join(facts)


def outcome(profile: Profile) -> Iterator[str]:
    if profile.runs:
        yield _describe_runs(profile.runs)
    if not profile.complete:
        yield Bad(f"INCOMPLETE: {abridged(profile.problems)}")


def filter_notes(profile: Profile) -> Iterator[str]:
    for option, left_out in profile.left_out.items():
        time = f", {duration(left_out.time_ns)}" if left_out.time_ns else ""
        yield f"{option} left out {plural(left_out.calls, 'call')}{time}."
    yield from sorted(profile.notes)


def notes(stats: Stats) -> Iterator[str]:
    yield from notes_on_missing_calls(stats)
    yield from notes_on_times(stats)


def notes_on_missing_calls(stats: Stats) -> Iterator[str]:
    yield from filter_notes(stats.profile)
    yield from _about_missing_calls(stats)


def notes_on_times(stats: Stats) -> Iterator[str]:
    yield from _about_untimed_calls(stats)
    yield from _about_queries(stats)
    yield from _about_timer_floor(stats)
    yield from _about_start_up(stats)
    yield from _about_overlap(stats)
    yield from _about_waiting(stats.profile.runs)
    yield from _about_tracing_cost(stats)


def notes_on_rates(stats: Stats, tables: list[Table]) -> Iterator[str]:
    """Explain the rates that these tables show."""
    if any(isinstance(cell, Nominal) for table in tables for row in table.rows for cell in row):
        yield NOTE_ON_NOMINAL_RATES
    if not any(table.view == "summary" for table in tables):
        return
    rate = stats.rates.gflops(stats.total)
    summary_share = rate.covered if rate else 0
    if summary_share >= _LOW_RATED_SHARE:
        return
    above = stats.rates.above_floor(stats.total)
    share = above.rated_ns / above.time_ns if above.time_ns else 0
    if share >= summary_share + _MIN_FURTHER_RATED:
        yield f"Of the {duration(above.time_ns)} in calls above the timer floor, {share:.0%} has a GFLOP/s or a GB/s."


def describe_waiting(waiting: Waiting) -> str:
    waited, share = duration(waiting.waiting_ns), waiting.waiting_ns / waiting.ready_ns
    return f"Threads waited {waited} for a core, {share:.0%} of the time that they were ready to run."


def _instruction_sets(profile: Profile) -> set[str | None]:
    if profile.seen_by == {TRACER}:  # it asks the library, so what it lacks is just unknown
        return {banner.isa for banner in profile.banners}
    # MKL's banner is cut short if it lacks `threading`, and names no instruction set on other makers' processors.
    telling = [banner for banner in profile.banners if (banner.threading if "MKL" in banner.version else banner.isa)]
    unnamed = "generic for MKL" if any(banner.isa for banner in telling) else _GENERIC
    return {banner.isa or unnamed for banner in telling}


def _describe_threads(threads: int | None) -> str | None:
    if not threads:
        return None
    return "1 thread" if threads == 1 else f"up to {threads} threads"


def _describe_runs(runs: list[Run]) -> str:
    longest, in_all = (f" (the longest of {len(runs):,} runs)", " in all") if len(runs) > 1 else ("", "")
    text = f"Wall time {duration(max(run.wall_ns for run in runs))}{longest}"
    if cpu_ns := _cpu_ns_of(runs):
        text += f", CPU time {duration(cpu_ns)}{in_all}"
    if peak_bytes := max(run.peak_memory_bytes for run in runs):  # a short program can end before the first look
        text += f", peak memory {size(peak_bytes)}" + (" (the largest)" if longest else "")
    if exit_codes := sorted(run.exit_code for run in runs if run.exit_code is not None):
        text += f", exit code {', '.join(map(str, dict.fromkeys(exit_codes)))}"
    if unfinished := len(runs) - len(exit_codes):
        text += f", {unfinished:,} not finished" if len(runs) > 1 else ", not finished"
    return text


def _cpu_ns_of(runs: list[Run]) -> int:
    """Return the CPU time of all the runs, which is the base of any share of it, or 0 unless each has its own."""
    return sum(run.cpu_ns or 0 for run in runs) if all(run.cpu_ns is not None for run in runs) else 0


def _about_missing_calls(stats: Stats) -> Iterator[str]:
    if damaged := stats.profile.damaged:
        yield f"{plural(damaged, 'damaged line')} could not be read, so calls may be missing."
    if any(routine.name == UNNAMED for routine in stats.by_routine):
        yield f"{UNNAMED} calls have only a time in the log. MKL 2026 prints ScaLAPACK that way."


def _about_untimed_calls(stats: Stats) -> Iterator[str]:
    if not stats.total.untimed:
        return
    on_gpu = sum(
        tally.untimed
        for tally in stats.profile.tallies
        if tally.shape.routine.is_blas_lapack_or_fft and not tally.context.is_on_a_cpu
    )
    if on_gpu:
        yield f"No time was logged for {plural(on_gpu, 'GPU call')}: MKL_VERBOSE=2 would time them."
    if any(routine.name == FFT_COMMIT for routine in stats.by_routine):
        yield "FFT_COMMIT counts plans. This MKL release logs neither the transforms nor their times."
    if CUBLAS in stats.sections:
        yield "cuBLAS logs no durations (its Time: field is a clock), so its calls are ordered by work."


def _about_queries(stats: Stats) -> Iterator[str]:
    """Explain why Mean times Calls is not Time."""
    queries = Group.union(group for routine, group in stats.routines.items() if routine.is_query)
    if 0 < queries.timed < stats.total.timed:
        calls = plural(queries.calls, "call")
        yield f"Workspace queries ({calls}) count in Calls and Time, but not in a routine's Mean or Median."


def _about_timer_floor(stats: Stats) -> Iterator[str]:
    floor_ns = stats.rates.floor_ns
    time_ns = stats.total.time_ns  # 0 where a filter has left no call
    if floor_ns and time_ns and stats.floor_time_ns >= _MIN_FLOOR_SHARE * time_ns:
        share = max(stats.share_percent(stats.floor_time_ns) or 0, 100 * _MIN_FLOOR_SHARE)  # never "up to 0%"
        yield (
            f"Timer floor: trivial calls log as {duration(floor_ns)}, up to "
            f"{share:.0f}% of {name_of_base(stats)}. Such shapes get no rate."
        )


def _about_start_up(stats: Stats) -> Iterator[str]:
    if not stats.start_ups:
        return
    calls = sum(start_up.first.calls for start_up in stats.start_ups)
    time_ns = sum(start_up.first.time_ns for start_up in stats.start_ups)
    left_out = "it" if calls == 1 else f"{calls:,} such first calls ({duration(time_ns)})"
    tally, first, usual_ns = stats.start_ups[0]
    took = duration(first.time_ns / first.calls) + (" on average" if first.calls > 1 else "")
    against = "far more than its work needs" if usual_ns is None else f"later ones {duration(usual_ns)}"
    yield (
        f"Likely start-up: the first call of {tally.shape.name} {tally.shape.describe()} took {took}, {against}. "
        f"Rates leave {left_out} out."
    )


def _about_overlap(stats: Stats) -> Iterator[str]:
    # A log does not tell whether its processes ran side by side, unless they are ranks.
    has_several_callers = stats.has_parallel_callers if stats.profile.runs else has_several_threads(stats.contexts)
    is_parallel = has_several_callers or stats.rank_count > 1
    if stats.wall_ns and stats.outside_ns is None:
        yield NOTE_ON_OVERLAP
    elif is_parallel and stats.total.timed:
        yield "Times are summed over threads and processes that may overlap, so they can exceed the wall time."
    if stats.is_sampled and stats.outside_ns is not None and stats.lacks_times:
        yield "The time outside calls includes any calls that were not seen."
    elif stats.outside_ns is not None and stats.lacks_times:
        yield "The time outside calls includes any calls that were not seen or not timed."


def _about_waiting(runs: list[Run]) -> Iterator[str]:
    if waiting := long_waiting(runs):
        yield (
            f"{describe_waiting(waiting)} The times include such waits. Try fewer threads (OMP_NUM_THREADS) or "
            "processes, check how they are bound to cores, or use an idle machine."
        )


def _about_tracing_cost(stats: Stats) -> Iterator[str]:
    profile = stats.profile
    if not (profile.runs and stats.wall_ns):
        return
    calls = stats.total.calls + profile.left_out.calls
    if stats.call_cost_ns is not None:
        yield from _about_measured_cost(stats, calls, stats.call_cost_ns, stats.wall_ns)
    elif LOG in profile.seen_by and calls >= _MIN_COSTLY_CALLS and stats.wall_ns <= calls * _MAX_COSTLY_INTERVAL_NS:
        yield f"Logging {plural(calls, 'call')} may have slowed this run. What that costs was not measured."


def _about_measured_cost(stats: Stats, calls: int, cost_ns: float, wall_ns: int) -> Iterator[str]:
    added_ns = calls * cost_ns
    cost = f"Tracing adds about {duration(cost_ns)} to a call on this machine"
    if not stats.has_parallel_callers and added_ns <= wall_ns:
        if added_ns >= _MIN_TRACING_SHARE * wall_ns:
            yield f"{cost}: {duration(added_ns)} in all, up to {added_ns / wall_ns:.0%} of {name_of_base(stats)}."
        return

    # Callers that run at once also pay at once, so the sum is no share of the wall time.
    cpu_ns = _cpu_ns_of(stats.profile.runs)
    if added_ns > max(cpu_ns, wall_ns):  # the sampled calls met more load than the rest
        yield f"{cost}, which could be most of this run."
    elif added_ns >= _MIN_TRACING_SHARE * max(cpu_ns, wall_ns):
        share = f", {added_ns / cpu_ns:.0%} of the CPU time" if added_ns <= cpu_ns else ""
        yield f"{cost}: {duration(added_ns)} summed over threads and processes{share}."
