"""The C code against its twins on mutated real lines: python -m tests.fuzz SECONDS

The extension is built with AddressSanitizer and UBSan, with vector instructions and without.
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

from mkltrace.model.histogram import unpack
from mkltrace.pipeline.reader import KEYWORDS
from mkltrace.scanner import pure
from tests.support import LOGS, ROOT

PIECES = [
    *KEYWORDS,
    *rb"0x ( ) , . : - \n 0 9 f [3] [1,2]<stdout>: FFT( ,desc: END v1, s us ms ns e-05 000001D2A3B4C5D6".split(),
    *(b") ", b" ", b"\n", b"\r", b"\0", b"\x1b[0m", b"\xff", b" 7: ", b'<stdout rank="4">', b"9" * 13, b"9" * 19),
    b"x" * 4000,
]


def real_lines():
    """Up to eight of each routine, so that the common ones do not drown the rest."""
    by_start = {}
    for path in sorted(LOGS.glob("*.log")):
        for line in path.read_bytes().splitlines(keepends=True):
            by_start.setdefault(line[:20], []).append(line)
    return [line for lines in by_start.values() for line in lines[:: len(lines) // 8 + 1]]


def mutated(data, chance, lines):
    data = bytearray(data)
    for _ in range(chance.choice((0, 1, 1, 2, 4))):
        at = chance.randrange(len(data) + 1)
        new = chance.choice(
            (b"", chance.choice(PIECES), chance.choice(lines)[chance.randrange(60) :], b"%x" % (at % 16))
        )
        data[at : at + chance.choice((0, 0, 1, 1, len(new), chance.randrange(200)))] = new
    return bytes(data)


def mutated_log(chance, lines):
    """Each line several times over, so that the scanner's memory of recent lines is put to work."""
    chosen = [mutated(line, chance, lines) for line in chance.choices(lines, k=chance.randint(1, 5))]
    log = b"".join(mutated(line, chance, lines) for line in chance.choices(chosen, k=chance.randint(1, 30)))
    return log[: chance.choice((None, chance.randrange(len(log) + 1)))]


def compare_scans(native, log, every_line):
    exact = (ctypes.c_char * len(log)).from_buffer_copy(log)  # with no byte to spare after it
    scan = native.scan(exact, KEYWORDS, every_line)
    assert scan == pure.scan(log, KEYWORDS, every_line), log
    for text in [*scan[0], log[:5000]]:
        assert native.split_integers(text) == pure.split_integers(text), text


def compare_folds(native, chance):
    count = chance.choice((1, 3, 40, 40, 40, 2500))
    slots = array("q", [chance.randint(-1, count) for _ in range(count)])
    accumulators = native.Accumulator(), pure.Accumulator()
    for _ in range(chance.randint(0, 3)):
        ids = array("q", chance.choices(range(count), k=chance.choice((0, 5, 300))))
        times = array("q", [chance.choice((-1, 2**63 - 1, chance.getrandbits(chance.randint(0, 63)))) for _ in ids])
        above_ns = chance.choice((-1, 1000, 2**62))
        assert len({accumulator.fold(slots, ids, times, above_ns) for accumulator in accumulators}) == 1
        assert native.take(slots, ids) == pure.take(slots, ids)
    ours, theirs = (
        [(*row[:-1], unpack(row[-1])) for row in accumulator.drain(zip(range(count + 1)), tuple)]
        for accumulator in accumulators
    )
    assert ours == theirs


def fuzz(paths, seconds):
    builds = [importlib.util.module_from_spec(importlib.util.spec_from_file_location("_native", p)) for p in paths]
    seed, rounds, lines = random.getrandbits(32), 0, real_lines()
    print(f"seed {seed}", flush=True)
    chance, deadline = random.Random(seed), time.monotonic() + seconds
    while time.monotonic() < deadline:
        log = mutated_log(chance, lines) if rounds % 500 else b"".join(mutated_log(chance, lines) for _ in range(200))
        for native in builds:
            compare_scans(native, log, every_line=rounds % 7 == 0)
        if rounds % 20 == 0:
            compare_folds(builds[0], chance)
        rounds += 1
    print(f"{rounds:,} logs, and no difference")


def build_and_fuzz(seconds):
    flags = ["-shared", "-fPIC", "-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-Wall", "-Wextra", "-Werror", f"-I{sysconfig.get_paths()['include']}"]
    sources = sorted(ROOT.glob("mkltrace/scanner/c/*.c"))
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/vectors.so", f"{folder}/portable.so"]
        for path, extra in zip(paths, ([], ["-DMKLTRACE_PORTABLE"])):
            subprocess.run(["gcc", *flags, *extra, *sources, "-o", path], check=True)
        # Python itself never frees some of its memory, so leak reports would be noise.
        sanitized = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
        return subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, *paths], env=os.environ | sanitized)


if __name__ == "__main__":
    sys.exit(fuzz(sys.argv[2:], float(sys.argv[1])) if sys.argv[2:] else build_and_fuzz(sys.argv[1]))
