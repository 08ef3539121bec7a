"""A test suite on real MKL, for the plugin."""

import ctypes
import os

mkl = ctypes.CDLL(os.environ["MKL_LIBRARY"])
x = (ctypes.c_double * 64)(2, 0, 0, 1)


def test_solve():
    for _ in range(int(os.environ["ROUNDS"])):
        mkl.LAPACKE_dsyev(102, ord("V"), ord("U"), 2, x, 2, (ctypes.c_double * 2)())


def test_draw():
    stream = ctypes.c_void_p()
    mkl.vslNewStream(ctypes.byref(stream), 8 << 20, 1)
    mkl.vdRngUniform(0, stream, 8, x, ctypes.c_double(0), ctypes.c_double(1))
