"""The command line as a profile stores it. No rule can spot a password, so it keeps only what is known to be none."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mkltrace.patterns import regex
from mkltrace.tracer.frames import PathNamer
from mkltrace.tracer.redaction import MASK, private_digest

_OPTION = regex(r"- [A-Za-z]{0,3} | -- (?: [a-z] [a-z_-]{0,30} \d? )?")  # a longer -word may be -pPASSWORD
_ASSIGNMENT = regex(  # a password with an = in it has digits or mixed case before that, and base64 ends in =
    r"(?s) (?P<name> -{0,2} [a-z_] [a-z_.-]{0,40} | [A-Z_]{1,40} ) = (?P<value> [^=] .* )"
)
_SMALL_NUMBER = regex(r"[-+]? [0.]* (?: \d \.? ){1,5} 0* (?: [eE] [-+]? \d{1,3} )?")  # five significant digits
_RUNS_A_SCRIPT = regex(r"- [a-z]* c")  # as in bash -lc
_PYTHON = regex(r"python [\d.]* t?")
_MODULE = regex(r"[a-z_] [a-z_\d]* (?: \. [a-z_] [a-z_\d]* )*")
_ASKS_FOR_A_SECRET = regex(r"(?i) ^-p$ | pass | pw | pin$ | secret | token | key | auth | cred | otp")


class StoredCommand(NamedTuple):
    text: str
    digest: str | None = None  # of a masked one: equal for one user's equal commands, and of no use to others


def stored_command(command: Sequence[str], keeps_arguments: bool) -> StoredCommand:
    whole = shlex.join(command)
    if keeps_arguments:
        return StoredCommand(whole)
    text = _redacted(command)
    if MASK not in text:
        return StoredCommand(text)
    return StoredCommand(text, private_digest(whole, size=6))


def _redacted(command: Sequence[str]) -> str:
    """Return the command with its programs, files, option names and small numbers, and a mask for any other word."""
    paths = PathNamer()
    return " ".join([_file_name(command[0], paths), *_arguments(command, paths)])


def _arguments(command: Sequence[str], paths: PathNamer) -> Iterator[str]:
    operand = command[0]  # the last word that is no option
    for before, word in pairwise(command):
        operand = operand if before.startswith("-") else before
        if before == "-m" and _PYTHON.fullmatch(os.path.basename(operand)) and _MODULE.fullmatch(word):
            yield word
        elif _RUNS_A_SCRIPT.fullmatch(before) and operand.endswith("sh"):
            yield _shell_script(word, paths)
        else:
            is_a_value = before.startswith("-") and "=" not in before and not word.startswith("--")
            yield _argument(word, before if is_a_value else "", paths)


def _shell_script(script: str, paths: PathNamer) -> str:
    try:
        words = list(_arguments(["", *shlex.split(script, comments=True)], paths))
    except ValueError:  # a quote that only the shell understands
        return MASK
    return f'"{" ".join(words)}"'


def _argument(word: str, option: str, paths: PathNamer) -> str:
    """Return what may be stored of a word, which follows this option or is this variable's value."""
    if _ASKS_FOR_A_SECRET.search(option):
        return MASK
    if _OPTION.fullmatch(word) or _SMALL_NUMBER.fullmatch(word):
        return word
    if os.path.exists(word) or shutil.which(word):
        return _file_name(word, paths)
    if assignment := _ASSIGNMENT.fullmatch(word):
        return f"{assignment['name']}={_argument(assignment['value'], assignment['name'], paths)}"
    return MASK


def _file_name(path: str, paths: PathNamer) -> str:
    return shlex.quote(paths.name_of(path) if os.path.isabs(path) else path)
