"""What a report leads with: what cost most, and how its rate compares. A terminal has a paragraph, a page has cards."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from mkltrace.analysis.advice.outside import outside_blas
from mkltrace.analysis.ranking import costliest_shape, costliest_value, top_shapes
from mkltrace.analysis.rates import NoRate, is_memory_bound
from mkltrace.analysis.reference_rate import ReferenceRate, reference_rate
from mkltrace.analysis.sites import costliest_sites, regions_of
from mkltrace.analysis.stats import Stats
from mkltrace.model.outside import FEW_SAMPLES_NS, Line
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, by_name, group_by, time_of
from mkltrace.reports.columns import describe_share, name_of_base, short_source
from mkltrace.routines.trivial import is_too_small_to_rate
from mkltrace.text import shorten
from mkltrace.units import duration, plural, three_digits, work

WHY_NO_RATE = {
    NoRate.UNTIMED: "the log has no times for these calls",
    NoRate.QUERY: "they only ask for the size of a workspace",
    NoRate.FAILED: "they, or others of the routine, returned an error or a nonzero info",
    NoRate.ENCLOSING: "the work is in other calls, which were logged inside them",
    NoRate.TOO_SHORT: "the timer adds microseconds to each call, so their times say little",
    NoRate.NO_WORK: "they only move data, or are empty",
    NoRate.NO_COUNT: "their operations cannot be counted from their arguments",
    NoRate.START_UP: "most of the time is the library's start-up",
    NoRate.NO_SHAPES: "there were too many shapes to keep apart, so their work is unknown",
}

_MINOR_SHARE = 0.1
_NAMED_LINES = 2
_MAX_FUNCTION = 40
_LEAST_SHOWN_RATIO = 0.01
_SKEWED_RATIO = 3  # of the mean to the median


def lead(stats: Stats) -> list[str]:
    """Return the paragraph for a terminal, or none where nothing was timed."""
    opening = no_blas_will_help(stats)
    if not stats.total.time_ns:
        return [opening] if opening else []
    routine = _costliest_routine(stats)
    calls = costliest_shape(routine, stats)
    name = routine.tallies[0].shape.name
    subject = f"Of the calls, {name}" if opening else name
    if stats.profile.running or stats.unreturned_ns:
        subject = f"Of the calls that have returned, {name}"
    sentences = [
        opening,
        f"{subject} costs most: {describe_share(routine.time_ns, stats)}.",
        _about_shape(calls, stats),
        _about_rate(calls, stats, subject="That"),
        _about_outliers(calls, stats),
    ]
    return [" ".join(sentence for sentence in sentences if sentence)]


class Subject(Enum):
    ROUTINE = "routine"
    SHAPE = "shape"
    SITE = "site"
    REGION = "phase or region"


class Card(NamedTuple):
    """What a page says of the routine, shape, site or region that stands out."""

    subject: Subject
    name: str  # of the routine, the site or the region
    detail: str  # the shape's arguments, or the site's source text
    sentences: list[str]
    most: str = ""  # what it has most of, where the calls have no times: "work" or "calls"

    @property
    def title(self) -> str:
        return f"Untimed {self.subject.value} with most {self.most}" if self.most else f"Costliest {self.subject.value}"


def cards(stats: Stats) -> list[Card]:
    """Return the cards for a page: first of the calls that have times, then of the routines that have none."""
    return [*_timed_cards(stats), *_untimed_cards(stats)]


def _timed_cards(stats: Stats) -> Iterator[Card]:
    if not stats.total.time_ns:
        return
    routine = _costliest_routine(stats)
    sentences = [_about_cost(routine, stats), _rate_or_why_not(routine, stats)]
    yield Card(Subject.ROUTINE, routine.tallies[0].shape.name, "", sentences)

    calls = costliest_shape(stats.total, stats)
    shape = calls.tallies[0].shape
    if _has_arguments(shape):
        sentences = [_about_cost(calls, stats), _rate_or_why_not(calls, stats), _about_outliers(calls, stats) or ""]
        yield Card(Subject.SHAPE, shape.name, shape.describe(), sentences)

    if stats.has_sites:
        yield _site_card(stats)
    if stats.has_regions and (region := _costliest_region(stats.total, depth=1)):
        yield _region_card(*region, stats)


def _untimed_cards(stats: Stats) -> Iterator[Card]:
    """Yield the routine and the shape with most work. Where no work is known, they go by their calls."""
    routines = [group for group in _routines(stats) if not (group.timed and stats.total.time_ns)]
    if not routines:
        return
    whole = Group.union(routines)
    routine = max(routines, key=lambda group: (group.flops or 0, group.calls))
    most = "work" if whole.flops else "calls"
    yield Card(Subject.ROUTINE, routine.tallies[0].shape.name, "", [_about_work(routine, stats)], most)

    [(shape, calls)] = top_shapes(whole, stats, sort="flops", limit=1).groups.items()
    if _has_arguments(shape):
        yield Card(Subject.SHAPE, shape.name, shape.describe(), [_about_work(calls, stats)], most)


def about_time_outside(stats: Stats) -> str | None:
    """Say so if most of the run is outside the calls, as no change to those can then gain much."""
    if stats.outside_ns is None or stats.outside_ns < stats.whole_ns / 2 or no_blas_will_help(stats):
        return None
    return f"Most of the run is spent outside these calls: {describe_share(stats.outside_ns, stats)}."


def no_blas_will_help(stats: Stats) -> str | None:
    """Say so if calls are under a tenth of the run, and point to the lines that matter. No call may be unseen."""
    if not stats.is_sampled or stats.outside_ns is None or not stats.profile.complete:
        return None
    in_calls_ns = max(stats.whole_ns - stats.outside_ns, stats.total.time_ns + stats.profile.left_out.time_ns)
    if in_calls_ns >= _MINOR_SHARE * stats.whole_ns:
        return None
    lines = [line for line in stats.outside_lines if line.spots[0].is_code and line.time_ns >= FEW_SAMPLES_NS]
    del lines[_NAMED_LINES:]
    lines = [line for line in lines if line.time_ns >= _MINOR_SHARE * lines[0].time_ns]
    places = " and ".join(_describe_line(line, stats) for line in lines)
    so_far = " the program as it is written" if any(outside_blas(stats)) else ""  # that cure leads to one
    share = f"{stats.share_percent(in_calls_ns):.1f}% of {name_of_base(stats)}"
    verdict = f"No BLAS will help{so_far}, as calls are only {share}"
    return f"{verdict}: look at {places}." if places else f"{verdict}."


def _describe_line(line: Line, stats: Stats) -> str:
    """Return such as `mesh.py:40 (61.2%, mostly waiting)`. Native code without lines goes by its function."""
    name = shorten(line.function, _MAX_FUNCTION) if line.function and "+0x" in line.site else line.site
    waiting = ", mostly waiting" if line.waiting_ns > line.time_ns / 2 else ""
    return f"{name} ({stats.share_percent(line.time_ns):.1f}%{waiting})"


def describe_reference(reference: ReferenceRate) -> str:
    """Return such as `the best matrix product in this run (DGEMM)`."""
    source = reference.source
    if isinstance(source, Shape):
        return f"the best {'bandwidth' if reference.is_bandwidth else 'matrix product'} in this run ({source.name})"
    what = "bandwidth" if reference.is_bandwidth else "GEMM rate"
    return f"the {what} that replay measured ({source.library}, {plural(source.threads, 'thread')})"


def _routines(stats: Stats) -> list[Group]:
    return [group for groups in stats.sections.values() for group in groups.values()]


def _costliest_routine(stats: Stats) -> Group:
    return max(_routines(stats), key=lambda group: (group.time_ns, group.tallies[0].shape.name))


def _costliest_region(calls: Group, depth: int) -> tuple[str, Group] | None:
    """Return the path and the calls of the region with most time at a depth, counting the regions inside it."""
    groups = group_by(calls.tallies, lambda tally: regions_of(tally.context)[:depth])
    regions = {"/".join(names): group for names, group in groups.items() if len(names) == depth and group.time_ns}
    return max(sorted(regions.items()), key=lambda region: region[1].time_ns, default=None)


def _region_card(path: str, calls: Group, stats: Stats) -> Card:
    sentences = [_about_cost(calls, stats), f"Its costliest routine is {costliest_value(calls, by_name)}."]
    if inner := _costliest_region(calls, depth=2):
        inner_path, inner_calls = inner
        sentences.append(f"Of the regions inside it, {inner_path} costs most: {duration(inner_calls.time_ns)}.")
    return Card(Subject.REGION, path, "", sentences)


def _site_card(stats: Stats) -> Card:
    [site] = costliest_sites(stats.profile.tallies, stats.profile, limit=1)
    calls = Group([tally for tally in stats.profile.tallies if tally.context.site == site.name])
    routine = costliest_value(calls, by_name)
    main_calls = Group([tally for tally in calls.tallies if tally.shape.name == routine])
    subject = f"Its {routine}" if main_calls.calls == calls.calls else f"Its costliest routine, {routine},"
    sentences = [_about_cost(calls, stats), _rate_or_why_not(main_calls, stats, subject)]
    return Card(Subject.SITE, site.name, short_source(site.source_text) or "", sentences)


def _has_arguments(shape: Shape) -> bool:
    return bool(shape.args) and not shape.is_other_shapes


def _about_cost(calls: Group, stats: Stats) -> str:
    return f"{plural(calls.calls, 'call')} in {describe_share(calls.time_ns, stats)}."


def _about_work(calls: Group, stats: Stats) -> str:
    count = plural(calls.calls, "call")
    if calls.flops and stats.total.flops:
        return f"{count} with {work(calls.flops)}, {calls.flops / stats.total.flops:.1%} of the known work."
    return f"{count}, {calls.calls / stats.total.calls:.1%} of all. Their work is unknown."


def _about_shape(calls: Group, stats: Stats) -> str | None:
    shape = calls.tallies[0].shape
    if not _has_arguments(shape):
        return None
    facts = f"{plural(calls.calls, 'call')}, {duration(calls.time_ns)}"
    if sites := costliest_sites(calls.tallies, stats.profile, limit=1):
        facts += f", {'at' if sites[0].calls == calls.calls else 'led by'} {sites[0].name}"
    return f"Its costliest shape is {shape.describe()} ({facts})."


def _rate_or_why_not(calls: Group, stats: Stats, subject: str = "It") -> str:
    return _about_rate(calls, stats, subject) or f"There is no rate: {WHY_NO_RATE[stats.rates.why_none(calls)]}."


def _about_rate(calls: Group, stats: Stats, subject: str) -> str | None:
    """Give the rate of some calls to one routine, and compare it with the reference for the costliest of them."""
    main = max(calls.tallies, key=time_of)
    is_bandwidth = is_memory_bound(main.shape.routine)
    rate = stats.rates.gigabytes(calls) if is_bandwidth else stats.rates.gflops(calls)
    if not (rate and rate.is_representative):
        if stats.rates.why_none(calls) is NoRate.START_UP:
            return "Most of that time is likely the library's start-up, so it gets no rate."
        is_short = stats.rates.is_near_floor(main) or is_too_small_to_rate(main.shape, main.context)
        return "Such calls are too small for the timer to give a rate." if is_short else None

    unit = "GB/s" if is_bandwidth else "GFLOP/s"
    speed = f"{subject} runs at {'a nominal ' if rate.is_nominal else ''}{three_digits(rate.per_ns)} {unit}"
    reference = reference_rate(main, stats)
    if reference is None:
        return f"{speed}."
    if all(tally.shape == reference.source for tally in calls.tallies):
        return f"{speed}, the best of its kind in this run." if reference.rivals else f"{speed}."
    relation = _relation(rate.per_ns / reference.per_ns)
    return f"{speed}, {relation} {three_digits(reference.per_ns)} {unit}, {describe_reference(reference)}."


def _relation(ratio: float) -> str:
    if ratio > 1:
        return f"{ratio:,.2f} times as fast as"
    return f"{ratio:.0%} of" if ratio >= _LEAST_SHOWN_RATIO else f"under {_LEAST_SHOWN_RATIO:.0%} of"


def _about_outliers(calls: Group, stats: Stats) -> str | None:
    """Say so if a few calls take most of the time. A rate goes by the mean, and would blame the routine for them."""
    shape = calls.tallies[0].shape
    if any(start_up.tally.shape == shape for start_up in stats.start_ups):  # that has a note of its own
        return None
    mean_ns, median_ns = calls.mean_ns, calls.median_ns
    if not (mean_ns and median_ns) or mean_ns < _SKEWED_RATIO * median_ns:
        return None
    return f"A few slow calls take most of its time: the median is {duration(median_ns)}, the mean {duration(mean_ns)}."
