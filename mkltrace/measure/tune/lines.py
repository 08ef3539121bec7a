"""The line for sh that runs a program in some way. Tune gives sh the very line that it prints."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from mkltrace.errors import Error

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
# A line repeats these if they are inherited, as they may have been given to `mkltrace tune` alone.
_REPEATED = ("OPENBLAS_CORETYPE", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS")


class Setting(NamedTuple):
    """What is changed around a program."""

    variables: Mapping[str, str] = {}
    options: tuple[str, ...] = ()  # of `mkltrace run`, where variables do not suffice

    def with_variables(self, **variables: str) -> "Setting":
        return self._replace(variables={**self.variables, **variables})

    def describe(self) -> str:
        return " ".join([*_assignments(self.variables), *map(shlex.quote, self.options)])


class Program(NamedTuple):
    words: Sequence[str]
    variables: Mapping[str, str]  # that each of its lines sets
    input_path: str | None = None

    @classmethod
    def of(cls, command: Sequence[str]) -> "Program":
        """Take the variables out of `env NAME=VALUE ./app`, where they would override those of a candidate."""
        given = list(takewhile(_ASSIGNMENT.match, command[1:])) if os.path.basename(command[0]) == "env" else []
        words = command[1 + len(given) :]
        if not given or not words or words[0].startswith("-"):
            given, words = [], command
        variables = {name: os.environ[name] for name in _REPEATED if name in os.environ}
        variables |= dict(word.split("=", 1) for word in given)
        if not shutil.which(words[0], path=variables.get("PATH")):
            way_out = f": write env {words[0]}" if _ASSIGNMENT.match(words[0]) else ""
            raise Error(f"cannot run {words[0]}: it is no executable file{way_out}")
        return cls(words, variables)

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.variables}

    def line(self, setting: Setting, run_options: Sequence[str] = ()) -> str:
        """Return the line that runs it so. With `run_options`, it is traced as they say."""
        options = [*setting.options, *(run_options or ["--trace", "none"])]
        mkltrace = _mkltrace(self.environment.get("PATH"))
        words = [*mkltrace, "run", *options, "--", *self.words] if setting.options or run_options else self.words
        program, *arguments = map(shlex.quote, words)
        program = f"'{program}'" if _ASSIGNMENT.match(program) else program
        redirection = ["<", shlex.quote(self.input_path)] if self.input_path else []
        assignments = _assignments({**self.variables, **setting.variables})
        return _printable(" ".join([*assignments, program, *arguments, *redirection]))


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in variables.items()]


def _printable(line: str) -> str:
    """Return a line of the same effect without line breaks or control characters, which cannot be shown and pasted."""
    if line.isprintable():
        return line

    def spelled(char: str) -> str:
        if char.isprintable() and char not in "\\!":  # bash looks for a ! inside double quotes
            return char
        return {"\n": r"\n", "\\": r"\\"}.get(char) or "".join(f"\\0{byte:03o}" for byte in os.fsencode(char))

    return f'eval "$(printf %b {shlex.quote("".join(map(spelled, line)))})"'


@cache
def _mkltrace(search_path: str | None) -> list[str]:
    """Return the shortest words that start this very installation."""
    script = os.path.join(sysconfig.get_path("scripts"), "mkltrace")
    on_path = shutil.which("mkltrace", path=search_path)
    if not os.access(script, os.X_OK):
        return [sys.executable, "-m", "mkltrace"]
    return ["mkltrace" if on_path and os.path.samefile(on_path, script) else script]
