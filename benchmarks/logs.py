"""Build the benchmark's logs from real lines: python -m benchmarks.logs FOLDER [LOG]

LOG, if given, is repeated to ten million calls in place of the fixture.
"""

import random
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import zstandard

FIXTURES = Path(__file__).parent.parent / "fixtures" / "logs"
CALLS, MILLION, RANK_FILES = 10_000_000, 1_000_000, 2_000
_VARIANTS = 13  # the fixture has 1,200 argument lists, and the program that it was cut from 15,000


def lines_of(path: Path) -> list[bytes]:
    with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        data: bytes = file.read()
    return data.splitlines(keepends=True)


def with_other_sizes(lines: list[bytes], step: int) -> list[bytes]:
    parts = re.split(rb"(?<=[(,])(\d{2,})(?=[,)])", b"".join(lines))
    parts[1::2] = [b"%d" % (int(size) + step) for size in parts[1::2]]
    return b"".join(parts).splitlines(keepends=True)


def distinct_shapes(chance: random.Random) -> Iterator[bytes]:
    lines = lines_of(FIXTURES / "mkl2026-blas.log")
    real = next(line for line in lines if b" DGEMM(" in line)
    fields = real[: real.index(b")")].split(b",")
    state = real[real.index(b" CNR:") :]
    for i in range(MILLION):
        m, n, k = (b"%d" % (1 + i // scale % 100) for scale in (1, 100, 10_000))
        fields[2:5], fields[7], fields[9], fields[12] = (m, n, k), m, k, m
        yield b"%s) %.2fus%s" % (b",".join(fields), chance.uniform(5, 500), state)


def junk_strides(chance: random.Random) -> Iterator[bytes]:
    real = [line for line in lines_of(FIXTURES / "mkl2026-fft-repeat.log") if re.search(rb":\d{7}", line)]
    for line in islice(cycle(real), MILLION):
        yield re.sub(rb"(?<=[:{,])\d{7,}", b"%d" % chance.getrandbits(62), line)


def write(path: Path, lines: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(lines)


def build(folder: Path, seed: Path | None) -> None:
    if seed:
        lines = lines_of(seed)
    else:
        real = lines_of(FIXTURES / "mkl2025-numpy-scipy-sklearn.log.zst")
        lines = [line for step in range(_VARIANTS) for line in with_other_sizes(real, step)]
    count = len(lines) * -(-CALLS // sum(b" CNR:" in line for line in lines))

    def big() -> Iterator[bytes]:
        return islice(cycle(lines), count)

    chance = random.Random(1)
    write(folder / "big.log", big())
    write(folder / "small.log", lines[:100])
    write(folder / "million.log", islice(big(), MILLION))
    write(folder / "tagged.log", (b"[%d] %s" % (i // 20 % 64, line) for i, line in enumerate(big())))
    write(
        folder / "stamped.log",
        (b"2026-01-01T00:00:%02d.%07dZ %s" % (*divmod(i, MILLION), l) for i, l in enumerate(big())),
    )
    write(folder / "shapes.log", distinct_shapes(chance))
    write(folder / "junk.log", junk_strides(chance))
    write(folder / "long-line.log", [*lines[:100], *[b"x" * MILLION] * 300, b"\n", *lines[:100]])
    onednn = [line for line in lines_of(FIXTURES / "mkl2024-onednn3.12-torch.log") if b",exec," in line]
    write(folder / "onednn.log", islice(cycle(onednn), 3 * MILLION))
    shutil.rmtree(folder / "ranks", ignore_errors=True)
    (folder / "ranks").mkdir()
    stream = big()
    for rank in range(RANK_FILES):
        write(folder / "ranks" / f"{rank:04}.log", islice(stream, -(-count // RANK_FILES)))
    for compress in ("zstd", "-qf"), ("gzip", "-kf"):
        subprocess.run([*compress, folder / "big.log"], check=True)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    build(target, Path(sys.argv[2]) if sys.argv[2:] else None)
