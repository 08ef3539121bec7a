"""Time mkltrace beside its baselines: python -m benchmarks.speed FOLDER [WORD...]

The commands of a case take turns, and the best run of each counts, as noise only adds time.
Words choose the cases whose name holds one.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent.resolve()
RG, MAWK, BIG = "rg -c MKL_VERBOSE", "mawk -f $BENCH/baseline.awk", "mkltrace big.log"
DUCKDB = "python -c 'import duckdb, sys; duckdb.sql(sys.stdin.read()).fetchall()' < $BENCH/by_shape.sql"
TEN_TIMES = "cat" + " big.log" * 10
OPEN_EACH = """python -S -c 'import os\nfor name in os.listdir("ranks"): open("ranks/" + name).close()'"""


class Case(NamedTuple):
    name: str
    command: str
    baseline: str
    max_ratio: float | None = None
    max_megabytes: int | None = None
    runs: int = 9
    allowance: str = "true"  # its time is taken off the command's


CASES = [
    Case("big log / rg", BIG, f"{RG} big.log", 1.25, 150, runs=15),
    Case("big log / mawk", BIG, f"{MAWK} big.log", 1 / 3, 150, runs=3),
    Case("big log / DuckDB", BIG, DUCKDB, runs=1),
    Case("one job / rg", "mkltrace -j1 big.log", f"{RG} big.log"),
    Case("pure Python / mawk", f"MKLTRACE_PURE=1 {BIG}", f"{MAWK} big.log", 7, 150, runs=2),
    Case("zstd / zstd -dc | rg", "mkltrace big.log.zst", f"zstd -dc big.log.zst | {RG}", 1.25, 150),
    Case("gzip / gzip -dc | rg", "mkltrace big.log.gz", f"gzip -dc big.log.gz | {RG}", 1, 150, runs=3),
    Case("pipe / cat | rg", "cat big.log | mkltrace", f"cat big.log | {RG}", 1.5, 150),
    Case("rank tags / plain", "mkltrace tagged.log", BIG, 1.5, 150),
    Case("time stamps / plain", "mkltrace stamped.log", BIG, 1.5, 150),
    Case("2,000 files / one", "mkltrace ranks", BIG, 1.5, 150, allowance=OPEN_EACH),
    Case("ten times, piped / once", f"{TEN_TIMES} | mkltrace", "cat big.log | mkltrace", 10, 150, runs=2),
    Case("run / pipe", "mkltrace run -o /dev/null -- cat big.log", "cat big.log | mkltrace", None, 150, runs=1),
    Case("junk FFT strides / mawk", "mkltrace junk.log", f"{MAWK} junk.log", 1, 150),
    Case("100 lines / imports", "mkltrace small.log", "python -c 'import click, tabulate'", 1.5, runs=31),
    Case("300 MB line / rg", "mkltrace long-line.log", f"{RG} long-line.log", None, 200, runs=3),
    Case("million shapes / mawk", "mkltrace shapes.log", f"{MAWK} shapes.log", 10, 600, runs=5),
    Case("oneDNN / mawk", "mkltrace onednn.log", "mawk -f $BENCH/onednn.awk onednn.log", 1, 150, runs=3),
    *(
        Case(f"export {name} / mawk", f"mkltrace export million.log -o out.{ending}", f"{MAWK} million.log", 15, 200, 3)
        for name, ending in (("csv", "csv"), ("jsonl", "jsonl"), ("chrome", "json"), ("sqlite", "db"))
    ),
]


def measure(command: str, folder: str) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of the largest process."""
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
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def row(case: Case, folder: str) -> str:
    runs = [[measure(c, folder) for c in (case.command, case.baseline, case.allowance)] for _ in range(case.runs)]
    ours, theirs, allowance = (min(seconds for seconds, _ in its) for its in zip(*runs))
    ratio, megabytes = (ours - allowance) / theirs, max(run[0][1] for run in runs)
    limits = (ratio, case.max_ratio, "{:.3g}"), (megabytes, case.max_megabytes, "{} MB")
    target = ", ".join(form.format(limit) + " MISSED" * (value > limit) for value, limit, form in limits if limit)
    name = case.name.replace("|", "\\|")
    return f"| {name:<26} | {ours:6.2f} s | {theirs:6.2f} s | {ratio:5.2f} | {megabytes:4.0f} MB | {target:<18} |"


def main(folder: str, *words: str) -> None:
    print(f"| {'Case / baseline':<26} | mkltrace | Baseline | Ratio |  Memory | {'Target':<18} |")
    print(f"|:{'-' * 27}|{'-' * 9}:|{'-' * 9}:|{'-' * 6}:|{'-' * 8}:|:{'-' * 19}|")
    for case in CASES:
        if not words or any(word in case.name for word in words):
            print(row(case, folder), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
