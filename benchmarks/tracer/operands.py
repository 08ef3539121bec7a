"""What looking at operands adds to a traced program: python -m benchmarks.tracer.operands ROUNDS [WORD...]

A few percent are less than a machine drifts. So runs under `off` and `auto` take turns, each run under `auto` is set
against the two around it, and the median ratio counts. The control sets each run under `off` against the two nearest of
its kind: its distance from 1 is noise. Words choose the programs whose name holds one.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tabulate import tabulate
from tqdm import tqdm

from benchmarks.tracer.cost import HERE, TRACER, build, mkl_linking

ONE_THREAD = {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # which leaves `run` a core of its own


class Program(NamedTuple):
    name: str
    source: str
    scene: str
    size: int  # for about a second
    may_grow: bool = False  # it gives the tracer ever more to remember


PROGRAMS = [
    Program("NumPy: SVD, eigenvalues, least squares", "ordinary.py", "decompositions", 30),
    Program("NumPy: training a small network", "ordinary.py", "network", 600),
    Program("NumPy: a Kalman filter", "ordinary.py", "kalman", 12_000),
    Program("tiny calls at 192 sites", "strains.c", "tiny", 15_000, may_grow=True),
    Program("GEMV and AXPY on the same 32 MB", "strains.c", "memory-bound", 160),
    Program("one matrix, factored again and again", "strains.c", "factorizations", 2000),
    Program("large diagonal matrices", "strains.c", "diagonal", 280),
    Program("complex but real", "strains.c", "complex", 10_000, may_grow=True),
    Program("one huge call", "strains.c", "huge", 2400),
    Program("64 threads", "strains.c", "threads", 1000),
    Program("short processes", "strains.c", "processes", 90),
    Program("ever new shapes", "strains.c", "shapes", 4500, may_grow=True),
]


class Usage(NamedTuple):
    """What the program took, without `run` and its report."""

    seconds: float
    megabytes: float


class Result(NamedTuple):
    program: Program
    off: list[Usage]  # one more than of `auto`
    auto: list[Usage]
    all: Usage

    def ratios(self) -> list[float]:
        return ratios_to_neighbours(self.auto, self.off, self.off[1:])

    def control_ratios(self) -> list[float]:
        return ratios_to_neighbours(self.off[1:], self.off, self.off[2:])


def ratios_to_neighbours(runs: list[Usage], before: list[Usage], after: list[Usage]) -> list[float]:
    return [2 * run.seconds / (first.seconds + last.seconds) for run, first, last in zip(runs, before, after)]


class Bench:
    def __init__(self, folder: str) -> None:
        self._timed = build("timed", folder)
        self._commands = {
            "strains.c": [build("strains", folder, *mkl_linking())],
            "ordinary.py": [sys.executable, str(HERE / "ordinary.py")],
        }

    def usage(self, program: Program, operands: str, scale: float = 1) -> Usage:
        command = [self._timed, *self._commands[program.source], program.scene, str(int(scale * program.size))]
        traced = [*TRACER, "--operands", operands, "--", *command]
        done = subprocess.run(traced, env=os.environ | ONE_THREAD, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{program.name} failed under --operands {operands}: {done.stderr[-500:]}")
        wall_ns, peak_kb = map(int, done.stdout.split())
        return Usage(wall_ns / 1e9, peak_kb * 1024 / 1e6)

    def result(self, program: Program, rounds: int) -> Result:
        self.usage(program, "off", scale=0.1)  # brings its files into memory
        off, auto = [self.usage(program, "off")], []
        for _ in range(rounds):
            auto.append(self.usage(program, "auto"))
            off.append(self.usage(program, "off"))
        return Result(program, off, auto, self.usage(program, "all"))

    def added_megabytes_at_ten_times(self, program: Program) -> float:
        with ThreadPoolExecutor() as both:  # the times do not matter
            off, auto = both.map(lambda operands: self.usage(program, operands, scale=10), ["off", "auto"])
        return auto.megabytes - off.megabytes


def with_spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.3f} ({min(ratios):.2f} to {max(ratios):.2f})"


def row_of(result: Result, bench: Bench) -> list[str]:
    off, auto = (Usage(*map(statistics.median, zip(*runs))) for runs in (result.off, result.auto))
    return [
        result.program.name,
        f"{off.seconds:.2f} s",
        with_spread(result.ratios()),
        with_spread(result.control_ratios()),
        f"{result.all.seconds / off.seconds:.2f}",
        f"{auto.megabytes - off.megabytes:+.1f} MB",
        f"{bench.added_megabytes_at_ten_times(result.program):+.1f} MB" if result.program.may_grow else "",
    ]


def summary(results: Sequence[Result]) -> str:
    ratios = {result.program.name: statistics.median(result.ratios()) for result in results}
    controls = [statistics.median(result.control_ratios()) for result in results]
    worst = max(ratios, key=ratios.__getitem__)
    return (
        f"auto / off: {statistics.median(ratios.values()):.3f} for the median program, "
        f"and at worst {ratios[worst]:.3f} ({worst}).\n"
        f"off / off: {statistics.median(controls):.3f} for the median program, "
        f"and from {min(controls):.3f} to {max(controls):.3f}."
    )


def main(rounds: int, words: list[str]) -> None:
    chosen = [program for program in PROGRAMS if not words or any(word in program.name for word in words)]
    if rounds < 2 or not chosen:
        sys.exit("it needs two rounds or more, and a word from the name of a program")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        results = [bench.result(each, rounds) for each in tqdm(chosen, unit="program", leave=False, disable=None)]
        rows = [row_of(result, bench) for result in results]
    headers = ["Program", "off", "auto / off", "Control: off / off", "all / off", "Memory of auto", "At 10 times"]
    alignments = ["left", *["right"] * 6]
    print(tabulate(rows, headers, tablefmt="pipe", colalign=alignments, disable_numparse=True))
    print("", summary(results), sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
