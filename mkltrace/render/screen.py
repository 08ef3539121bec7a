"""The width and the colours of a terminal."""

import textwrap
from typing import NamedTuple

from mkltrace.patterns import regex

DEFAULT_WIDTH = 100
BOLD, RED, GREEN, YELLOW = "1", "31", "32", "33"

_PHRASE = regex(
    r"""  # reads badly when broken
      [ ] -> [ ]
    | CNR [ ] \w+
    | up [ ] to [ ] \d+ [ ] threads | 1 [ ] thread
    | \d [ ] [mun]?s \b                      # 5.06 us
    | \b ld\w+=\d+ (?: [ ] ld\w+=\d+ ){1,2}  # lda=200 ldb=300 ldc=200
    """
)
_HARD_SPACE = "\0"  # printable text has none


class Screen(NamedTuple):
    width: int = DEFAULT_WIDTH
    has_colour: bool = False

    def paint(self, text: str, style: str | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.has_colour and style and text else text


def wrap(text: str, width: int, hanging: str = "  ", break_long_words: bool = False) -> list[str]:
    if len(text) <= width:
        return [text]

    def glued(phrase: str) -> str:
        return phrase.replace(" ", _HARD_SPACE) if len(phrase) < width - 2 else phrase

    text = _PHRASE.sub(lambda phrase: glued(phrase[0]), text)
    lines = textwrap.wrap(
        text, width, subsequent_indent=hanging, break_on_hyphens=False, break_long_words=break_long_words
    )
    return [line.replace(_HARD_SPACE, " ") for line in lines]
