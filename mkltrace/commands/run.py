"""Run a program under the tracer, and analyse its calls as they come."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

from mkltrace.commands.ingest import ingest_trace_chunks, limit_shapes
from mkltrace.commands.snapshots import Live
from mkltrace.errors import Error
from mkltrace.files.compression import compressing
from mkltrace.files.paths import source_name
from mkltrace.launch.child import Child
from mkltrace.launch.command_line import stored_command
from mkltrace.launch.environment import with_logs
from mkltrace.launch.output import Output
from mkltrace.launch.processes import left_running
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.model.options import DEFAULT_TRACE, TRACE_BLAS, IngestOptions
from mkltrace.model.profile import LOG, Profile
from mkltrace.model.trace import TraceChunk
from mkltrace.sampler.outside import Outside
from mkltrace.text import shorten
from mkltrace.tracer.diagnostics import LEFT_RUNNING, NO_TRACER, NOT_LOADED, STDOUT_ONLY
from mkltrace.tracer.facts import ChildProgram, Facts, LogsOnStdout
from mkltrace.tracer.folder import LOOKS, NO_SWITCHES, Folder, Switches, Wants
from mkltrace.tracer.recording import Recording, Request
from mkltrace.tracer.sites import Sites

_PAUSE_S = 0.05  # between two readings. A thread can record about a million calls before it has to wait for us.
_PAUSE_PER_THREAD_S = 1e-4  # several times what it costs to look at one that is idle
_MAX_NAME = 40


class Traced(NamedTuple):
    profile: Profile
    exit_code: int
    write_problems: list[str]  # of the call log or the program's output; they leave the profile complete
    was_tracing_calls: bool  # whether the tracer was looking for calls, and not only for logs
    lacked_tracer: bool

    @property
    def with_only_news(self) -> Profile:
        """The profile without the diagnostics that were told before the program started."""
        told = NO_TRACER.code, STDOUT_ONLY.code
        return replace(self.profile, diagnostics={each for each in self.profile.diagnostics if each.code not in told})


def run_program(
    command: Sequence[str],
    libraries: Collection[str],
    rank: int | None,
    log_path: str | None,
    options: IngestOptions,
    on_warning: Callable[[str], object],
    keeps_arguments: bool = False,
    operands: str = "auto",
    switches: Switches = NO_SWITCHES,
    live: Live | None = None,
) -> Traced:
    """Run it to its end. `libraries` are the values of --trace, and `on_warning` hears what is wrong from the start."""
    logs = [library for library in libraries or DEFAULT_TRACE if library != TRACE_BLAS]
    wants = _wants(libraries or DEFAULT_TRACE, options) | LOOKS[operands]
    path = shutil.which(command[0]) or command[0]
    stored = stored_command(command, keeps_arguments)  # now, while its files exist
    write_problems: list[str] = []
    with ExitStack() as afterwards:
        output = Output(has_logs=bool(logs))
        folder, opening_diagnostics = _open_folder(output, libraries, switches)
        for diagnostic in opening_diagnostics:
            on_warning(diagnostic.message)
        environment = with_logs(os.environ, logs, needs_stdout=not folder or Wants.LOGS_IN_ORDER in wants)
        epoch_folders = []
        if folder:
            afterwards.callback(folder.close)
            epoch_folders.append(folder.start_epoch(wants))
            environment |= folder.variables_for(environment, path)

        facts = Facts(LogsOnStdout() if logs else None, rank=rank, switches=switches)
        sites = Sites(scripts=[word for word in command if word.endswith(".py")])
        request = Request(wants, options, needs_order=bool(log_path) or not options.window.keeps_all)
        recording = afterwards.enter_context(closing(Recording(folder, facts, sites, request, output)))
        child = Child(command, environment, output)
        outside = afterwards.enter_context(closing(Outside(child.pid, child.start_ns, sites)))
        if folder:
            facts.add_main_program(ChildProgram(path, has_tracer=True, stdout="run", variables=environment))

        chunks = _trace_chunks(child, recording, epoch_folders, opening_diagnostics)
        if folder and Wants.CALLS in wants:  # only the tracer tells what is outside calls
            chunks = outside.sampling(chunks)
        if log_path:
            chunks = _copied_to(log_path, chunks, write_problems)
        options = options._replace(read_to_end=True)
        name = _source_name(stored.text, rank, log_path)

        live = live or Live()
        moment = Profile()  # what a snapshot has besides the calls

        def until_forked() -> Iterator[TraceChunk]:
            for chunk in chunks:
                yield chunk
                if child.wait_for_end(0):
                    live.stop()  # a copy must not pass for a process that the program has left running
                elif live.is_due():
                    outside.name_new_samples()
                    if not live.fork():
                        continue
                    rest = [*recording.read_in_a_fork(epoch_folders), recording.interim_conclusion(opening_diagnostics)]
                    moment.running, moment.runs = recording.running_calls(), [child.run_so_far(stored, rank)]
                    yield from rest
                    return

        def make_profile() -> Profile:
            profile = ingest_trace_chunks(until_forked(), name, options, [child.count_calls, *live.consumers])
            profile = limit_shapes(profile, options.max_shapes)
            if not live.is_copy:
                outside.close()
            [run] = moment.runs or [child.finished_run(stored, rank)]
            profile.runs.append(run._replace(call_cost_ns=recording.call_cost_ns))
            profile.running = moment.running
            outside.add_to(profile, recording.open_starts_ns)
            if Wants.CALLS not in wants:  # the tracer has only fetched the lines
                profile.seen_by = {LOG}
            return profile

        profile = live.during(make_profile)

    if output.write_error:
        write_problems.append(f"the program's output could not be written: {output.write_error}")
    exit_code = profile.runs[0].exit_code or 0
    was_tracing_calls = bool(folder) and Wants.CALLS in wants
    return Traced(profile, exit_code, write_problems, was_tracing_calls, lacked_tracer=not folder)


def _wants(libraries: Collection[str], options: IngestOptions) -> Wants:
    wants = Wants.EVERY_LINE if options.phase else Wants.NOTHING
    for library in libraries:
        wants |= {TRACE_BLAS: Wants.CALLS, "mkl": Wants.MKL_LOG}.get(library, Wants.LOGS_IN_ORDER)
    return wants


def _open_folder(
    output: Output, libraries: Collection[str], switches: Switches
) -> tuple[Folder | None, list[Diagnostic]]:
    """Return the tracer's folder, or else what will be unseen for want of it."""
    try:
        return Folder(output.program_end, switches), []
    except (Error, OSError) as error:
        if any(switches):
            raise
        if TRACE_BLAS in libraries:
            raise Error(f"{error}; MKL's own log needs no tracer: leave out --trace {TRACE_BLAS}") from None
        return None, [(STDOUT_ONLY if libraries else NO_TRACER).of(reason=error)]


