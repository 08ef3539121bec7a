"""Tell our own JSON from a log, whatever the order of its keys.

A log may start with JSON too: a notebook, JSON lines, or the settings that a program prints first.
"""

from collections.abc import Iterable

from mkltrace.files.lookahead import Lookahead
from mkltrace.patterns import regex

_MAX_HEAD = 1 << 22
_SMALL_HEAD = 1 << 12  # up to here a pipe is asked for no more than it has

_PROFILE_AS_WE_WRITE_IT = regex(rb""" \{ \n [ ]{2} "schema": [ ] \d+ , \n [ ]{2} "kind": [ ] "profile", \n """)
_CONFLICT = b"<<<<<<<"
_MAY_OPEN_AN_OBJECT = regex(rb""" \s* (?: <{7} | \{ \s* (?: ["<] | \Z ) ) """)
_OBJECT_ON_ONE_LINE = regex(rb"\s* \{ .* \} [ \t\r]* \n")
_INDENTED_OBJECT = regex(rb"""(?s) \s* \{ \r?\n [ \t] .*? \n \} """)
_LINE_THAT_IS_NO_JSON = regex(rb""" \n [^\s"{}\[\],<=>|\d-] """)  # nor a conflict marker

_AS_WE_START = regex(rb""" \s* \{ \s* "schema" \s* : \s* \d """)
_SCHEMA = regex(rb""" "schema" \s* : \s* \d """)
_KIND = regex(rb""" "kind" \s* : \s* "(?P<kind> profile | baseline | diff | advise | replay )" """)
_LIST_OF_ROUTINES = regex(rb""" "(?: shapes | routines | slowest | slowest_rest | changes )" \s* : \s* \[ \s* \{ """)
_LIBRARY = regex(rb""" "library" \s* : \s* " """)
_NOTEBOOK_CELL = regex(rb""" (?<! \\ ) "cell_type" \s* : """)


def holds_a_profile(data: Lookahead) -> bool:
    """Return whether this is JSON that we wrote. Loading tells whether it is sound."""
    start = data.peek_at_hand(64).lstrip()
    if not start.startswith((b"{", _CONFLICT)):  # a live log is not kept waiting for more
        return False
    if _PROFILE_AS_WE_WRITE_IT.match(start):  # to search all of it would take longer than to load it
        return True
    text, is_one_line = _first_object(data)
    if _NOTEBOOK_CELL.search(text):
        return False
    if _SCHEMA.search(text) and _KIND.search(text):
        return not (is_one_line and _more_follows(data, text))
    # The file may be cut short, or those two keys may lie beyond a long list.
    looks_like_ours = _AS_WE_START.match(text) or (_LIST_OF_ROUTINES.search(text) and _LIBRARY.search(text))
    return bool(looks_like_ours) and not _more_follows(data, text)


def kind_of(blocks: Iterable[bytes]) -> str:
    """Return the `kind` of our JSON without loading it. As we write it, the first block tells."""
    rest = iter(blocks)
    head = next(rest, b"")
    found = _KIND.search(head) or _KIND.search(head + b"".join(rest))
    return found["kind"].decode() if found else "profile"


def _first_object(data: Lookahead) -> tuple[bytes, bool]:
    """Return the text of the first object, or the start of a long one, and whether it is all on one line."""
    while True:
        head = data.peek_at_hand(_MAX_HEAD)
        if not _MAY_OPEN_AN_OBJECT.match(head):
            return b"", False
        if line := _OBJECT_ON_ONE_LINE.match(head):
            return line[0], True
        if end := _INDENTED_OBJECT.match(head) or _LINE_THAT_IS_NO_JSON.search(head):
            return head[: end.end()], False
        wanted = len(head) + 1 if len(head) < _SMALL_HEAD else 2 * len(head)
        if len(head) == _MAX_HEAD or len(data.peek(wanted)) == len(head):
            return head, False


def _more_follows(data: Lookahead, text: bytes) -> bool:
    if len(text) == _MAX_HEAD:  # the object itself goes on
        return False
    return bool(data.peek(len(text) + 64)[len(text) :].strip())
