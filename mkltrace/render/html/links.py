"""Links into a table, with a filter. script/query.js reads the filter, and script/state.js the link."""

import json
from urllib.parse import urlencode

from mkltrace.patterns import regex
from mkltrace.text import printable

_USUAL_NAME = regex(r"[A-Z] [A-Z0-9_]*  # DGEMM")


def link_to(table_id: str, *terms: str) -> str:
    return "#" + urlencode({"at": table_id, table_id: " ".join(terms)})


def exactly(field: str, value: str) -> str:
    """Return the filter term that matches just this value. In quotes, no character has a special meaning."""
    text = printable(value)
    is_plain = field == "routine" and bool(_USUAL_NAME.fullmatch(text))
    return f"{field}={text if is_plain else json.dumps(text, ensure_ascii=False)}"
