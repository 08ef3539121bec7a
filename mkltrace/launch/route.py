"""Choose the way that MKL's lines take to us.

The best is the inlet, which no redirection in the program affects. But two things need them on the program's stdout:
a launcher, which tags the lines and fetches them from other nodes, and a C program's buffered `printf`, which keeps
its place among the calls only because MKL flushes the same buffer.
"""

import mmap
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_LAUNCHER = re.compile(
    r"""  # mpirun, mpiexec.hydra, mpirun_rsh
      (mpirun | mpiexec) ([._-] \w+)? | orterun | prterun | oshrun
    | srun | aprun | jsrun | lrun | ibrun | flux | torchrun | torch\.distributed\.(run | launch)
    """,
    re.VERBOSE,
)
_SHELL = re.compile(r"(ba|da|k|z|t?c)?sh")
_SHELL_SCRIPT_START = re.compile(rb"#!.*\b(ba|da|k|z|t?c)?sh\b")
_COMMENT = re.compile(r"(^|\s)#.*", re.MULTILINE)
_WORD = re.compile(r"[\w./+-]+")
_COMPILED_START = b"\x7fELF"
_HEAD_SIZE = 1 << 16


class Route(NamedTuple):
    uses_inlet: bool
    variables: dict[str, str]  # that the program needs for it


THROUGH_INLET = Route(uses_inlet=True, variables={})
THROUGH_STDOUT = Route(uses_inlet=False, variables={})


def choose_route(command: Sequence[str], has_phases: bool) -> Route:
    words = list(_words_of(command))
    if any(_starts_a_launch(word, next_word) for word, next_word in pairwise(words)):
        return THROUGH_STDOUT

    compiled = _compiled_among(words)
    if not _order_matters(compiled, has_phases):
        return THROUGH_INLET
    line_buffering = _line_buffering() if all(map(_takes_preloads, compiled)) else {}
    if not line_buffering:
        return THROUGH_STDOUT
    return Route(uses_inlet=True, variables=line_buffering)


def route_for_tracer(command: Sequence[str], has_phases: bool) -> Route:
    """No log comes to us. The tracer sees the program's own lines as they are written, so they must not wait."""
    order_matters = _order_matters(_compiled_among(list(_words_of(command))), has_phases)
    return Route(uses_inlet=False, variables=_line_buffering() if order_matters else {})


def is_launcher(program: str) -> bool:
    return bool(_LAUNCHER.fullmatch(os.path.basename(program)))


def _compiled_among(words: list[str]) -> list[str]:
    return [path for path in map(shutil.which, set(words)) if path and _head_of(path).startswith(_COMPILED_START)]


def _order_matters(compiled: list[str], has_phases: bool) -> bool:
    return has_phases or any(_holds(path, b"MKLTRACE_BEGIN") for path in compiled)


def _starts_a_launch(word: str, next_word: str) -> bool:
    if os.path.basename(word) == "flux":  # also a word of physics
        return next_word in ("run", "submit", "start", "mini")
    return is_launcher(word) and not os.path.isdir(word)


def _words_of(command: Sequence[str]) -> Iterator[str]:
    """All that may name a program: the command's own words, and those of the shell code that it runs."""
    is_for_a_shell = False
    for index, argument in enumerate(command):
        is_option_value = index > 0 and command[index - 1] == "-k"  # pytest -k mpirun
        if not is_option_value:
            yield argument
        head = _head_of(argument if index else shutil.which(argument) or argument)
        is_script = _SHELL_SCRIPT_START.match(head) or (is_for_a_shell and argument.endswith(".sh"))
        if is_script:
            yield from _WORD.findall(_COMMENT.sub("", os.fsdecode(head)))
        elif is_for_a_shell:
            yield from _WORD.findall(argument)
        is_for_a_shell = is_for_a_shell or bool(_SHELL.fullmatch(os.path.basename(argument)))


def _head_of(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_SIZE)
    except OSError:
        return b""


def _holds(path: str, text: bytes) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(text) >= 0
    except OSError:
        return False


def _takes_preloads(program: str) -> bool:
    """A static program ignores them, and AddressSanitizer refuses to start."""
    return b"/ld-linux" in _head_of(program) and not _holds(program, b"libasan.so")


def _line_buffering() -> dict[str, str]:
    """The variables with which `stdbuf` makes C's stdout flush each line. Empty if it is not installed."""
    try:
        done = subprocess.run(["stdbuf", "-oL", "printenv", "LD_PRELOAD"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return {}
    return {"LD_PRELOAD": os.fsdecode(done.stdout.strip()), "_STDBUF_O": "L"}
