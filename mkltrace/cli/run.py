"""mkltrace run."""

import os
import shlex
import signal
import sys
from collections.abc import Iterator
from threading import Event
from typing import NoReturn

import click

from mkltrace.cli import options, report
from mkltrace.cli.console import FINE, TROUBLE, complain, warn
from mkltrace.cli.options import Values, option
from mkltrace.cli.reading import conclude, why_no_calls
from mkltrace.dialects import DIALECTS
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.pipeline.inputs import Source
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.read import limit_shapes
from mkltrace.pipeline.single_pass import read_sources
from mkltrace.sources.files import source_name
from mkltrace.storage.output import check_target, compressing
from mkltrace.tracing.environment import RANK_VARIABLES, parse_ranks, rank_in, traced_environment
from mkltrace.units import shorten

_RANK = "{rank}"

_TRACING = [
    options.word_list("--trace", choices=DIALECTS, metavar="LIBRARIES", help=f"{', '.join(DIALECTS)}.  [default: mkl]"),
    option("--log", metavar="FILE", help="Also keep the raw log, compressed as its extension says."),
    option("--force", is_flag=True, help="Let --log overwrite a file."),
    option("--ranks", type=options.Parsed("RANKS", parse_ranks), help="Trace only these MPI ranks, such as 0,4-7."),
]


def _run(values: Values) -> int:
    """Run a program, and report on its calls.

    The program's own input, output, signals and exit code pass through. The report goes to stderr
    or to -o. Under an MPI launcher, {rank} in -o and --log stands for the rank.
    """
    from mkltrace.tracing.child import Child

    command, rank = values["command"], rank_in(os.environ)
    if values["ranks"] and rank is None:
        raise Error(f"--ranks needs an MPI launcher, but none of {', '.join(RANK_VARIABLES)} is set")
    if values["ranks"] and not any(rank in span for span in values["ranks"]):
        _become(command)
    read = report.options_for(values)._replace(jobs=1, read_to_end=True)  # the cores are the program's
    values = {**values, **{key: _target(values, key, rank) for key in ("output", "log")}}
    _check_log(values)

    child = Child(command, traced_environment(os.environ, values["trace"] or ["mkl"]))
    log_problems: set[str] = set()
    blocks = _logged(child.output(), values["log"], log_problems) if values["log"] else child.output()
    name = source_name(values["log"] or shorten(shlex.join(command), 40) + ("" if rank is None else f" (rank {rank})"))
    source = Source(name, blocks, rank, is_live_output=True)
    profile = limit_shapes(read_sources([source], read, Controls(Event()), [child.count_calls]), read.max_shapes)
    run = child.wait(rank)
    profile.runs.append(run)
    if child.left_running:
        profile.warnings.add("the program left a process running, whose later calls are not counted")
    profile.problems |= {f"{name}: {problem}" for problem in child.problems}
    return _finish(profile, values, read, log_problems, run.exit_code)


def _finish(profile: Profile, values: Values, read: Options, log_problems: set[str], exit_code: int) -> int:
    has_calls = profile.tallies or profile.left_out.calls
    problems = sorted(log_problems)
    if not has_calls:
        warn(f"{profile.sources[0]}: {why_no_calls(profile, variable_is_set=True)}")
    try:
        if has_calls or values["output"]:
            report.write_report(profile, values, sys.stderr)
    except Error as error:
        problems.append(str(error))
    for problem in problems:
        complain(problem)
    ours = conclude(values, read, profile)
    return exit_code or ours or (TROUBLE if problems else FINE)


def _become(command: tuple[str, ...]) -> NoReturn:
    from mkltrace.tracing.child import cannot_start

    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise cannot_start(command, error) from None


def _target(values: Values, key: str, rank: int | None) -> str | None:
    path: str | None = values[key]
    if not path:
        return None
    if _RANK in path:
        path = path.replace(_RANK, str(rank or 0))
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    elif rank == 1 and not values["ranks"]:  # one rank is enough to say it
        warn(f"every rank writes to {path}: put {_RANK} in the name")
    check_target(path, [])
    return path


def _check_log(values: Values) -> None:
    log, output = values["log"], values["output"]
    if log and output and os.path.realpath(log) == os.path.realpath(output):
        raise click.UsageError("--log and -o name the same file")
    if log and os.path.isfile(log) and not values["force"]:
        raise Error(f"{log} exists: add --force to overwrite it")


def _logged(blocks: Iterator[bytes], path: str, problems: set[str]) -> Iterator[bytes]:
    """Written in place, so that a killed job keeps what it logged. A full disk must not stop the program."""
    try:
        with open(path, "wb") as file, compressing(file, path) as writer:
            for block in blocks:
                yield block
                writer.write(block)
    except OSError as error:
        problems.add(f"cannot write {path}: {error.strerror}")
    yield from blocks


command = options.Command(
    "run",
    _run,
    [click.Argument(["command"], nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")],
    {
        "Tracing": _TRACING,
        "Tables": report.TABLES,
        "Output": options.output_options(report.FORMATS),
        "Filters": options.FILTERS,
        "Input": options.CHECKS,
    },
    allow_interspersed_args=False,
)
