"""What the tracer adds to start-up and to memory: python -m benchmarks.tracer.cost

A program runs with and without it in turn, and the best run of each counts, as noise only adds time.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

HERE = Path(__file__).parent
TRACER = [sys.executable, "-m", "mkltrace", "run"]
RUNS = 11


def wall_ms(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - start)


def peak_megabytes(command: list[str]) -> float:
    """Of the largest process."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, _, usage = os.wait4(process.pid, 0)
    return usage.ru_maxrss * 1024 / 1e6


def compared(name: str, command: list[str]) -> list[str]:
    pairs = [(wall_ms(command), wall_ms([*TRACER, "--", *command])) for _ in range(RUNS)]
    untraced, traced = map(min, zip(*pairs))
    figures = [f"{figure:,.0f} ms" for figure in (untraced, traced, traced - untraced)]
    return [name, *figures, f"{traced / untraced:.2f}"]


def time_rows(threads: str) -> Iterator[list[str]]:
    yield compared("4,000 live threads, and the report", [threads, "4000"])
    for module in "numpy", "scipy.linalg":
        yield compared(f"import {module}, and the report", [sys.executable, "-c", f"import {module}"])


def memory_lines(calls: str, folder: str) -> Iterator[str]:
    few, many = (peak_megabytes([*TRACER, "--", calls, "dot", str(count)]) for count in (2_000_000, 100_000_000))
    yield f"Peak memory: {few:.0f} MB for 2 million calls, {many:.0f} MB for 100 million ({many / few:.2f} times)."
    path = Path(folder, "shapes.json")
    megabytes = peak_megabytes([*TRACER, "-o", str(path), "--", calls, "shapes", "100000"])
    kept = len(json.loads(path.read_text())["shapes"])
    yield f"Of 100,000 distinct shapes, {kept:,} were kept, in {megabytes:.0f} MB."


def cpu_seconds(command: list[str]) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, _, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime


def thread_line(threads: str) -> str:
    few, many = (min(cpu_seconds([*TRACER, "--", threads, count]) for _ in range(3)) for count in ("400", "4000"))
    return f"CPU time in all: {few:.2f} s for 400 live threads, {many:.2f} s for 4,000 ({many / few:.1f} times)."


def mkl_linking() -> list[str]:
    mkl = next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))
    return [str(mkl), f"-Wl,-rpath,{mkl.parent}"]


def build(name: str, folder: str, *linking: str) -> str:
    """Return the path of the program that is made from NAME.c."""
    program = os.path.join(folder, name)
    subprocess.run(["gcc", "-g", "-O2", "-pthread", HERE / f"{name}.c", *linking, "-o", program], check=True)
    return program


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        calls, threads = (build(name, folder, *mkl_linking()) for name in ("calls", "threads"))
        headers = ["Case", "Untraced", "Traced", "Added", "Ratio"]
        alignments = ["left", "right", "right", "right", "right"]
        print(tabulate(time_rows(threads), headers, tablefmt="pipe", colalign=alignments, disable_numparse=True))
        print("", *memory_lines(calls, folder), thread_line(threads), sep="\n")


if __name__ == "__main__":
    main()
