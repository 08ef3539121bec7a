"""The rank tags that MPI launchers and Slurm put before a line. Twin: read_rank in plain.h."""

import re

_SLURM = re.compile(rb" *(\d{1,7}): ")
# Intel MPI, MPICH and Open MPI; Open MPI's XML mode.
_MPI = re.compile(rb'\[(?:\d{1,7},)?(\d{1,7})\](?=[ <\[])|<stdout rank="(\d{1,7})(?!\d)')

# The whole of what a launcher or a CI runner adds, as opposed to the program's own output.
ADDED_PREFIX = (
    rb"(?:\d{4}-\d\d-\d\d[T ][\d:.]+Z? |\[\w{3} \w{3} [\d :]+\](?=[\[<]))?"
    rb"(?: *\d+: |\[\d+\] |(?:\[[\w,.:-]+\])*<stdout>: ?)?"
)


def read_rank(prefix: bytes) -> int | None:
    """The rank in the text before a call. The last tag counts: another rank's unfinished line may precede it."""
    if not prefix:
        return None
    if slurm := _SLURM.match(prefix):
        return int(slurm[1])
    tags = _MPI.findall(prefix)
    return int(b"".join(tags[-1])) if tags else None
