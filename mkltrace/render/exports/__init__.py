"""Consumers that write every call as it passes, in flat memory."""

from collections.abc import Iterable
from typing import Protocol

from mkltrace.model.batch import Batch
from mkltrace.model.profile import Profile


class Exporter(Protocol):
    def consume(self, batches: Iterable[Batch]) -> None: ...

    def finish(self, profile: Profile, notes: list[str]) -> None:
        """Close the export. The notes say what it lacks, and belong in it if its format has room."""
