"""Choose the inputs in a folder. Users keep a baseline beside their logs, and it is no part of the run."""

import os
from collections.abc import Iterable
from threading import Event

from mkltrace.errors import InputError
from mkltrace.files.blocks import read_file
from mkltrace.files.content import kind_of, open_content
from mkltrace.files.paths import expand

_FIRST_BYTES = 64


def input_files(paths: Iterable[str]) -> list[str]:
    """Return the files at these paths, without the baselines and results in a folder that holds anything else."""
    files = []
    for path in paths:
        found = expand([path])
        if len(found) > 1:
            found = [file for file in found if saved_kind(file) in (None, "profile")] or found
        files += found
    return files


def saved_kind(path: str) -> str | None:
    """Return the `kind` of a file of our JSON, and None for any other. Reading it later names what is wrong with it."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return None
    try:
        if not _may_be_json(path):
            return None
        content = open_content(read_file(path, Event()))
        return kind_of(content.blocks) if content.is_profile else None
    except (InputError, OSError):
        return None


def saved_data(path: str) -> bytes:
    """Return the whole text of a file of our JSON."""
    return b"".join(open_content(read_file(path, Event())).blocks)


def _may_be_json(path: str) -> bool:
    """Return whether the file deserves a closer look. This keeps thousands of logs from being unpacked twice."""
    if ".json" in os.path.basename(path).lower():
        return True
    with open(path, "rb", buffering=0) as file:
        return b"{" in file.read(_FIRST_BYTES)
