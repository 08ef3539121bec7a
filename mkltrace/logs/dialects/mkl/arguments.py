"""The printed arguments of a call. The log has no types, so each is told by how it looks."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.shape import Value
from mkltrace.patterns import regex
from mkltrace.text import decoded

CUT = b"<cut>"  # stands in a text for the arguments that MKL did not print


class Look(Enum):
    POINTER = auto()  # 0x7ffd12ab34c0, (nil), 000001D2A3B4C5D6
    INTEGER = auto()  # 600
    REAL = auto()  # 1.500000, (1.5,-2)
    LETTER = auto()  # N
    WORD = auto()  # NonTranspose
    LIST = auto()  # {7,8}: an element for each group of a batch
    FIELD = auto()  # nb={4,4}: ScaLAPACK adds these after the arguments
    CUT = auto()


class Argument(NamedTuple):
    look: Look
    value: Value | None = None  # a pointer or a real number has none, as it is never part of a shape
    label: str | None = None  # of a field


_TOKEN = regex(
    rb"""
    (
        (?: \w+ = )? \{ [^{}]* \}  # a list or a field
      | \( [-+\d.e, ]+ \)          # a complex number
      | [^,]+
      | ,                          # the character argument can be a comma
    )
    (?: , | \Z )
    """
)
_SPACED = regex(rb"[A-Za-z] ,[ ] [^,]  # R, T, 2, 3, 1,500000: only matcopy has spaces, and so may have decimal commas")
_INTEGER = regex(rb"-? \d{1,40}")
_POINTER = regex(
    rb"""
      0x [0-9a-fA-F]* | \(nil\)
    | (?= 0 | \d* [A-F] ) (?: [0-9A-F]{8} ){1,2}  # on Windows: 8 or 16 digits that are no decimal number
    """
)
_REAL = regex(
    rb"""
      [-+]? (?: \d+ (?: [.,] \d* )? (?: e [-+]? \d+ )? | nan | inf )
    | \( [-+\d.e, ]+ \)  # complex
    """
)
_WORD = regex(rb"[A-Za-z_] [\w|]{1,80} | \.\.\.  # the dots end a list that MKL cut short")
_LIST = regex(rb"(?: (?P<label> \w+ ) = )? \{ (?P<items> [^{}]* ) \}")


def read_arguments(text: bytes) -> list[Argument] | None:
    """From what is between the parentheses. None if any of it is nonsense."""
    tokens = split_arguments(text)
    if tokens is None:
        return None
    arguments = [argument for token in tokens if (argument := _read_token(token))]
    return arguments if len(arguments) == len(tokens) else None


def split_arguments(text: bytes) -> list[bytes] | None:
    """Split where a comma is neither in braces, nor an argument itself, nor a decimal point."""
    if _SPACED.match(text):
        return text.split(b", ")
    tokens = _TOKEN.findall(text)
    return tokens if b",".join(tokens) == text else None


@lru_cache(maxsize=1 << 12)
def _read_token(token: bytes) -> Argument | None:
    if len(token) > 1:
        token = token.removeprefix(b" ")
    if _POINTER.fullmatch(token):
        return Argument(Look.POINTER)
    if _INTEGER.fullmatch(token):
        return Argument(Look.INTEGER, int(token))
    if len(token.decode(errors="replace")) == 1:
        return Argument(Look.LETTER, decoded(token.upper()))
    is_overlong_integer = token.lstrip(b"-").isdigit()
    if _REAL.fullmatch(token) and not is_overlong_integer:
        return Argument(Look.REAL)
    if _WORD.fullmatch(token):
        return Argument(Look.WORD, token.decode())
    if token == CUT:
        return Argument(Look.CUT)
    return _read_list(token)


def _read_list(token: bytes) -> Argument | None:
    listed = _LIST.fullmatch(token)
    if not listed:
        return None
    values = []
    for item in map(_read_token, listed["items"].split(b",")):
        if not item or not isinstance(item.value, int | str):
            return None
        values.append(item.value)
    if listed["label"]:
        return Argument(Look.FIELD, tuple(values), listed["label"].decode())
    return Argument(Look.LIST, tuple(values))
