"""Build HTML and SVG so that text is escaped unless it is markup that was built here."""

from collections.abc import Iterable
from html import escape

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
