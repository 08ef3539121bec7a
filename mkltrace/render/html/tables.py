"""Tables in HTML."""

from mkltrace.analysis.document import BAR, Cell, Column, Document, Table
from mkltrace.render.cells import format_cell, is_numeric
from mkltrace.render.html.markup import Html, tag

_FILTER_FROM_ROWS = 3


def table_card(table: Table) -> Html:
    """A table that page.js sorts and filters."""
    heading = [tag("h3", table.title)] if table.title else []
    if len(table.rows) >= _FILTER_FROM_ROWS:
        heading.append(tag("input", type="search", placeholder="Filter", aria_label=f"Filter {table.title}"))
    notes = list(table.notes)
    if table.footer and table.view != "summary" and not notes:
        notes.append(f"The top {len(table.rows):,} are shown, and the last row sums up the rest. -n shows more.")
    content = [tag("div", heading, class_="bar")] if heading else []
    content += [tag("div", _table(table, table.view not in ("tree", "hist")), class_="scroll")]
    return tag("div", content + [tag("p", note, class_="muted") for note in notes], class_="card")


def fragment(document: Document) -> str:
    """For a notebook, which brings its own style."""
    parts = [tag("p", line) for line in document.headline]
    for table in document.tables:
        parts += [tag("h4", table.title)] * bool(table.title) + [_table(table, sortable=False)]
    return tag("div", parts + [tag("p", note) for note in document.notes])


def _table(table: Table, sortable: bool) -> Html:
    def row(cells: list[Cell]) -> Html:
        return tag("tr", map(_cell, cells, table.columns))

    headings = [
        tag("th", tag("button", column.heading) if sortable else column.heading, scope="col", class_=_style(column))
        for column in table.columns
    ]
    parts = [tag("thead", tag("tr", headings)), tag("tbody", map(row, table.rows))]
    return tag("table", parts + [tag("tfoot", map(row, table.footer))] * bool(table.footer))


def _style(column: Column) -> str:
    return "n" if is_numeric(column) else "args" if column.key in ("args", "node") or column.unit == BAR else ""


def _cell(value: Cell, column: Column) -> Html:
    exact = f"{value:.10g}" if isinstance(value, int | float) else None
    return tag("td", format_cell(value, column), class_=_style(column), data_v=exact)
