"""Read markers: the lines with which a program begins or ends a region, and those that --phase matches."""

import re
from typing import Literal

from mkltrace.logs import dialects
from mkltrace.logs.dialects.base import Line
from mkltrace.model.events import Marker
from mkltrace.patterns import regex
from mkltrace.text import decoded

KEYWORD = b"MKLTRACE_"
MAX_NAME = 200
_STAMP_KEY = b"monotonic_ns="  # MKLTRACE_BEGIN solve monotonic_ns=1440210356218
_MAX_STAMP_DIGITS = 19

# After one of these, the keyword is only mentioned, in code or a sentence. Any other word may be a container's name.
_SPEAKING_WORDS = b"echo print printf puts write grep use uses using with the a an and or to by of is are as for"
_NOT_AFTER_A_SPEAKING_WORD = b"".join(rb"(?<! \b (?i: %s ) [ ] MKLTRACE_ )" % word for word in _SPEAKING_WORDS.split())
LINE_PATTERN = rb"""(?x: MKLTRACE_ (?<! ['"`] MKLTRACE_ ) %s (?: BEGIN | END ) \b )""" % _NOT_AFTER_A_SPEAKING_WORD

_MARKER = regex(
    rb"""  # MKLTRACE_BEGIN fock build      from a worker process: MKLTRACE_BEGIN@4242 fock build
    (?P<keyword> %s ) (?: @ (?P<process> \d{1,10} ) )? (?: [ \t]+ (?P<name> .* ) )? $
    """
    % LINE_PATTERN,
)
_MARKER_START = regex(LINE_PATTERN)


def starts_at(text: bytes, position: int) -> bool:
    return bool(_MARKER_START.match(text, position))


def read_region_marker(line: Line) -> Marker | None:
    marker = _MARKER.search(line.text) if KEYWORD in line.text else None
    return _marker_of(marker, line.rank) if marker else None


def marker_in(text: bytes, rank: int | None) -> Marker:
    """Return the marker in a text from the scanner. It has no time stamp, as the scanner has a column for those."""
    marker = _MARKER.match(text)
    assert marker
    return _marker_of(marker, rank)._replace(stamp_ns=None)


def _marker_of(marker: re.Match[bytes], rank: int | None) -> Marker:
    action: Literal["begin", "end"] = "begin" if marker["keyword"].endswith(b"BEGIN") else "end"
    name, stamp_ns = _name_and_stamp(marker["name"] or b"")
    process = int(marker["process"]) if marker["process"] else None
    return Marker(action, _tidy(decoded(name)), rank, process, stamp_ns=stamp_ns)


def read_phase(line: Line, phase: re.Pattern[str]) -> Marker | None:
    """Return a marker if --phase matches the line, with or without what a launcher put before it."""
    if re.search(dialects.LINE_PATTERN, line.text):
        return None
    found = phase.search(decoded(line.text.removeprefix(line.prefix)))
    if not found and line.prefix:
        found = phase.search(decoded(line.text))
    if not found:
        return None
    name = found[1] if phase.groups else found[0]
    return Marker("phase", _tidy(name or ""), line.rank)


def _name_and_stamp(text: bytes) -> tuple[bytes, int | None]:
    name, key, digits = text.rstrip().rpartition(_STAMP_KEY)
    has_stamp = key and digits.isdigit() and len(digits) <= _MAX_STAMP_DIGITS
    return (name, int(digits)) if has_stamp else (text, None)


def _tidy(name: str) -> str:
    return name.strip()[:MAX_NAME]
