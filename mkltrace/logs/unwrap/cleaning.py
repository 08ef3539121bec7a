"""Remove what terminals, editors and shells add to a line."""

from mkltrace.patterns import regex

_UTF_16 = regex(rb"(?: [^\0] \0 ){8}")
_COLOUR_CODE = regex(
    rb"""  # \x1b[01;31m
    (?: \x1b | \\u001b | \\x1b )  # the escape itself, or as JSON and Python spell it
    (?: \[ [\d;?]* [A-Za-z] | \(B )  # `tput sgr0` has the second
    """,
)
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


def clean(line: bytes) -> bytes:
    # Looking for a byte first spares most lines the patterns.
    if b"\0" in line and _UTF_16.search(line):  # appended in mid-file
        line = line.replace(b"\0", b"")
    if b"\x1b" in line or b"1b[" in line:
        line = _COLOUR_CODE.sub(b"", line)
    return line.replace(_NO_BREAK_SPACE, b" ").removesuffix(b"\r")
