"""The lines with which a program says where it is: region markers, and the lines of --phase."""

import re

from mkltrace.logs import dialects
from mkltrace.logs.ranks import added_prefix_of, read_rank
from mkltrace.model.events import Marker
from mkltrace.patterns import regex
from mkltrace.text import decoded

KEYWORD = b"MKLTRACE_"
LINE_PATTERN = rb"""(?x:
    (?<! [a-z] [ ] ) (?<! [a-z] [ ] ['"] )  # not after a word, as in a sentence or the `echo` that a shell traces
    MKLTRACE_ (?: BEGIN | END ) \b
)"""
MAX_NAME = 200

_MARKER = regex(
    rb"""  # MKLTRACE_BEGIN fock build
    (?P<keyword> %s ) (?: [ \t]+ (?P<name> .*? ) )?
    (?:  # a name ends with its line, however that is written
        \r .* | (?:\\r)? \\n .* | &\#010; .* | MKL_VERBOSE [ ] .*
    )? $
    """
    % LINE_PATTERN,
)


def read_region_marker(line: bytes) -> Marker | None:
    marker = _MARKER.search(line) if KEYWORD in line else None
    if not marker:
        return None
    name = _tidy(decoded(marker["name"] or b""))
    rank = read_rank(line[: marker.start()])
    return Marker("begin" if marker["keyword"].endswith(b"BEGIN") else "end", name, rank)


def read_phase(line: bytes, phase: re.Pattern[str]) -> Marker | None:
    """The user's pattern may be meant for the line with or without what a launcher put before it."""
    if re.search(dialects.LINE_PATTERN, line):
        return None
    prefix = added_prefix_of(line)
    found = phase.search(decoded(line.removeprefix(prefix)))
    if not found and prefix:
        found = phase.search(decoded(line))
    if not found:
        return None
    name = found[1] if phase.groups else found[0]
    return Marker("phase", _tidy(name or ""), read_rank(prefix))


def _tidy(name: str) -> str:
    return name.strip()[:MAX_NAME]
