"""The command line as a profile stores it. No rule can spot a password, so it keeps only what is known to be none."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mkltrace.patterns import regex
from mkltrace.tracer.folder import boot_id
from mkltrace.tracer.frames import PathNamer
from mkltrace.tracer.redaction import MASK

_OPTION = regex(r"- [A-Za-z]{0,3} | -- (?: [a-z] [a-z_-]{0,30} \d? )?")  # a longer -word may be -pPASSWORD
_ASSIGNMENT = regex(r"(?s) (?P<name> -{0,2} [A-Za-z_] [\w.-]{0,40} ) = (?P<value> [^=] .* )")  # base64 ends in =
_SMALL_NUMBER = regex(r"[-+]? [0.]* (?: \d \.? ){1,4} 0* (?: [eE] [-+]? \d{1,3} )?")  # four significant digits
_MODULE = regex(r"[a-z_] [a-z_\d]* (?: \. [a-z_] [a-z_\d]* )*")
_ASKS_FOR_A_SECRET = regex(r"(?i) ^-p$ | pass | pw | pin$ | secret | token | key | auth | cred | otp")


class StoredCommand(NamedTuple):
    text: str
    digest: str | None = None  # of a masked one: equal for equal commands on this machine, and of no use elsewhere


def stored_command(command: Sequence[str], keeps_arguments: bool) -> StoredCommand:
    whole = shlex.join(command)
    if keeps_arguments:
        return StoredCommand(whole)
    text = _redacted(command)
    if MASK not in text:
        return StoredCommand(text)
    key = boot_id() or os.urandom(16)  # without a key, a recipient could try passwords against the digest
    return StoredCommand(text, hashlib.blake2b(os.fsencode(whole), key=key, digest_size=6).hexdigest())


def _redacted(command: Sequence[str]) -> str:
    """Return the command with its programs, files, option names and small numbers, and a mask for any other word."""
    paths = PathNamer()
    return " ".join([_file_name(command[0], paths), *_arguments(command, paths)])


def _arguments(command: Sequence[str], paths: PathNamer) -> Iterator[str]:
    for index, word in enumerate(command[1:], 1):
        before = command[index - 1]
        if before == "-m" and _MODULE.fullmatch(word) and any("python" in each for each in command[:index]):
            yield word
        elif before == "-c" and command[index - 2].endswith("sh"):
            yield _shell_script(word, paths)
        else:
            yield _argument(word, before if before.startswith("-") and "=" not in before else "", paths)


def _shell_script(script: str, paths: PathNamer) -> str:
    try:
        words = list(_arguments(["", *shlex.split(script, comments=True)], paths))
    except ValueError:  # a quote that only the shell understands
        return MASK
    return f'"{" ".join(words)}"'


def _argument(word: str, option: str, paths: PathNamer) -> str:
    """Return what may be stored of a word, which follows this option or is this variable's value."""
    if _ASKS_FOR_A_SECRET.search(option) and not (word.startswith("--") and option.startswith("-")):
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
