"""Read the logs that a command names."""

import os
import sys
from collections.abc import Iterable, Sequence

import click

from mkltrace.aggregate.profiling import Consumer
from mkltrace.cli.conclusion import conclude, why_no_calls
from mkltrace.cli.console import pass_to_stderr, progress_bar, stopping_on_interrupt
from mkltrace.cli.messages import INTERRUPTED, TROUBLE
from mkltrace.cli.mpi import ingest_with_mpi
from mkltrace.cli.options import InputOptions
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.files.folders import input_files, saved_kind
from mkltrace.files.output import check_target
from mkltrace.files.paths import STDIN, source_name, status_of
from mkltrace.files.sources import Hooks
from mkltrace.model import diagnostics
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.profile import Profile
from mkltrace.reports.remarks import abridged, label_of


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

    def files_of(self, paths: Sequence[str], other_side: str | None = None) -> list[str]:
        """A folder may also hold what this command wrote last time, or the saved file that it is compared with."""
        files = input_files(paths)
        in_folders = set(files) - set(paths)
        no_inputs = set()
        if other_side and in_folders and saved_kind(other_side):
            no_inputs |= _same_files(other_side, in_folders)
        if self._output_path:
            targets = _same_files(self._output_path, in_folders)
            no_inputs |= {target for target in targets if _is_earlier_result(target, files)}

        files = [file for file in files if file not in no_inputs]
        if not files:
            raise Error(f"{paths[0]}: the folder has no {'logs' if no_inputs else 'files'}")
        if self._output_path:
            check_target(self._output_path, files)
        return files

    def read(self, paths: Sequence[str], consumers: Sequence[Consumer] = ()) -> Profile:
        """Raises if there is nothing at all to report."""
        files = self.files_of(paths)
        if self._input_options.mpi:
            profile = ingest_with_mpi(files, self._options, self._input_options.passthrough)
        else:
            profile = self._read_here(files, consumers)

        if profile.tallies or profile.left_out.calls:
            return profile
        if self._was_interrupted:
            raise click.Abort
        if not profile.sources:
            raise Error(f"{files[0]} is the result of mkltrace replay, which has no calls: name a log too")
        raise Error(abridged(profile.problems) or f"{label_of(profile)}: {why_no_calls(profile)}")

    def conclude(self, *profiles: Profile) -> int:
        """Warn of all that makes the result doubtful, and return the exit code that it calls for."""
        exit_code = conclude(profiles, self._options, self._input_options.strict)
        _never_free(profiles)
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
            if profile.complete:
                profile.diagnostics.add(diagnostics.INTERRUPTED.of(label_of(profile)))
        return profile


def _never_free(profiles: Sequence[Profile]) -> None:
    """The process is about to end, and to free a million shapes one by one would take a quarter of a second."""
    cycle: list[object] = [profiles]
    cycle.append(cycle)  # only the garbage collector could free this, and `main` has switched it off


def _same_files(path: str, candidates: Iterable[str]) -> set[str]:
    if not os.path.isfile(path):
        return set()
    wanted = os.stat(path)
    return {file for file in candidates if (status := status_of(file)) and os.path.samestat(status, wanted)}


def _is_earlier_result(path: str, files: list[str]) -> bool:
    """Whether it has nothing of its own, so that replacing it loses no measurement."""
    if saved_kind(path):
        profile = ingest_paths([path], IngestOptions(keep_origin=False))
        is_made_from_these = set(profile.sources) <= {source_name(file) for file in files if file != path}
        return is_made_from_these and not profile.runs
    profile = ingest_paths([path], IngestOptions(window=Window(max_calls=1)))
    return profile.complete and not (profile.tallies or profile.banners or profile.damaged)
