"""CSV and TSV. They have one header, so the tables of a report share their columns. Numbers are unscaled."""

import csv
import io
from collections.abc import Iterator

from mkltrace.reports.document import Cell, Column, Document, Unit
from mkltrace.text import inert_cell


def render_csv(document: Document) -> Iterator[str]:
    yield _delimited(document, ",")


def render_tsv(document: Document) -> Iterator[str]:
    yield _delimited(document, "\t")


def _delimited(document: Document, delimiter: str) -> str:
    columns = [column for table in document.tables for column in table.columns if column.unit is not Unit.BAR]
    spare = {column for table in document.tables for column in table.spare}
    columns.sort(key=spare.__contains__)  # they come last, and so move no other column
    header = ["table", *dict.fromkeys(column.key for column in columns)]

    text = io.StringIO()
    writer = csv.DictWriter(text, header, delimiter=delimiter, lineterminator="\n", extrasaction="ignore")
    writer.writeheader()
    for table in document.tables:
        name = inert_cell(table.title or table.view.capitalize())
        for row in table.all_rows:
            cells = {column.key: _value(cell, column) for column, cell in zip(table.columns, row)}
            writer.writerow({"table": name, **cells})
    return text.getvalue()


def _value(cell: Cell, column: Column) -> Cell:
    if isinstance(cell, str):
        return inert_cell(cell)
    if isinstance(cell, float):
        return round(cell) if column.unit is Unit.NS else float(f"{cell:.6g}")
    return cell
