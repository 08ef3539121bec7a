"""What may have stood between the pieces of a wrapped line. In the examples, | is where it was wrapped."""

from collections.abc import Iterator

from mkltrace.logs.dialects.base import Line
from mkltrace.logs.ranks import added_prefix_of

_MARGIN = b"#> \t"


def ways_to_join(lines: list[Line]) -> Iterator[bytes]:
    """The likeliest first."""
    first = lines[0].text
    others = [_without_prefix(line, lines[0]) for line in lines[1:]]
    if first.endswith((b"(", b",")) and others[0].startswith((b",", b")")):
        yield b"\n".join([first, *others])  # DLACPY(|,2,2   The newline was an argument.

    margin = first.removesuffix(first.lstrip(_MARGIN))
    pieces = [first, *(_without_margin(text, margin) for text in others)]
    yield b"".join(pieces)  # 0x7ffd|12ab
    yield _with_spaces_after_short_lines(pieces, lines)  # MKL_VERBOSE|DGEMM(N,N,0x7ffd|12ab

    unindented = [piece.lstrip() for piece in pieces]
    yield b" ".join(unindented)  # 12)|1.66ms
    yield b"".join(unindented)  # 0x7ffd| 12ab


def _without_prefix(line: Line, first: Line) -> bytes:
    if first.prefix.strip(_MARGIN) and line.text.startswith(first.prefix):  # such as a container's name
        return line.text.removeprefix(first.prefix)
    return line.text.removeprefix(line.prefix) if added_prefix_of(first.text) else line.text


def _without_margin(text: bytes, margin: bytes) -> bytes:
    """One space at the start may be the record's own."""
    text = text.removeprefix(margin)
    stripped = text.lstrip(_MARGIN)
    return text if text == b" " + stripped else stripped


def _with_spaces_after_short_lines(pieces: list[bytes], lines: list[Line]) -> bytes:
    """Word wrap breaks at a space, except in a word that is longer than a line."""
    width = max(len(line.text) for line in lines)
    seams = [b"" if len(line.text) == width else b" " for line in lines]
    return b"".join(piece + seam for piece, seam in zip(pieces, seams)).rstrip(b" ")
