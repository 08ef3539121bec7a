"""Read the logs that a command names, say on stderr what was wrong with them, and choose the exit code."""

import signal
import sys
from collections import deque
from collections.abc import Sequence
from functools import partial
from threading import Event
from typing import BinaryIO

import click

from mkltrace.aggregate.profiling import Consumer
from mkltrace.cli.console import pass_to_stderr, progress_bar, stopping_on_interrupt
from mkltrace.cli.live import copy_into, live_view
from mkltrace.cli.messages import FINE, INTERRUPTED, TERMINATED, TROUBLE, complain, warn
from mkltrace.cli.mpi import ingest_with_mpi
from mkltrace.cli.options import InputOptions, OutputOptions
from mkltrace.commands import reading
from mkltrace.commands.ingest import ingest_paths
from mkltrace.commands.snapshots import Target
from mkltrace.files.folders import saved_kind
from mkltrace.files.output import is_stream
from mkltrace.files.paths import STDIN, is_pipe
from mkltrace.files.sources import Hooks
from mkltrace.model import diagnostics
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.remarks import label_of
from mkltrace.units import plural

_MAX_PROBLEMS = 10


def logs_or_stdin(logs: Sequence[str]) -> list[str]:
    """Return the inputs. With none, and nothing piped in, show the help rather than wait for typing."""
    if not logs and sys.stdin and sys.stdin.isatty():
        context = click.get_current_context()
        click.echo(context.get_help())
        context.exit(TROUBLE)
    return list(logs) or [STDIN]


def is_saved_replay(logs: Sequence[str]) -> bool:
    return len(logs) == 1 and saved_kind(logs[0]) == "replay"


class Inputs:
    """Reads for one command, with a progress bar, and lets Ctrl-C end the input."""

    def __init__(self, options: IngestOptions, input_options: InputOptions, output: OutputOptions) -> None:
        self._options = options
        self._input_options = input_options
        self._output = output
        self._was_interrupted = self._was_terminated = False

    def files_of(self, paths: Sequence[str]) -> list[str]:
        """Return the files to read. Raises Error if the output would replace one of them, or anything else of value."""
        files = reading.files_to_read(paths, self._output.path)
        if self._output.path:
            self._output.refuse_other_file(self._output.path)
        return files

    def read(self, paths: Sequence[str], consumers: Sequence[Consumer] = (), uses_samples: bool = False) -> Profile:
        """Return their profile. Raises Error if there is nothing at all to report."""
        files = self.files_of(paths)
        if self._input_options.mpi:
            profile = ingest_with_mpi(files, self._options, self._input_options.passthrough)
        elif self._output.command == "report" and len(files) == 1 and is_pipe(files[0]):
            profile = self._follow(files[0])
        else:
            profile = self._read_here(files, consumers)
        if reading.is_worth_a_result(profile, self._options) or (uses_samples and reading.has_time_outside(profile)):
            return profile
        if self._was_terminated:
            click.get_current_context().exit(TERMINATED)
        raise click.Abort if self._was_interrupted else reading.no_calls_error(profile, files[0])

    def conclude(self, *profiles: Profile) -> int:
        exit_code = conclude(profiles, self._options, self._input_options.strict)
        if self._was_terminated:
            return TERMINATED
        return INTERRUPTED if self._was_interrupted else exit_code

    def _read_here(self, files: list[str], consumers: Sequence[Consumer]) -> Profile:
        with stopping_on_interrupt() as stop, progress_bar(files) as on_progress:
            if self._input_options.passthrough:
                hooks = Hooks(stop, on_own_output=pass_to_stderr)
            else:
                hooks = Hooks(stop, on_progress=on_progress, meanwhile=self._load_writer)
            profile = ingest_paths(files, self._options, hooks, consumers)
        return self._marked_if_stopped(profile, stop)

    def _follow(self, pipe: str) -> Profile:
        """Read the output of a running program, with snapshots. SIGTERM ends the input, and never the report."""
        path, passes_through = self._output.path, self._input_options.passthrough
        bytes_read: deque[int] = deque(maxlen=1)

        def terminate(*_: object) -> None:
            if pipe != STDIN and not bytes_read:  # to open a FIFO can take for ever
                click.get_current_context().exit(TERMINATED)
            self._was_terminated = True
            stop.set()

        target = Target(path, partial(self._put_snapshot, path), warn) if path else None
        with stopping_on_interrupt() as stop, live_view(self._output, target, not passes_through) as live:
            if signal.getsignal(signal.SIGTERM) != signal.SIG_IGN:
                signal.signal(signal.SIGTERM, terminate)  # for good, as it may reach the program first
            onlooker = live if live.is_wanted else None
            on_own_output = pass_to_stderr if passes_through else None
            hooks = Hooks(stop, bytes_read.append, on_own_output, onlooker, self._load_writer)
            profile = live.during(partial(ingest_paths, [pipe], self._options, hooks))
        return self._marked_if_stopped(profile, stop)

    def _load_writer(self) -> None:
        self._output.format.load(self._output.command)

    def _put_snapshot(self, path: str, content: BinaryIO) -> None:
        self._output.refuse_other_file(path)  # one may have appeared meanwhile
        if not is_stream(path):
            copy_into(path, content)

    def _marked_if_stopped(self, profile: Profile, stop: Event) -> Profile:
        if stop.is_set():
            self._was_interrupted = True
            if profile.complete:
                profile.diagnostics.add(diagnostics.INTERRUPTED.of(label_of(profile)))
        return profile


def conclude(profiles: Sequence[Profile], options: IngestOptions, strict: bool) -> int:
    """Tell all that makes the result doubtful, and return the exit code that it calls for."""
    for warning in reading.warnings_about(profiles, options):
        warn(warning)

    problems = sorted(problem for profile in profiles for problem in profile.problems)
    for problem in problems[:_MAX_PROBLEMS]:
        complain(f"{problem}; the result is incomplete")
    if len(problems) > _MAX_PROBLEMS:
        complain(f"and {plural(len(problems) - _MAX_PROBLEMS, 'more input')} could not be read")

    is_damaged = any(profile.damaged for profile in profiles)
    return TROUBLE if problems or (strict and is_damaged) else FINE
