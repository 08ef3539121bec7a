"""The sentences around a report's tables: what ran, and what a reader must know to trust the figures."""

from collections.abc import Iterable, Iterator

from mkltrace.analysis.study import Study
from mkltrace.dialects.mkl.fft import COMMIT
from mkltrace.dialects.mkl.layouts import UNNAMED
from mkltrace.model.profile import Profile
from mkltrace.model.shape import CUBLAS, Context
from mkltrace.units import duration, plural, size

TRACING_NS = 10_000  # what printing one call costs the program
_LARGE_OVERHEAD = 0.1
_MENTIONED_FLOOR = 0.01


def environment(profile: Profile, contexts: Iterable[Context]) -> dict[str, str]:
    """What can change the calls or their speed, where the log tells it."""
    contexts = list(contexts)
    threads = max((context.threads for context in contexts if context.threads), default=0)
    facts: dict[str, set[str | None]] = {
        "version": {banner.version for banner in profile.banners},
        "instruction set": {banner.isa or "generic instruction set" for banner in profile.banners if banner.threading},
        "threading": {banner.threading for banner in profile.banners},
        "interface": {banner.interface for banner in profile.banners},
        "thread limit": {f"up to {threads} threads" if threads > 1 else "1 thread" if threads else None},
        "CNR mode": {f"CNR {'off' if context.cnr == 'OFF' else context.cnr}" for context in contexts if context.cnr},
    }
    return {fact: text for fact, values in facts.items() if (text := " + ".join(sorted(filter(None, values))))}


def label_of(profile: Profile) -> str:
    sources = profile.sources
    return " + ".join(sources) if len(sources) <= 2 else f"{sources[0]} and {len(sources) - 1:,} more"


def headline(study: Study) -> list[str]:
    profile = study.profile
    facts = list(environment(profile, study.contexts).values())
    if len(profile.rank_time_ns) > 1:
        facts.append(f"{len(profile.rank_time_ns):,} ranks")
    lines = [": ".join(filter(None, (label_of(profile), ", ".join(facts))))]
    if profile.runs:
        wall, peak = (max(run.wall_ns for run in profile.runs), max(run.peak_memory_bytes for run in profile.runs))
        codes = ", ".join(map(str, sorted({run.exit_code for run in profile.runs})))
        of_many = f" (the largest of {len(profile.runs):,} processes)" if len(profile.runs) > 1 else ""
        memory = f", peak memory {size(peak)}" if peak else ""  # a short program can end before the first look
        lines.append(f"Wall time {duration(wall)}{memory}{of_many}, exit code {codes}")
    if not profile.complete:
        lines.append(f"INCOMPLETE: {abridged(profile.problems)}")
    return lines


def abridged(messages: Iterable[str]) -> str:
    ordered = sorted(messages)
    return "; ".join(ordered[:3]) + (f"; and {len(ordered) - 3:,} more" if len(ordered) > 3 else "")


def filter_notes(profile: Profile) -> Iterator[str]:
    for option, (calls, time_ns) in profile.left_out.items():
        yield f"{option} left out {plural(calls, 'call')}" + (f", {duration(time_ns)}." if time_ns else ".")
    yield from sorted(profile.notes)


def notes(study: Study) -> Iterator[str]:
    profile, total = study.profile, study.total
    yield from filter_notes(profile)
    if profile.damaged:
        yield f"{plural(profile.damaged, 'damaged line')} could not be read, so calls may be missing."
    if any(form.name == UNNAMED for form in study.by_form):
        yield f"{UNNAMED} calls have only a time in the log. MKL 2026 prints ScaLAPACK that way."
    yield from _untimed(study)
    if study.rates.floor_ns and study.floor_time_ns >= _MENTIONED_FLOOR * total.time_ns:
        yield (
            f"Timer floor: trivial calls log as {duration(study.rates.floor_ns)}, up to "
            f"{study.floor_time_ns / total.time_ns:.0%} of the time. Such shapes get no rate."
        )
    if study.wall_ns and study.outside_ns is None:
        yield "The calls took longer than the run, because threads or processes overlap: shares can pass 100%."
    elif total.timed and max(len(profile.rank_time_ns), len({c.thread for c in study.contexts} - {None})) > 1:
        yield "Times are summed over threads and ranks that overlap, so they can exceed the wall time."
    tracing_ns = (total.calls + profile.left_out.calls) * TRACING_NS
    if profile.runs and study.wall_ns and tracing_ns >= _LARGE_OVERHEAD * study.wall_ns:
        yield (
            f"Tracing costs about {duration(TRACING_NS)} a call, which could be "
            f"{min(tracing_ns / study.wall_ns, 1):.0%} of this run. Untraced, it is faster."
        )


def _untimed(study: Study) -> Iterator[str]:
    if study.total.timed == study.total.calls:
        return
    on_gpu = [t for t in study.profile.tallies if t.shape.form.library == "mkl" and t.context.device != "CPU"]
    if untimed := sum(tally.untimed for tally in on_gpu if tally.context.device):
        yield f"No time was logged for {plural(untimed, 'GPU call')}: MKL_VERBOSE=2 would time them."
    if any(form.name == COMMIT for form in study.by_form):
        yield "FFT_COMMIT counts plans. This MKL release logs neither the transforms nor their times."
    if CUBLAS in study.sections:
        yield "cuBLAS logs no durations (its Time: field is a clock), so its calls are ordered by work."
