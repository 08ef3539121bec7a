"""Tables as markup. script/table.js makes the same for the rows that come later."""

from collections.abc import Iterator

from mkltrace.analysis.figures import Nominal
from mkltrace.render.cells import format_cell, is_numeric
from mkltrace.render.html.findings import finding_list, with_code
from mkltrace.render.html.markup import Html, tag
from mkltrace.reports.document import Blank, Cell, Column, Listing, Row, Table, Unit
from mkltrace.reports.lead import WHY_NO_RATE
from mkltrace.reports.remarks import NOTE_ON_NOMINAL_RATES
from mkltrace.reports.report import Report
from mkltrace.reports.top_findings import TITLE
from mkltrace.units import plural

_NOTEBOOK_STYLE = Html(
    ".mkltrace table :is(th, td):not(.n) { text-align: left; } "
    ".mkltrace td.code { font-family: monospace; white-space: pre-wrap; }"
)
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"  # or MathJax would typeset what lies between two $ of a log
_ON_BANDWIDTH = "GB/s is given only for routines that memory bounds, such as those of BLAS 1 and 2."


def table_card(listing: Listing, page_size: int) -> Html:
    table = listing.table
    first_rows = table.rows[:page_size] if listing.is_interactive else table.rows
    hidden = {index for index, column in enumerate(table.columns) if column.key in listing.hidden}
    shown = table._replace(rows=first_rows).without_columns(hidden)

    count = tag("span", f"{len(table.rows):,}", class_="muted") if listing.is_interactive else ""
    content = [
        tag("summary", [tag("h3", table.title), count]),
        tag("div", _table(shown, has_labels=True), class_="scroll"),
    ]
    if len(first_rows) < len(table.rows):
        content.append(
            tag("p", f"These are the first {len(first_rows):,}. The others need JavaScript.", class_="static")
        )
    content += [
        tag("p", note, class_="note")
        for note in (*_notes_on_missing_rows(listing), *table.notes, *_notes_on_rates(table, hidden))
    ]
    return tag("details", content, id=table.view, class_="card", open="open" if listing.is_open else None)


def notebook_fragment(report: Report) -> str:
    """Return a report as HTML for a notebook's cell. The notebook brings most of the style."""
    document = report.document()
    content = [tag("style", _NOTEBOOK_STYLE), *(tag("p", line) for line in document.headline)]
    if (top := report.top_findings) and top.shown:
        content += [tag("h4", TITLE), finding_list(top.shown, report.stats, has_cards=False)]
    content += [tag("p", with_code(note)) for note in report.after_findings()]
    for table in document.tables:
        if table.title:
            content.append(tag("h4", table.title))
        content.append(_table(table, has_labels=False))
        content += [tag("p", note) for note in table.notes]
    content += [tag("p", note) for note in document.notes]
    return tag("div", content, class_=f"mkltrace {_NO_MATHEMATICS}")


def _notes_on_missing_rows(listing: Listing) -> Iterator[str]:
    table = listing.table
    if listing.noun and (others := listing.left_out):
        held = plural(len(table.rows), listing.noun)
        yield (
            f"The page holds only the top {held}. Filters, sorting and their totals do not see the {others} in the "
            "last row. With -n 0, a page holds all that mkltrace has kept."
        )


def _notes_on_rates(table: Table, hidden: set[int]) -> Iterator[str]:
    shown = {column.key: index for index, column in enumerate(table.columns) if index not in hidden}
    rates = [row[shown["gflops"]] for row in table.rows] if "gflops" in shown else []
    blanks = {rate for rate in rates if isinstance(rate, Blank)}
    if blanks:
        meanings = [
            f"“{reason.value}”: {meaning}." for reason, meaning in WHY_NO_RATE.items() if reason.value in blanks
        ]
        yield f"Why some calls have no GFLOP/s. {' '.join(meanings)}"
    if any(isinstance(rate, Nominal) for rate in rates):
        yield NOTE_ON_NOMINAL_RATES
    if "gbs" in shown:
        yield _ON_BANDWIDTH


def _table(table: Table, has_labels: bool) -> Html:
    """Return a table's markup. With labels, a phone shows each figure beneath its column's heading."""

    def cell(value: Cell, column: Column) -> Html:
        style = "n blank" if isinstance(value, Blank) else _style(column)
        return tag("td", format_cell(value, column), class_=style, data_label=column.heading if has_labels else None)

    def row(cells: Row) -> Html:
        return tag("tr", map(cell, cells, table.columns))

    headings = [tag("th", column.heading, scope="col", class_=_style(column)) for column in table.columns]
    parts = [tag("thead", tag("tr", headings)), tag("tbody", map(row, table.rows))]
    if table.footer:
        parts.append(tag("tfoot", map(row, table.footer)))
    return tag("table", parts)


def _style(column: Column) -> str:
    """Return the class in tables.css for a column's cells."""
    if is_numeric(column):
        return "n label" if column.unit is Unit.IDENTIFIER else "n"
    return "code" if column.key in ("args", "operands", "node", "label") or column.unit in (Unit.CODE, Unit.BAR) else ""
