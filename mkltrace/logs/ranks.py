"""The rank tags that launchers put before a line.

Some look just like other things: `3: ` is also ctest's test number, `[4242] ` a process id, and `host 3: ` has the
form of `step 3: `. So what a tag means depends on what else its source has shown.
"""

from functools import lru_cache
from typing import NamedTuple

from mkltrace.patterns import regex

CTEST_KEYWORD = b"Test command: "  # `ctest -V` prints this before each test
_SMALL_RANKS = 1000  # any job has ranks below this, and few process ids are

_PIECES = {
    b"stamp": rb"(?: \d{4}-\d\d-\d\d [T ] [\d:.,]+ (?: Z | [-+][\d:]+ )? [ ]+ | \[? \d\d:\d\d:[\d.]+ \]? [ ]+ )",
    b"host": rb"[A-Za-z][A-Za-z_-]* (?: \d\d | \d? \. [a-z] ) [\w.-]*",  # nid001234, x1000c0s0b0n0, node.example
    b"brackets": rb"(?: \[ [\w,.:@-]+ \] )*",
}

_LABEL = regex(
    rb"""  # Slurm: 17:   PALS: nid001234 17:
    (?: ^ | ["\r] ) %(stamp)s? [ ]*
    (?: (?P<host> %(host)s ) [ ] | (?P<word> [A-Za-z][\w-]* ) [ ] )?
    (?P<rank> \d{1,7} ) : [ ]
    """
    % _PIECES
)
_BRACKETED = regex(
    rb"""
      \[ (?: [\w.@-]+ , )? (?P<open_mpi> \d{1,7} ) \]                  # [1,3]<stdout>:   [job@1,3]<stdout>:
      (?= (?: \[ [^\]]* \] )? (?: < | \\u00[03]c ) )                  # JSON escapes the <, and a tag has 0 for 3
    | <stdout [ ] rank=" (?P<xml> \d{1,7} ) ">                          # Open MPI's XML
    | \[ (?: default | rank ) (?P<torchrun> \d{1,7} ) \] :             # [default3]:
    | (?: (?P<attached> (?<= \w ) ) | (?P<after_word> (?<= [a-z]{2} [ ] ) ) )?  # app[4242]   Epoch [3]
      \[ (?P<bare> \d{1,7} ) \] (?= [ \[] )                           # Intel MPI: [3]
    """,
)

# The whole of what a launcher or a CI runner adds, as opposed to the program's own output. It may be empty.
ADDED_PREFIX = (
    rb"""(?x:
    (?: %(stamp)s | \[ \w{3} [ ] \w{3} [ ] [\d :]+ \] (?= [\[<] ) )?  # [Fri Dec 25 01:56:43 2026]
    (?: [ ]* (?: %(host)s [ ] )? \d+ : [ ]                            # 17:
      | \[ \d+ \] [ ]                                                # [3]
      | \[ (?: default | rank ) \d+ \] : [ ]?                        # [default3]:
      | %(brackets)s <stdout>: [ ]?                                  # [1,5][node7:4242]<stdout>:
    )?
)"""
    % _PIECES
)
_ADDED_PREFIX = regex(ADDED_PREFIX)
_CTEST = regex(rb"(?: ^ | [ ] ) \d+ : [ ] Test [ ] command: [ ]")


class _Candidates(NamedTuple):
    """What a prefix holds that may be a rank."""

    label: int | None = None  # the 3 of `3: `, or of `nid001234 3: `
    word: bytes | None = None  # before that label, if it may be the program's: `step 3: `, `Epoch [3] `
    has_host: bool = False
    bracketed: int | None = None
    may_be_process_id: bool = False


class RankReader:
    """For one source."""

    def __init__(self) -> None:
        self._is_ctest = False
        self._has_small_rank = False
        self._proven_labels: set[tuple[bytes, int | None]] = set()

    def note_line(self, line: bytes) -> None:
        if CTEST_KEYWORD in line and _CTEST.search(line):
            self._is_ctest = True

    def note_banner(self, prefix: bytes) -> None:
        """Each rank prints a banner, and no step of a loop does but the first."""
        found = _candidates_in(prefix)
        if found.word:
            self._proven_labels.add((found.word, found.label))

    def note_tags(self, tags: list[bytes]) -> None:
        """Look ahead, so that the high ranks of a large job count though their lines come first."""
        for tag in tags:
            self._note_small_rank(_candidates_in(tag))

    def rank_in(self, prefix: bytes) -> int | None:
        """The rank in the text before a call."""
        if not prefix:
            return None
        found = _candidates_in(prefix)
        if self._has_rank_label(found):
            return found.label
        self._note_small_rank(found)
        if found.may_be_process_id and not self._has_small_rank:
            return None
        return found.bracketed

    def _note_small_rank(self, found: _Candidates) -> None:
        if found.bracketed is not None and found.bracketed < _SMALL_RANKS:
            self._has_small_rank = True

    def _has_rank_label(self, found: _Candidates) -> bool:
        if found.word:
            return (found.word, found.label) in self._proven_labels
        return found.label is not None and (found.has_host or not self._is_ctest)


def added_prefix_of(line: bytes) -> bytes:
    added = _ADDED_PREFIX.match(line)
    return added[0] if added else b""


@lru_cache(maxsize=1 << 16)
def _candidates_in(prefix: bytes) -> _Candidates:
    found = _Candidates()
    if b": " in prefix and (label := _LABEL.search(prefix)):
        found = _Candidates(int(label["rank"]), label["word"], has_host=bool(label["host"]))
    if b"]" not in prefix and b"rank=" not in prefix:
        return found

    for tag in _BRACKETED.finditer(prefix):  # the last one counts: another rank's unfinished line may precede it
        is_first = found.bracketed is None
        if is_first and tag["attached"] is not None:
            continue
        if is_first and tag["after_word"] is not None:
            if found.label is None:
                found = _Candidates(int(tag["bare"]), word=b"[]")
            continue
        rank = tag["open_mpi"] or tag["xml"] or tag["torchrun"] or tag["bare"]
        found = found._replace(bracketed=int(rank), may_be_process_id=bool(tag["bare"]))
    return found
