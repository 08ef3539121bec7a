"""`mkltrace report`, the report of `run`, and `Profile.report()`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mkltrace.analysis import fields
from mkltrace.model.diagnostics import TOO_MANY_ORIGINS, Diagnostic, warning
from mkltrace.model.options import MAX_SHAPES, IngestOptions
from mkltrace.model.profile import MAX_SLOWEST, Profile
from mkltrace.model.subtotals import ORIGIN_FIELDS, OriginLimit
from mkltrace.render.formats import Format
from mkltrace.reports.report_options import ReportOptions

if TYPE_CHECKING:
    from mkltrace.reports.report import Report

UNKNOWN_FIELD = warning(
    "unknown-field", "--by {field} matches nothing: it is no argument in this run, nor one of {known}"
)
ONLY_SUBTOTALS = warning(
    "only-subtotals",
    "--by {fields} shows no file or rank, as a saved profile has only their totals by routine and region: "
    "use the profiles that it was merged from",
)
FIELD_NOT_RECORDED = warning("field-not-recorded", "{remedy}")

# With the default --max-shapes, a table keeps 100,000 tallies that repeat a shape in another origin, and JSON 500,000.
_SHAPES_PER_REPEAT = 10
_SHAPES_PER_SAVED_REPEAT = 2


def options_for_report(options: IngestOptions, tables: ReportOptions, format: Format) -> IngestOptions:
    """Return the options, set to keep what this report needs and no more."""
    return options._replace(
        keep_origin=format.is_whole_profile or format.shows_ranks or fields.needs_origin(tables.by),
        slowest=min(tables.rows() or MAX_SLOWEST, MAX_SLOWEST),
        origin_limit=_origin_limit(tables, format, options.max_shapes),
    )


def report_on(profile: Profile, tables: ReportOptions, format: Format) -> tuple["Report", list[Diagnostic]]:
    """Return the report, and warnings of what was asked for but is not in these calls."""
    from mkltrace.reports.report import Report  # noqa: PLC0415 - the format's writer imports it while logs are read

    if format.is_whole_profile and profile.subtotals:
        profile.diagnostics.add(TOO_MANY_ORIGINS.of())
    warnings = [] if format.is_whole_profile else list(_about_missing_fields(profile, tables))
    return Report.of(profile, tables, format.may_be_brief), warnings


def _origin_limit(tables: ReportOptions, format: Format, max_shapes: int) -> OriginLimit | None:
    """Return the limit for this output, which --max-shapes raises. A table of the shapes of each origin has none."""
    room = max(max_shapes, MAX_SHAPES)
    if format.is_whole_profile:
        return OriginLimit(room // _SHAPES_PER_SAVED_REPEAT)
    if "process" in tables.by or (fields.needs_arguments(tables.by) and fields.needs_origin(tables.by)):
        return None
    return OriginLimit(room // _SHAPES_PER_REPEAT, fields.context_fields(tables.by) | ORIGIN_FIELDS)


def _about_missing_fields(profile: Profile, tables: ReportOptions) -> Iterator[Diagnostic]:
    for field in fields.unknown_fields(tables.by, profile.tallies):
        yield UNKNOWN_FIELD.of(field=field, known=", ".join(fields.FIELDS))

    subtotals = profile.subtotals
    if subtotals and fields.needs_origin(tables.by) and not fields.subtotals_can_tell(tables.by, subtotals):
        yield ONLY_SUBTOTALS.of(fields=",".join(tables.by))

    wanted = list(dict.fromkeys([*tables.by, *(["site"] if "sites" in tables.views else [])]))
    if wanted and profile.tallies:
        contexts = profile.contexts | {row.tally.context for row in (subtotals.rows if subtotals else ())}
        if absent := fields.absent_fields(wanted, contexts):
            yield FIELD_NOT_RECORDED.of(remedy=fields.how_to_record(absent))
