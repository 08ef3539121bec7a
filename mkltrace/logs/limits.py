"""The limits on what a pass keeps of its logs. They lie far above any real job, and docs/reference.md lists them.

What can be pooled has its limit where it is kept: shapes, regions, messages. These cannot, so the input is refused.
"""

from mkltrace.errors import Error
from mkltrace.files.content import MAX_SAVED_SIZE
from mkltrace.model.batch import Batch
from mkltrace.model.options import MAX_SHAPES

MAX_RANKS = 1_000_000
# These grow with --max-shapes.
MAX_CONTEXTS = 2_000_000
MAX_TALLIES = 10_000_000
MAX_SIZE_OF_SHAPES = 500 * 10**6  # bytes of their lines


class Limits:
    def __init__(self, max_shapes: int) -> None:
        self._max_shapes = max(max_shapes, MAX_SHAPES)
        self.max_saved_size = self._scaled(MAX_SAVED_SIZE)
        self._ranks: set[int | None] = {None}

    def check(self, batch: Batch, size_of_shapes: int) -> None:
        """Raise Error if the pass has gone beyond a limit with this batch."""
        self._ranks.update(batch.ranks)
        if len(self._ranks) - 1 > MAX_RANKS:
            raise Error(f"{batch.source}: more than {MAX_RANKS:,} ranks: are the numbers before its lines no ranks?")
        for count, limit, what in (
            (batch.catalog.context_count, MAX_CONTEXTS, "combinations of thread, process, site and region"),
            (len(batch.catalog), MAX_TALLIES, "combinations of a shape with a thread, process, site or region"),
            (size_of_shapes, MAX_SIZE_OF_SHAPES, "bytes of distinct calls"),
        ):
            if count > self._scaled(limit):
                raise Error(f"{batch.source}: more than {self._scaled(limit):,} {what}: raise --max-shapes")

    def _scaled(self, limit: int) -> int:
        return limit * self._max_shapes // MAX_SHAPES
