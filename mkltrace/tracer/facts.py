"""What the traced processes say besides their calls, and from that, which calls cannot have been seen.

A fact is a line with tabs between its fields:

process  variables...
child    program  working folder  has_tracer  errno  stdout  variables...
switch   outcome  subject  path
TOPIC    subject  detail
"""

import errno
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mkltrace.model.diagnostics import Diagnostic, Severity
from mkltrace.tracer import diagnostics
from mkltrace.tracer.folder import NO_SWITCHES, Switches
from mkltrace.tracer.frames import readable
from mkltrace.tracer.programs import Program, program_at
from mkltrace.tracer.rank_variables import rank_count_in, rank_in
from mkltrace.tracer.segments import as_text, as_variables
from mkltrace.tracer.switching import Outcomes
from mkltrace.tracer.variables import MKL_SWITCH, OUTPUT_FILE, logs_mkl

_TYPES_BY_TOPIC = {
    "static": diagnostics.STATIC_BLAS,
    "full": diagnostics.TABLE_FULL,
    "unpatched": diagnostics.UNPATCHED,
    "dlsym": diagnostics.DLSYM,
    "dlmopen": diagnostics.DLMOPEN,
}
_REDIRECTED = "its stdout was redirected"
_NO_BANNER = "not every such process has sent one"


class ChildProgram(NamedTuple):
    """A program as it was about to be started."""

    path: str
    has_tracer: bool  # in its environment
    stdout: str  # "run" for the one that we read, "pipe" if another process may pass it on to that, or "file"
    variables: Mapping[str, str]
    error: int = 0  # the errno with which it fails to open the tracer's files


class LogsOnStdout:
    """What has come on the stdout that `run` reads."""

    def __init__(self) -> None:
        self.calls = 0
        self.banners = 0  # MKL prints one in each process, before its first call
        self.ranks: set[int] = set()  # by a launcher's tags


class _ExpectedLog(NamedTuple):
    """The log of a process without the tracer. Its banner on stdout shows that it has reached us."""

    if_missing: Diagnostic
    needs_tags: bool  # it goes through a pipe, and only a launcher can be trusted to pass on every line


