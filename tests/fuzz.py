"""The C code against its twins on mutated real lines: python -m tests.fuzz SECONDS

The extensions are built with AddressSanitizer and UBSan, the scanner with vector instructions and without.
"""

import ctypes
import importlib.util
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import time
from array import array
from pathlib import Path

from mkltrace.arrays import twin as arrays_twin
from mkltrace.logs.other_lines import KEYWORDS
from mkltrace.logs.scanner import twin as scanner_twin
from mkltrace.model.histogram import unpack
from tests.samples import mutated_log
from tests.support import ROOT

# By name: the folder of its sources, and its own flags.
BUILDS = {
    "vectors": ("logs/scanner/c", []),
    "portable": ("logs/scanner/c", ["-DMKLTRACE_PORTABLE"]),
    "arrays": ("arrays/c", []),
}
SANITIZERS = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
FLAGS = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *SANITIZERS]


def compare_scans(native, log, every_line):
    exact = (ctypes.c_char * len(log)).from_buffer_copy(log)  # with no byte to spare after it
    scan = native.scan(exact, KEYWORDS, every_line)
    assert scan == scanner_twin.scan(log, KEYWORDS, every_line), log
    texts, *_ = scan
    for text in [*texts, log[:5000]]:
        assert native.split_integers(text) == scanner_twin.split_integers(text), text


def compare_folds(native, chance):
    def random_time_ns():
        return chance.choice((-1, 2**63 - 1, chance.getrandbits(chance.randint(0, 63))))

    def drained(accumulator):
        rows = accumulator.drain([(slot,) for slot in range(id_count + 1)], tuple)
        return [(*statistics, unpack(histogram)) for *statistics, histogram in rows]

    id_count = chance.choice((1, 3, 40, 40, 40, 2500))
    slots = array("q", [chance.randint(-1, id_count) for _ in range(id_count)])
    in_c, in_python = native.Accumulator(), arrays_twin.Accumulator()
    for _ in range(chance.randint(0, 3)):
        ids = array("q", chance.choices(range(id_count), k=chance.choice((0, 5, 300))))
        times_ns = array("q", [random_time_ns() for _ in ids])
        above_ns = chance.choice((-1, 1000, 2**62))
        assert in_c.fold(slots, ids, times_ns, above_ns) == in_python.fold(slots, ids, times_ns, above_ns)
        assert native.take(slots, ids) == arrays_twin.take(slots, ids)
    assert drained(in_c) == drained(in_python)


def load(folder, name):
    return importlib.util.module_from_spec(importlib.util.spec_from_file_location("_native", folder / f"{name}.so"))


def fuzz(folder, seconds):
    scanners, arrays = [load(folder, "vectors"), load(folder, "portable")], load(folder, "arrays")
    seed = random.getrandbits(32)
    print(f"seed {seed}", flush=True)
    chance, deadline, rounds = random.Random(seed), time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        parts = 200 if rounds % 500 == 0 else 1  # a long log now and then, to make the tables grow
        log = b"".join(mutated_log(chance) for _ in range(parts))
        for scanner in scanners:
            compare_scans(scanner, log, every_line=rounds % 7 == 0)
        if rounds % 20 == 0:
            compare_folds(arrays, chance)
        rounds += 1
    print(f"{rounds:,} logs, and no difference")


def build_and_fuzz(seconds):
    """The sanitizer's runtime must be loaded first, so the fuzzing happens in a second process."""
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    # Python itself never frees some of its memory, so leak reports would be noise.
    sanitized = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    include = f"-I{sysconfig.get_paths()['include']}"
    with tempfile.TemporaryDirectory() as folder:
        for name, (source_folder, own_flags) in BUILDS.items():
            sources = sorted((ROOT / "mkltrace" / source_folder).glob("*.c"))
            subprocess.run(["gcc", *FLAGS, *own_flags, include, *sources, "-o", f"{folder}/{name}.so"], check=True)
        return subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, folder], env=os.environ | sanitized)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        fuzz(Path(sys.argv[2]), float(sys.argv[1]))
    else:
        sys.exit(build_and_fuzz(sys.argv[1]))
