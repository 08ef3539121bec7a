"""What `load` and `iter_calls` share: their filters, and what they say of a doubtful result."""

import re
import warnings

from mkltrace.api.arguments import checked_number, checked_time_ns, checked_words
from mkltrace.errors import Error
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.reports.remarks import abridged, label_of
from mkltrace.units import plural


def checked_selection(only: object, exclude: object, region: object) -> Selection:
    return Selection(
        only=checked_words("only", only, keep_case=True),
        exclude=checked_words("exclude", exclude, keep_case=True),
        regions=checked_words("region", region, keep_case=True),
    )


def checked_window(warmup: object, skip: object, max_calls: object, max_time_s: object, min_time_s: object) -> Window:
    return Window(
        warmup=checked_number("warmup", warmup, least=0),
        skip=checked_number("skip", skip, least=0),
        max_calls=None if max_calls is None else checked_number("max_calls", max_calls, least=1),
        max_time_ns=None if max_time_s is None else checked_time_ns("max_time_s", max_time_s, may_be_zero=False),
        min_time_ns=checked_time_ns("min_time_s", min_time_s, may_be_zero=True),
    )


def checked_phase(phase: object) -> str | None:
    if phase is None:
        return None
    if not isinstance(phase, str):
        raise Error(f"phase is a regular expression as a string, not {phase!r}")
    try:
        return re.compile(phase).pattern
    except (re.error, OverflowError, RecursionError) as error:
        raise Error(f"phase: {error}") from None


def raise_or_warn(profile: Profile, regions: set[str | None], options: IngestOptions, path: str) -> None:
    """`regions` has that of each call that was kept."""
    if not (regions or profile.left_out.calls):
        raise Error(abridged(profile.problems) or f"{label_of(profile) or path}: no calls")
    doubts = {*profile.problems, *profile.warnings}
    if profile.damaged:
        first = profile.damage[0]
        doubts.add(f"{plural(profile.damaged, 'damaged line')}, the first at {first.source}:{first.line}")
    if doubts:
        warnings.warn(abridged(doubts), stacklevel=3)
    for warning in options.filter_warnings([profile], regions):
        warnings.warn(warning, stacklevel=3)
