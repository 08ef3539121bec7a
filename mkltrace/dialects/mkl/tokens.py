"""The printed arguments of a call, as values whose type tells what was printed."""

import re
from functools import lru_cache
from typing import Any

from mkltrace.dialects.base import decoded

CUT = b"<cut>"  # stands for the arguments that MKL did not print


class Word(str):
    """An enumerator, such as NonTranspose. A plain `str` is a single character."""


class Field(tuple[str, Any]):
    """ScaLAPACK's `name={row,column}`."""


class Cut:
    pass


_INTEGER = re.compile(rb"-?\d{1,40}")
_POINTER = re.compile(rb"0x[0-9a-fA-F]*|\(nil\)|(?=0|\d*[A-F])(?:[0-9A-F]{8}){1,2}")
_REAL = re.compile(rb"[-+]?(?:\d+(?:[.,]\d*)?(?:e[-+]?\d+)?|nan|inf)|\([-+\d.e, ]+\)")
_WORD = re.compile(rb"[A-Za-z_][\w|]{1,80}|\.\.\.")
_LIST = re.compile(rb"(?:(\w+)=)?\{([^{}]*)\}")
_TOKEN = re.compile(rb"((?:\w+=)?\{[^{}]*\}|\([-+\d.e, ]+\)|[^,]+|,)(?:,|\Z)")


@lru_cache(maxsize=1 << 12)
def read_token(token: bytes) -> Any:
    """Return None for a pointer, 0.0 for any real number, and the bytes themselves for nonsense."""
    if len(token) > 1:
        token = token.removeprefix(b" ")  # matcopy puts a space after each comma
    if _POINTER.fullmatch(token):
        return None
    if _INTEGER.fullmatch(token):
        return int(token)
    if len(token.decode(errors="replace")) == 1:
        return decoded(token.upper())
    if _REAL.fullmatch(token) and not token.lstrip(b"-").isdigit():
        return 0.0
    if _WORD.fullmatch(token):
        return Word(token.decode())
    if listed := _LIST.fullmatch(token):
        items = tuple(map(read_token, listed[2].split(b",")))
        if all(isinstance(item, int | str) for item in items):
            items = tuple(item if isinstance(item, int) else str(item) for item in items)
            return Field((listed[1].decode(), items)) if listed[1] else items
    return Cut() if token == CUT else token


def split_arguments(arguments: bytes) -> list[bytes] | None:
    """Split where a comma is neither in braces, nor an argument itself, nor a decimal point."""
    if re.match(rb"[A-Za-z], [^,]", arguments):
        return arguments.split(b", ")
    tokens = _TOKEN.findall(arguments)
    return tokens if b",".join(tokens) == arguments else None
