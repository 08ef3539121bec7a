"""Read the logs that a command names, and say what was wrong with them."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import click

from mkltrace.analysis.remarks import abridged, label_of
from mkltrace.cli.console import FINE, INTERRUPTED, TROUBLE, complain, progress_bar, stopping_on_interrupt, warn
from mkltrace.cli.options import Values
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.read import read_paths
from mkltrace.pipeline.single_pass import Consumer
from mkltrace.sources.files import STDIN, expand, file_size
from mkltrace.storage.output import check_target
from mkltrace.units import plural

_MAX_PROBLEMS = 10


def logs_of(values: Values) -> list[str]:
    if not values["logs"] and sys.stdin and sys.stdin.isatty():
        context = click.get_current_context()
        click.echo(context.get_help())
        context.exit(TROUBLE)
    return list(values["logs"]) or [STDIN]


def read_logs(paths: Sequence[str], values: Values, options: Options, exporters: Sequence[Consumer] = ()) -> Profile:
    """Raises if there is nothing at all to report."""
    files = expand(paths)
    if not files:
        raise Error(f"{paths[0]}: the folder has no files")
    if values["output"]:
        check_target(values["output"], files)
    if values.get("mpi"):
        from mkltrace.cli.mpi import read_with_mpi

        profile = read_with_mpi(files, options, values["passthrough"])
    else:
        with stopping_on_interrupt() as stop, progress_bar(lambda: _total_size(files)) as on_bytes:
            passthrough = _to_stderr if values["passthrough"] else None
            profile = read_paths(
                files, options, Controls(stop, None if passthrough else on_bytes, passthrough), exporters
            )
        if stop.is_set():
            click.get_current_context().meta["interrupted"] = True
            profile.problems = profile.problems or {f"{label_of(profile)}: interrupted"}
    if not (profile.tallies or profile.left_out.calls):
        if click.get_current_context().meta.get("interrupted"):
            raise click.Abort
        raise Error(abridged(profile.problems) or f"{label_of(profile)}: {why_no_calls(profile)}")
    return profile


def why_no_calls(profile: Profile, variable_is_set: bool = False) -> str:
    if profile.damaged:
        return f"no readable calls, only {_damage(profile)}"
    if profile.failures:
        return f"no calls, so is MKL_VERBOSE=1 set? MKL did report an error: {min(profile.failures).message}"
    if profile.banners or profile.creation.calls:
        return "no calls, only the library's version or set-up lines (MKL does not log VML, PARDISO or direct calls)"
    seen = f"no calls in {plural(profile.lines, 'line')}" if profile.lines else "no calls, and no output"
    unset = "does its stdout reach us, and " if variable_is_set else "is MKL_VERBOSE=1 set, and "
    return f"{seen}: {unset}does the program use MKL? NumPy from PyPI uses OpenBLAS"


def conclude(values: Values, options: Options, *profiles: Profile) -> int:
    """Warn of all that makes the result doubtful, and return the exit code that it calls for."""
    for profile in profiles:
        if profile.damaged:
            warn(_damage(profile))
        twice = [name for name, times in Counter(profile.sources).items() if times > 1 and os.path.isfile(name)]
        if twice and not options.for_diff:
            warn(f"{twice[0]} counts more than once: is it named twice, or is its saved profile among the inputs?")
        if profile.warnings:
            warn(abridged(profile.warnings))
    for option in options.selection.unmatched(*profiles):
        warn(f"{option} matches nothing")
    if options.phase and not any(context.region for profile in profiles for context in profile.contexts):
        warn(f"--phase {options.phase} matches nothing before a call")
    if any(profile.left_out.calls for profile in profiles) and not any(profile.tallies for profile in profiles):
        warn("the filters left out every call")
    problems = sorted(problem for profile in profiles for problem in profile.problems)
    for problem in problems[:_MAX_PROBLEMS]:
        complain(f"{problem}; the result is incomplete")
    if problems[_MAX_PROBLEMS:]:
        complain(f"and {plural(len(problems) - _MAX_PROBLEMS, 'more input')} could not be read")
    if click.get_current_context().meta.get("interrupted"):
        return INTERRUPTED
    return TROUBLE if problems or (values["strict"] and any(profile.damaged for profile in profiles)) else FINE


def _damage(profile: Profile) -> str:
    samples = "; ".join(f"{source}:{line}: {text}" for source, line, text in profile.damage)
    more = "; ..." if profile.damaged > len(profile.damage) else ""
    return f"{plural(profile.damaged, 'damaged line')}: {samples}{more}"


def _total_size(files: list[str]) -> int | None:
    sizes = list(map(file_size, files))
    return None if None in sizes else sum(filter(None, sizes))


def _to_stderr(data: bytes) -> None:
    with suppress(OSError):
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()
