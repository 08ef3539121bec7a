"""What the tracer adds to a call: python -m benchmarks.tracer.per_call [WORD...], for the cases with any of the words.

A round times two reads of the clock, and then the program without and with the tracer. Each figure is the median of
five rounds. Times are the CPU time of the calling threads, with the making of the tracer's files.
"""

import subprocess
import sys
import tempfile
from ctypes.util import find_library
from statistics import median

from tabulate import tabulate

from benchmarks.tracer.cost import HERE, TRACER, build, mkl_linking

ROUNDS = 5
CALLS = "1000000"


def printed_ns(command: list[str]) -> float:
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def row(name: str, command: list[str], clock: list[str]) -> list[str]:
    rounds = []
    for _ in range(ROUNDS):
        clock_ns, untraced_ns, traced_ns = map(printed_ns, (clock, command, [*TRACER, "--", *command]))
        added_ns = traced_ns - untraced_ns
        rounds.append((untraced_ns, traced_ns, added_ns, clock_ns, added_ns / clock_ns))
    *times_ns, ratio = map(median, zip(*rounds))
    return [name, *(f"{time_ns:,.0f} ns" for time_ns in times_ns), f"{ratio:.2f}"]


def cases(mkl: str, openblas: str | None) -> dict[str, list[str]]:
    commands = {
        "DDOT of 4 from C": [mkl, "dot", CALLS],
        "4x4 DGEMM from C": [mkl, "gemm", CALLS],
        "DDOT, Fortran's entry": [mkl, "fortran-dot", CALLS],
        "DGEMM, Fortran's entry": [mkl, "fortran-gemm", CALLS],
        "DGEMM, 10 frames deeper": [mkl, "deep-gemm", CALLS],
        "DGEMM, beside random numbers": [mkl, "gemm-beside-random", CALLS],
        "6 sites, 24 shapes": [mkl, "steps", CALLS],
        "6 sites, 10 frames deeper by 2 paths": [mkl, "deep-steps", CALLS],
        "6 sites, deep, in 2 threads": [mkl, "deep-steps", CALLS, "2"],
    }
    if openblas:
        commands["DGEMM on OpenBLAS"] = [openblas, "gemm", CALLS]
        commands["6 sites, deep, on OpenBLAS"] = [openblas, "deep-steps", CALLS]
    for depth in "2", "30":
        commands[f"4x4 NumPy product, {depth} frames"] = [sys.executable, str(HERE / "products.py"), depth]
    for package in "numpy", "scipy":
        commands[f"{package}.fft.fft of 16"] = [sys.executable, str(HERE / "transforms.py"), package]
    return commands


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other_folder:
        mkl = build("calls", folder, *mkl_linking())
        openblas_file = find_library("openblas")
        openblas = build("calls", other_folder, f"-l:{openblas_file}") if openblas_file else None
        rows = [
            row(name, command, [mkl, "clock", "200000"])
            for name, command in cases(mkl, openblas).items()
            if not words or any(word in name for word in words)
        ]
    headers = ["Case", "Untraced", "Traced", "Added", "Two clock reads", "Added / those"]
    print(tabulate(rows, headers, tablefmt="pipe", colalign=["left", *["right"] * 5], disable_numparse=True))


if __name__ == "__main__":
    main(sys.argv[1:])
