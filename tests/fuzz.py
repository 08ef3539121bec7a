"""The C code against its twins on mutated real lines: python -m tests.fuzz SECONDS

The extensions are built with AddressSanitizer and UBSan, the scanner with each kind of block that the CPU has.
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
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

from mkltrace.arrays import twin as arrays_twin
from mkltrace.logs.other_lines import KEYWORDS
from mkltrace.logs.scanner import ALL_RECORDS
from mkltrace.logs.scanner import twin as scanner_twin
from mkltrace.model.histogram import unpack
from tests.samples import mutated_log
from tests.support import ROOT

SCANNER = ROOT / "mkltrace/logs/scanner/c"
# By name: the folder of its sources, and its own flags.
BUILDS = {
    "widest": (SCANNER, []),
    "narrow": (SCANNER, ["-DMKLTRACE_NO_AVX2"]),
    "portable": (SCANNER, ["-DMKLTRACE_PORTABLE"]),
    "arrays": (ROOT / "mkltrace/arrays/c", []),
}
SANITIZERS = ["-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
FLAGS = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]


class Spelling:
    """A scanner whose results have texts for their numbers, so that they can be compared."""

    def __init__(self, loops, every_line=False):
        self.texts = loops.Texts()
        self.scanner = loops.Scanner(self.texts, KEYWORDS, every_line)

    def scan(self, pieces, no_records_from=ALL_RECORDS):
        calls, markers, *others = self.scanner.scan_pieces(pieces, no_records_from)
        return self._spelled(calls), self._spelled(markers), *others

    def _spelled(self, rows):
        numbers, *columns = (memoryview(column).cast("q").tolist() for column in rows)
        return [self.texts[number] for number in numbers], *columns


class ScanComparer:
    """The scanners in C last, so that each log meets the patterns of all before it. The twin starts afresh."""

    def __init__(self, builds):
        self._builds = builds
        self._scanners = {every: [Spelling(build, every) for build in builds] for every in (False, True)}

    def compare(self, log, chance):
        every_line = chance.random() < 0.15
        no_records_from = ALL_RECORDS if chance.random() < 0.9 else chance.randrange(20)
        expected = Spelling(scanner_twin, every_line).scan((log,), no_records_from)

        cuts = sorted(chance.choices(range(len(log) + 1), k=chance.choice((0, 1, 30))))
        pieces = tuple(_with_no_byte_to_spare(log[start:end]) for start, end in pairwise([0, *cuts, len(log)]))
        for scanner in self._scanners[every_line]:
            assert scanner.scan(pieces, no_records_from) == expected, log

        (texts, *_), *_ = expected
        families = [_families_of(loops, texts) for loops in (self._builds[0], scanner_twin)]
        assert families[0] == families[1], log
        for text in [*set(texts), log[:5000]]:
            assert self._builds[0].split_integers(text) == scanner_twin.split_integers(text), text


def _families_of(loops, texts):
    table = loops.Texts()
    return table.families_among(array("q", map(table.number_of, texts)), 2)


def _with_no_byte_to_spare(data):
    return (ctypes.c_char * len(data)).from_buffer_copy(data)


def compare_whole_lines(native, log):
    assert native.without_plain_calls(log) == scanner_twin.without_plain_calls(log), log
    assert native.count_newlines(log) == scanner_twin.count_newlines(log), log


def compare_columns(native, chance):
    def column(length, limit):
        return array("q", chance.choices(range(limit), k=length))

    def both(name, *arguments):
        assert getattr(native, name)(*arguments) == getattr(arrays_twin, name)(*arguments), (name, arguments)

    length, limit, change_count = chance.choice((0, 1, 300)), chance.choice((1, 4, 500)), chance.randrange(40)
    keys = column(length, limit)
    both("number_rows", keys, column(chance.choice((0, length)), 3), column(chance.choice((0, length)), 3))
    times_ns = array("q", chance.choices((-1, 0, 7, 2**63 - 1), k=length))
    both("totals_by", chance.choice((keys, array("q"))), times_ns, limit)
    both("sums", times_ns, keys)
    both("starts_in_turn", times_ns, chance.choice((0, 5, 2**63 - 9)))
    both("counts_below", array("q", sorted(keys)), column(50, limit + 2))
    change_rows = array("q", sorted(column(change_count, length + 1)))
    both("values_in_force", keys, column(limit, 9), change_rows, column(change_count, limit), column(change_count, 9))

    marks, twin_marks = bytearray(limit), bytearray(limit)
    for values in keys[:9], keys:
        assert native.mark_new(values, marks) == arrays_twin.mark_new(values, twin_marks)

    items = []
    index, twin_index = native.Index(items), arrays_twin.Index(items)
    for key in keys:
        assert (key in index, len(index)) == (key in twin_index, len(twin_index))
        assert index.setdefault(key, len(items)) == twin_index.setdefault(key, len(items))
        items.append(key)

    more, twin_items = list(column(length, 2 * limit)), []
    twin_index = arrays_twin.Index(twin_items)
    index = native.Index(items := [])
    for some in list(keys), more:
        assert (index.add_all(some), items) == (twin_index.add_all(some), twin_items)

    target, twin_target = column(limit, 1), column(limit, 1)
    native.put(times_ns, keys, target)
    arrays_twin.put(times_ns, keys, twin_target)
    assert target == twin_target


def compare_folds(native, chance):
    def random_time_ns():
        return chance.choice((-1, 5, 2**63 - 1, chance.getrandbits(chance.randint(0, 63))))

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
    scanners = [load(folder, name) for name, (sources, _) in BUILDS.items() if sources == SCANNER]
    arrays = load(folder, "arrays")
    seed = random.getrandbits(32)
    print(f"seed {seed}", flush=True)
    chance, deadline, rounds = random.Random(seed), time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        parts = 200 if rounds % 500 == 0 else 1  # a long log now and then, to make the tables grow
        log = b"".join(mutated_log(chance) for _ in range(parts))
        if rounds % 20_000 == 0:
            comparer = ScanComparer(scanners)
        comparer.compare(log, chance)
        if rounds % 20 == 0:
            compare_whole_lines(scanners[0], log)
            compare_folds(arrays, chance)
            compare_columns(arrays, chance)
        rounds += 1
    print(f"{rounds:,} logs, and no difference")


def build_all(compiler, folder):
    def build(name):
        source_folder, own_flags = BUILDS[name]
        sources = sorted(source_folder.rglob("*.c"))
        subprocess.run([*compiler, *FLAGS, *own_flags, *sources, "-o", f"{folder}/{name}.so"], check=True)

    with ThreadPoolExecutor() as threads:
        list(threads.map(build, BUILDS))


def build_and_fuzz(seconds):
    """The sanitizer's runtime must be loaded first, so the fuzzing happens in a second process."""
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    # Python itself never frees some of its memory, so leak reports would be noise.
    sanitized = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    include = f"-I{sysconfig.get_paths()['include']}"
    with tempfile.TemporaryDirectory() as folder:
        build_all(["gcc", *SANITIZERS, include], folder)
        return subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, folder], env=os.environ | sanitized)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        fuzz(Path(sys.argv[2]), float(sys.argv[1]))
    else:
        sys.exit(build_and_fuzz(sys.argv[1]))
