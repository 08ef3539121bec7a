"""Make room in a terminal for a table's source text, which cannot be read once it is wrapped.

Where the other columns leave enough, it is shortened to fit. Otherwise it goes beneath its row:

    Site         Function  Mainly  Calls     Time     %
    solve.py:12  fit       DGEMM       3  36.0 ms  66.3
        gram = features.T @ features
"""

from mkltrace.render.cells import format_cell
from mkltrace.reports.document import Table, Unit
from mkltrace.text import shorten

_LEAST_WIDTH = 32  # as a column
_INDENT = "    "  # beneath a row


def fit_source_text(table: Table, width: int, gap: int) -> tuple[Table, dict[int, str]]:
    """Return the table to show, and the lines that go beneath its rows, by the index of the row."""
    place = next((index for index, column in enumerate(table.columns) if column.unit is Unit.CODE), None)
    if place is None:
        return table, {}
    texts = [format_cell(row[place], table.columns[place]) for row in table.rows]
    others = table.without_columns({place})

    room = width - sum(column_width + gap for column_width in _natural_widths(others))
    longest = max(map(len, [table.columns[place].heading, *texts]))
    if room < min(longest, _LEAST_WIDTH):
        return others, {index: shorten(_INDENT + text, width) for index, text in enumerate(texts) if text}
    rows = [[*row[:place], shorten(text, room), *row[place + 1 :]] for row, text in zip(table.rows, texts)]
    return table._replace(rows=rows), {}


def _natural_widths(table: Table) -> list[int]:
    widths = []
    for index, column in enumerate(table.columns):
        cells = [format_cell(row[index], column) for row in table.all_rows]
        widths.append(max(map(len, [column.heading, *cells])))
    return widths
