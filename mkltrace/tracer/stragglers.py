"""Find the processes that a traced program has left running, by the variables that they inherited."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mkltrace.tracer.frames import readable

_EXEC_PAUSES_S = (0.001, 0.004, 0.02)


def stragglers(folder_path: str) -> Iterator[str]:
    """Yields such as "python, process 4711" for each that writes, or may come to write, to that folder."""
    own_user = os.getuid()
    for process in os.scandir("/proc"):
        with suppress(OSError):  # it has just ended
            is_candidate = process.name.isdecimal() and process.stat().st_uid == own_user
            if is_candidate and os.fsencode(folder_path) in _environment_of(Path(process)):
                name = os.fsdecode(Path(process, "comm").read_bytes()).strip()
                yield f"{readable(name)}, process {process.name}"


def _environment_of(process: Path) -> bytes:
    """It is empty for a moment during an exec. So it is for good in zombies and kernel threads, which have no `exe`."""
    for pause_s in _EXEC_PAUSES_S:
        environment = (process / "environ").read_bytes()
        if environment or not (process / "exe").exists():
            return environment
        time.sleep(pause_s)
    return (process / "environ").read_bytes()
