"""Tables that fit a terminal. Cells are wrapped here, and tabulate aligns them. Only sites and source text are cut."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from tabulate import tabulate
from wcwidth import wcswidth

from mkltrace.patterns import regex
from mkltrace.render.cells import alignment_of, format_cell
from mkltrace.render.screen import BOLD, GREEN, RED, YELLOW, Screen
from mkltrace.reports.document import Bad, Column, Document, Good, Mixed, ShellCommand, Table, Unit
from mkltrace.text import printable, shorten, shorten_path

_GAP = 2  # that tabulate leaves between columns
_NARROWEST_TEXT = 16
_NARROWEST_SOURCE = 32
_COLOURS: dict[type, str] = {Good: GREEN, Bad: RED, Mixed: YELLOW}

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


def render_terminal(document: Document, screen: Screen) -> Iterator[str]:
    blocks = [note_lines(document.headline, screen)]
    blocks += [_table_lines(table, screen) for table in document.tables]
    blocks.append(note_lines(document.notes, screen))
    yield joined(blocks)


def joined(blocks: list[list[str]]) -> str:
    """Return the blocks of lines as text, with an empty line between them."""
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def note_lines(notes: Sequence[str], screen: Screen) -> list[str]:
    """Return the lines of some sentences, wrapped and coloured."""
    lines = []
    for note in notes:
        wrapped = [f"  {printable(note)}"] if isinstance(note, ShellCommand) else wrap(printable(note), screen.width)
        lines += [screen.paint(line, _COLOURS.get(type(note))) for line in wrapped]
    return lines


def aligned(rows: Sequence[Sequence[str]], alignments: Sequence[str]) -> list[str]:
    """Return a line for each row of cells, which are formatted already."""
    text = tabulate(rows, tablefmt="plain", colalign=alignments, disable_numparse=True, preserve_whitespace=True)
    return [line.rstrip() for line in text.split("\n")]


def wrap(text: str, width: int, hanging: str = "  ", break_long_words: bool = False) -> list[str]:
    """Return the lines of a printable text."""
    if wcswidth(text) <= width:
        return [text]
    letters = _letters_in(width, text)

    def glued(phrase: str) -> str:
        return phrase.replace(" ", _HARD_SPACE) if len(phrase) < letters - 2 else phrase

    text = _PHRASE.sub(lambda phrase: glued(phrase[0]), text)
    lines = textwrap.wrap(
        text, letters, subsequent_indent=hanging, break_on_hyphens=False, break_long_words=break_long_words
    )
    return [line.replace(_HARD_SPACE, " ") for line in lines]


def clip(text: str, width: int) -> str:
    """Return a printable text, cut to that many columns of the terminal."""
    letters = width
    while wcswidth(shorten(text, letters)) > width:
        letters -= 1
    return shorten(text, letters)


def _letters_in(width: int, text: str) -> int:
    """Return how many letters of this text fill that many columns, on average. A wide letter takes two."""
    return width * len(text) // max(wcswidth(text), len(text), 1)


def _table_lines(table: Table, screen: Screen) -> list[str]:
    table, lines_beneath = _with_room_for_source(_without_spare_columns(table, screen.width), screen.width)
    rows = _formatted(_with_long_labels_moved(table))
    widths = _fitted_widths(table, rows, screen.width)
    wrapped_rows = [_wrapped(row, table.columns, widths) for row in rows]
    all_lines = [cells for wrapped in wrapped_rows for cells in wrapped]
    aligned_lines = iter(aligned(all_lines, list(map(alignment_of, table.columns))))

    lines = [screen.paint(printable(table.title), BOLD)] if table.title else []
    styles = [None if table.title else BOLD, *(_COLOURS.get(type(row[0])) for row in table.all_rows)]
    for index, (style, wrapped) in enumerate(zip(styles, wrapped_rows)):
        lines += [screen.paint(line, style) for line in islice(aligned_lines, len(wrapped))]
        if beneath := lines_beneath.get(index - 1):  # the heading is our first row
            lines.append(beneath)
    return lines + note_lines(table.notes, screen)


def _formatted(table: Table) -> list[list[str]]:
    """Return its headings and then its rows, as text."""
    headings = [printable(column.heading) for column in table.columns]
    return [headings, *(list(map(format_cell, row, table.columns)) for row in table.all_rows)]


def _with_long_labels_moved(table: Table) -> Table:
    """Move a label such as `1,234 others` into the empty text cell beside it, if it would widen the first column."""
    first, *others = table.columns
    if not (others and others[0].unit is Unit.TEXT):
        return table
    width = max(map(len, [first.heading, *(format_cell(row[0], first) for row in table.rows)]))
    footer = [[None, row[0], *row[2:]] if len(str(row[0])) > width and not row[1] else row for row in table.footer]
    return table._replace(footer=footer)


def _natural_widths(rows: list[list[str]]) -> list[int]:
    return [max(map(wcswidth, cells)) for cells in zip(*rows)]


def _without_spare_columns(table: Table, width: int) -> Table:
    for column in reversed(table.spare):
        widths = _natural_widths(_formatted(_with_long_labels_moved(table)))
        if sum(widths) + _GAP * (len(widths) - 1) > width:
            table = table.without_columns([index for index, each in enumerate(table.columns) if each == column])
    return table


def _with_room_for_source(table: Table, width: int) -> tuple[Table, dict[int, str]]:
    """Return the table to show, and the lines that go beneath its rows, by the index of the row.

    Source text cannot be read once it is wrapped. Where the other columns leave enough room, it is cut to fit.
    Otherwise it goes beneath its row:

        Site         Function  Mainly  Calls     Time
        solve.py:12  fit       DGEMM       3  36.0 ms
            gram = features.T @ features
    """
    place = next((index for index, column in enumerate(table.columns) if column.unit is Unit.CODE), None)
    if place is None:
        return table, {}

    texts = [format_cell(row[place], table.columns[place]) for row in table.rows]
    others = table.without_columns({place})
    room = width - sum(column_width + _GAP for column_width in _natural_widths(_formatted(others)))
    longest = max(map(wcswidth, [table.columns[place].heading, *texts]))
    if room < min(longest, _NARROWEST_SOURCE):
        return others, {index: clip(f"    {text}", width) for index, text in enumerate(texts) if text}

    rows = [[*row[:place], clip(text, room), *row[place + 1 :]] for row, text in zip(table.rows, texts)]
    return table._replace(rows=rows), {}


def _fitted_widths(table: Table, rows: list[list[str]], available: int) -> list[int]:
    """Narrow the widest text columns until the table fits."""
    widths = [min(width, available) for width in _natural_widths(rows)]
    text_columns = [index for index, column in enumerate(table.columns) if column.unit is Unit.TEXT]
    while text_columns and sum(widths) + _GAP * (len(widths) - 1) > available:
        widest = max(text_columns, key=lambda index: widths[index])
        if widths[widest] <= _NARROWEST_TEXT:
            break
        widths[widest] -= 1
    return widths


def _wrapped(row: list[str], columns: list[Column], widths: list[int]) -> list[tuple[str, ...]]:
    """Return the cells of each line that the row takes."""
    lines_by_cell = []
    for cell, column, width in zip(row, columns, widths):
        if column.key in ("site", "via"):
            cell = shorten_path(cell, _letters_in(width, cell) or width)
        indent = len(cell) - len(cell.lstrip())
        lines_by_cell.append(wrap(cell, width, hanging=" " * (indent + 2), break_long_words=True))
    return list(zip_longest(*lines_by_cell, fillvalue=""))
