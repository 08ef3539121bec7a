"""The groups of options that several commands share, each with the object that it arrives as."""

import re
from typing import NamedTuple

import click

from mkltrace.cli.command import DURATION, FILE, POSITIVE_DURATION, OptionGroup, Parsed, option, whole_number, word_list
from mkltrace.logs.threads import MAX_DEFAULT_JOBS, default_jobs
from mkltrace.model.options import DEFAULT_BUDGET_NS, MAX_SHAPES, IngestOptions, Window
from mkltrace.model.selection import Selection
from mkltrace.render.earlier_output import refuse_other_file
from mkltrace.render.formats import Format, choose_format, formats_of

LOGS = click.Argument(["logs"], nargs=-1, type=FILE, metavar="[LOG...]")
_BUDGET_HELP = f"About how long to measure at most.  [default: {DEFAULT_BUDGET_NS // 10**9}s]"
BUDGET = option("--budget", "budget_ns", type=POSITIVE_DURATION, help=_BUDGET_HELP)


def rows_option(default: int) -> click.Option:
    """Return -n. Its value is None unless given, as a format may have a default of its own."""
    help_text = f"Rows in each table, 0 for all.  [default: {default}]"
    return option("-n", "--num-routines", "--num_routines", "limit", type=whole_number(0), help=help_text)


class OutputOptions(NamedTuple):
    command: str  # whose result it is
    format: Format
    path: str | None  # None for the command's own stream
    force: bool

    def refuse_other_file(self, path: str) -> None:
        if not self.force:
            refuse_other_file(path, self.command, self.format, "add --force")


def output_group(command: str) -> OptionGroup:
    def build(format_name: str | None, path: str | None, force: bool) -> OutputOptions:
        path = None if path == "-" else path
        return OutputOptions(command, choose_format(command, format_name, path), path, force)

    names = [each.name for each in formats_of(command)]
    choice = click.Choice(names, case_sensitive=False)
    path_help = "Write to this file. Its extension picks the format and any compression."
    options = [
        option("--format", "format_name", type=choice, metavar="FORMAT", help=f"{', '.join(names)}."),
        option("-o", "--output", "path", type=FILE, metavar="FILE", help=path_help),
        option("--force", is_flag=True, help="Replace a file even if it is no earlier output of the same kind."),
    ]
    return OptionGroup("Output", "output", build, options)


class FilterOptions(NamedTuple):
    only: tuple[str, ...]
    exclude: tuple[str, ...]
    region: tuple[str, ...]
    phase: str | None
    warmup: int
    skip: int
    max_calls: int | None
    max_time_ns: int | None
    min_time_ns: int

    def as_arguments(self) -> list[str]:
        """Return the words that give these filters to another command."""
        texts = {
            "--only": ",".join(self.only),
            "--exclude": ",".join(self.exclude),
            "--region": ",".join(self.region),
            "--phase": self.phase,
            "--warmup": self.warmup,
            "--skip": self.skip,
            "--max-calls": self.max_calls,
            "--max-time": f"{self.max_time_ns}ns" if self.max_time_ns else None,
            "--min-time": f"{self.min_time_ns}ns" if self.min_time_ns else None,
        }
        words = []
        for flag, text in texts.items():
            if text:
                words += [flag, str(text)]
        return words


_FILTER_OPTIONS = [
    word_list("--only", keep_case=True, metavar="GLOBS", help="Keep these routines, in any letter case: '?gemm*,fft'."),
    word_list("--exclude", keep_case=True, metavar="GLOBS", help="Leave these routines out."),
    word_list("--region", keep_case=True, metavar="GLOBS", help="Keep the calls in these regions or phases."),
    option(
        "--phase",
        type=Parsed("REGEX", lambda text: re.compile(text).pattern),
        help="Start a phase at each matching line of the program's output, named by the first group.",
    ),
    option("--warmup", type=whole_number(0), default=0, help="Drop the first N calls of each shape."),
    option("--skip", type=whole_number(0), default=0, help="Drop the first N calls."),
    option("--max-calls", type=whole_number(1), help="Stop reading after N calls."),
    option(
        "--max-time", "max_time_ns", type=POSITIVE_DURATION, help="Stop reading after this much call time, such as 10s."
    ),
    option("--min-time", "min_time_ns", type=DURATION, default=0, help="Drop calls shorter than this, such as 100us."),
]
FILTERS = OptionGroup("Filters", "filters", FilterOptions, _FILTER_OPTIONS)


class InputOptions(NamedTuple):
    strict: bool
    max_shapes: int
    passthrough: bool = False
    jobs: int | None = None
    mpi: bool = False


_CHECK_OPTIONS = [
    option("--strict", is_flag=True, help="Exit with 2 if any line is damaged."),
    option(
        "--max-shapes", type=whole_number(1), default=MAX_SHAPES, help=f"Shapes kept apart.  [default: {MAX_SHAPES:,}]"
    ),
]
_FILE_OPTIONS = [
    option("--passthrough", is_flag=True, help="Send the program's own output to stderr."),
    option(
        "-j", "--jobs", type=whole_number(1), help=f"Threads.  [default: the usable cores, at most {MAX_DEFAULT_JOBS}]"
    ),
]
_MPI_OPTION = option("--mpi", is_flag=True, help="Spread the files over the ranks of mpirun, in place of --jobs.")

PROGRAM_INPUT = OptionGroup("Input", "input_options", InputOptions, _CHECK_OPTIONS)
FILE_INPUT = PROGRAM_INPUT._replace(options=[*_CHECK_OPTIONS, *_FILE_OPTIONS])
FILE_INPUT_WITH_MPI = PROGRAM_INPUT._replace(options=[*_CHECK_OPTIONS, *_FILE_OPTIONS, _MPI_OPTION])


def ingest_options(filters: FilterOptions, input_options: InputOptions) -> IngestOptions:
    """Return options that keep no files, ranks or slowest calls. A use case in `commands` adds what it needs."""
    return IngestOptions(
        selection=Selection(filters.only, filters.exclude, filters.region),
        window=Window(filters.warmup, filters.skip, filters.max_calls, filters.max_time_ns, filters.min_time_ns),
        phase=filters.phase,
        slowest=1,
        max_shapes=input_options.max_shapes,
        keep_origin=False,
        jobs=input_options.jobs or default_jobs(),
    )
