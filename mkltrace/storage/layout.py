"""JSON with a row to a line, so that files diff, merge and stream well."""

import json
from collections.abc import Iterable, Iterator, Mapping

_encode = json.JSONEncoder(check_circular=False).encode


def json_text(document: Mapping[str, object]) -> Iterator[str]:
    """The text, piece by piece. An iterator may stand in place of a list."""
    separator = "{"
    for key, value in document.items():
        yield f"{separator}\n  {_encode(key)}: "
        separator = ","
        if isinstance(value, list | Iterator):
            yield from _list_text(value)
        else:
            yield _encode(value)
    yield "\n}\n"


def _list_text(rows: Iterable[object]) -> Iterator[str]:
    is_empty = True
    for row in rows:
        yield f"{'[' if is_empty else ','}\n    {_encode(row)}"
        is_empty = False
    yield "[]" if is_empty else "\n  ]"
