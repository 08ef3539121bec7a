"""Build the table of operands by itself, and run the program that puts guard pages and NaN around what it lists."""

import json
import re
import subprocess
import sys
from collections import Counter

from tests.support import ROOT
from tests.tracer.support import PROGRAMS

C_SOURCES = ROOT / "mkltrace/tracer/c"


def build_listing(folder):
    sources = [PROGRAMS / "listing.c", C_SOURCES / "trampoline.c", *C_SOURCES.glob("operands*.c")]
    flags = "-std=gnu11", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{C_SOURCES}"
    subprocess.run(["gcc", *flags, *sources, "-o", folder / "listing.so"], check=True)
    return folder / "listing.so"


def names_with_operands():
    return re.findall(r'\{"(\w+)", trace_call, .*, \d+, [01]\},', (C_SOURCES / "routines.inc").read_text())


def build_idle_library(folder):
    """Return a library whose routines only return zero, as an info or as a number."""
    lines = ["long info(void) { return 0; }", "double _Complex number(void) { return 0; }"]
    for name in names_with_operands():
        target = "info" if re.match("LAPACKE_(?!.lan|.lapy)", name) else "number"
        lines += [f'__asm__(".globl {name}{end}; .set {name}{end}, {target}");' for end in ("_", "_64_")]
    (folder / "idle.c").write_text("\n".join(lines))
    subprocess.run(["gcc", "-shared", "-fPIC", folder / "idle.c", "-o", folder / "libblas_idle.so"], check=True)
    return folder / "libblas_idle.so"


def guarded_command(listing):
    return sys.executable, PROGRAMS / "guarded_operands.py", listing, build_idle_library(listing.parent)


def check_guarded_run(profile, output):
    """Every valid call had a whole look, no invalid one had any, and only the NaN that was passed was seen."""
    made = json.loads(output)
    assert made["valid"] == 2 * len(names_with_operands())
    assert made["invalid"] > 0.9 * len(names_with_operands())
    seen = Counter()
    for shape in profile["shapes"]:
        for part in shape["parts"]:
            for piece in part.get("pieces", [part]):
                sight = piece.get("sight") or {}
                key = part.get("region"), bool(sight.get("is_whole")), bool(sight.get("non_finite"))
                seen[key] += piece["calls"]
    assert {key: calls for key, calls in seen.items() if key[0]} == {
        ("valid", True, False): made["valid"],
        ("invalid", False, False): made["invalid"],
        ("poisoned", True, True): 1,
    }, seen
