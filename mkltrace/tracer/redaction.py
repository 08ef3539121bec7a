"""Keep secrets out of a profile, which is made to be sent around.

No rule can spot a password. So a command line and a line of source keep only what is known to be none.
"""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from mkltrace.patterns import regex
from mkltrace.tracer.frames import PathNamer

MASK = "***"

_OPTION = regex(r"- [A-Za-z]{0,3} | -- (?: [a-z] [a-z_-]{0,30} \d? )?")  # a longer -word may be -pPASSWORD
_ASSIGNMENT = regex(r"(?s) (?P<name> -{0,2} [A-Za-z_] [\w.-]{0,40} ) = (?P<value> [^=] .* )")  # base64 ends in =
_SMALL_NUMBER = regex(r"[-+]? [0.]* (?: \d \.? ){1,4} 0* (?: [eE] [-+]? \d{1,3} )?")  # four significant digits
_MODULE = regex(r"[a-z_] [a-z_\d]* (?: \. [a-z_] [a-z_\d]* )*")
_ASKS_FOR_A_SECRET = regex(r"(?i) ^-p$ | pass | pw | pin$ | secret | token | key | auth | cred | otp")


def redacted_command(command: Sequence[str]) -> str:
    """Return the command with its programs, files, option names and small numbers, and a mask for any other word."""
    paths = PathNamer()
    words = [_file_name(command[0], paths)]
    for index, word in enumerate(command[1:], 1):
        before = command[index - 1]
        is_a_module = before == "-m" and any("python" in each for each in command[:index])
        if is_a_module and _MODULE.fullmatch(word):
            words.append(word)
        else:
            words.append(_argument(word, before if before.startswith("-") and "=" not in before else "", paths))
    return " ".join(words)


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


# A string that the line leaves open, or a comment that it closes, is cut like a whole one.
_STRING = r"""(?P<quote> "{3} | '{3} | ["'] ) (?P<text> (?: \\. | . )*? ) (?: (?P=quote) | $ )"""
_PYTHON_OR_R = regex(rf"{_STRING} | \s* \# .*")
_FORTRAN = regex(rf"{_STRING} | \s* ! .*")
_C = regex(rf"^ (?: (?! /\* ) . )*? \*/ \s* | {_STRING} | \s* // .* | \s* /\* .*? (?: \*/ | $ )")
_LANGUAGES = {
    regex(r"(?i) \. (?: f | for | ftn | fpp | f\d\d ) $"): _FORTRAN,
    regex(r"(?i) \. (?: [ch] | cc | hh | [ch]pp | [ch]xx | c\+\+ | cuh? | inl | [it]pp | rs | go ) $"): _C,
}
_HARMLESS_STRING = regex(r".{0,4} | [A-Za-z., ]+ -> [A-Za-z. ]*")  # an option such as "N" or "pos", or einsum's


def redacted_source(text: str, file: str) -> str:
    """Return a line of source without its comments, and with a mask for its longer strings."""
    if (text.count('"""') + text.count("'''")) % 2:  # either side may be the string
        return ""
    language = next((each for name, each in _LANGUAGES.items() if name.search(file)), _PYTHON_OR_R)
    return language.sub(_masked, text)


def _masked(piece: re.Match[str]) -> str:
    quote = piece["quote"]
    if not quote:
        return ""
    return piece[0] if _HARMLESS_STRING.fullmatch(piece["text"]) else f"{quote}{MASK}{quote}"
