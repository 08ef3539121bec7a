"""mkltrace report."""

from typing import IO

import click
from click.core import ParameterSource

from mkltrace.analysis.columns import STATISTICS, Settings
from mkltrace.analysis.fields import FIELDS, ORIGIN_FIELDS, unknown_fields
from mkltrace.analysis.report import report
from mkltrace.analysis.study import Study
from mkltrace.analysis.views import DEFAULT_VIEWS, SECTION_VIEWS, WHOLE_VIEWS
from mkltrace.cli import options
from mkltrace.cli.console import emit, warn
from mkltrace.cli.formats import DOCUMENT_FORMATS, render
from mkltrace.cli.options import Values, option, word_list
from mkltrace.cli.reading import conclude, logs_of, read_logs
from mkltrace.model.profile import MAX_SLOWEST, Profile
from mkltrace.pipeline.options import Options

FORMATS = (*DOCUMENT_FORMATS, "json", "html")
_VIEWS = [view for view in (*WHOLE_VIEWS, *SECTION_VIEWS) if view != "by"]
_SORTS = [name for name in (*STATISTICS, "name") if name != "cumulative"]

TABLES = [
    options.rows_option(10),
    word_list(
        "--view", choices=_VIEWS, metavar="VIEWS", help=f"{', '.join(_VIEWS)}.  [default: {','.join(DEFAULT_VIEWS)}]"
    ),
    word_list("--by", metavar="FIELDS", help=f"Group by {', '.join(FIELDS)}, or arguments such as m,n,k."),
    word_list("--columns", choices=STATISTICS, metavar="COLUMNS", help=f"{', '.join(STATISTICS)}."),
    option(
        "--sort",
        type=click.Choice(_SORTS, case_sensitive=False),
        default="time",
        metavar="COLUMN",
        help="Order by a column, largest first, or by name.  [default: time]",
    ),
    option(
        "--total-time",
        type=options.POSITIVE_DURATION,
        metavar="SECONDS",
        help="The run's wall time. Shares are then of the whole run.",
    ),
]


def options_for(values: Values) -> Options:
    by_origin = options.format_of(values, FORMATS) == "json" or bool(ORIGIN_FIELDS & set(values["by"]))
    return options.read_options(values, by_origin, min(values["limit"] or MAX_SLOWEST, MAX_SLOWEST))


def write_report(profile: Profile, values: Values, stream: IO[str] | None = None) -> None:
    chosen = options.format_of(values, FORMATS)
    if chosen == "json":
        from mkltrace.storage.save import json_lines, profile_document

        emit(json_lines(profile_document(profile)), values["output"], stream)
        return
    for field in unknown_fields(values["by"], profile.tallies):
        warn(f"--by {field} matches nothing: it is no argument in this log, nor one of {', '.join(FIELDS)}")
    study = Study(profile, values["total_time"])
    settings = Settings(values["limit"], values["sort"], values["columns"], values["by"])
    views = values["view"] or (("summary",) if settings.by else DEFAULT_VIEWS)
    views += ("by",) * bool(settings.by)
    if chosen == "html":
        from mkltrace.render.html import ROWS, report_page

        if click.get_current_context().get_parameter_source("limit") is ParameterSource.DEFAULT:
            settings = settings._replace(limit=ROWS)
        emit(report_page(study, settings, views), values["output"], stream)
    else:
        emit(render(report(study, settings, views), chosen, values["output"], stream), values["output"], stream)


def _report(values: Values) -> int:
    """Show where the time went.

    A LOG is a log (plain, gzip, bzip2, xz or zstd), a folder of logs or a saved profile; several
    are merged. With no LOG, or with -, standard input is read.
    """
    read = options_for(values)
    profile = read_logs(logs_of(values), values, read)
    write_report(profile, values)
    return conclude(values, read, profile)


command = options.Command(
    "report",
    _report,
    [options.LOGS],
    {
        "Tables": TABLES,
        "Output": options.output_options(FORMATS),
        "Filters": options.FILTERS,
        "Input": [*options.INPUT, options.MPI],
    },
)
