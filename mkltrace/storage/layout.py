"""Write JSON with a row to a line, so that files diff, merge and stream well."""

import json
from collections.abc import Iterable, Iterator, Mapping

# Unlike msgspec's encoder, this one escapes all but ASCII. So no name can drive a terminal, and any can be written.
_encode = json.JSONEncoder(check_circular=False).encode


class _Encoded(str):
    """A row that is JSON already."""


def json_text(document: Mapping[str, object]) -> Iterator[str]:
    """Yield the text of a document, piece by piece. An iterator may stand in place of a list."""
    separator = "{"
    for key, value in document.items():
        yield f"{separator}\n  {_encode(key)}: "
        separator = ","
        if isinstance(value, list | Iterator):
            yield from _list_text(value)
        else:
            yield _encode(value)
    yield "\n}\n"


def nested(document: Mapping[str, object]) -> str:
    """Return a whole document as one row of a list."""
    return _Encoded("".join(json_text(document)).rstrip().replace("\n", "\n    "))


def _list_text(rows: Iterable[object]) -> Iterator[str]:
    is_empty = True
    for row in rows:
        text = row if isinstance(row, _Encoded) else _encode(row)
        yield f"{'[' if is_empty else ','}\n    {text}"
        is_empty = False
    yield "[]" if is_empty else "\n  ]"
