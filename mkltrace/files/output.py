"""Write a file whole or not at all, compressed as its name says."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mkltrace.errors import Error
from mkltrace.files.compression import compressing, compression_named_by
from mkltrace.files.paths import identity_of, status_of

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH

_temporaries: set[str] = set()  # being written now


def extension_of(path: str) -> str:
    """Return the extension that tells the format: `csv` for calls.csv.gz."""
    if compression_named_by(path):
        path, _ = os.path.splitext(path)
    _, extension = os.path.splitext(path)
    return extension.lower().lstrip(".")


def is_stream(path: str) -> bool:
    """Return whether it is a device, a pipe or an open descriptor. Those are appended to, and never replaced."""
    return path.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path))


def check_target(path: str, inputs: Iterable[str]) -> None:
    """Fail before a long read, not after it."""
    if os.path.isdir(path):
        raise Error(f"cannot write {path}: it is a folder")
    if not (os.path.exists(path) or os.path.isdir(os.path.dirname(os.path.realpath(path)))):  # NUL is in no folder
        raise Error(f"cannot write {path}: the folder {os.path.dirname(path)} does not exist")
    if not os.path.isfile(path):
        return
    if identity_of(path) in map(identity_of, inputs):
        raise Error(f"will not write {path}: it is one of the inputs")
    _refuse_if_read_only(path)


def remove_temporaries() -> None:
    """Remove the files that are being written, before the process dies of a signal."""
    for temporary in list(_temporaries):
        with suppress(OSError):
            os.unlink(temporary)


@contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    with replacing(path) as temporary, open(temporary, "ab") as file, compressing(file, path) as writer:
        yield writer


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yield a name to write to. The file takes the place of `path` only if all goes well."""
    try:
        if is_stream(path):
            yield path
        else:
            _refuse_if_read_only(path)
            with _temporary_for(os.path.realpath(path)) as temporary:
                yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from None


def _refuse_if_read_only(path: str) -> None:
    """Raise Error for a read-only file. A rename would ask only its folder, and root may write anything."""
    status = status_of(path)
    if status and not (status.st_mode & _WRITE_BITS and os.access(path, os.W_OK)):
        raise Error(f"cannot write {path}: it is read-only")


@contextmanager
def _temporary_for(path: str) -> Iterator[str]:
    temporary = os.path.join(os.path.dirname(path), f".mkltrace-{os.urandom(8).hex()}.tmp")
    _temporaries.add(temporary)
    try:
        yield temporary
        with suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)
        _temporaries.discard(temporary)
