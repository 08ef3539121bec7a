"""Compare the GFLOP/s that mkltrace reports with what a program on real MKL measures itself."""

import csv
import ctypes
import io
import math
import subprocess
import sys
import time
from array import array
from collections.abc import Callable
from pathlib import Path

N, FFT_POINTS, REPEATS = 3000, 1 << 22, 4
# The textbook counts, on purpose not the project's formulas.
FLOPS = {"DGEMM": 2 * N**3, "DPOTRF": N**3 / 3, "FFT": 5 * FFT_POINTS * math.log2(FFT_POINTS)}


def address(values: "array[float]") -> ctypes.c_void_p:
    return ctypes.c_void_p(values.buffer_info()[0])


def program() -> None:
    mkl = ctypes.CDLL(str(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"))))
    a, c = array("d", [0.5]) * N * N, array("d", [0]) * N * N
    x, y = array("d", [1]) * 2 * FFT_POINTS, array("d", [0]) * 2 * FFT_POINTS
    one, plan = ctypes.c_double(1), ctypes.c_void_p()
    mkl.DftiCreateDescriptor_d_1d(ctypes.byref(plan), 32, ctypes.c_long(FFT_POINTS))  # 32: complex
    mkl.DftiSetValue(plan, 11, 44)  # placement: not in place
    mkl.DftiCommitDescriptor(plan)
    size, info = ctypes.byref(ctypes.c_int(N)), ctypes.byref(ctypes.c_int())
    calls: dict[str, Callable[[], object]] = {
        "DGEMM": lambda: mkl.cblas_dgemm(102, 111, 111, N, N, N, one, address(a), N, address(a), N, one, address(c), N),
        "DPOTRF": lambda: mkl.dpotrf(b"L", size, address(c), size, info),
        "FFT": lambda: mkl.DftiComputeForward(plan, address(x), address(y)),
    }
    for name, call in calls.items():
        seconds = []
        for _ in range(1 + REPEATS):
            c[:] = a
            c[:: N + 1] = array("d", [N]) * N  # a heavy diagonal makes it positive definite
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
        print(name, REPEATS * FLOPS[name] / sum(seconds[1:]) / 1e9)


def main() -> None:
    report = ["--warmup", "1", "--view", "name", "--format", "csv"]
    command = [sys.executable, "-m", "mkltrace", "run", *report, "--", sys.executable, __file__, "program"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    reported = {row["name"]: row["gflops"] for row in csv.DictReader(io.StringIO(done.stderr))}
    print("| Routine | Own GFLOP/s | Reported | Ratio |\n|:--|--:|--:|--:|")
    for name, own in map(str.split, done.stdout.splitlines()):
        ratio = float(reported[name]) / float(own)
        print(f"| {name} | {float(own):.1f} | {float(reported[name]):.1f} | {ratio:.3f} |")


if __name__ == "__main__":
    if sys.argv[1:] == ["program"]:
        program()
    else:
        main()
