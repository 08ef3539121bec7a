"""Keep secrets out of a profile, which is made to be sent around."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from mkltrace.patterns import regex

MASK = "***"

# A string that the line leaves open, or a comment that it closes, is cut like a whole one. 1'000 is a number.
_STRING = r"""(?P<quote> "{3} | '{3} | " | (?<! \d ) ' ) (?P<text> (?: \\. | . )*? ) (?: (?P=quote) | $ )"""
_LONG_INTEGER = r"(?P<integer> (?<! [\w.] ) \d{9,} (?! [\d.] ) )"
_HASH_COMMENT = r"\s* \# .*"
_FORTRAN_COMMENT = r"\s* ! .*"
_C_COMMENT = r"""^ (?: (?! /\* ) . )*? \*/ \s* | \s* // .* | \s* /\* .*? (?: \*/ | $ ) | R" .*"""  # or a raw string


def _pieces_to_hide(*comments: str) -> re.Pattern[str]:
    return regex(" | ".join([*comments, _STRING, _LONG_INTEGER]))


_LANGUAGES = {
    regex(r"(?i) \. (?: py[wx]? | r ) $ | ^ (?: In\[ | cell[ ] | <ipython ) "): _pieces_to_hide(_HASH_COMMENT),
    regex(r"(?i) \. (?: f | for | f\d\d ) $"): _pieces_to_hide(_FORTRAN_COMMENT),
    regex(r"(?i) \. (?: c | cc | [ch]pp | [ch]xx | cu ) $"): _pieces_to_hide(_C_COMMENT),
}
_ANY_LANGUAGE = _pieces_to_hide(_C_COMMENT, _HASH_COMMENT, _FORTRAN_COMMENT)  # a .h or .inc may be C or Fortran
_HARMLESS_STRING = regex(r".{0,4} | [A-Za-z., ]+ -> [A-Za-z. ]*")  # an option such as "N" or "pos", or einsum's


def redacted_source(text: str, file: str) -> str:
    """Return a line of source without its comments, and with a mask for its longer strings."""
    if (text.count('"""') + text.count("'''")) % 2:  # either side may be the string
        return ""
    language = next((each for name, each in _LANGUAGES.items() if name.search(file)), _ANY_LANGUAGE)
    return language.sub(_masked, text)


def _masked(piece: re.Match[str]) -> str:
    quote = piece["quote"]
    if not quote:
        return MASK if piece["integer"] else ""
    return piece[0] if _HARMLESS_STRING.fullmatch(piece["text"]) else f"{quote}{MASK}{quote}"


def private_digest(text: str, size: int) -> str:
    """Return a digest of so many bytes that only this user can make, so nobody else can forge it or try guesses."""
    return hashlib.blake2b(os.fsencode(text), key=_user_key(), digest_size=size).hexdigest()


def _user_key() -> bytes:
    """Return the user's private random key. If it cannot be stored, it is another each time."""
    new_key = os.urandom(16).hex()
    folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "mkltrace")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(new_key, folder / "key")  # unlike a file it appears whole, however many ranks start at once
        return os.fsencode(os.readlink(folder / "key"))
    except OSError:
        return new_key.encode()
