"""Read the rank tags that launchers put before a line.

Some look just like other things: `3: ` is also ctest's test number, `[4242] ` a process id, and `host 3: ` has the
form of `step 3: `. So what a tag means depends on what else its source has shown. `process_ids.py` decides on
the second kind.
"""

from functools import lru_cache
from typing import NamedTuple

from mkltrace.logs.limits import MAX_RANKS
from mkltrace.patterns import regex

CTEST_KEYWORD = b"Test command: "  # `ctest -V` prints this before each test
NEVER = 2**62  # as the number of a line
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
_START_OF_A_KEYWORD = regex(rb"(?: onednn | dnnl | mkldnn ) \Z  # the scanner's tag runs up to _verbose")
_CTEST = regex(rb"(?: ^ | [ ] ) \d+ : [ ] Test [ ] command: [ ]")


class _PossibleRanks(NamedTuple):
    """The numbers in the text before a call that may be its rank."""

    label: int | None = None  # as Slurm puts it at the start: `17: `
    has_host: bool = False
    bracketed: int | None = None
    is_bare: bool = False  # the brackets hold just a number, as they would a process id
    after_word: tuple[bytes, int] | None = None  # a word and a number at its end, as in `step 3: ` or `Epoch [3] `


class RankReader:
    """Decides which tags of one source are ranks. What a line shows holds from that line on, wherever a chunk ends."""

    def __init__(self) -> None:
        self.last_change = 0  # the line from which all tags mean what they do now
        self.first_banner_of_a_small_rank = NEVER
        self._ctest_from = NEVER
        self._proven_from: dict[tuple[bytes, int], int] = {}

    def note_line(self, text: bytes, line: int) -> None:
        if self._ctest_from == NEVER and CTEST_KEYWORD in text and _CTEST.search(text):
            self._ctest_from = self.last_change = line

    def note_banner(self, prefix: bytes, line: int) -> None:
        """Accept a tag such as `login 3: ` as a rank, because a banner follows it.

        Each rank prints a banner, while of a loop's steps (`step 3: `) only the first does.
        """
        after_word = _possible_ranks_in(prefix).after_word
        if after_word and after_word not in self._proven_from and len(self._proven_from) < MAX_RANKS:
            self._proven_from[after_word] = line
            self.last_change = max(self.last_change, line)
        if is_small(self.rank_in(prefix, line)):
            self.first_banner_of_a_small_rank = min(self.first_banner_of_a_small_rank, line)

    def rank_in(self, prefix: bytes, line: int) -> int | None:
        """Return the rank in the text before a call, or None. It is negated if it may as well be a process id."""
        if not prefix:
            return None
        found = _possible_ranks_in(prefix)
        label = found.label if line < self._ctest_from else None
        if found.has_host:
            return found.label
        if label is not None and (is_small(label) or is_small(found.bracketed)):
            return label
        if found.bracketed is not None and (found.bracketed < _SMALL_RANKS or not found.is_bare):
            return found.bracketed
        if found.after_word and line >= self._proven_from.get(found.after_word, NEVER):
            _, rank = found.after_word
            return rank
        large_number = label or found.bracketed
        return -large_number if large_number else None


def is_small(rank: int | None) -> bool:
    return rank is not None and 0 <= rank < _SMALL_RANKS


def added_prefix_of(line: bytes) -> bytes:
    added = _ADDED_PREFIX.match(line)
    return added[0] if added else b""


@lru_cache(maxsize=1 << 16)
def _possible_ranks_in(prefix: bytes) -> _PossibleRanks:
    prefix = _START_OF_A_KEYWORD.sub(b"", prefix)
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
