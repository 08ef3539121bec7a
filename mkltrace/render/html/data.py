"""What the script gets: the rows of each table as columns, and the data of each chart."""

import base64
import gzip
import json
from typing import Any

from mkltrace.analysis.figures import Nominal
from mkltrace.render.cells import is_numeric
from mkltrace.render.html.markup import Html, tag
from mkltrace.reports.document import Cell, Column
from mkltrace.reports.listings.listing import Listing
from mkltrace.text import printable

_MAX_PLAIN_SIZE = 1 << 18  # larger data is compressed to a fifth, so that the page can go by mail


def table_data(listing: Listing, page_size: int) -> dict[str, Any]:
    table = listing.table
    cells_by_column = list(zip(*table.rows)) or [() for _ in table.columns]
    return {
        "id": table.view,
        "title": table.title,
        "noun": listing.noun,
        "leftOut": listing.left_out,
        "pageSize": page_size,
        "sortedBy": listing.sorted_by,
        "detail": listing.detail and {"id": listing.detail.view, "keys": listing.detail.keys},
        "columns": [_column_data(column, cells, listing) for column, cells in zip(table.columns, cells_by_column)],
    }


def data_element(data: object) -> Html:
    """With each < spelled out, no text can end the element."""
    text = json.dumps(_plain(data), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    if len(text) <= _MAX_PLAIN_SIZE:
        return tag("script", Html(text), id="data", type="application/json")
    packed = base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
    return tag("script", Html(packed), id="data", type="application/gzip")


def _column_data(column: Column, cells: tuple[Cell, ...], listing: Listing) -> dict[str, Any]:
    return {
        "key": column.key,
        "heading": column.heading,
        "unit": column.unit.name.lower(),
        "isNumeric": is_numeric(column),
        "isChange": column.is_change,
        "isHidden": column.key in listing.hidden,
        "addsUp": column.key in listing.sums,
        "values": cells,
        "nominalRows": [row for row, cell in enumerate(cells) if isinstance(cell, Nominal)],
    }


def _plain(data: Any) -> Any:
    """Text without control characters, as in the markup, and no more digits than could matter."""
    if isinstance(data, str):
        return printable(data)
    if isinstance(data, float):
        return float(f"{data:.10g}")
    if isinstance(data, list | tuple):
        return list(map(_plain, data))
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    return data
