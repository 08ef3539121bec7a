"""CSV and TSV: one header, so the tables of a report share their columns. Numbers are unscaled."""

import csv
import io
from collections.abc import Iterator

from mkltrace.analysis.document import BAR, NS, Cell, Column, Document
from mkltrace.units import inert_cell


def render_delimited(document: Document, delimiter: str) -> Iterator[str]:
    keys = {column.key: None for table in document.tables for column in table.columns if column.unit != BAR}
    out = io.StringIO()
    writer = csv.DictWriter(out, ["table", *keys], delimiter=delimiter, lineterminator="\n", extrasaction="ignore")
    writer.writeheader()
    for table in document.tables:
        for row in (*table.rows, *table.footer):
            cells = {column.key: _value(cell, column) for column, cell in zip(table.columns, row)}
            writer.writerow({"table": inert_cell(table.title or table.view.capitalize()), **cells})
    yield out.getvalue()


def _value(cell: Cell, column: Column) -> Cell:
    if isinstance(cell, float):
        return round(cell) if column.unit == NS else float(f"{cell:.6g}")
    return inert_cell(cell) if isinstance(cell, str) else cell
