"""Calls real MKL through ctypes: program.py plain | capture"""

import ctypes
import json
import os
import sys

import mkltrace

mkl = ctypes.CDLL(os.environ["MKL_LIBRARY"])
x = (ctypes.c_double * 4096)()
rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))


def dot(n):
    mkl.cblas_ddot(n, x, 1, x, 1)


@mkltrace.region("inner")
def transform():
    plan = ctypes.c_void_p()
    mkl.DftiCreateDescriptor_d_1d(ctypes.byref(plan), 32, ctypes.c_long(64))  # 32: complex
    mkl.DftiCommitDescriptor(plan)
    for _ in range(3):
        mkl.DftiComputeForward(plan, x)


def work():
    dot(5)
    print("own line")
    with mkltrace.region("outer"):
        for _ in range(2 + rank):
            dot(7)
        transform()


if sys.argv[1] == "plain":
    work()
else:
    dot(1)
    with mkltrace.capture() as trace:
        work()
        with mkltrace.capture() as nested:
            dot(9)
    dot(2)
    trace.save(sys.argv[2])
    print(json.dumps(nested.calls))
