"""What snapshots cost, and whether memory stays flat over time: python -m benchmarks.live

A program calls DDOT steadily, in turn with each of its shapes, and mkltrace is watched from outside.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from tabulate import tabulate

SHORT_S = 6  # long enough for one snapshot
TRACED = """
import select, sys, numpy as np
vectors = [np.ones(2 + shape) for shape in range(int(sys.argv[1]))]
while not select.select([0], [], [], 0.05)[0]:
    for x in vectors * (1 + 5000 // len(vectors)):
        x @ x
"""
LOGGED = """
import select, sys
line = "MKL_VERBOSE DDOT({},0x7f444801d010,1,0x7f4440015010,1) 5.91us CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\\n"
shapes = int(sys.argv[1])
lines = "".join(line.format(2 + call % shapes) for call in range(max(shapes, 5000)))
while not select.select([0], [], [], 0.05)[0]:
    sys.stdout.write(lines)
"""


def start(way: str, shapes: int, path: Path) -> list["subprocess.Popen[bytes]"]:
    """Return the process whose stdin ends the program, and last mkltrace."""
    mkltrace, pipe = [sys.executable, "-m", "mkltrace"], subprocess.PIPE
    program = [sys.executable, "-c", TRACED if way == "run" else LOGGED, str(shapes)]
    if way == "run":
        return [subprocess.Popen([*mkltrace, "run", "-o", path, "--", *program], stdin=pipe, stderr=subprocess.DEVNULL)]
    writer = subprocess.Popen(program, stdin=pipe, stdout=pipe)
    return [writer, subprocess.Popen([*mkltrace, "-o", path], stdin=writer.stdout, stderr=subprocess.DEVNULL)]


def row(way: str, shapes: int, path: Path) -> list[object]:
    processes = start(way, shapes, path)
    reader = psutil.Process(processes[-1].pid)
    versions, megabytes = set(), []
    start_s = time.monotonic()
    for duration_s in SHORT_S, 10 * SHORT_S:
        while time.monotonic() < start_s + duration_s:
            time.sleep(0.2)
            with suppress(FileNotFoundError):
                versions.add(path.stat().st_mtime_ns)
        megabytes.append(f"{reader.memory_info().rss / 1e6:.1f} MB")
    times = reader.cpu_times()
    cost_s = times.children_user + times.children_system  # the copies are the only children that have ended
    assert processes[0].stdin
    processes[0].stdin.close()
    for process in processes:
        process.wait()
    each_s = cost_s / len(versions)
    interval_s = (max(versions) - min(versions)) / 1e9 / (len(versions) - 1) if len(versions) > 1 else math.nan
    costs = [f"{1000 * each_s:,.0f} ms", f"{interval_s:.1f} s", f"{each_s / interval_s:.2%}"]
    return [way, f"{shapes:,}", *costs, *megabytes]


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        cases = [("run", 100), ("run", 1000), ("pipe", 100)]
        rows = [row(way, shapes, Path(folder, f"{way}-{shapes}.json")) for way, shapes in cases]
    memory = [f"Memory at {seconds} s" for seconds in (SHORT_S, 10 * SHORT_S)]
    print(tabulate(rows, ["Input", "Shapes", "CPU time of a snapshot", "One every", "Of a core", *memory]))


if __name__ == "__main__":
    main()
