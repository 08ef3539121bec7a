"""Put a page together: its markup, the data that its script reads, and that script and the style."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template
from typing import Any, Literal

from mkltrace import __version__
from mkltrace.analysis.figures import Nominal
from mkltrace.patterns import regex
from mkltrace.render.cells import is_numeric
from mkltrace.render.html.charts.chart import Chart
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.tables import table_card
from mkltrace.reports.document import Bad, Cell, Column, Good, Listing, ShellCommand
from mkltrace.text import printable, shorten

_MAX_PAGE_SIZE = 500
_TAB_TITLE_WIDTH = 100
_LONG_TITLE = 70  # characters; a longer title gets a smaller font
_TONES: dict[type, str] = {Good: "good", Bad: "bad"}
_NO_SCRIPT = "The charts and the filters need JavaScript. Save this page, and open the file in a browser."
_FILTER_HELP = {
    "dgemm": "a routine by its whole name, or else any text that has these letters",
    "?gemm,?syrk": "routines, as for --only",
    "n=2": "an argument or a column with just that value; also n=2|4, n=100..200 and n=64..",
    "k>=64 m*n<10k": "all of several conditions",
    "time>5ms gflops<1": "columns by their headings",
    "within=scf": "the shapes of a region, and of the regions inside it",
    "-query": "rows that do not match",
}


class Page:
    """Makes the markup of tables and charts, and collects their data for the script."""

    def __init__(self, kind: Literal["report", "diff", "replay", "tune"], limit: int) -> None:
        """Start a page whose tables show `limit` rows at first. That is the user's -n, and 0 means the most allowed."""
        self._kind = kind
        self._page_size = min(limit or _MAX_PAGE_SIZE, _MAX_PAGE_SIZE)
        self._table_ids: set[str] = set()
        self._tables: list[dict[str, Any]] = []
        self._charts: list[dict[str, Any]] = []

    def table(self, listing: Listing) -> Html:
        listing = self._with_an_id_of_its_own(_with_empty_columns_hidden(listing))
        if listing.is_interactive:
            self._tables.append(_table_data(listing, self._page_size))
        return table_card(listing, self._page_size)

    def charts(self, charts: Iterable[Chart | None]) -> list[Html]:
        """Return the markup of the charts, skipping each None, and keep their data for the script."""
        figures = [self._figure(chart) for chart in charts if chart]
        return [tag("div", figures, class_="charts")] if figures else []

    def markup(self, title: str, subtitles: Iterable[str], all_sections: dict[str, list[Html]]) -> str:
        """Return the whole page. A title that is Good or Bad gets its colour."""
        sections = {name: content for name, content in all_sections.items() if content}
        heading = tag("h1", title, class_=f"{tone_of(title)} {'long' if len(title) > _LONG_TITLE else ''}".strip())
        script = _script()
        return Template(_read(_FOLDER / "page.html")).substitute(
            kind=self._kind,
            title=tag("title", f"{shorten(title, _TAB_TITLE_WIDTH)} - mkltrace"),
            links="".join(tag("a", name, href=f"#{_id_of(name)}") for name in sections),
            header=tag("header", [heading, *paragraphs(subtitles), tag("noscript", tag("p", _NO_SCRIPT))]),
            body="\n".join(tag("section", [tag("h2", name), *sections[name]], id=_id_of(name)) for name in sections),
            data=_data_element({"tables": self._tables, "charts": self._charts}),
            style=_style(),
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


def tone_of(text: str) -> str:
    """Return the class that colours a text which is Good or Bad."""
    return _TONES.get(type(text), "")


def paragraphs(lines: Iterable[str], style: str = "") -> list[Html]:
    return [
        tag("pre", line) if isinstance(line, ShellCommand) else tag("p", line, class_=style) for line in lines if line
    ]


def key_figures(figures: dict[str, str]) -> Html:
    entries = [tag("div", [tag("dt", name), tag("dd", value)]) for name, value in figures.items()]
    return tag("dl", entries, class_="figures")


def with_filter_help(tables: Sequence[Html]) -> list[Html]:
    entries = [tag("div", [tag("dt", tag("code", term)), tag("dd", meaning)]) for term, meaning in _FILTER_HELP.items()]
    filter_help = tag("details", [tag("summary", "How to filter"), tag("dl", entries)], class_="help")
    return [filter_help, *tables] if tables else []


def _with_empty_columns_hidden(listing: Listing) -> Listing:
    table = listing.table
    with_cells: list[Column] = table.without_empty_columns(always_kept=1).columns
    empty = [column.key for column in table.columns if column not in with_cells]
    return listing._replace(hidden=[*listing.hidden, *empty])


def _id_of(section: str) -> str:
    return f"{section.lower()}-section"


_MAX_PLAIN_SIZE = 1 << 18  # larger data is compressed to a fifth, so that the page can go by mail


def _table_data(listing: Listing, page_size: int) -> dict[str, Any]:
    """Return all rows of a table for the script, as columns."""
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


def _data_element(data: object) -> Html:
    """Return the script element that holds the data. Each < is escaped, so that no text can end the element."""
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
    """Return the data with control characters spelled out, as in the markup, and floats rounded to ten digits."""
    if isinstance(data, str):
        return printable(data)
    if isinstance(data, float):
        return float(f"{data:.10g}")
    if isinstance(data, list | tuple):
        return list(map(_plain, data))
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    return data


_FOLDER = Path(__file__).parent
_STYLES = ("page.css", "tables.css", "charts.css", "touch.css", "print.css")

_IMPORT = regex(
    r"""(?m) ^ import \s [^;]* \s from \s " (?P<path> [^"]+ ) "; \n  # import { duration } from "./format.js";"""
)
_EXPORT = regex(r"(?m) ^ export \s")


def _style() -> str:
    return "\n".join(_read(_FOLDER / "style" / name) for name in _STYLES)


def _script() -> str:
    """Return all modules as one script, since an inline module cannot import another. They must not share a name."""
    modules: dict[Path, str] = {}
    _add_after_its_imports(_FOLDER / "script" / "main.js", modules)
    return "\n".join(modules.values())


def _add_after_its_imports(path: Path, modules: dict[Path, str]) -> None:
    source = _read(path)
    for statement in _IMPORT.finditer(source):
        imported = (path.parent / statement["path"]).resolve()
        if imported not in modules:
            _add_after_its_imports(imported, modules)
    modules[path] = _EXPORT.sub("", _IMPORT.sub("", source))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
