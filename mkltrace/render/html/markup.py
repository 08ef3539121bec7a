"""Build HTML and SVG, in which text is escaped unless it was built here, and links into the tables of a page."""

import json
from collections.abc import Iterable
from html import escape
from urllib.parse import urlencode

from mkltrace.text import printable

_WITHOUT_CONTENT = ("input",)


class Html(str):
    """Markup, as opposed to text."""


def tag(name: str, content: str | Iterable[str] = "", /, **attributes: object) -> Html:
    """Return an element.

    An attribute `class_` is written class, `aria_label` aria-label, and a float to one decimal.
    """
    written = [_attribute(key, value) for key, value in attributes.items() if value not in (None, "")]
    opening = f"<{' '.join([name, *written])}>"
    if name in _WITHOUT_CONTENT:
        return Html(opening)
    parts = [content] if isinstance(content, str) else content
    inner = "".join(part if isinstance(part, Html) else _escaped(part) for part in parts)
    return Html(f"{opening}{inner}</{name}>")


def _attribute(key: str, value: object) -> str:
    name = key.rstrip("_").replace("_", "-")
    text = f"{value:.1f}" if isinstance(value, float) else _escaped(str(value))
    return f'{name}="{text}"'


def _escaped(text: str) -> str:
    return escape(printable(text))


def link_to(table_id: str, *terms: str, largest_first: str | None = None) -> str:
    """Return a link into a table, with a filter. script/query.js reads the filter, and script/state.js the link."""
    order = {f"{table_id}.sort": f"-{largest_first}"} if largest_first else {}
    return "#" + urlencode({"at": table_id, table_id: " ".join(terms), **order})


def exactly(field: str, value: str) -> str:
    """Return the filter term that matches just this value. In quotes, no character has a special meaning."""
    return f"{field}={json.dumps(printable(value), ensure_ascii=False)}"
