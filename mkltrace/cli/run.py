"""mkltrace run."""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from mkltrace.cli import options
from mkltrace.cli.command import Command, OptionGroup, Parsed, option, word_list
from mkltrace.cli.inputs import conclude
from mkltrace.cli.messages import FINE, TROUBLE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions
from mkltrace.cli.report import TABLES, ingest_options_for_report, write_report
from mkltrace.errors import Error
from mkltrace.files.output import check_target, move_without_loss
from mkltrace.logs.dialects import DIALECTS
from mkltrace.model.options import DEFAULT_TRACE, TRACE_BLAS
from mkltrace.reports.failures import why_no_calls
from mkltrace.reports.report import ReportOptions
from mkltrace.tracer.variables import rank_in

if sys.platform != "win32":  # these need POSIX, and --help imports this module everywhere
    from mkltrace.commands.run import Traced, run_program
    from mkltrace.launch.child import become

_RANK = "{rank}"
_NO_RANK = "no rank is set in PMI_RANK, SLURM_PROCID, RANK or the like"


class TracingOptions(NamedTuple):
    libraries: tuple[str, ...]
    log_path: str | None
    force: bool
    ranks: list[range] | None

    def leaves_out(self, rank: int | None) -> bool:
        if not self.ranks:
            return False
        if rank is None:
            raise Error(f"--ranks needs an MPI launcher, but {_NO_RANK}")
        return not any(rank in span for span in self.ranks)


def _parse_ranks(text: str) -> list[range]:
    spans = []
    for part in text.split(","):
        ends = re.fullmatch(r"(?P<first>[0-9]{1,9})(-(?P<last>[0-9]{1,9}))?", part.strip())
        span = range(int(ends["first"]), int(ends["last"] or ends["first"]) + 1) if ends else None
        if not span:
            raise ValueError(f"{text!r} is not a list of ranks such as 0,4-7")
        spans.append(span)
    return spans


_TRACING_OPTIONS = [
    word_list(
        "--trace",
        "libraries",
        choices=[TRACE_BLAS, *DIALECTS],
        metavar="LIBRARIES",
        help=f"{TRACE_BLAS}: the tracer, for any BLAS, LAPACK or FFT library. "
        f"{', '.join(DIALECTS)}: that library's own log. "
        f"Only mkl goes with {TRACE_BLAS}, and then logs just what the tracer cannot see.  "
        f"[default: {','.join(DEFAULT_TRACE)}]",
    ),
    option("--log", "log_path", metavar="FILE", help="Also keep every call, compressed as its extension says."),
    option("--force", is_flag=True, help="Let --log overwrite a file."),
    option("--ranks", type=Parsed("RANKS", _parse_ranks), help="Trace only these MPI ranks, such as 0,4-7."),
]
_TRACING = OptionGroup("Tracing", "tracing", TracingOptions, _TRACING_OPTIONS)


