"""The costliest routine, shape and site, each with its rate beside a yardstick."""

from enum import Enum
from typing import NamedTuple

from mkltrace.analysis.blank_rates import MEANINGS, why_no_rate
from mkltrace.analysis.sites import costliest_sites, costliest_value, has_sites
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group, by_name
from mkltrace.reports.lead import about_outliers, costliest_routine, costliest_shape, speed_of
from mkltrace.units import duration, plural


class Subject(Enum):
    ROUTINE = "routine"
    SHAPE = "shape"
    SITE = "site"


class Answer(NamedTuple):
    subject: Subject
    name: str  # of the routine or the site
    detail: str  # the shape's arguments, or the site's source text
    cost: str
    speed: str
    caveat: str | None = None


def answers_of(stats: Stats) -> list[Answer]:
    """Empty where no call was timed."""
    if not stats.total.time_ns:
        return []
    answers = [_routine(stats), _shape(stats), _site(stats) if has_sites(stats) else None]
    return [answer for answer in answers if answer]


def about_time_outside(stats: Stats) -> str | None:
    """Where that is most of the run, no change to the calls can gain much."""
    if stats.outside_ns is None or stats.outside_ns < stats.whole_ns / 2:
        return None
    return f"Most of the run is spent outside these calls: {describe_share(stats.outside_ns, stats)}."


def describe_share(time_ns: float, stats: Stats) -> str:
    return f"{duration(time_ns)}, {stats.share_percent(time_ns) or 0:,.1f}% of {stats.whole_name}"


def _routine(stats: Stats) -> Answer:
    calls = costliest_routine(stats)
    return Answer(Subject.ROUTINE, calls.tallies[0].shape.name, "", _cost(calls, stats), _speed(calls, stats))


def _shape(stats: Stats) -> Answer | None:
    calls = costliest_shape(stats.total, stats)
    shape = calls.tallies[0].shape
    if shape.is_other_shapes or not shape.args:
        return None
    cost, speed = _cost(calls, stats), _speed(calls, stats)
    return Answer(Subject.SHAPE, shape.name, shape.describe(), cost, speed, about_outliers(calls, stats))


def _site(stats: Stats) -> Answer:
    [site] = costliest_sites(stats.profile.tallies, stats.profile, limit=1)
    calls = Group([tally for tally in stats.profile.tallies if tally.context.site == site.name])
    routine = costliest_value(calls, by_name)
    main_calls = Group([tally for tally in calls.tallies if tally.shape.name == routine])
    subject = f"Its {routine}" if main_calls.calls == calls.calls else f"Its costliest routine, {routine},"
    return Answer(
        Subject.SITE, site.name, site.short_text() or "", _cost(calls, stats), _speed(main_calls, stats, subject)
    )


def _cost(calls: Group, stats: Stats) -> str:
    return f"{plural(calls.calls, 'call')} in {describe_share(calls.time_ns, stats)}."


def _speed(calls: Group, stats: Stats, subject: str = "It") -> str:
    return speed_of(calls, stats, subject) or f"There is no rate: {MEANINGS[why_no_rate(calls, stats)]}."
