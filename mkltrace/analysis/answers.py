"""The costliest routine, shape and site, each with its rate beside a yardstick."""

from enum import Enum
from typing import NamedTuple

from mkltrace.analysis.blank_rates import MEANINGS, why_no_rate
from mkltrace.analysis.lead import about_outliers, costliest_routine, costliest_shape, speed_of
from mkltrace.analysis.sites import costliest_sites, costliest_value, has_sites
from mkltrace.analysis.study import Study
from mkltrace.model.tally import Group, by_name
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


def answers_of(study: Study) -> list[Answer]:
    """Empty where no call was timed."""
    if not study.total.time_ns:
        return []
    answers = [_routine(study), _shape(study), _site(study) if has_sites(study) else None]
    return [answer for answer in answers if answer]


def about_time_outside(study: Study) -> str | None:
    """Where that is most of the run, no change to the calls can gain much."""
    if study.outside_ns is None or study.outside_ns < study.whole_ns / 2:
        return None
    return f"Most of the run is spent outside these calls: {describe_share(study.outside_ns, study)}."


def describe_share(time_ns: float, study: Study) -> str:
    return f"{duration(time_ns)}, {study.share_percent(time_ns) or 0:,.1f}% of {study.whole_name}"


def _routine(study: Study) -> Answer:
    calls = costliest_routine(study)
    return Answer(Subject.ROUTINE, calls.tallies[0].shape.name, "", _cost(calls, study), _speed(calls, study))


def _shape(study: Study) -> Answer | None:
    calls = costliest_shape(study.total, study)
    shape = calls.tallies[0].shape
    if shape.is_other_shapes or not shape.args:
        return None
    cost, speed = _cost(calls, study), _speed(calls, study)
    return Answer(Subject.SHAPE, shape.name, shape.describe(), cost, speed, about_outliers(calls, study))


def _site(study: Study) -> Answer:
    [site] = costliest_sites(study.profile.tallies, study.profile, limit=1)
    calls = Group([tally for tally in study.profile.tallies if tally.context.site == site.name])
    routine = costliest_value(calls, by_name)
    main_calls = Group([tally for tally in calls.tallies if tally.shape.name == routine])
    subject = f"Its {routine}" if main_calls.calls == calls.calls else f"Its costliest routine, {routine},"
    return Answer(
        Subject.SITE, site.name, site.short_text() or "", _cost(calls, study), _speed(main_calls, study, subject)
    )


def _cost(calls: Group, study: Study) -> str:
    return f"{plural(calls.calls, 'call')} in {describe_share(calls.time_ns, study)}."


def _speed(calls: Group, study: Study, subject: str = "It") -> str:
    return speed_of(calls, study, subject) or f"There is no rate: {MEANINGS[why_no_rate(calls, study)]}."
