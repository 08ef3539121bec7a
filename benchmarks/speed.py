"""Time mkltrace beside its baselines: python -m benchmarks.speed FOLDER [WORD...]

The commands of a case take turns, and the median of each counts. A first run of the baseline fills the page cache.
Words choose the cases whose name holds one.
"""

import math
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tabulate import tabulate
from tqdm import tqdm

from benchmarks.growth import STRAINS
from benchmarks.logs import APPLICATIONS, SHAPE_COUNTS
from benchmarks.rare_lines import RARE_LINES

HERE = Path(__file__).parent.resolve()
BIG = "mkltrace big.log"
RG = "rg -c MKL_VERBOSE"
MAWK = "mawk -f $BENCH/baseline.awk"
DUCKDB = "python -c 'import duckdb, sys; duckdb.sql(sys.stdin.read()).fetchall()' < $BENCH/by_shape.sql"
GROWTH_CAP_KB = 500_000
MAX_GROWTH = 20  # at ten times the size; a quadratic part soon gives 100
TEN_TIMES = "cat" + " big.log" * 10
OPEN_EACH = """python -S -c 'import os\nfor name in os.listdir("ranks"): open("ranks/" + name).close()'"""


class Case(NamedTuple):
    name: str
    command: str
    baseline: str
    runs: int = 5
    allowance: str = "true"  # its time is taken off the command's
    max_ratio: float = math.inf


def against_rg(name: str, log: str) -> Case:
    return Case(f"{name} / rg", f"mkltrace {log}", f"{RG} {log}")


def against_mawk(name: str, log: str, runs: int = 3) -> Case:
    return Case(f"{name} / mawk", f"mkltrace {log}", f"{MAWK} {log}", runs)


def export_case(name: str, extension: str) -> Case:
    return Case(f"export {name} / mawk", f"mkltrace export million.log -o out.{extension}", f"{MAWK} million.log", 3)


def growth_case(name: str, command: str) -> Case:
    """The command has {0} where the names of its logs have their size. It fails if it outgrows memory or time."""
    capped = f"ulimit -d {GROWTH_CAP_KB}; {command}"
    return Case(f"{name} / a tenth", capped.format(10), capped.format(1), runs=3, max_ratio=MAX_GROWTH)


CASES = [
    Case("big log / rg", BIG, f"{RG} big.log"),
    Case("big log / mawk", BIG, f"{MAWK} big.log", runs=3),
    Case("big log / DuckDB", BIG, DUCKDB, runs=1),
    Case("one job / rg", "mkltrace -j1 big.log", f"{RG} big.log"),
    Case("pure Python / mawk", f"MKLTRACE_PURE=1 {BIG}", f"{MAWK} big.log", runs=2),
    Case("zstd / zstd -dc and rg", "mkltrace big.log.zst", f"zstd -dc big.log.zst | {RG}"),
    Case("gzip / gzip -dc and rg", "mkltrace big.log.gz", f"gzip -dc big.log.gz | {RG}", runs=3),
    Case("pipe / cat and rg", "cat big.log | mkltrace", f"cat big.log | {RG}"),
    against_rg("rank tags", "tagged.log"),
    against_rg("time stamps", "stamped.log"),
    against_rg("shuffled lines", "shuffled.log"),
    *(against_rg(f"1 GB of {name}", path.stem) for name, path in APPLICATIONS.items()),
    *(against_mawk(f"3 million lines, {name}", f"{name}.log") for name in RARE_LINES),
    Case("2,000 files / one", "mkltrace ranks", BIG, allowance=OPEN_EACH),
    Case("ten times, piped / once", f"{TEN_TIMES} | mkltrace", "cat big.log | mkltrace", runs=2),
    Case("run / pipe", "mkltrace run -o /dev/null -- cat big.log", "cat big.log | mkltrace"),
    against_mawk("junk FFT strides", "junk.log", runs=5),
    Case("100 lines / imports", "mkltrace small.log", "python -c 'import click'", runs=31),
    Case("300 MB line / rg", "mkltrace long-line.log", f"{RG} long-line.log", runs=3),
    against_mawk("million shapes", "shapes.log", runs=5),
    against_mawk("two million shapes, past the limit", "shapes-past-limit.log", runs=1),
    *(against_mawk(f"3 million calls of {count:,} shapes", f"cycling-{count}.log") for count in SHAPE_COUNTS),
    Case("oneDNN / mawk", "mkltrace onednn.log", "mawk -f $BENCH/onednn.awk onednn.log", runs=3),
    export_case("csv", "csv"),
    export_case("jsonl", "jsonl"),
    export_case("chrome", "json"),
    export_case("sqlite", "db"),
    growth_case("notebook, 11 MB in one line", "mkltrace notebook-{0}.ipynb"),
    growth_case("400,000 unmatched markers", "mkltrace markers-{0}.log"),
    growth_case("JSON of 100,000 shapes", "mkltrace shapes-{0}.log -o out-profile.json"),
    growth_case("HTML of 100,000 shapes", "mkltrace shapes-{0}.log -o out.html"),
    growth_case("diff of 100,000 shapes", "mkltrace diff shapes-{0}.log shapes-{0}.log"),
    growth_case("profile of 100,000 shapes", "mkltrace profile-{0}.json"),
    growth_case("refusing 4 GB of padding", "mkltrace padded-{0}.json.zst 2>&1 | grep 'times its size'"),
    *(growth_case(name.replace("-", " "), f"mkltrace {name}-{{0}}") for name in STRAINS),
]


class Measurement(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


def measure(command: str, folder: str) -> Measurement:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "BENCH": str(HERE)}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, shell=True, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output = process.stdout.read() if process.stdout else b""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed: {output.decode()[-500:]}")
    return Measurement(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def median_seconds(measurements: list[Measurement]) -> float:
    return median(measurement.seconds for measurement in measurements)


def row_of(case: Case, folder: str) -> list[str]:
    ours, baseline, allowance = [], [], []
    measure(case.baseline, folder)
    for _ in range(case.runs):
        ours.append(measure(case.command, folder))
        baseline.append(measure(case.baseline, folder))
        allowance.append(measure(case.allowance, folder))
    ratio = (median_seconds(ours) - median_seconds(allowance)) / median_seconds(baseline)
    if ratio > case.max_ratio:
        sys.exit(f"{case.name}: the ratio is {ratio:.1f}, and may be {case.max_ratio}")
    megabytes = max(measurement.megabytes for measurement in ours)
    times = [f"{median_seconds(ours):.2f} s", f"{median_seconds(baseline):.2f} s"]
    return [case.name, *times, f"{ratio:.2f}", f"{megabytes:.0f} MB"]


def main(folder: str, *words: str) -> None:
    chosen = [case for case in CASES if not words or any(word in case.name for word in words)]
    rows = [row_of(case, folder) for case in tqdm(chosen, unit="case", leave=False, disable=None)]
    headers = ["Case / baseline", "mkltrace", "Baseline", "Ratio", "Memory"]
    alignments = ["left", "right", "right", "right", "right"]
    print(tabulate(rows, headers, tablefmt="pipe", colalign=alignments, disable_numparse=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