def _trace_chunks(
    child: Child, recording: Recording, epoch_folders: list[str], diagnostics: list[Diagnostic]
) -> Iterator[TraceChunk]:
    yield recording.opening()
    while not child.wait_for_end(max(_PAUSE_S, _PAUSE_PER_THREAD_S * recording.thread_count)):
        yield from recording.read(epoch_folders, is_last_chance=False)
    yield from recording.read(epoch_folders, is_last_chance=False)

    # Helpers, such as joblib's resource tracker, exit just after the program.
    while (running := _left_running(child, recording, epoch_folders)) and child.is_in_grace:
        time.sleep(_PAUSE_S)
        yield from recording.read(epoch_folders, is_last_chance=False)
    yield from recording.read(epoch_folders, is_last_chance=True)
    facts = recording.facts
    if facts.lacks_a_process and not child.exit_code and not (facts.stdout and facts.stdout.calls):
        diagnostics = [*diagnostics, NOT_LOADED.of()]
    yield recording.conclusion([*diagnostics, *child.diagnostics(), *running], child.last_sign_of_life_ns)


def _left_running(child: Child, recording: Recording, epoch_folders: list[str]) -> list[Diagnostic]:
    folder = os.path.dirname(epoch_folders[0]) if epoch_folders else None
    if name := next(left_running(folder, child.output.status), None):
        return [LEFT_RUNNING.of(name=f" ({name})")]
    return [LEFT_RUNNING.of(name="")] if recording.has_running_processes else []


def _copied_to(path: str, chunks: Iterator[TraceChunk], problems: list[str]) -> Iterator[TraceChunk]:
    """Write a call log in place, so that a killed job keeps what it logged. A full disk must not stop the program."""
    from mkltrace.storage.call_log import CallLogWriter  # noqa: PLC0415 - with msgspec, a tenth of a start

    log = CallLogWriter()
    try:
        with open(path, "wb") as file, compressing(file, path) as writer:
            for chunk in chunks:
                yield chunk
                writer.write(log.encode(chunk))
    except OSError as error:
        problems.append(f"cannot write {path}: {error.strerror}")
    yield from chunks


def _source_name(command: str, rank: int | None, log_path: str | None) -> str:
    name = shorten(command, _MAX_NAME)
    return source_name(log_path or (name if rank is None else f"{name} (rank {rank})"))
