"""mkltrace.capture."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from mkltrace.api.profiles import Profile
from mkltrace.files.sources import Hooks, file_source
from mkltrace.ingest import ingest_sources
from mkltrace.model.options import IngestOptions
from mkltrace.tracing.capture import loaded_copies, logging_to


@contextmanager
def capture() -> Iterator[Profile]:
    """Trace the MKL calls of a block. The profile that it yields is filled in when the block ends."""
    copies = loaded_copies()
    trace = Profile()
    with tempfile.TemporaryDirectory(prefix="mkltrace-") as folder:
        path = os.path.join(folder, "capture.log")
        try:
            with logging_to(path, copies):
                yield trace
        finally:
            hooks = Hooks()
            source = file_source(path, hooks)._replace(name="<capture>")
            trace._model = ingest_sources([source], IngestOptions(), hooks)
