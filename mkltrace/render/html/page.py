"""Put a page together."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from string import Template
from typing import Any

from mkltrace import __version__
from mkltrace.render.html import assets
from mkltrace.render.html.charts.chart import Chart
from mkltrace.render.html.data import data_element, table_data
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.tables import table_card
from mkltrace.reports.document import Column, ShellCommand
from mkltrace.reports.listings.listing import Listing
from mkltrace.text import shorten

_MAX_PAGE_SIZE = 500
_TAB_TITLE_WIDTH = 100
_LONG_TITLE = 70  # letters, from which it gets smaller ones
_NO_SCRIPT = "The charts and the filters need JavaScript. Save this page, and open the file in a browser."
_FILTER_HELP = {
    "dgemm": "a routine by its whole name, or else any text that has these letters",
    "?gemm,?syrk": "routines, as for --only",
    "n=2": "an argument or a column with just that value; also n=2|4, n=100..200 and n=64..",
    "k>=64 m*n<10k": "all of several conditions",
    "time>5ms gflops<1": "columns by their headings",
    "-query": "rows that do not match",
}


class Page:
    """Makes the markup of tables and charts, and collects their data for the script."""

    def __init__(self, limit: int) -> None:
        """`limit` is the user's -n: so many rows of a table show at first, and for 0 as many as may."""
        self._page_size = min(limit or _MAX_PAGE_SIZE, _MAX_PAGE_SIZE)
        self._table_ids: set[str] = set()
        self._tables: list[dict[str, Any]] = []
        self._charts: list[dict[str, Any]] = []

    def table(self, listing: Listing) -> Html:
        listing = self._with_an_id_of_its_own(_with_empty_columns_hidden(listing))
        if listing.is_interactive:
            self._tables.append(table_data(listing, self._page_size))
        return table_card(listing, self._page_size)

    def charts(self, charts: Iterable[Chart | None]) -> list[Html]:
        """A chart is None where it has no data."""
        figures = [self._figure(chart) for chart in charts if chart]
        return [tag("div", figures, class_="charts")] if figures else []

    def markup(self, title: str, status: str, subtitles: Iterable[str], all_sections: dict[str, list[Html]]) -> str:
        """`status` is "good", "bad" or empty."""
        sections = {name: content for name, content in all_sections.items() if content}
        heading = tag("h1", title, class_=f"{status} {'long' if len(title) > _LONG_TITLE else ''}".strip())
        script = assets.script()
        return Template(assets.frame()).substitute(
            title=tag("title", f"{shorten(title, _TAB_TITLE_WIDTH)} - mkltrace"),
            links="".join(tag("a", name, href=f"#{_id_of(name)}") for name in sections),
            header=tag("header", [heading, *paragraphs(subtitles), tag("noscript", tag("p", _NO_SCRIPT))]),
            body="\n".join(tag("section", [tag("h2", name), *sections[name]], id=_id_of(name)) for name in sections),
            data=data_element({"tables": self._tables, "charts": self._charts}),
            style=assets.style(),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=__version__,
        )

    def _figure(self, chart: Chart) -> Html:
        self._charts.append({"id": chart.id, "kind": chart.kind, **chart.data})
        content = [
            tag("h3", chart.title),
            *paragraphs([chart.lead]),
            tag("div", class_="drawing"),
            tag("figcaption", chart.caption),
        ]
        return tag("figure", content, id=chart.id, class_="card wide" if chart.is_wide else "card")

    def _with_an_id_of_its_own(self, listing: Listing) -> Listing:
        """Add a suffix where a view has several tables."""
        table_id = view = listing.table.view
        if table_id in self._table_ids:
            table_id = f"{view}-{len(self._table_ids)}"
        self._table_ids.add(table_id)
        return listing._replace(table=listing.table._replace(view=table_id))


def paragraphs(lines: Iterable[str], style: str = "") -> list[Html]:
    return [
        tag("pre", line) if isinstance(line, ShellCommand) else tag("p", line, class_=style) for line in lines if line
    ]


def key_figures(figures: dict[str, str]) -> Html:
    entries = [tag("div", [tag("dt", name), tag("dd", value)]) for name, value in figures.items()]
    return tag("dl", entries, class_="figures")


def with_filter_help(tables: Sequence[Html]) -> list[Html]:
    entries = [
        tag("div", [tag("dt", tag("code", example)), tag("dd", meaning)]) for example, meaning in _FILTER_HELP.items()
    ]
    return (
        [tag("details", [tag("summary", "How to filter"), tag("dl", entries)], class_="help"), *tables]
        if tables
        else []
    )


def _with_empty_columns_hidden(listing: Listing) -> Listing:
    table = listing.table
    with_cells: list[Column] = table.without_empty_columns(always_kept=1).columns
    empty = [column.key for column in table.columns if column not in with_cells]
    return listing._replace(hidden=[*listing.hidden, *empty])


def _id_of(section: str) -> str:
    return f"{section.lower()}-section"
