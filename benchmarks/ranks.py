"""Merge the profiles of 10,000 ranks: python -m benchmarks.ranks FOLDER [RANKS]

The profiles are built in FOLDER on the first run, 3 GB of them. Each is what `mkltrace run -o` writes for a slice of a
real program's log, with the rank's own times and the memory history of a long run.
"""

import json
import random
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate
from tqdm import tqdm

from benchmarks.logs import FIXTURES, lines_of
from benchmarks.speed import measure
from mkltrace.commands.ingest import ingest_sources
from mkltrace.files.sources import Hooks, Source
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Run, Sample
from mkltrace.storage.save import profile_json

RANKS = 10_000
_SHAPES = 200  # of a rank
_MAX_CALLS_OF_A_SHAPE = 50
_VARIANTS = 100  # ranks that have times of their own; the others repeat them
_SAMPLES = 200
_STAND_IN_RANK = 987_654_321
_POINTER = re.compile(rb"0x[0-9a-f]+")
_SIZE = re.compile(rb"(?<=[(,])\d{2,}(?=[,)])")  # an argument of two digits or more
_TIME = re.compile(rb"(?<=\) )[\d.]+(?=[num]?s )")

_COMMANDS = {
    "by rank and routine": "mkltrace alike --by rank,name",
    "the same, sizes differ among ranks": "mkltrace unlike --by rank,name",
    "by rank": "mkltrace alike --by rank",
    "by rank and routine, with medians": "mkltrace alike --by rank,name --columns calls,time,median",
    "as JSON": "mkltrace alike -o merged.json",
    "the plain report": "mkltrace alike",
}


def calls_of_one_rank() -> list[bytes]:
    """The banner, and the first calls of shapes that are drawn from all over the log."""
    banner, *lines = lines_of(FIXTURES / "mkl2025-numpy-scipy-sklearn.log.zst")
    calls_by_shape: dict[bytes, list[bytes]] = {}
    for line in lines:
        if _TIME.search(line):
            arguments, _, _ = line.partition(b") ")
            calls_by_shape.setdefault(_POINTER.sub(b"", arguments), []).append(line)
    drawn = random.Random(1).sample(list(calls_by_shape.values()), _SHAPES)
    return [banner, *(line for calls in drawn for line in calls[:_MAX_CALLS_OF_A_SHAPE])]


def with_other_sizes(lines: list[bytes], step: int) -> list[bytes]:
    shifted = _SIZE.sub(lambda size: b"%d" % (int(size[0]) + step), b"".join(lines))
    return shifted.splitlines(keepends=True)


def with_other_times(lines: list[bytes], chance: random.Random) -> bytes:
    return _TIME.sub(lambda time: b"%.2f" % (float(time[0]) * chance.uniform(0.8, 1.3)), b"".join(lines))


def saved_profile(log: bytes) -> str:
    source = Source(f"./app (rank {_STAND_IN_RANK})", [log], rank=_STAND_IN_RANK)
    profile = ingest_sources([source], IngestOptions(), Hooks())
    history = [Sample(step * 10**8, 10**9 + step, 1000 + step) for step in range(1, _SAMPLES + 1)]
    last = history[-1]
    profile.runs.append(Run("./app", _STAND_IN_RANK, 0, last.elapsed_ns, last.memory_bytes, history))
    return "".join(profile_json(profile))


def variants(sizes_differ: bool) -> Iterator[str]:
    lines, chance = calls_of_one_rank(), random.Random(1)
    for step in range(_VARIANTS):
        own_lines = with_other_sizes(lines, step) if sizes_differ else lines
        yield saved_profile(with_other_times(own_lines, chance))


def build(folder: Path, ranks: int, sizes_differ: bool) -> None:
    if len(list(folder.glob("*.json"))) == ranks:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    texts = list(variants(sizes_differ))
    for rank in range(ranks):
        (folder / f"{rank}.json").write_text(texts[rank % _VARIANTS].replace(str(_STAND_IN_RANK), str(rank)))


def main(folder: str, ranks: str = str(RANKS)) -> None:
    build(Path(folder, "alike"), int(ranks), sizes_differ=False)
    build(Path(folder, "unlike"), int(ranks), sizes_differ=True)
    example = json.loads(Path(folder, "alike", "0.json").read_text())
    print(f"{int(ranks):,} profiles, each of {len(example['shapes'])} shapes and {len(example['routines'])} routines\n")

    rows = []
    for name, command in tqdm(_COMMANDS.items(), unit="case", leave=False, disable=None):
        seconds, megabytes = measure(command, folder)
        rows.append([name, f"{seconds:.1f} s", f"{megabytes:.0f} MB"])
    print(tabulate(rows, ["Case", "Time", "Memory"], tablefmt="pipe", colalign=["left", "right", "right"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
