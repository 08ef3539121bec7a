"""The rank tags that MPI launchers and Slurm put before a line. Twin: read_rank in scanner/c/regular.h."""

from mkltrace.patterns import regex

_SLURM_TAG = regex(rb"[ ]* (?P<rank> \d{1,7} ) : [ ]  # 17:")
_MPI_TAG = regex(
    rb"""
      \[ (?: \d{1,7} , )? (?P<rank> \d{1,7} ) \] (?= [ <\[] )  # Intel MPI: [3]   Open MPI: [1,3]<stdout>:
    | <stdout [ ] rank=" (?P<xml_rank> \d{1,7} ) (?! \d )      # Open MPI's XML
    """,
)

# The whole of what a launcher or a CI runner adds, as opposed to the program's own output. It may be empty.
ADDED_PREFIX = rb"""(?x:
    (?:
        \d{4}-\d\d-\d\d [T ] [\d:.]+ Z? [ ]                # 2026-12-25T01:56:43.1Z
      | \[ \w{3} [ ] \w{3} [ ] [\d :]+ \] (?= [\[<] )      # [Fri Dec 25 01:56:43 2026]
    )?
    (?:
        [ ]* \d+ : [ ]                                     # 17:
      | \[ \d+ \] [ ]                                      # [3]
      | (?: \[ [\w,.:-]+ \] )* <stdout>: [ ]?              # [1,5][node7:4242]<stdout>:
    )?
)"""
_ADDED_PREFIX = regex(ADDED_PREFIX)


def read_rank(prefix: bytes) -> int | None:
    """The rank in the text before a call."""
    if not prefix:
        return None
    if slurm := _SLURM_TAG.match(prefix):
        return int(slurm["rank"])
    tags = list(_MPI_TAG.finditer(prefix))
    if not tags:
        return None
    last = tags[-1]  # another rank's unfinished line may precede it
    return int(last["rank"] or last["xml_rank"])


def added_prefix_of(line: bytes) -> bytes:
    added = _ADDED_PREFIX.match(line)
    return added[0] if added else b""
