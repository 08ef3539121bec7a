"""The instruction set in a banner, by one short name whichever library spells it out."""

from mkltrace.patterns import regex

_INSTRUCTION_SET = regex(
    rb"\b ( AMX | AVX10 (?:\.\d)? | AVX-512 | AVX2 | AVX | SSE4\.[12] | S?SSE[23] | AArch64 (?: [ ] SVE )? ) \b"
)


def instruction_sets(text: bytes) -> str | None:
    """The first that is named, and AMX if it comes besides."""
    names = [name.decode() for name in _INSTRUCTION_SET.findall(text)]
    if not names:
        return None
    return f"{names[0]} + AMX" if "AMX" in names and names[0] != "AMX" else names[0]
