"""The lines with which a program says where it is."""

import re

from mkltrace import dialects
from mkltrace.dialects.base import PHASE, Marker
from mkltrace.scanner.tags import ADDED_PREFIX, read_rank

KEYWORD = b"MKLTRACE_"
# Not after a word, as in a sentence or in the `echo` that a shell traces.
LINE_PATTERN = rb"(?<![a-z] )(?<![a-z] ['\"])MKLTRACE_(?:BEGIN|END)\b"
MAX_NAME = 200

_MARKER = re.compile(
    rb"(?=" + LINE_PATTERN + rb")MKLTRACE_(BEGIN|END)(?:[ \t]+(.*?))?(?:\r.*|(?:\\r)?\\n.*|&#010;.*|MKL_VERBOSE .*)?$"
)
_ADDED = re.compile(ADDED_PREFIX)


def read_marker(line: bytes, phase: re.Pattern[str] | None) -> Marker | None:
    if KEYWORD in line and (marker := _MARKER.search(line)):
        name = (marker[2] or b"").decode(errors="backslashreplace")
        return Marker(marker[1].decode(), name.strip()[:MAX_NAME], read_rank(line[: marker.start()]))
    if phase is None or re.search(dialects.LINE_PATTERN, line):
        return None
    added = _ADDED.match(line)
    prefix = added[0] if added else b""
    for text in dict.fromkeys((line[len(prefix) :], line)):
        if found := phase.search(text.decode(errors="backslashreplace")):
            name = (found[1] if phase.groups else found[0]) or ""
            return Marker(PHASE, name.strip()[:MAX_NAME], read_rank(prefix))
    return None
