"""For a terminal."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from tabulate import tabulate

from mkltrace.analysis.document import TEXT, Document, Table
from mkltrace.render.cells import format_cell, is_numeric
from mkltrace.units import printable

WIDTH = 100
_GAP = 2
_NARROWEST = 16
_PHRASE = re.compile(
    r" -> |CNR \w+|up to \d+ threads|1 thread|\d [mun]?s\b|\bld\w+=\d+(?: ld\w+=\d+){1,2}"
)  # kept whole
_BOLD, _RED, _GREEN, _YELLOW = "1", "31", "32", "33"
# By the first word of a line. More calls are what a gate is there to catch.
_COLOURS = {"PASSED:": _GREEN, "FAILED:": _RED, "INCOMPLETE:": _RED}
_CHANGE_COLOURS = {"added": _RED, "more": _RED, "removed": _GREEN, "fewer": _GREEN, "changed": _YELLOW}


class Screen(NamedTuple):
    width: int = WIDTH
    colour: bool = False

    def paint(self, text: str, code: str | None) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and code and text else text

    def wrap(self, text: str, indent: str = "", hanging: str = "  ") -> list[str]:
        """A command to copy starts with two spaces, and stays on one line."""
        text = printable(text)
        return [text] if text.startswith("  ") else _wrap(indent + text, self.width, hanging, break_long_words=False)


def render_text(document: Document, screen: Screen) -> Iterator[str]:
    headline = [
        screen.paint(line, _COLOURS.get(text.partition(" ")[0]))
        for text in document.headline
        for line in screen.wrap(text)
    ]
    notes = [line for note in document.notes for line in screen.wrap(note)]
    blocks = [headline, *(_table(table, screen) for table in document.tables), notes]
    yield "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _wrap(text: str, width: int, hanging: str, break_long_words: bool = True) -> list[str]:
    if len(text) <= width:
        return [text]
    text = _PHRASE.sub(lambda found: found[0].replace(" ", "\0" if len(found[0]) < width - 2 else " "), text)
    lines = textwrap.wrap(
        text, width, subsequent_indent=hanging, break_on_hyphens=False, break_long_words=break_long_words
    )
    return [line.replace("\0", " ") for line in lines]


def _table(table: Table, screen: Screen) -> list[str]:
    columns = table.columns
    rows = [[printable(column.heading) for column in columns]]
    rows += [list(map(format_cell, row, columns)) for row in (*table.rows, *table.footer)]
    # "1,234 others" may run on into an empty neighbour, and so need not widen the first column.
    spanning = {
        i: row[0] for i, row in enumerate(rows) if i > len(table.rows) and row[1:2] == [""] and columns[1].unit == TEXT
    }
    for index, label in spanning.items():
        rows[index][0] = ""
        rows[index][1] = " " * (len(label) - max(len(row[0]) for row in rows) - _GAP)
    widths = _fit(table, [max(map(len, cells)) for cells in zip(*rows)], screen.width)
    physical: list[list[str]] = []
    starts = {}  # which row each line of the text begins
    for index, row in enumerate(rows):
        starts[len(physical)] = index
        cells = [_wrap(cell, width, " " * (len(cell) - len(cell.lstrip()) + 2)) for cell, width in zip(row, widths)]
        physical += [[cell[i] if i < len(cell) else "" for cell in cells] for i in range(max(map(len, cells)))]
    alignments = ["right" if is_numeric(column) else "left" for column in columns]
    text = tabulate(physical, tablefmt="plain", disable_numparse=True, colalign=alignments, preserve_whitespace=True)
    lines, colour = [screen.paint(printable(table.title), _BOLD)] if table.title else [], None
    for number, line in enumerate(text.split("\n")):
        if (start := starts.get(number)) is not None:
            label = spanning.get(start, "")
            line = label + line[len(label) :]
            colour = _CHANGE_COLOURS.get(rows[start][0]) if table.view == "changes" else None
            colour = _BOLD if start == 0 and not table.title else colour
        lines.append(screen.paint(line.rstrip(), colour))
    return lines + [line for note in table.notes for line in screen.wrap(note)]


def _fit(table: Table, widths: list[int], available: int) -> list[int]:
    """Narrow the widest text columns until the table fits. Their cells wrap, so nothing is cut."""
    texts = [i for i, column in enumerate(table.columns) if column.unit == TEXT]
    widths = [min(width, available) for width in widths]
    while texts and sum(widths) + _GAP * (len(widths) - 1) > available:
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    return widths
