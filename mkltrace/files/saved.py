"""Tell a saved profile or baseline from a log."""

from mkltrace.files.lookahead import Lookahead
from mkltrace.patterns import regex

_MAX_FIRST_LINE = 1 << 16

_STARTS_LIKE_A_PROFILE = regex(rb""" \s* \{ \s* (
      "schema" \s* : \s* \d                        # as we write it
    | "banners" \s* : \s* \[                       # a profile with sorted keys
    | "complete" \s* : \s* \w+ \s* , \s* "kind"    # a baseline with sorted keys
)""")
_OBJECT_AND_MORE = regex(rb"\s* \{ .* \} \s* \n \s* \S")  # a program's own JSON on its first line


def holds_a_profile(data: Lookahead) -> bool:
    """Whether this is our JSON, and not a notebook or a program's own JSON."""
    if not data.peek_at_hand(64).lstrip().startswith(b"{"):  # a live log is not kept waiting for more
        return False
    if not _STARTS_LIKE_A_PROFILE.match(data.peek(64)):
        return False
    return not _OBJECT_AND_MORE.match(data.peek(_MAX_FIRST_LINE))
