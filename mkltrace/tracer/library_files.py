"""How a profile records a library's file, so that replay can find it again.

To load a file is to run its code, and a profile may come from anyone. So each file has a seal, which proves to the
user who made the profile, and to nobody else, that a program of theirs has had that file loaded.
"""

import os
from functools import lru_cache
from typing import NamedTuple

from mkltrace.files.paths import status_of
from mkltrace.tracer.elf import ElfFile
from mkltrace.tracer.frames import readable
from mkltrace.tracer.redaction import private_digest

_SEAL_BYTES = 12


class RecordedFile(NamedTuple):
    name: str | None = None  # its real path, with ~ for the home folder, which mostly has the user's name
    build: str | None = None
    seal: str | None = None

    @property
    def path(self) -> str:
        name = self.name or ""
        return os.path.expanduser(name) if name.startswith("~/") else name

    @property
    def is_sealed(self) -> bool:
        return self.seal is not None and self.seal == _seal_of(self.path)


def record(path: str) -> RecordedFile:
    status = status_of(path)
    return _record(os.path.realpath(path), status and (status.st_ino, status.st_ctime_ns))


@lru_cache(maxsize=256)  # each thread of a program names its libraries anew
def _record(path: str, _state_of_the_file: object) -> RecordedFile:
    home = os.path.realpath(os.path.expanduser("~"))
    name = "~" + path.removeprefix(home) if path.startswith(home + os.sep) else path
    return RecordedFile(readable(name), ElfFile(path).build, _seal_of(path))


def _seal_of(path: str) -> str | None:
    """Return the seal of a file. It covers the owner, as another user may put a file where a deleted one was."""
    if not os.path.isfile(path):
        return None
    return private_digest(f"{os.stat(path).st_uid}\0{os.path.realpath(path)}", _SEAL_BYTES)
