"""Read the rank tags that launchers put before a line.

Some look just like other things: `3: ` is also ctest's test number, `[4242] ` a process id, and `host 3: ` has the
form of `step 3: `. So what a tag means depends on what else its source has shown.
"""

from functools import lru_cache
from typing import NamedTuple

from mkltrace.patterns import regex

CTEST_KEYWORD = b"Test command: "  # `ctest -V` prints this before each test
_SMALL_RANKS = 1000  # any job has ranks below this, and few process ids are

_PIECES = {
    b"stamp": rb"""(?:
        \[? (?: \d{4}-\d\d-\d\d [T ] | [A-Z][a-z]{2} [ ]+ \d+ [ ] )?  # 2026-12-25T   Dec 25
        \d\d:\d\d: [\d.,]+ (?: Z | [-+][\d:]+ )? \]? [ ]+             # 01:56:43.1Z
    )""",
    b"host": rb"[A-Za-z][A-Za-z_-]* (?: \d{3} | \d* \. [a-z] ) [\w.-]*",  # nid001234, x1000c0s0b0n0, node.example
    b"brackets": rb"(?: \[ [\w,.:@-]+ \] )*",
}

_FIRST_LABEL = regex(
    rb"""  # Slurm: 17:   PALS: nid001234 17:
    (?: ^ | ["\r] ) %(stamp)s? [ ]* (?: (?P<host> %(host)s ) [ ] )? (?P<rank> \d{1,7} ) : [ ]
    """
    % _PIECES
)
_LAST_TAG = regex(
    rb"""  # whatever precedes it: login 3:   app-1 | 3:   pod solver [3]
    (?P<word> [A-Za-z]{0,80} ) \s (?: (?P<label> \d{1,7} ) : | \[ (?P<bracketed> \d{1,7} ) \] ) [ ] \Z
    """
)
_BRACKETED = regex(
    rb"""
      \[ (?: [\w.@-]+ , )? (?P<open_mpi> \d{1,7} ) \]                  # [1,3]<stdout>:   [job@1,3]<stdout>:
      (?= (?: \[ [^\]]* \] )? (?: < | \\u00[03]c ) )                  # JSON escapes the <, and a tag has 0 for 3
    | <stdout [ ] rank=" (?P<xml> \d{1,7} ) ">                          # Open MPI's XML
    | \[ (?: default | rank ) (?P<torchrun> \d{1,7} ) \] :             # [default3]:
    | (?P<after_word> (?<= \w ) | (?<= [a-z]{2} [ ] ) )?              # app[4242]   Epoch [3]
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


class _PossibleRanks(NamedTuple):
    """The numbers in the text before a call that may be its rank."""

    label: int | None = None  # as Slurm puts it at the start: `17: `
    has_host: bool = False
    bracketed: int | None = None
    is_bare: bool = False  # the brackets hold just a number, as they would a process id
    after_word: tuple[bytes, int] | None = None  # a word and a number at its end, as in `step 3: ` or `Epoch [3] `

    @property
    def has_small_rank(self) -> bool:
        return any(rank is not None and rank < _SMALL_RANKS for rank in (self.label, self.bracketed))


class RankReader:
    """Decides which tags of one source are ranks."""

    def __init__(self) -> None:
        self._is_ctest = False
        self._has_small_rank = False
        self._proven: set[tuple[bytes, int]] = set()

    def note_line(self, line: bytes) -> None:
        if CTEST_KEYWORD in line and _CTEST.search(line):
            self._is_ctest = True

    def note_banner(self, prefix: bytes) -> None:
        """Accept a tag such as `login 3: ` as a rank, because a banner follows it.

        Each rank prints a banner, while of a loop's steps (`step 3: `) only the first does.
        """
        if after_word := _possible_ranks_in(prefix).after_word:
            self._proven.add(after_word)

    def note_tags(self, tags: list[bytes]) -> None:
        """Look at all tags of a chunk first, so that a large job's high ranks count even if their lines come first."""
        if not self._has_small_rank:
            self._has_small_rank = any(_possible_ranks_in(tag).has_small_rank for tag in tags if tag)

    def rank_in(self, prefix: bytes) -> int | None:
        """Return the rank in the text before a call, or None."""
        if not prefix:
            return None
        found = _possible_ranks_in(prefix)
        self._has_small_rank = self._has_small_rank or found.has_small_rank
        if found.has_host:
            return found.label
        if found.label is not None and self._has_small_rank and not self._is_ctest:
            return found.label
        if found.bracketed is not None and (self._has_small_rank or not found.is_bare):
            return found.bracketed
        if found.after_word and found.after_word in self._proven:
            _, rank = found.after_word
            return rank
        return None


def added_prefix_of(line: bytes) -> bytes:
    added = _ADDED_PREFIX.match(line)
    return added[0] if added else b""


@lru_cache(maxsize=1 << 16)
def _possible_ranks_in(prefix: bytes) -> _PossibleRanks:
    found = _PossibleRanks()
    first_label = _FIRST_LABEL.search(prefix) if b": " in prefix else None
    if first_label:
        found = _PossibleRanks(int(first_label["rank"]), has_host=bool(first_label["host"]))
    is_only_that = first_label and first_label.end() == len(prefix)
    if not is_only_that and (last := _LAST_TAG.search(prefix)):
        found = found._replace(after_word=(last["word"], int(last["label"] or last["bracketed"])))
    if b"]" not in prefix and b"rank=" not in prefix:
        return found

    for tag in _BRACKETED.finditer(prefix):  # the last one counts: another rank's unfinished line may precede it
        if tag["after_word"] is not None and found.bracketed is None:
            continue
        rank = tag["open_mpi"] or tag["xml"] or tag["torchrun"] or tag["bare"]
        found = found._replace(bracketed=int(rank), is_bare=bool(tag["bare"]))
    return found
