"""Build the benchmark's logs from real lines: python -m benchmarks.logs FOLDER [LOG]

LOG, if given, is repeated to ten million calls in place of the fixture.
"""

import json
import math
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import cycle, islice, product, repeat
from pathlib import Path

import zstandard

from benchmarks.growth import STRAINS
from benchmarks.rare_lines import RARE_LINES

FIXTURES = Path(__file__).parent.parent / "fixtures" / "logs"
CALLS, MILLION, RANK_FILES = 10_000_000, 1_000_000, 2_000
MIXED_WORKLOAD = FIXTURES.parent / "applications" / "numpy-scipy-sklearn.log.zst"  # 13 times make the big log
APPLICATIONS = {
    "DFTB+": FIXTURES / "mkl2026-dftbplus-qr.log.zst",  # with a banner every hundred lines
    "xtb": FIXTURES.parent / "applications" / "xtb-opt.log.zst",
    "QE, FFTs": FIXTURES.parent / "applications" / "qe-mklfft-head.log.zst",
    "QE, 2 ranks": FIXTURES.parent / "applications" / "qe-mpi2-tagged.log.zst",
}
SHAPE_COUNTS = (1_000, 10_000, 100_000, 300_000, MILLION)
CYCLING_CALLS = RARE_LINE_COUNT = 3 * MILLION
_JUNK_STRIDE = re.compile(rb"(?<=[:{,])\d{7,}")


def lines_of(path: Path) -> list[bytes]:
    with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        data: bytes = file.read()
    return data.splitlines(keepends=True)


def distinct_shapes(chance: random.Random) -> Iterator[bytes]:
    real = next(line for line in lines_of(FIXTURES / "mkl2026-blas.log") if b" DGEMM(" in line)
    pointer = next(field for field in real.split(b",") if field.startswith(b"0x")).decode()
    state = real[real.index(b" CNR:") :].decode()
    for k, n, m in product(range(1, 201), range(1, 101), range(1, 101)):
        arguments = f"N,N,{m},{n},{k},@,@,{m},@,{k},@,@,{m}".replace("@", pointer)
        yield f"MKL_VERBOSE DGEMM({arguments}) {chance.uniform(5, 500):.2f}us{state}".encode()


def junk_strides(chance: random.Random) -> Iterator[bytes]:
    real = [line for line in lines_of(FIXTURES / "mkl2026-fft-repeat.log") if re.search(rb":\d{7}", line)]
    for line in islice(cycle(real), MILLION):
        yield _JUNK_STRIDE.sub(b"%d" % chance.getrandbits(62), line)


def write(path: Path, lines: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(lines)


def with_rank_tags(lines: Iterable[bytes]) -> Iterator[bytes]:
    """64 ranks take turns, twenty lines each."""
    for number, line in enumerate(lines):
        yield b"[%d] %s" % (number // 20 % 64, line)


def with_time_stamps(lines: Iterable[bytes]) -> Iterator[bytes]:
    for number, line in enumerate(lines):
        seconds, fraction = divmod(number, MILLION)
        yield b"2026-01-01T00:00:%02d.%07dZ %s" % (seconds, fraction, line)


def shuffled(lines: Iterator[bytes], chance: random.Random) -> Iterator[bytes]:
    """A million at a time, which is more than the log has before it repeats."""
    while some := list(islice(lines, MILLION)):
        chance.shuffle(some)
        yield from some


def write_rank_files(folder: Path, lines: Iterator[bytes], line_count: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for rank in range(RANK_FILES):
        write(folder / f"{rank:04}.log", islice(lines, math.ceil(line_count / RANK_FILES)))


def write_growth_logs(folder: Path, lines: list[bytes]) -> None:
    """Each in two sizes, one ten times the other."""
    for factor in 1, 10:
        output = [line.decode() for line in islice(cycle(lines), factor * 10_000)]
        notebook = {"cells": [{"outputs": [{"text": output}]}]}
        write(folder / f"notebook-{factor}.ipynb", [json.dumps(notebook).encode()])
        unmatched = repeat(b"MKLTRACE_BEGIN a\nMKLTRACE_END b\n", factor * 40_000)
        write(folder / f"markers-{factor}.log", [*lines[:100], *unmatched])
        write(folder / f"shapes-{factor}.log", islice(distinct_shapes(random.Random(1)), factor * 10_000))
        for name, strain in STRAINS.items():
            write(folder / f"{name}-{factor}", map(str.encode, strain(factor)))
        save = ["-m", "mkltrace", f"shapes-{factor}.log", "-o", f"profile-{factor}.json"]
        subprocess.run([sys.executable, *save], cwd=folder, check=True)
        padding = repeat(zstandard.compress(b" " * 10**8), 4 * factor)
        write(folder / f"padded-{factor}.json.zst", [zstandard.compress(b'{"schema": 2, "kind": "profile",'), *padding])


def build(folder: Path, seed: Path) -> None:
    lines = lines_of(seed)
    calls = sum(b" CNR:" in line for line in lines)
    line_count = len(lines) * math.ceil(CALLS / calls)

    def big() -> Iterator[bytes]:
        return islice(cycle(lines), line_count)

    chance = random.Random(1)
    long_line = [*repeat(b"x" * MILLION, 300), b"\n"]
    onednn = [line for line in lines_of(FIXTURES / "mkl2024-onednn3.12-torch.log") if b",exec," in line]
    write(folder / "big.log", big())
    write(folder / "small.log", lines[:100])
    write(folder / "million.log", islice(big(), MILLION))
    write(folder / "tagged.log", with_rank_tags(big()))
    write(folder / "stamped.log", with_time_stamps(big()))
    write(folder / "shuffled.log", shuffled(big(), chance))
    write(folder / "shapes.log", islice(distinct_shapes(chance), MILLION))
    write(folder / "shapes-past-limit.log", distinct_shapes(chance))
    for count in SHAPE_COUNTS:
        write(folder / f"cycling-{count}.log", islice(cycle(islice(distinct_shapes(chance), count)), CYCLING_CALLS))
    for path in APPLICATIONS.values():
        log = b"".join(lines_of(path))
        write(folder / path.stem, repeat(log, 10**9 // len(log)))
    for name, rare_lines in RARE_LINES.items():
        write(folder / f"{name}.log", map(str.encode, islice(rare_lines(chance), RARE_LINE_COUNT)))
    write(folder / "junk.log", junk_strides(chance))
    write(folder / "long-line.log", [*lines[:100], *long_line, *lines[:100]])
    write(folder / "onednn.log", islice(cycle(onednn), 3 * MILLION))
    write_growth_logs(folder, lines)
    write_rank_files(folder / "ranks", big(), line_count)
    for compress in ("zstd", "-qf"), ("gzip", "-kf"):
        subprocess.run([*compress, folder / "big.log"], check=True)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    build(target, Path(sys.argv[2]) if sys.argv[2:] else MIXED_WORKLOAD)
