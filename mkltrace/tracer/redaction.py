"""Keep secrets out of the source text in a profile, which is made to be sent around."""

import re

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
