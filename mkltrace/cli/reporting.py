"""What `report` and `run` share: the options for tables, and writing the report."""

from typing import IO

from click import Choice

from mkltrace.analysis.fields import FIELDS, context_fields, needs_arguments, needs_origin
from mkltrace.analysis.figures import FIGURES
from mkltrace.cli import options
from mkltrace.cli.command import POSITIVE_DURATION, OptionGroup, option, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.messages import warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.model.diagnostics import TOO_MANY_ORIGINS
from mkltrace.model.options import MAX_SHAPES, IngestOptions
from mkltrace.model.profile import MAX_SLOWEST, Profile
from mkltrace.model.subtotals import ORIGIN_FIELDS, OriginLimit
from mkltrace.reports.report import SORT_CHOICES, VIEW_CHOICES, ReportOptions
from mkltrace.reports.tables import DEFAULT_ROWS
from mkltrace.reports.views import DEFAULT_VIEWS

# With the default --max-shapes, a table keeps 100,000 tallies that repeat a shape in another origin, and JSON 500,000.
_SHAPES_PER_REPEAT = 10
_SHAPES_PER_SAVED_REPEAT = 2

_TABLE_OPTIONS = [
    options.rows_option(DEFAULT_ROWS),
    word_list(
        "--view",
        "views",
        choices=VIEW_CHOICES,
        metavar="VIEWS",
        help=f"{', '.join(VIEW_CHOICES)}.  [default: {','.join(DEFAULT_VIEWS)}]",
    ),
    word_list("--by", metavar="FIELDS", help=f"Group by {', '.join(FIELDS)}, or arguments such as m,n,k."),
    word_list("--columns", choices=FIGURES, metavar="COLUMNS", help=f"{', '.join(FIGURES)}."),
    option(
        "--sort",
        type=Choice(SORT_CHOICES, case_sensitive=False),
        default="time",
        metavar="COLUMN",
        help="Order by a column, largest first, or by name.  [default: time]",
    ),
    option(
        "--total-time",
        "wall_ns",
        type=POSITIVE_DURATION,
        metavar="SECONDS",
        help="The run's wall time. Shares are then of the whole run.",
    ),
]
TABLES = OptionGroup("Tables", "tables", ReportOptions, _TABLE_OPTIONS)


def ingest_options_for_report(
    tables: ReportOptions, output: OutputOptions, filters: FilterOptions, input_options: InputOptions
) -> IngestOptions:
    keep_origin = output.format.is_whole_profile or output.format.shows_ranks or needs_origin(tables.by)
    slowest = min(tables.rows() or MAX_SLOWEST, MAX_SLOWEST)
    origin_limit = _origin_limit(tables, output, input_options.max_shapes)
    return ingest_options(filters, input_options, keep_origin, slowest)._replace(origin_limit=origin_limit)


def _origin_limit(tables: ReportOptions, output: OutputOptions, max_shapes: int) -> OriginLimit | None:
    """Return the limit for this output, which --max-shapes raises. A table of the shapes of each origin has none."""
    room = max(max_shapes, MAX_SHAPES)
    if output.format.is_whole_profile:
        return OriginLimit(room // _SHAPES_PER_SAVED_REPEAT)
    if "process" in tables.by or (needs_arguments(tables.by) and needs_origin(tables.by)):
        return None
    return OriginLimit(room // _SHAPES_PER_REPEAT, context_fields(tables.by) | ORIGIN_FIELDS)


def write_report(profile: Profile, tables: ReportOptions, output: OutputOptions, stream: IO[str] | None = None) -> None:
    if not output.format.is_whole_profile:
        for warning in tables.missing_fields(profile):
            warn(warning)
    elif profile.subtotals:
        profile.diagnostics.add(TOO_MANY_ORIGINS.of())
    write_result("report", tables.report_on(profile, output.format.may_be_brief), output, stream)
