"""mkltrace run."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

import click

from mkltrace.cli import options
from mkltrace.cli.command import FILE, Command, OptionGroup, Parsed, option, word_list
from mkltrace.cli.inputs import conclude
from mkltrace.cli.live import is_terminal_free, live_view
from mkltrace.cli.messages import FINE, TROUBLE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions
from mkltrace.cli.report import TABLES, ingest_options_for_report, write_report
from mkltrace.cli.run_output import NO_RANK, RANK, RunOutput, path_for_rank
from mkltrace.commands.reading import has_time_outside
from mkltrace.commands.snapshots import Target
from mkltrace.errors import Error
from mkltrace.files.output import is_stream
from mkltrace.logs.dialects import DIALECTS
from mkltrace.model.options import DEFAULT_TRACE, OPERAND_MODES, TRACE_BLAS
from mkltrace.reports.failures import why_no_calls
from mkltrace.reports.report_options import ReportOptions
from mkltrace.tracer.diagnostics import NOT_SWITCHED
from mkltrace.tracer.rank_variables import rank_in
from mkltrace.tracer.variables import TRACE_NONE

if sys.platform != "win32":  # these need POSIX, and --help imports this module everywhere
    from mkltrace.cli.run_switched import only_switch
    from mkltrace.commands.run import Traced, run_program
    from mkltrace.commands.switch import choose_switches
    from mkltrace.launch.starting import become


class TracingOptions(NamedTuple):
    libraries: tuple[str, ...]
    operands: str
    log_path: str | None
    keeps_arguments: bool
    ranks: list[range] | None

    def leaves_out(self, rank: int | None) -> bool:
        if not self.ranks:
            return False
        if rank is None:
            raise Error(f"--ranks needs an MPI launcher, but {NO_RANK}")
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
        choices=[TRACE_BLAS, *DIALECTS, TRACE_NONE],
        metavar="LIBRARIES",
        help=f"{TRACE_BLAS}: the tracer, for any BLAS, LAPACK or FFT library. "
        f"{', '.join(DIALECTS)}: that library's own log. "
        f"Only mkl goes with {TRACE_BLAS}, and then logs just what the tracer cannot see. "
        f"{TRACE_NONE}: only switch, without a report.  "
        f"[default: {','.join(DEFAULT_TRACE)}]",
    ),
    option(
        "--operands",
        type=click.Choice(OPERAND_MODES),
        default=OPERAND_MODES[0],
        show_default=True,
        help="Look at the matrices, to prove repeated work, structure and NaNs: "
        "for a few percent of the time, in every call, or never.",
    ),
    option(
        "--log", "log_path", type=FILE, metavar="FILE", help="Also keep every call, compressed as its extension says."
    ),
    option(
        "--keep-arguments",
        "keeps_arguments",
        is_flag=True,
        help="Store the whole command. By default, words that could be secrets are masked.",
    ),
    option("--ranks", type=Parsed("RANKS", _parse_ranks), help="Trace only these MPI ranks, such as 0,4-7."),
]
_TRACING = OptionGroup("Tracing", "tracing", TracingOptions, _TRACING_OPTIONS)


class SwitchingOptions(NamedTuple):
    library: str | None
    one_thread_files: tuple[str, ...]


_SWITCHING_OPTIONS = [
    option(
        "--library",
        type=FILE,
        metavar="NAME|PATH",
        help="Send the program's BLAS and LAPACK calls to mkl, openblas, blis, reference, or this file.",
    ),
    option(
        "--one-thread",
        "one_thread_files",
        multiple=True,
        type=FILE,
        metavar="FILE",
        help="Keep to one thread the BLAS with this path, or whose file's name starts so.",
    ),
]
_SWITCHING = OptionGroup("Switching", "switching", SwitchingOptions, _SWITCHING_OPTIONS)


def _run(
    command: tuple[str, ...],
    tracing: TracingOptions,
    switching: SwitchingOptions,
    tables: ReportOptions,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Run a program, and report on its calls.

    The program's own input, output, signals and exit code pass through. The report goes to stderr
    or to -o. Under an MPI launcher, {rank} in -o and --log stands for the rank. While the
    program runs, -o NAME.json holds a snapshot.
    """
    if sys.platform == "win32":
        raise Error("run needs Linux; elsewhere, pipe the program in")
    if TRACE_NONE in tracing.libraries:
        _check_only_switching(tracing, switching, output)
    if TRACE_BLAS in tracing.libraries and (others := sorted(set(tracing.libraries) - {TRACE_BLAS, "mkl"})):
        problem = f"--trace {TRACE_BLAS} goes with mkl, but not with {others[0]}"
        raise click.UsageError(f"{problem}: give that a run of its own")
    rank = rank_in(os.environ)
    switches = choose_switches(*switching)
    if TRACE_NONE in tracing.libraries or tracing.leaves_out(rank):
        return only_switch(command, switches, input_options.strict) if any(switches) else become(command)

    target = RunOutput(output.path, output, rank) if output.path else None
    log_path = _new_log(tracing.log_path, rank, target, output.force) if tracing.log_path else None

    ingest = ingest_options_for_report(tables, output, filters, input_options)
    snapshots = Target(target.path, target.put_snapshot, warn) if target else None
    with live_view(output, snapshots, has_terminal_to_itself=is_terminal_free()) as live:
        traced = run_program(
            command,
            tracing.libraries,
            rank,
            log_path,
            ingest,
            warn,
            tracing.keeps_arguments,
            tracing.operands,
            switches,
            live,
        )

    write_problems = traced.write_problems + _try_to_report(traced, tables, output, target)
    for problem in write_problems:
        complain(problem)
    is_doubtful = conclude([traced.with_only_news], ingest, input_options.strict) != FINE or not traced.profile.complete
    is_doubtful |= NOT_SWITCHED.is_among(traced.profile.diagnostics)
    if traced.exit_code != FINE:
        return traced.exit_code
    # A blind spot is for the profile and the gate to carry. It must not fail the build that `run` stands in.
    return TROUBLE if write_problems or (input_options.strict and is_doubtful) else FINE


