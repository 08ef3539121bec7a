"""Text from a log, a file name or an option. It must stay text wherever it is shown."""

import re
from collections.abc import Collection, Iterable

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_COMMA_OUTSIDE_BRACKETS = r",(?![^\[]*\])"  # gemm[half,float] is one name


def decoded(data: bytes) -> str:
    """Decode UTF-8, with a backslash escape for each byte that is not valid."""
    return data.decode(errors="backslashreplace")


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot drive a terminal or break a row."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def first_few(items: list[str], limit: int) -> list[str]:
    """Return the first `limit` items, followed by "..." if there are more."""
    return [*items[:limit], "..."] if len(items) > limit else items


def shorten_path(path: str, width: int) -> str:
    """Drop whole folders from the start of a path until it fits: .../cluster/_kmeans.py:700"""
    if len(path) <= width:
        return path
    end = path[len(path) - width + 3 :]
    return "..." + end[max(end.find("/"), 0) :]


def inert_cell(text: str) -> str:
    """Return the text as a CSV cell that no spreadsheet runs as a formula."""
    text = printable(text)
    is_formula = text.lstrip().startswith(_STARTS_A_FORMULA) and text != "-"
    return f"'{text}" if is_formula else text


def split_at_commas(text: str) -> list[str]:
    return [word.strip() for word in re.split(_COMMA_OUTSIDE_BRACKETS, text)]


def words_in(texts: Iterable[str], choices: Collection[str] = (), keep_case: bool = False) -> tuple[str, ...]:
    """Return the distinct words of comma-separated lists.

    Raises ValueError for a word that is empty, or not among the choices if there are any.
    """
    words = []
    for text in texts:
        words += split_at_commas(text if keep_case else text.lower())
    for word in words:
        if choices and word not in choices:
            raise ValueError(f"{word!r} is not one of {', '.join(choices)}")
        if not word:
            raise ValueError("it is empty")
    return tuple(dict.fromkeys(words))
