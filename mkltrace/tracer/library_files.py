"""How a profile records a library's file, so that replay can find it again.

To load a file is to run its code, and a profile may come from anyone. So each file has a seal, which proves to the
user who made the profile, and to nobody else, that a program of theirs has had that file loaded.
"""

import os
from contextlib import suppress

from mkltrace.tracer.elf import ElfFile
from mkltrace.tracer.frames import readable
from mkltrace.tracer.redaction import private_digest

_SEAL_BYTES = 12


def stored_path(path: str) -> str:
    """Return the real path, with ~ for the home folder, which mostly has the user's name."""
    real_path, home = os.path.realpath(path), os.path.realpath(os.path.expanduser("~"))
    return readable("~" + real_path.removeprefix(home) if real_path.startswith(home + os.sep) else real_path)


def build_of(path: str) -> str | None:
    return ElfFile(path).build if os.path.isfile(path) else None  # to open a pipe would block


def seal_of(path: str) -> str | None:
    """Return the seal of a file. It covers the owner, as another user may put a file where a deleted one was."""
    with suppress(OSError, ValueError):
        return private_digest(f"{os.stat(path).st_uid}\0{os.path.realpath(path)}", _SEAL_BYTES)
    return None
