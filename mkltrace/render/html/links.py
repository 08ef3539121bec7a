"""Links into a table, with a filter. script/query.js reads the filter, and script/state.js the link."""

import json
from urllib.parse import urlencode

from mkltrace.text import printable


def link_to(table_id: str, *terms: str) -> str:
    return "#" + urlencode({"at": table_id, table_id: " ".join(terms)})


def exactly(field: str, value: str) -> str:
    """A term of a filter. In quotes, no character has a meaning of its own."""
    text = printable(value)
    is_plain = text.isascii() and text.replace("_", "").isalnum() and text.isupper()  # as nearly all routines are
    return f"{field}={text if is_plain else json.dumps(text, ensure_ascii=False)}"
