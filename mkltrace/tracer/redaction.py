"""Keep secrets out of the source text in a profile, which is made to be sent around."""

import re

from mkltrace.patterns import regex

MASK = "***"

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
