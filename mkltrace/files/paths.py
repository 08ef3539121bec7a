"""Find and name the files that a user means."""

import os
import stat
from collections.abc import Iterable, Iterator

STDIN = "-"


def expand(paths: Iterable[str]) -> list[str]:
    """Replace each folder by the files below it, in order of name. Hidden ones, pipes and devices are no logs."""
    files: list[str] = []
    for path in paths:
        files += _walk(path) if os.path.isdir(path) else [path]
    return files


def source_name(path: str) -> str:
    """Return the name that reports use. It has slashes on any system, and spells out bytes that are no UTF-8."""
    return "<stdin>" if path == STDIN else os.fsencode(path.replace(os.sep, "/")).decode(errors="backslashreplace")


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.stat(0 if path == STDIN else path)
    except OSError:
        return None


def identity_of(path: str) -> tuple[int, int] | str:
    """Return what is equal for all names of one file. Some network drives do not number their files."""
    status = status_of(path)
    return (status.st_dev, status.st_ino) if status and status.st_ino else os.path.normcase(os.path.realpath(path))


def file_size(path: str) -> int | None:
    """Return the size of a regular file, and None for a pipe or for what cannot be read."""
    status = status_of(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) else None


def is_pipe(path: str) -> bool:
    """Return whether a running program may be writing to it. Some shells make their pipes of sockets."""
    status = status_of(path)
    return bool(status and (stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)))


def is_file(path: str) -> bool:
    """Return whether it can be read more than once, unlike standard input or a pipe."""
    return path != STDIN and os.path.isfile(path)


def _walk(folder: str, parents: tuple[str, ...] = ()) -> Iterator[str]:
    real_path = os.path.realpath(folder)
    if real_path in parents:  # a link back up
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder  # reading it names the cause
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry.path):  # `entry.is_dir` raises on a link that leads to itself
            yield from _walk(entry.path, (*parents, real_path))
        elif not _is_special(entry.path):
            yield entry.path


def _is_special(path: str) -> bool:
    """Return whether it is a pipe, socket or device, whose reading might never end. A broken link is none."""
    return not os.path.isfile(path) and os.path.exists(path)
