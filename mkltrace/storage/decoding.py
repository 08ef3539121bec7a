"""Decode JSON by the schema, and say in one line what is wrong with it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from mkltrace.errors import InputError
from mkltrace.patterns import regex
from mkltrace.storage import SCHEMA
from mkltrace.storage.schema import Header

Row = TypeVar("Row")
Item = TypeVar("Item")

_CONFLICT_MARKER = regex(rb"(?m) ^ (?: <{7} | ={7} | >{7} ) (?= \s )")  # <<<<<<< HEAD
_ESCAPE = regex(rb"\\\\ | \\ud[89ab].. \\ud[c-f].. | (?P<lone_surrogate> \\ud[89a-f].. )")
# The forms of msgspec's messages, which are all that its errors hold.
_WRONG_VALUE = regex(r"(?s) (?P<problem> .*? ) (?: [ ]-[ ]at[ ]`\$ (?P<key> .* ) ` )? $")
_MISSING_KEY = regex(r"Object[ ]missing[ ]required[ ]field[ ]` (?P<key> .* ) `")
_WRONG_SYNTAX = regex(r"JSON[ ]is[ ]malformed:[ ] (?P<problem> .* ) [ ]\(byte[ ] (?P<offset> \d+ ) \)")


class WrongValue(ValueError):
    """A key has a value that it cannot have. The key is a path, such as `shapes[3].calls`."""

    def __init__(self, key: str, problem: str) -> None:
        self.key, self.problem = key, problem
        super().__init__(f"`{key.lstrip('.')}` {problem}" if key else f"it {problem}")


@contextmanager
def inside(key: str) -> Iterator[None]:
    """Raise WrongValue, with this key before its own, for a value that the block finds wrong."""
    try:
        yield
    except (WrongValue, msgspec.ValidationError) as error:
        raise _with_outer_key(key, error) from None


@contextmanager
def naming_damage(data: bytes, what: str) -> Iterator[None]:
    """Raise InputError, with one line, for whatever goes wrong in decoding these bytes."""
    try:
        with inside(""):
            yield
    except (msgspec.DecodeError, json.JSONDecodeError) as error:
        if marker := _CONFLICT_MARKER.search(data):
            line = _line_at(data, marker.start())
            raise InputError(f"line {line} is a merge-conflict marker: resolve the conflict, or save it anew") from None
        raise InputError(f"{what} is damaged or cut short ({_syntax_problem(data, error)})") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is damaged: {error}") from None


def read_rows(rows: Iterable[msgspec.Raw], key: str, row_type: type[Row], read: Callable[[Row], Item]) -> list[Item]:
    """Return what `read` makes of each row of the list under that key. Only one is decoded at a time."""
    decode = msgspec.json.Decoder(row_type).decode
    items: list[Item] = []
    try:
        for row in rows:
            items.append(read(decode(row)))
    except (WrongValue, msgspec.ValidationError) as error:
        raise _with_outer_key(f"{key}[{len(items)}]", error) from None
    return items


def check_version(header: Header) -> None:
    if (version := header["schema"]) > SCHEMA:
        raise InputError(f"it has schema {version}, and this mkltrace reads up to {SCHEMA}: upgrade mkltrace")


def with_surrogates_spelled_out(data: bytes) -> bytes:
    """Return JSON in which each lone surrogate is the text that a report shows for it, as msgspec refuses them.

    Python makes one of each byte in a command or a file name that is no UTF-8.
    """

    def spelled_out(escape: re.Match[bytes]) -> bytes:
        return b"\\" + escape[0] if escape["lone_surrogate"] else escape[0]

    return _ESCAPE.sub(spelled_out, data) if b"\\ud" in data else data


def _with_outer_key(outer_key: str, error: Exception) -> WrongValue:
    if isinstance(error, WrongValue):
        return WrongValue(outer_key + error.key, error.problem)
    wrong = _WRONG_VALUE.match(str(error))
    assert wrong  # it matches any text
    key = outer_key + (wrong["key"] or "")
    if missing := _MISSING_KEY.match(wrong["problem"]):
        return WrongValue(f"{key}.{missing['key']}", "is missing")
    return WrongValue(key, f"is wrong ({wrong['problem'].replace('`', '')})")


def _syntax_problem(data: bytes, error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"line {error.lineno}: {error.msg}"
    if wrong := _WRONG_SYNTAX.match(str(error)):
        return f"line {_line_at(data, int(wrong['offset']))}: {wrong['problem']}"
    return str(error)


def _line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
