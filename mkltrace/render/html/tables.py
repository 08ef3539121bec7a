"""Tables in HTML."""

from mkltrace.analysis.document import Cell, Column, Document, Row, Table, Unit
from mkltrace.render.cells import format_cell, is_numeric
from mkltrace.render.html.markup import Html, tag

_FILTER_FROM_ROWS = 3
_VIEWS_IN_FIXED_ORDER = ("tree", "hist", "runs", "scaling")
_VIEWS_WITHOUT_FILTER = ("runs", "scaling")  # a speed-up means nothing without the row above it
_NOTEBOOK_STYLE = Html(
    ".mkltrace table :is(th, td):not(.n) { text-align: left; } "
    ".mkltrace td.args { font-family: monospace; white-space: pre-wrap; }"
)
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"  # or MathJax would typeset what lies between two $ of a log


def table_card(table: Table) -> Html:
    """A table that page.js sorts and filters."""
    bar = [tag("h3", table.title)] if table.title else []
    if len(table.rows) >= _FILTER_FROM_ROWS and table.view not in _VIEWS_WITHOUT_FILTER:
        bar.append(tag("input", type="search", placeholder="Filter", aria_label=f"Filter {table.title}"))
    notes = list(table.notes)
    if table.footer and table.view != "summary" and not notes:
        top = (
            "costliest" if table.view == "scaling" else f"top {len(table.rows):,}"
        )  # there, a routine has several rows
        notes.append(f"The {top} are shown, and the last row sums up the rest. -n shows more.")

    content = [tag("div", bar, class_="bar")] if bar else []
    content.append(tag("div", _table(table, is_sortable=table.view not in _VIEWS_IN_FIXED_ORDER), class_="scroll"))
    content += [tag("p", note, class_="muted") for note in notes]
    return tag("div", content, class_="card")


def notebook_fragment(document: Document) -> str:
    """A notebook brings most of the style."""
    content = [tag("style", _NOTEBOOK_STYLE), *(tag("p", line) for line in document.headline)]
    for table in document.tables:
        if table.title:
            content.append(tag("h4", table.title))
        content.append(_table(table, is_sortable=False))
        content += [tag("p", note) for note in table.notes]
    content += [tag("p", note) for note in document.notes]
    return tag("div", content, class_=f"mkltrace {_NO_MATHEMATICS}")


def _table(table: Table, is_sortable: bool) -> Html:
    def heading(column: Column) -> Html:
        label = tag("button", column.heading) if is_sortable else column.heading
        return tag("th", label, scope="col", class_=_style(column))

    def row(cells: Row) -> Html:
        return tag("tr", map(_cell, cells, table.columns))

    parts = [tag("thead", tag("tr", map(heading, table.columns))), tag("tbody", map(row, table.rows))]
    if table.footer:
        parts.append(tag("tfoot", map(row, table.footer)))
    return tag("table", parts)


def _style(column: Column) -> str:
    """A class of page.css."""
    if is_numeric(column):
        return "n"
    return "args" if column.key in ("args", "node", "label") or column.unit in (Unit.CODE, Unit.BAR) else ""


def _cell(value: Cell, column: Column) -> Html:
    sort_value = f"{value:.10g}" if isinstance(value, int | float) else None
    return tag("td", format_cell(value, column), class_=_style(column), data_v=sort_value)