class Facts:
    def __init__(
        self,
        stdout: LogsOnStdout | None = None,
        is_capture: bool = False,
        rank: int | None = None,
        switches: Switches = NO_SWITCHES,
    ) -> None:
        """`stdout` is None unless logs are read from there. `rank` is the reader's own."""
        self.lacks_a_process = False  # the main program should have got the tracer, and has not said so
        self.has_library = False
        self.has_shared_mkl = self.has_static_mkl = False
        self.stdout = stdout
        self.outcomes = Outcomes(switches)
        self._is_capture = is_capture
        self._read_sizes: dict[str, int] = {}
        self._found: set[Diagnostic] = set()

        self._expected_logs: list[_ExpectedLog] = []
        self._if_no_calls_come: set[Diagnostic] = set()

        self.own_rank = rank
        self._launcher: str | None = None
        self._is_launcher_redirected = False
        self._ranks: set[int] = set()  # that have the tracer
        self._rank_count = 0
        self._has_other_ranks = False  # than the reader's own

    def read(self, epoch_folder: str) -> None:
        """Take in the facts that are new in that folder."""
        start = self._read_sizes.get(epoch_folder, 0)
        with open(os.path.join(epoch_folder, "facts"), "rb") as file:
            file.seek(start)
            data = file.read()
        self._read_sizes[epoch_folder] = start + data.rfind(b"\n") + 1
        self.add_lines(data)

    def add_lines(self, data: bytes) -> None:
        *lines, _unfinished = data.split(b"\n")
        for line in lines:
            topic, *fields = line.split(b"\t")
            if topic == b"process":
                self._add_process(as_variables(fields))
            elif topic == b"child" and len(fields) >= 5:
                program, folder, has_tracer, error, stdout = map(as_text, fields[:5])
                path, variables = os.path.join(folder, program), as_variables(fields[5:])
                self._add_child(ChildProgram(path, has_tracer == "1", stdout, variables, int(error)))
            elif topic == b"switch" and len(fields) == 3:
                self.outcomes.add(*map(as_text, fields))
            elif len(fields) == 2:
                self._add(as_text(topic), *map(as_text, fields))

    def add_main_program(self, child: ChildProgram) -> None:
        """Note the program that `run` starts, before any fact is read."""
        self.lacks_a_process = self._add_child(child).takes_tracer

    def _add_child(self, child: ChildProgram) -> Program:
        program = program_at(child.path)
        self._note_rank_count(child.variables)
        if program.is_launcher:
            self._launcher = program.name
            self._is_launcher_redirected |= child.stdout == "file"
        if program.may_hide_calls(child.has_tracer):
            self._add_untraced(child, program)
        elif routine := program.linked_in_routine:
            self._found.add(diagnostics.STATIC_BLAS.of(name=readable(program.name), detail=routine))
        return program

    def diagnostics_so_far(self) -> list[Diagnostic]:
        """Return what was not seen, as far as nothing that comes later can mend it."""
        return sorted(self._found)

    def diagnostics(self) -> Iterator[Diagnostic]:
        """Yield what was not seen, once all is read."""
        yield from self.diagnostics_so_far()
        stdout = self.stdout or LogsOnStdout()
        has_all_logs = max(stdout.banners, bool(stdout.calls)) >= len(self._expected_logs)
        missing = (log for log in self._expected_logs if not has_all_logs or (log.needs_tags and not stdout.ranks))
        yield from sorted({log.if_missing for log in missing})
        if not stdout.calls:
            yield from sorted(self._if_no_calls_come)
        yield from self._silent_ranks(LogsOnStdout() if self._is_launcher_redirected else stdout)

    def switch_diagnostics(self) -> Iterator[Diagnostic]:
        """Yield what came of the switches, once all is read."""
        has_blind_spots = any(each.severity is Severity.BLIND_SPOT for each in self.diagnostics())
        is_only_logged = self.has_static_mkl or self._expected_logs
        return self.outcomes.diagnostics(has_unseen_calls=bool(has_blind_spots or is_only_logged))

    def _silent_ranks(self, stdout: LogsOnStdout) -> Iterator[Diagnostic]:
        if not (self._launcher or self._has_other_ranks):
            return
        heard = len(self._ranks | stdout.ranks) if stdout.ranks else len(self._ranks) + stdout.banners
        expected = max(self._rank_count, max(stdout.ranks, default=-1) + 1)
        if heard < expected:
            yield diagnostics.SILENT_RANKS.of(how_many=f"only {heard:,} of {expected:,} ranks")
        elif self._launcher and not heard:
            yield diagnostics.SILENT_RANKS.of(how_many=f"no rank of {self._launcher}")

    def _add_process(self, variables: Mapping[str, str]) -> None:
        self.lacks_a_process = False
        if (rank := rank_in(variables)) is not None:
            self._ranks.add(rank)
        self._note_rank_count(variables)

    def _note_rank_count(self, variables: Mapping[str, str]) -> None:
        self._rank_count = max(self._rank_count, rank_count_in(variables))
        self._has_other_ranks |= rank_in(variables) not in (None, self.own_rank)

    def _add_untraced(self, child: ChildProgram, program: Program) -> None:
        """Note a program without the tracer. Only its log can tell of its calls, and only if it uses MKL."""
        can_log = program.abilities.has_mkl or program.takes_tracer
        if self.stdout is None or not can_log:
            self._found.add(self._without_log(child, program))
            return

        obstacle = _obstacle_to_log(child)
        if program.abilities.has_mkl and (logs_mkl(child.variables) or not program.takes_tracer):
            reason = obstacle or (_NO_BANNER if child.stdout == "run" else _REDIRECTED)
            if_missing = diagnostics.LOG_ELSEWHERE.of(name=readable(program.name), reason=reason)
        else:
            if_missing = self._without_log(child, program)
        if obstacle:
            self._found.add(if_missing)
            return
        rank = rank_in(child.variables)
        is_a_rank = rank is not None and (rank != self.own_rank or self._launcher is not None)
        self._expected_logs.append(_ExpectedLog(if_missing, needs_tags=child.stdout != "run" and not is_a_rank))

    def _without_log(self, child: ChildProgram, program: Program) -> Diagnostic:
        name = readable(program.name)
        if program.takes_tracer:
            return why_shut_out(name, child.error) or diagnostics.UNTRACED_CHILD.of(name=name)
        if program.obstacle:
            return diagnostics.CLOSED_PROGRAM.of(name=name, trait=program.obstacle)
        return self._static_mkl(name) if program.abilities.has_mkl else diagnostics.STATIC_PROGRAM.of(name=name)

    def _static_mkl(self, name: str) -> Diagnostic:
        remedy = "use `mkltrace run`" if self._is_capture else "use `mkltrace run` without --trace"
        return diagnostics.STATIC_MKL.of(name=name, remedy=remedy)

    def _add(self, topic: str, subject: str, detail: str) -> None:
        name = readable(os.path.basename(subject))
        if topic == "library":
            self.has_library = True
        elif detail == "MKL":
            self.has_library = True
            self.has_shared_mkl |= topic == "shared"
            self.has_static_mkl |= topic != "shared"
            if topic == "static" or (topic == "logging" and not (self.stdout or self._is_capture)):
                self._found.add(self._static_mkl(name))
        elif topic == "redirected" and self.stdout:
            diagnostic = diagnostics.LOG_ELSEWHERE.of(name=name, reason=_REDIRECTED)
            (self._if_no_calls_come if detail == "pipe" else self._found).add(diagnostic)
        elif topic == "python":
            self._found.add(diagnostics.UNKNOWN_PYTHON.of(name=subject.partition(" ")[0]))
        elif topic == "fft":
            release = readable(subject.partition(" of ")[2].strip())
            self._found.add(diagnostics.UNKNOWN_FFT.of(release=release, name=readable(detail)))
        elif topic in _TYPES_BY_TOPIC:
            self._found.add(_TYPES_BY_TOPIC[topic].of(name=name, detail=detail))


def why_shut_out(name: str, error: int) -> Diagnostic | None:
    """Return the blind spot of a process that gets this errno for the tracer's files, unless it tells of no room."""
    causes = {errno.EACCES: diagnostics.OTHER_USER, errno.ENOENT: diagnostics.OUT_OF_REACH}
    return causes[error].of(name=name) if error in causes else None


def _obstacle_to_log(child: ChildProgram) -> str | None:
    if not logs_mkl(child.variables):
        return f"it was started without {MKL_SWITCH}=1"
    if child.variables.get(OUTPUT_FILE):
        return f"{OUTPUT_FILE} sent that to a file"
    return _REDIRECTED if child.stdout == "file" else None
