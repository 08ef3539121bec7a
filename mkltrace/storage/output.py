"""Write a file whole or not at all, compressed as its name says."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from mkltrace.errors import Error
from mkltrace.sources.files import STDIN

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def extension_of(path: str) -> str:
    """The extension that tells the format: `csv` for calls.csv.gz."""
    stem, extension = os.path.splitext(path.lower())
    return (os.path.splitext(stem)[1] if extension in COMPRESSED else extension).lstrip(".")


def check_target(path: str, inputs: Iterable[str]) -> None:
    """Fail before a long read, not after it."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise Error(f"cannot write {path}: it is a folder")
    if not os.path.isdir(folder):
        raise Error(f"cannot write {path}: the folder {os.path.dirname(path)} does not exist")
    if not os.path.isfile(path):
        return
    target = os.stat(path)
    for name in inputs:
        with suppress(OSError):
            if os.path.samestat(target, os.stat(0 if name == STDIN else name)):
                raise Error(f"will not write {path}: it is one of the inputs")


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yield a name to write to. The file takes the place of `path` only if all goes well."""
    if (os.path.exists(path) and not os.path.isfile(path)) or path.startswith(("/dev/std", "/dev/fd/")):
        temporary = real = path  # a device or a pipe cannot be replaced
    else:
        real = os.path.realpath(path)
        temporary = os.path.join(os.path.dirname(real), f".mkltrace-{os.urandom(8).hex()}.tmp")
    try:
        yield temporary
        if temporary != real:
            with suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(real).st_mode))
            os.replace(temporary, real)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if temporary != real:
            with suppress(OSError):
                os.unlink(temporary)


@contextmanager
def compressing(file: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """Levels are the quick ones: logs repeat so much that more effort gains little."""
    extension = os.path.splitext(name.lower())[1]
    writer: Any
    if extension == ".gz":
        import gzip

        writer = gzip.GzipFile("", "wb", 3, file, mtime=0)
    elif extension == ".bz2":
        import bz2

        writer = bz2.BZ2File(file, "wb")
    elif extension == ".xz":
        import lzma

        writer = lzma.LZMAFile(file, "wb", preset=1)  # noqa: SIM115 - closed below
    elif extension == ".zst":
        import zstandard

        writer = zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)
    else:
        yield file
        return
    with writer:
        yield writer


@contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    with replacing(path) as temporary, open(temporary, "ab") as file, compressing(file, path) as writer:
        yield writer
