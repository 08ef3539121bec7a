"""MKL's version line."""

import re

from mkltrace.model.profile import Banner

_VERSION = re.compile(
    rb"(oneMKL|MKL) (\d{2,4})(?:\.(\d+))?(?: Update (\d+))?(?: Patch (\d+))?(?: Beta| Product)? build \d"
)
_ISA = re.compile(rb"\b(AMX|AVX10(?:\.\d)?|AVX-512|AVX2|AVX|SSE4\.[12]|S?SSE[23])\b")
_ENDING = re.compile(rb"GHz\s+(?:(i?lp64|cdecl|stdcall)\s*)?([a-z]+_thread|sequential)?")


def read_banner(line: bytes) -> Banner | None:
    if not (found := _VERSION.search(line)):
        return None
    product, major, minor, update, patch = (part.decode() if part else "" for part in found.groups())
    # A year's first update is "2021.0 Update 1", which Intel calls 2021.1.
    parts = [major, update or minor or "0"] if len(major) == 4 else [major, minor, update]
    rest = line[found.end() :].split(b"MKL_VERBOSE")[0]
    sets = [name.decode() for name in dict.fromkeys(_ISA.findall(rest))]
    ending = _ENDING.search(rest)
    interface, threading = (part and part.decode() for part in (ending.groups() if ending else (None, None)))
    isa = " + ".join(sets[:1] + [name for name in sets[1:] if name == "AMX"]) or None
    return Banner(f"{product} {'.'.join(filter(None, [*parts, patch]))}", isa, threading or None, interface or None)
