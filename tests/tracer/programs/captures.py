"""Programs that use `capture` on NumPy's own OpenBLAS: captures.py NAME [ARGUMENT...]"""

import ctypes
import multiprocessing
import os
import subprocess
import sys
import time

import mkltrace


def multiply(n):
    import numpy as np  # noqa: PLC0415 - when it is loaded is part of the test

    with mkltrace.region(f"size{n}"):
        return (np.ones((n, 2)) @ np.ones((2, 3))).sum()  # site: multiply


def show(trace):
    print(sorted((row["region"], row["calls"]) for row in trace.select("dgemm").by("region")))


def import_inside():
    with mkltrace.capture() as trace:
        multiply(2)
    print(*(f"{row['site']} {row['function']}" for row in trace.select("dgemm").by("site", "function")))


def nested():
    multiply(2)
    with mkltrace.capture() as outer:
        multiply(3)
        with mkltrace.capture() as inner:
            multiply(4)
        multiply(5)
    multiply(6)
    show(inner)
    show(outer)
    print(os.listdir(os.environ["MKLTRACE_TMPDIR"]), os.environ.get("LD_PRELOAD"))


def many():
    counts = set()
    for _ in range(30):
        with mkltrace.capture() as trace:
            multiply(2)
        counts.add(trace.select("dgemm").calls)
    print(counts)


def reuse_pool(method):
    with mkltrace.capture() as first:
        pool = multiprocessing.get_context(method).Pool(2)
        with mkltrace.region("main"):
            pool.map(multiply, [2, 3, 3])
    with pool:
        pool.map(multiply, [4])
        with mkltrace.capture() as second:
            pool.map(multiply, [5])
    show(first)
    show(second)


def looked_up_before(library):
    dot = ctypes.CDLL(library).cblas_ddot
    with mkltrace.capture() as trace:
        dot(0, None, 1, None, 1)
    print(trace.calls)


def refused(scene):
    def older_pool():
        pool.map(multiply, [2])

    def own_environment():
        subprocess.run([sys.executable, "-c", "pass"], env={"MKLTRACE_READERS": ""})

    def no_blas():
        pass

    if scene == "older_pool":
        pool = multiprocessing.get_context("fork").Pool(1)
        pool.map(multiply, [2])
        time.sleep(0.2)
    try:
        with mkltrace.capture() as trace:
            locals()[scene]()
    except mkltrace.Error as error:
        print(trace.complete, error)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
