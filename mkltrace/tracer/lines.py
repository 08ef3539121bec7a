"""The lines that the C library writes: fields with tabs between them, as text.h builds them."""

import re

_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


def unescaped(field: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), field) if b"\\" in field else field


def as_text(field: bytes) -> str:
    """Bytes that are no UTF-8 are kept as a file name keeps them."""
    return unescaped(field).decode(errors="surrogateescape")


def as_variables(fields: list[bytes]) -> dict[str, str]:
    """From names and values in turn."""
    return dict(zip(map(as_text, fields[::2]), map(as_text, fields[1::2])))
