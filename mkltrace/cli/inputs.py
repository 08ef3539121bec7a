"""Read the logs that a command names."""

import sys
from collections.abc import Sequence

import click

from mkltrace.analysis.remarks import abridged, label_of
from mkltrace.cli.conclusion import conclude, why_no_calls
from mkltrace.cli.console import pass_to_stderr, progress_bar, stopping_on_interrupt
from mkltrace.cli.messages import INTERRUPTED, TROUBLE
from mkltrace.cli.mpi import ingest_with_mpi
from mkltrace.cli.options import InputOptions
from mkltrace.errors import Error
from mkltrace.files.output import check_target
from mkltrace.files.paths import STDIN, expand
from mkltrace.files.sources import Hooks
from mkltrace.ingest import ingest_paths
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.stream.profiling import Consumer


def logs_or_stdin(logs: Sequence[str]) -> list[str]:
    """With no log and nothing piped in, a user wants help, and not a command that waits for typing."""
    if not logs and sys.stdin and sys.stdin.isatty():
        context = click.get_current_context()
        click.echo(context.get_help())
        context.exit(TROUBLE)
    return list(logs) or [STDIN]


class Inputs:
    """Reads for one command, with a progress bar, and lets Ctrl-C end the input."""

    def __init__(self, options: IngestOptions, input_options: InputOptions, output_path: str | None) -> None:
        self._options = options
        self._input_options = input_options
        self._output_path = output_path
        self._was_interrupted = False

    def read(self, paths: Sequence[str], consumers: Sequence[Consumer] = ()) -> Profile:
        """Raises if there is nothing at all to report."""
        files = expand(paths)
        if not files:
            raise Error(f"{paths[0]}: the folder has no files")
        if self._output_path:
            check_target(self._output_path, files)

        if self._input_options.mpi:
            profile = ingest_with_mpi(files, self._options, self._input_options.passthrough)
        else:
            profile = self._read_here(files, consumers)

        if profile.tallies or profile.left_out.calls:
            return profile
        if self._was_interrupted:
            raise click.Abort
        raise Error(abridged(profile.problems) or f"{label_of(profile)}: {why_no_calls(profile)}")

    def conclude(self, *profiles: Profile) -> int:
        """Warn of all that makes the result doubtful, and return the exit code that it calls for."""
        exit_code = conclude(profiles, self._options, self._input_options.strict)
        return INTERRUPTED if self._was_interrupted else exit_code

    def _read_here(self, files: list[str], consumers: Sequence[Consumer]) -> Profile:
        with stopping_on_interrupt() as stop, progress_bar(files) as on_progress:
            if self._input_options.passthrough:
                hooks = Hooks(stop, on_own_output=pass_to_stderr)
            else:
                hooks = Hooks(stop, on_progress=on_progress)
            profile = ingest_paths(files, self._options, hooks, consumers)
        if stop.is_set():
            self._was_interrupted = True
            profile.problems = profile.problems or {f"{label_of(profile)}: interrupted"}
        return profile