def _check_only_switching(tracing: TracingOptions, switching: SwitchingOptions, output: OutputOptions) -> None:
    if set(tracing.libraries) != {TRACE_NONE} or tracing.log_path or output.path:
        raise click.UsageError(f"--trace {TRACE_NONE} records nothing, so it takes no -o, --log or other --trace")
    if switching.library is None and not switching.one_thread_files:
        raise click.UsageError(f"--trace {TRACE_NONE} needs --library or --one-thread")


def _new_log(template: str, rank: int | None, target: RunOutput | None, force: bool) -> str:
    """Return the name of the call log. It holds a measurement, so only --force replaces it."""
    path = path_for_rank(template, rank)
    if target and os.path.realpath(path) == os.path.realpath(target.path):
        raise click.UsageError("--log and -o name the same file")
    if os.path.isfile(path) and not force:
        under_mpi = "" if rank is None or RANK in template else f", or put {RANK} in the name if other ranks write it"
        raise Error(f"{path} exists: add --force to overwrite it{under_mpi}")
    is_name_shared = RANK in template if rank is None else RANK not in template
    if is_name_shared and not is_stream(path):
        Path(path).touch(exist_ok=force)  # of processes that start together, only one may have it
    return path


def _try_to_report(
    traced: "Traced", tables: ReportOptions, output: OutputOptions, target: RunOutput | None
) -> list[str]:
    """Return what went wrong, as raising it would lose the program's exit code."""
    profile = traced.profile
    has_calls = profile.tallies or profile.left_out.calls
    if not has_calls:
        warn(f"{profile.sources[0]}: {_explain_no_calls(traced)}")
    try:
        if target:
            target.write(lambda path: write_report(profile, tables, output._replace(path=path)))
        elif has_calls or "outside" in tables.views or has_time_outside(profile):
            write_report(profile, tables, output, sys.stderr)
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


command = Command(
    "run",
    _run,
    [click.Argument(["command"], nargs=-1, required=True, type=FILE, metavar="-- COMMAND...")],
    [_TRACING, _SWITCHING, TABLES, options.output_group("report"), options.FILTERS, options.PROGRAM_INPUT],
    allow_interspersed_args=False,
)
