"""Programs on real MKL that hide their stdout or start workers: scenes.py NAME [ARGUMENT...]"""

import ctypes
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import mkltrace

mkl = ctypes.CDLL(os.environ["MKL_LIBRARY"])
x = (ctypes.c_double * 64)()


def dot(n):
    mkl.cblas_ddot(int(n), x, 1, x, 1)


def test_under_pytest():
    print("captured")
    with mkltrace.region("test"):
        dot(3)


def redirect():
    dot(1)
    command = [sys.executable, __file__, "dot"]
    assert subprocess.check_output([*command, "2"]) == b""
    subprocess.run([*command, "3"], stdout=subprocess.DEVNULL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    time.sleep(0.1)  # the reader would now see the end of the pipe
    with mkltrace.region("hidden"):
        dot(4)


def outlive(flag_path):
    while not Path(flag_path).exists():
        time.sleep(0.02)
    for _ in range(20_000):  # more than a pipe holds
        dot(1)
    Path(f"{flag_path}.survived").touch()


def take_turns(n, barrier):
    """Both workers are in their regions during every call."""
    with mkltrace.region(f"task{n}"):
        barrier.wait()
        for _ in range(n):
            dot(n)
            with mkltrace.region("inner"):
                dot(n)
        barrier.wait()
    dot(9)


def overlap(method):
    context = multiprocessing.get_context(method)
    barrier = context.Barrier(2)
    dot(1)
    with mkltrace.region("fit"):
        workers = [context.Process(target=take_turns, args=(n, barrier)) for n in (2, 3)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()


def capture_overlap(method, path):
    with mkltrace.capture() as trace:
        overlap(method)
    trace.save(path)


def die_in_a_region():
    with mkltrace.region("doomed"):
        dot(2)
        os._exit(1)


def lose_workers():
    for _ in range(2):
        worker = multiprocessing.get_context("fork").Process(target=die_in_a_region)
        worker.start()
        worker.join()
    dot(1)


def reuse_pool(method):
    with mkltrace.capture() as first:
        pool = multiprocessing.get_context(method).Pool(1)
        pool.map(dot, [1, 2])
    with pool:
        pool.map(dot, [3])
        with mkltrace.capture() as second:
            pool.map(dot, [4, 5, 6])
    print(first.calls, second.calls)


def use_older_pool(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        pool.map(dot, [1])
        time.sleep(0.5)  # until it waits for work again
        with mkltrace.capture() as idle:
            dot(1)
        print(idle.calls)
        try:
            with mkltrace.capture() as trace:
                pool.map(dot, [2])
        except mkltrace.Error as error:
            print(trace.complete, error)


def draw(count):
    stream = ctypes.c_void_p()
    mkl.vslNewStream(ctypes.byref(stream), 8 << 20, 1)
    mkl.vdRngUniform(0, stream, count, x, ctypes.c_double(0), ctypes.c_double(1))


def capture_random_numbers():
    """MKL is at work before the block and after it."""
    dot(1), draw(1)
    with mkltrace.capture() as trace:
        dot(2), draw(2)
    dot(3), draw(3)
    print(*sorted(f"{row['name']}{row['args'].get('n', '')}" for row in trace.shapes))


def ask_early():
    with mkltrace.capture() as trace:
        with mkltrace.region("cached"):
            pass
        dot(1)
        try:
            print(trace.calls)
        except mkltrace.Error as error:
            print(error)
    print(trace.calls, trace.select(region="cached").calls, os.environ["MKL_VERBOSE"])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
