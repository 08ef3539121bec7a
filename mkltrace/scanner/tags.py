"""The rank tags that MPI launchers and Slurm put before a line. Twin: read_rank in plain.h."""

import re

_RANK = re.compile(
    rb"^ *(\d{1,7}): "  # srun --label
    rb"|\[(?:\d{1,7},)?(\d{1,7})\][ <\[]"  # Intel MPI, MPICH, Open MPI
    rb'|<stdout rank="(\d{1,7})(?!\d)'  # Open MPI's XML mode
)

# The whole of what a launcher or a CI runner adds, as opposed to the program's own output.
ADDED_PREFIX = (
    rb"(?:\d{4}-\d\d-\d\d[T ][\d:.]+Z? |\[\w{3} \w{3} [\d :]+\](?=[\[<]))?"
    rb"(?: *\d+: |\[\d+\] |(?:\[[\w,.:-]+\])*<stdout>: ?)?"
)


def read_rank(prefix: bytes) -> int | None:
    """Return the rank in the first tag of the text that precedes a call."""
    tag = _RANK.search(prefix)
    return int(tag[tag.lastindex or 0]) if tag else None
