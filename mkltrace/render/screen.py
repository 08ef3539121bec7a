"""The width and the colours of a terminal."""

from typing import NamedTuple

DEFAULT_WIDTH = 100
BOLD, RED, GREEN, YELLOW = "1", "31", "32", "33"


class Screen(NamedTuple):
    width: int = DEFAULT_WIDTH
    has_colour: bool = False

    def paint(self, text: str, style: str | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.has_colour and style and text else text
