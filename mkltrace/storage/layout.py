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


class Rows:
    """A list of a document that is still text, with a row to a line.

    Rows take ten times the memory of their text, so they must not all exist at once. In a file
    that was laid out anew, a loop over them may raise JSONDecodeError although the JSON is sound.
    """

    def __init__(self, data: bytes, start: int, end: int) -> None:
        self._data = data
        self._start = start
        self._end = end

    @property
    def text(self) -> memoryview:
        return memoryview(self._data)[self._start : self._end]

    def __iter__(self) -> Iterator[Any]:
        start = self._start
        while start < self._end:
            piece_end = self._data.find(b"\n", min(start + _PIECE_SIZE, self._end))
            yield from json.loads(b"[" + self._data[start:piece_end].removesuffix(b",") + b"]")
            start = piece_end + 1


def parse_lazily(data: bytes, *keys: str) -> Any:
    """Like `json.loads`, but with `Rows` for the lists under these keys, if they come in this order and layout."""
    lists = {}
    other_text = []
    position = 0
    for key in keys:
        opening = f'\n  "{key}": [\n'.encode()
        found = data.find(opening + b'    {"', position)
        end = data.find(b"\n  ]", found) if found >= 0 else -1
        if end >= 0:
            start = found + len(opening)
            lists[key] = Rows(data, start, end)
            other_text.append(data[position:start])
            position = end
    if not lists:
        return json.loads(data)
    return json.loads(b"".join(other_text) + data[position:]) | lists
