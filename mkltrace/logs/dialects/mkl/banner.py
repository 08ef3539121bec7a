"""MKL's version line, which it prints before its first call.

MKL_VERBOSE oneMKL 2025 Update 3 Product build 20251007 for Intel(R) 64 architecture Intel(R) Advanced
Vector Extensions 2 (Intel(R) AVX2) enabled processors, Lnx 2.60GHz lp64 intel_thread
"""

import re

from mkltrace.logs.dialects.isa import instruction_sets
from mkltrace.logs.dialects.mkl import KEYWORD
from mkltrace.model.events import Banner
from mkltrace.patterns import regex

_VERSION = regex(
    rb"""  # oneMKL 2024.0 Update 2 Patch 1 Product build 20240722
    (?P<product> oneMKL | MKL ) [ ] (?P<major> \d{2,4} ) (?: \. (?P<minor> \d+ ) )?
    (?: [ ] Update [ ] (?P<update> \d+ ) )?
    (?: [ ] Patch [ ] (?P<patch> \d+ ) )?
    (?: [ ] Beta | [ ] Product )? [ ] build [ ] \d
    """
)
_ENDING = regex(
    rb"""  # 2.60GHz lp64 intel_thread
    GHz \s+ (?: (?P<interface> i?lp64 | cdecl | stdcall ) \s* )? (?P<threading> [a-z]+_thread | sequential )?
    """
)


def read_banner(line: bytes) -> Banner | None:
    """A line that is cut or wrapped gives a banner without `threading`, which comes last."""
    version = _VERSION.search(line)
    if not version:
        return None
    rest, _, _ = line[version.end() :].partition(KEYWORD)
    ending = _ENDING.search(rest)
    return Banner(
        version=f"{version['product'].decode()} {_release(version)}",
        isa=instruction_sets(rest),
        threading=ending["threading"].decode() if ending and ending["threading"] else None,
        interface=ending["interface"].decode() if ending and ending["interface"] else None,
    )


def _release(version: re.Match[bytes]) -> str:
    major, minor, update, patch = version.group("major", "minor", "update", "patch")
    is_year = len(major) == 4  # "2021.0 Update 1" is what Intel calls 2021.1
    numbers = (major, update or minor or b"0", patch) if is_year else (major, minor, update, patch)
    return b".".join(number for number in numbers if number).decode()
