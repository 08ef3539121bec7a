"""Aligned tables that fit a terminal. Cells wrap, so nothing is cut but sites and their source text."""

from collections.abc import Iterator
from itertools import zip_longest

from mkltrace.render.cells import format_cell, is_numeric
from mkltrace.render.screen import BOLD, GREEN, RED, YELLOW, Screen, wrap
from mkltrace.render.source_text import fit_source_text
from mkltrace.reports.document import Column, Document, ShellCommand, Table, Unit
from mkltrace.text import printable, shorten_path

_GAP = 2  # between columns
_NARROWEST = 16  # of a text column
_VERDICT_COLOURS = {"PASSED:": GREEN, "FAILED:": RED, "INCOMPLETE:": RED}
# More calls are what a gate is there to catch.
_CHANGE_COLOURS = {"added": RED, "more": RED, "removed": GREEN, "fewer": GREEN, "less": GREEN, "changed": YELLOW}


def render_terminal(document: Document, screen: Screen) -> Iterator[str]:
    blocks = [headline_lines(document.headline, screen)]
    blocks += [_table_lines(table, screen) for table in document.tables]
    blocks.append(note_lines(document.notes, screen))
    yield joined(blocks)


def joined(blocks: list[list[str]]) -> str:
    """With an empty line between them."""
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def headline_lines(headline: list[str], screen: Screen) -> list[str]:
    lines = []
    for sentence in headline:
        first_word, _, _ = sentence.partition(" ")
        colour = _VERDICT_COLOURS.get(first_word)
        lines += [screen.paint(line, colour) for line in note_lines([sentence], screen)]
    return lines


def note_lines(notes: list[str], screen: Screen) -> list[str]:
    lines = []
    for note in notes:
        lines += [f"  {printable(note)}"] if isinstance(note, ShellCommand) else wrap(printable(note), screen.width)
    return lines


def _table_lines(table: Table, screen: Screen) -> list[str]:
    table, lines_beneath = fit_source_text(table, screen.width, _GAP)
    rows = [[printable(column.heading) for column in table.columns]]
    rows += [list(map(format_cell, row, table.columns)) for row in table.all_rows]
    styles = [_row_style(table, row, is_heading=index == 0) for index, row in enumerate(rows)]
    long_labels = _take_out_long_labels(table, rows)

    widths = _fitted_widths(table, rows, screen.width)
    wrapped_rows = [_wrapped(row, table.columns, widths) for row in rows]
    aligned_lines = _aligned(table, [line for wrapped in wrapped_rows for line in wrapped])

    lines = [screen.paint(printable(table.title), BOLD)] if table.title else []
    for index, wrapped in enumerate(wrapped_rows):
        row_lines = [next(aligned_lines) for _ in wrapped]
        if label := long_labels.get(index):
            row_lines[0] = _laid_over(row_lines[0], label)
        lines += [screen.paint(line.rstrip(), styles[index]) for line in row_lines]
        if beneath := lines_beneath.get(index - 1):  # the heading is our first row
            lines.append(beneath)
    return lines + note_lines(list(table.notes), screen)


def _row_style(table: Table, row: list[str], is_heading: bool) -> str | None:
    if is_heading:
        return None if table.title else BOLD
    return _CHANGE_COLOURS.get(row[0]) if table.view == "changes" else None


def _take_out_long_labels(table: Table, rows: list[list[str]]) -> dict[int, str]:
    """A label in the footer may run on into an empty neighbour, and so need not widen the first column.

        Routine       Arguments  Calls          Routine  Arguments  Calls
        DGEMM         m=8 n=8       20   -->    DGEMM    m=8 n=8       20
        1,234 others              5678          1,234 others         5678

    Such labels are blanked in `rows` before the columns are measured, and returned by the index of their row.
    """
    second_column_is_text = len(table.columns) > 1 and table.columns[1].unit is Unit.TEXT
    if not second_column_is_text:
        return {}
    footer_indexes = range(len(rows) - len(table.footer), len(rows))
    labels = {index: rows[index][0] for index in footer_indexes if not rows[index][1]}
    for index in labels:
        rows[index][0] = ""

    first_width = max(len(row[0]) for row in rows)
    for index, label in labels.items():
        overhang = len(label) - first_width - _GAP
        rows[index][1] = " " * overhang  # keeps the second column wide enough to hold it
    return labels


def _laid_over(line: str, label: str) -> str:
    """The line has only blanks where the label goes."""
    return label + line[len(label) :]


def _fitted_widths(table: Table, rows: list[list[str]], available: int) -> list[int]:
    """Narrow the widest text columns until the table fits."""
    widths = [min(max(map(len, cells)), available) for cells in zip(*rows)]
    text_columns = [index for index, column in enumerate(table.columns) if column.unit is Unit.TEXT]
    while text_columns and sum(widths) + _GAP * (len(widths) - 1) > available:
        widest = max(text_columns, key=lambda index: widths[index])
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    return widths


def _wrapped(row: list[str], columns: list[Column], widths: list[int]) -> list[tuple[str, ...]]:
    """The cells of each line that the row takes."""
    lines_by_cell = []
    for cell, column, width in zip(row, columns, widths):
        if column.key == "site":
            cell = shorten_path(cell, width)
        indent = len(cell) - len(cell.lstrip())
        lines_by_cell.append(wrap(cell, width, hanging=" " * (indent + 2), break_long_words=True))
    return list(zip_longest(*lines_by_cell, fillvalue=""))


def _aligned(table: Table, lines: list[tuple[str, ...]]) -> Iterator[str]:
    """A library for this would be a fifth of the start-up."""
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    paddings = [str.rjust if is_numeric(column) else str.ljust for column in table.columns]
    for cells in lines:
        padded = [pad(cell, width) for pad, cell, width in zip(paddings, cells, widths)]
        yield (" " * _GAP).join(padded)
