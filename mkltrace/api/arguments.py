"""Check the values of keywords, as the command line checks those of its options."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import TypeAlias

from mkltrace.errors import Error
from mkltrace.text import words_in

Words: TypeAlias = str | Iterable[str]  # each text may have several, with commas between them


def as_list(one_or_more: object) -> list[object]:
    if isinstance(one_or_more, Iterable) and not isinstance(one_or_more, str):
        return list(one_or_more)
    return [one_or_more]


def checked_words(
    keyword: str, value: object, choices: Collection[str] = (), keep_case: bool = False
) -> tuple[str, ...]:
    given = as_list(value)
    texts = [each for each in given if isinstance(each, str)]
    if len(texts) < len(given):
        raise Error(f"{keyword} is a string or a list of strings, not {value!r}")
    try:
        return words_in(texts, choices, keep_case)
    except ValueError as error:
        raise Error(f"{keyword}: {error}") from None


def checked_choice(keyword: str, value: object, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value.lower() in choices):
        raise Error(f"{keyword}: {value!r} is not one of {', '.join(choices)}")
    return value.lower()


def checked_number(keyword: str, value: object, least: int) -> int:
    """NumPy's integers will do."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise Error(f"{keyword} is a whole number from {least} up, not {value!r}")
    return int(value)


def checked_time_ns(keyword: str, seconds: object, may_be_zero: bool) -> int:
    time_ns = float(seconds) * 1e9 if isinstance(seconds, Real) else math.nan
    if not (0 <= time_ns < math.inf and (may_be_zero or round(time_ns))):
        least = "0 or a positive" if may_be_zero else "a positive"
        raise Error(f"{keyword} is {least} number of seconds, not {seconds!r}")
    return round(time_ns)