def _run(
    command: tuple[str, ...],
    tracing: TracingOptions,
    tables: ReportOptions,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Run a program, and report on its calls.

    The program's own input, output, signals and exit code pass through. The report goes to stderr
    or to -o. Under an MPI launcher, {rank} in -o and --log stands for the rank.
    """
    if sys.platform == "win32":
        raise Error("run needs Linux; elsewhere, pipe the program in")
    if TRACE_BLAS in tracing.libraries and (others := sorted(set(tracing.libraries) - {TRACE_BLAS, "mkl"})):
        problem = f"--trace {TRACE_BLAS} goes with mkl, but not with {others[0]}"
        raise click.UsageError(f"{problem}: give that a run of its own")
    rank = rank_in(os.environ)
    if tracing.leaves_out(rank):
        become(command)

    output_path = _prepare_target(output.path, rank, tracing)
    log_path = _prepare_target(tracing.log_path, rank, tracing)
    if log_path:
        _check_log(log_path, output_path, tracing.force)
        if _lacks_a_rank(tracing.log_path, rank) and not tracing.force:
            Path(log_path).touch(exist_ok=False)  # of processes that start together, only one may have it

    ingest = ingest_options_for_report(tables, output, filters, input_options)
    traced = run_program(command, tracing.libraries, rank, log_path, ingest, on_warning=warn)

    write_problems = traced.write_problems + _try_to_report(traced, tables, output, rank)
    for problem in write_problems:
        complain(problem)
    is_doubtful = conclude([traced.profile], ingest, input_options.strict) != FINE
    if traced.exit_code != FINE:
        return traced.exit_code
    # A blind spot is for the profile and the gate to carry. It must not fail the build that `run` stands in.
    return TROUBLE if write_problems or (input_options.strict and is_doubtful) else FINE


def _prepare_target(path: str | None, rank: int | None, tracing: TracingOptions) -> str | None:
    """Put the rank into the name, and fail before the program runs if it cannot be written."""
    if not path:
        return None
    if _RANK in path:
        path = _named_for(path, rank)
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    elif rank == 1 and not tracing.ranks:  # one rank is enough to say it
        warn(f"every rank writes to {path}: put {_RANK} in the name")
    check_target(path, inputs=[])
    return path


def _named_for(template: str, rank: int | None) -> str:
    return template.replace(_RANK, str(rank or 0))


def _lacks_a_rank(template: str | None, rank: int | None) -> bool:
    return rank is None and _RANK in (template or "")


def _check_log(log_path: str, output_path: str | None, force: bool) -> None:
    if output_path and os.path.realpath(log_path) == os.path.realpath(output_path):
        raise click.UsageError("--log and -o name the same file")
    if os.path.isfile(log_path) and not force:
        raise Error(f"{log_path} exists: add --force to overwrite it")


def _try_to_report(traced: "Traced", tables: ReportOptions, output: OutputOptions, rank: int | None) -> list[str]:
    """Return what went wrong, as raising it would lose the program's exit code."""
    profile = traced.profile
    has_calls = profile.tallies or profile.left_out.calls
    if not has_calls:
        warn(f"{profile.sources[0]}: {_explain_no_calls(traced)}")

    def write_to(path: str | None) -> None:
        write_report(profile, tables, output._replace(path=path), sys.stderr)

    try:
        if output.path and _lacks_a_rank(output.path, rank):
            _write_as_rank_0(output.path, write_to)
        elif output.path:
            write_to(_named_for(output.path, rank))
        elif has_calls:
            write_to(None)
    except (Error, OSError) as error:
        return [str(error)]
    return []


def _explain_no_calls(traced: "Traced") -> str:
    profile = traced.profile
    if traced.exit_code != FINE:
        failed = f"the program failed with exit code {traced.exit_code} before any call was seen"
        return f"{failed}; MKL reported: {min(profile.failures).message}" if profile.failures else failed
    if profile.damaged or profile.failures:
        return why_no_calls(profile, variable_is_set=True)
    if not profile.complete:  # its blind spots follow, and say why
        return "no calls were seen"
    if traced.was_tracing_calls:
        return "no calls: the program called no BLAS, LAPACK or FFT library that the tracer or MKL's log can see"
    return "no calls were logged: does the program use that library? OpenBLAS, BLIS and FFTW need the tracer"


def _write_as_rank_0(template: str, write_to: Callable[[str], None]) -> None:
    """Write rank 0's file. Under an unknown launcher every process does so, and none may lose another's result."""
    path = _named_for(template, 0)
    own_path = _spare_name(template)
    write_to(own_path)
    try:
        moved_aside = move_without_loss(own_path, path, partial(_spare_name, template))
    except OSError:  # a file system without hard links
        warn(f"{_NO_RANK}, so the result is in {own_path}")
        return
    for spare in moved_aside:
        warn(f"{_NO_RANK}, and {path} may be another process's: that file is now {spare}")


def _spare_name(template: str) -> str:
    """Return a new name beside rank 0's file."""
    folder, name = os.path.split(_named_for(template, 0))
    stem, dot, extensions = name.partition(".")
    return os.path.join(folder, f"{stem}-{os.urandom(4).hex()}{dot}{extensions}")


command = Command(
    "run",
    _run,
    [click.Argument(["command"], nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")],
    [_TRACING, TABLES, options.output_group("report"), options.FILTERS, options.PROGRAM_INPUT],
    allow_interspersed_args=False,
)
