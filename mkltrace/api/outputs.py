"""A Profile as a report, as a saved profile and as a baseline."""

import warnings
from collections.abc import Iterable

from mkltrace.analysis.diff.blind_spots import unseen_calls
from mkltrace.analysis.fields import IN_A_BASELINE_ON_REQUEST, absent_fields, how_to_record
from mkltrace.analysis.figures import FIGURES
from mkltrace.api.arguments import checked_choice, checked_number, checked_time_ns, checked_words
from mkltrace.errors import Error
from mkltrace.files.output import writing
from mkltrace.model.profile import Profile
from mkltrace.render.formats import formats_of
from mkltrace.render.screen import Screen
from mkltrace.reports.remarks import abridged
from mkltrace.reports.report import SORT_CHOICES, VIEW_CHOICES, ReportOptions
from mkltrace.storage.save import baseline_json, profile_json
from mkltrace.units import plural

_FORMATS = {each.name: each for each in formats_of("report")}


def report_options(
    views: object, by: object, rows: object, columns: object, sort: object, total_time_s: object
) -> ReportOptions:
    return ReportOptions(
        limit=None if rows is None else checked_number("rows", rows, least=0),
        views=checked_words("views", views, VIEW_CHOICES),
        by=checked_words("by", by),
        columns=checked_words("columns", columns, FIGURES),
        sort=checked_choice("sort", sort, SORT_CHOICES),
        wall_ns=None if total_time_s is None else checked_time_ns("total_time_s", total_time_s, may_be_zero=False),
    )


def report_text(profile: Profile, format_name: object, options: ReportOptions) -> str:
    chosen = _FORMATS[checked_choice("format", format_name, _FORMATS)]
    for warning in options.missing_fields(profile):
        warnings.warn(warning, stacklevel=3)
    report = options.report_on(profile, chosen.may_be_brief)
    return "".join(chosen.render("report", report, Screen()))


def save_profile(profile: Profile, path: str) -> None:
    _write(profile_json(profile), path)


def save_baseline(profile: Profile, path: str, by: object) -> None:
    fields = checked_words("by", by, IN_A_BASELINE_ON_REQUEST)
    if gaps := _gaps_in(profile):
        raise Error(f"calls may be missing, so no diff could pass against this baseline: {abridged(gaps)}")
    if not profile.tallies:
        raise Error("there are no calls, and a baseline of nothing would check nothing")
    if absent := absent_fields(fields, profile.contexts):
        raise Error(how_to_record(absent))
    _write(baseline_json(profile, fields), path)


def _gaps_in(profile: Profile) -> set[str]:
    gaps = {*profile.problems, *(unseen.message for unseen in unseen_calls(profile))}
    if profile.damaged:
        gaps.add(plural(profile.damaged, "damaged line"))
    return gaps


def _write(pieces: Iterable[str], path: str) -> None:
    with writing(path) as file:
        for piece in pieces:
            file.write(piece.encode())
