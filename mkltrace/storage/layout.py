"""JSON with a row to a line, so that files diff, merge and stream well."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_PIECE_SIZE = 1 << 16  # of the rows that are parsed together
_encode = json.JSONEncoder(check_circular=False).encode


class Encoded(str):
    """A row that is JSON already."""

    __slots__ = ()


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


def nested(document: Mapping[str, object]) -> Encoded:
    """A whole document as one row of a list."""
    return Encoded("".join(json_text(document)).rstrip().replace("\n", "\n    "))


def _list_text(rows: Iterable[object]) -> Iterator[str]:
    is_empty = True
    for row in rows:
        text = row if isinstance(row, Encoded) else _encode(row)
        yield f"{'[' if is_empty else ','}\n    {text}"
        is_empty = False
    yield "[]" if is_empty else "\n  ]"


def parse_lazily(data: bytes, key: str) -> Any:
    """Like `json.loads`, but the list under `key` is an iterator if it has a row to a line.

    Rows take ten times the memory of their text, so they must not all exist at once. In a file
    that was laid out anew, the iterator may raise JSONDecodeError although the JSON is sound.
    """
    opening = f'\n  "{key}": [\n'.encode()
    found = data.find(opening + b'    {"')
    end = data.find(b"\n  ]", found)
    if found < 0 or end < 0:
        return json.loads(data)
    start = found + len(opening)
    document = json.loads(data[:start] + data[end:])
    document[key] = _rows_between(data, start, end)
    return document


def _rows_between(data: bytes, start: int, end: int) -> Iterator[Any]:
    while start < end:
        piece_end = data.find(b"\n", min(start + _PIECE_SIZE, end))
        yield from json.loads(b"[" + data[start:piece_end].removesuffix(b",") + b"]")
        start = piece_end + 1
