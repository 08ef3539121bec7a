"""A Jupyter notebook is a log only in its outputs. The source of a cell may quote a call or print a marker."""

import re
from collections.abc import Iterable, Iterator

from mkltrace.errors import InputError
from mkltrace.patterns import regex

_START = regex(
    rb"""  # Jupyter, Colab and Kaggle order the keys each in their own way
    \s* \{ \s*
    (?: "cells" | "nbformat" | "nbformat_minor" | "metadata" (?s: .* ) "(?: kernelspec | language_info )" ) \s* :
    """
)
_STRING = rb'" [^"\\]* (?: \\. [^"\\]* )* "'
_SOURCE = regex(rb'(?<! \\ ) "source" \s* : \s* (?: %s | \[ (?: \s* %s \s* ,? )* )' % (_STRING, _STRING))


def is_notebook(head: bytes) -> bool:
    return head.lstrip().startswith(b"{") and bool(_START.match(head))


def without_cell_sources(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """It is read whole, as Jupyter does."""
    read: list[bytes] = []
    try:
        read.extend(blocks)
    except InputError:
        yield _SOURCE.sub(_newlines_of, b"".join(read))
        raise
    yield _SOURCE.sub(_newlines_of, b"".join(read))


def _newlines_of(source: re.Match[bytes]) -> bytes:
    """So that the other lines keep their numbers."""
    return b"\n" * source[0].count(b"\n")
