"""Build HTML and SVG so that text is escaped unless it is markup that was built here."""

from collections.abc import Iterable
from html import escape

from mkltrace.units import printable


class Html(str):
    """Markup, as opposed to text."""


def tag(name: str, content: str | Iterable[str] = "", /, **attributes: object) -> Html:
    """In attribute names, `class_` is class and `data_tip` is data-tip. Floats are coordinates."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value not in (None, "")
    )
    parts = [content] if isinstance(content, str) else content
    inner = "".join(part if isinstance(part, Html) else escape(printable(part)) for part in parts)
    return Html(f"<{name}{written}>" if name == "input" else f"<{name}{written}>{inner}</{name}>")


def _attribute(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else escape(printable(str(value)))
