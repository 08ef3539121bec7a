"""Parse comma-separated lists, which the command line and the Python API write alike."""

import re
from collections.abc import Collection, Iterable

_COMMA_OUTSIDE_BRACKETS = r",(?![^\[]*\])"  # gemm[half,float] is one name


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
