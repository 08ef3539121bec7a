"""What the traced processes say besides their calls, and from that, which calls the tracer cannot have seen.

A fact is a line of a topic, a subject and a detail. Only `process` has other fields: the variables of that process.
"""

import os
import shutil
from collections.abc import Iterator
from functools import cache

from mkltrace.launch.environment import SIZE_VARIABLES, rank_in
from mkltrace.launch.route import is_launcher
from mkltrace.tracer.executables import only_mentions_mkl, why_unseen
from mkltrace.tracer.frames import readable
from mkltrace.tracer.lines import as_text, as_variables

_INSIDE_THE_LAUNCHER = "put `mkltrace run` inside the launcher"


class Facts:
    def __init__(self, reads_mkl_log: bool, is_capture: bool = False) -> None:
        self.process_count = 0
        self.has_library = False
        self._reads_mkl_log = reads_mkl_log
        self._is_capture = is_capture
        self._read_sizes: dict[str, int] = {}
        self._reasons: set[str] = set()
        self._launcher: str | None = None
        self._ranks: set[int] = set()
        self._rank_count = 0  # as the launcher tells its ranks
        self._look_at_child = cache(why_unseen)

    def read(self, epoch_folder: str) -> None:
        """What is new in it."""
        start = self._read_sizes.get(epoch_folder, 0)
        with open(os.path.join(epoch_folder, "facts"), "rb") as file:
            file.seek(start)
            *lines, _unfinished = file.read().split(b"\n")
        self._read_sizes[epoch_folder] = start + sum(map(len, lines)) + len(lines)
        for line in lines:
            topic, *fields = line.split(b"\t")
            if topic == b"process":
                self._add_process(as_variables(fields))
            elif len(fields) == 2:
                self._add(as_text(topic), *map(as_text, fields))

    def note_child(self, program: str, keeps_environment: bool = True) -> None:
        path = shutil.which(program) or program
        if is_launcher(program):
            self._launcher = os.path.basename(program)
        if reason := self._look_at_child(path, keeps_environment):
            self._reasons.add(reason)

    def reasons_for_unseen_calls(self) -> Iterator[str]:
        yield from sorted(map(readable, self._reasons))
        if self._launcher and len(self._ranks) < self._rank_count:
            yield f"only {len(self._ranks):,} of {self._rank_count:,} ranks ran on this machine: {_INSIDE_THE_LAUNCHER}"
        elif self._launcher and not self._ranks:
            yield f"no rank of {self._launcher} ran on this machine: {_INSIDE_THE_LAUNCHER}"

    def _add_process(self, variables: dict[str, str]) -> None:
        self.process_count += 1
        if (rank := rank_in(variables)) is not None:
            self._ranks.add(rank)
        sizes = (variables.get(name, "") for name in SIZE_VARIABLES)
        self._rank_count = max(self._rank_count, next((int(size) for size in sizes if size.isdecimal()), 0))

    def _add(self, topic: str, subject: str, detail: str) -> None:
        if topic == "library":
            self.has_library = True
        elif topic in ("child", "untraced child"):
            program = os.path.join(detail, subject) if os.sep in subject else subject  # the detail is its folder
            self.note_child(program, keeps_environment=topic == "child")
        elif (topic, detail) == ("static", "MKL"):
            self._add_static_mkl(subject)
        else:
            self._reasons.add(_describe(topic, subject, detail))

    def _add_static_mkl(self, path: str) -> None:
        if only_mentions_mkl(path):
            return
        self.has_library = True
        if not self._reads_mkl_log:
            remedy = (
                "use `mkltrace run --trace blas,mkl`" if self._is_capture else "add its log with `--trace blas,mkl`"
            )
            self._reasons.add(f"{os.path.basename(path)} has static MKL, which the tracer cannot see: {remedy}")


def _describe(topic: str, subject: str, detail: str) -> str:
    name = os.path.basename(subject)
    descriptions = {
        "static": f"{name} has a static {detail} linked in, whose calls the tracer cannot see: link it dynamically",
        "python": f"the tracer does not know this Python ({subject.partition(' ')[0]}), so its lines are unseen",
        "full": f"the tracer's table of {subject} is full, so calls may be unseen",
        "unpatched": f"the system did not let the tracer into {name}, so its calls are unseen",
        "dlsym": f"{subject} was looked up with dlsym({detail}), which the tracer cannot follow there, so it is unseen",
        "dlmopen": f"{name} was loaded with dlmopen, where the tracer cannot follow, so its calls are unseen",
    }
    return descriptions.get(topic, f"the tracer reported {topic} {subject}")
