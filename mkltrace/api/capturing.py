"""mkltrace.capture."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mkltrace.api.profiles import Profile
from mkltrace.api.selecting import Known, MarkedRegions
from mkltrace.errors import Error
from mkltrace.files.sources import Hooks, Source
from mkltrace.ingest import ingest_sources
from mkltrace.model.options import IngestOptions
from mkltrace.tracing.capture import capturing

_NAME = "<capture>"


@contextmanager
def capture() -> Iterator[Profile]:
    """Trace the MKL calls of a block, and of the processes that it starts.

    The profile that it yields is filled in when the block ends. Raises Error then if older processes did the work.
    """
    trace = Profile()
    trace._filled = None
    problems: set[str] = set()

    def fill_in(blocks: Iterable[bytes], unseen_pids: list[int]) -> None:
        marked = MarkedRegions()
        source = Source(_NAME, blocks, is_live_output=True, may_block=False)
        profile = ingest_sources([source], IngestOptions(), Hooks(), consumers=[marked.collect])
        if unseen_pids:
            problems.add(_describe_unseen(unseen_pids))
        profile.problems |= problems
        trace._filled = profile
        trace._known = Known.of(profile, marked.names)

    with capturing(fill_in):
        yield trace
    if problems:  # not reached if the block raised, as its own error matters more
        raise Error(min(problems))


def _describe_unseen(pids: list[int]) -> str:
    return (
        f"{_NAME}: process {pids[0]} was started before the block and worked during it, so its calls are missing: "
        "start the workers inside the block, or use `mkltrace run`"
    )
