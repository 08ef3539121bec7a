"""Find the inputs that are another input once more: the same file, or its compressed or backup copy."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from threading import Event

from mkltrace.errors import InputError
from mkltrace.files.blocks import read_file
from mkltrace.files.content import open_content
from mkltrace.files.paths import identity_of, is_file
from mkltrace.patterns import regex

# app.log.gz, app.log.bak, app.log~, and from a browser or a file manager app (1).log and app - Copy.log
_MARK_OF_A_COPY = regex(
    r"""(?i)
      (?: \. (?: gz | bz2 | xz | zst | bak | backup | copy | old | orig | save | txt ) | ~ )+ $
    | (?: [ ]? \( \d+ \) | [ _-]+ copy ) (?= \. | $ )
    """
)
_HEAD = 1 << 16


def original_name(path: str) -> str:
    """Return the file's name without its folder, and without what marks it as a copy."""
    return _MARK_OF_A_COPY.sub("", os.path.basename(path))


def without_copies(paths: Sequence[str], stop: Event) -> list[str]:
    """Return each file once, and none whose whole content begins another that has the same original name.

    Files with other names are never compared: two ranks may well log the same.
    """
    names: dict[object, str] = {}  # one for each file, and a link such as latest.log only for want of another
    for path in paths:
        identity = identity_of(path) if is_file(path) else path
        if identity not in names or os.path.islink(names[identity]):
            names[identity] = path
    namesakes = defaultdict(list)
    for path in names.values():
        namesakes[original_name(path)].append(path)
    copies = {copy for files in namesakes.values() for copy in _copies_among(files, stop)}
    return [path for path in names.values() if path not in copies]


def _copies_among(files: list[str], stop: Event) -> Iterator[str]:
    if len(set(map(os.path.basename, files))) == 1:  # such as 0/app.log and 1/app.log
        return
    # In this order a file and its copies are neighbours, and the plainest name is first.
    ordered = sorted(filter(is_file, files), key=lambda path: (_head_of(path, stop), len(path)))
    kept: str | None = None
    for path in ordered:
        copy = _shorter_if_copy(kept, path, stop) if kept else None
        if copy:
            yield copy
        if copy != path:
            kept = path


def _shorter_if_copy(first: str, second: str, stop: Event) -> str | None:
    """Return the file whose content begins the other's, as when a log grew after it was copied. Of equals, `second`."""
    if os.path.basename(first) == os.path.basename(second):
        return None
    first_blocks, second_blocks = _blocks_of(first, stop), _blocks_of(second, stop)
    first_data = second_data = b""
    while True:
        first_data = first_data or next(first_blocks, b"")
        second_data = second_data or next(second_blocks, b"")
        size = min(len(first_data), len(second_data))
        if not size:
            return first if second_data else second
        if first_data[:size] != second_data[:size]:
            return None
        first_data, second_data = first_data[size:], second_data[size:]


def _head_of(path: str, stop: Event) -> bytes:
    head = b""
    for block in _blocks_of(path, stop):
        head += block[:_HEAD]
        if len(head) >= _HEAD:
            break
    return head[:_HEAD]


def _blocks_of(path: str, stop: Event) -> Iterator[bytes]:
    try:
        yield from filter(None, open_content(read_file(path, stop)).blocks)
    except (InputError, OSError):
        yield os.fsencode(f"\0{path}")  # so it equals no other, and reading it tells what is wrong
