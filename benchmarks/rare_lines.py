"""Endless logs of the rarer kinds of line, typed in the form that each library prints.

Each goes round 50 sizes, with new pointers, scalars and times in every call. Three million lines hold only whole calls.
"""

from collections.abc import Callable, Iterator
from itertools import count, cycle
from random import Random

_STATE = "CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2"
_SIZES = range(100, 5100, 100)


def _pointer(chance: Random) -> str:
    return f"0x7f{chance.getrandbits(40):010x}"


def _time(chance: Random) -> str:
    return f"{chance.uniform(5, 500):.2f}us"


def _sparse(chance: Random) -> Iterator[str]:
    for number, size in enumerate(cycle(_SIZES)):
        matrix = f"[fmt:csr,dims:{size}x{size},nnz:{5 * size},indexing:0-based,prec:d,mat_id:{number}]"
        vectors = f"x:{_pointer(chance)},beta:0,y:{_pointer(chance)}"
        yield f"MKL_VERBOSE BEGIN mkl_sparse_d_mv(int:i4,op:N,alpha:{chance.random():.6f},A:{matrix},{vectors})\n"
        yield f"MKL_VERBOSE END mkl_sparse_d_mv() {_time(chance)} {_STATE}\n"


def _gpu(chance: Random) -> Iterator[str]:
    for size in cycle(_SIZES):
        arguments = f"{_pointer(chance)},{size},{chance.random():.6f},{_pointer(chance)},1,{_pointer(chance)},1"
        times = f"mode:standard host:{_time(chance)} device:{_time(chance)}"
        yield f"MKL_VERBOSE oneapi::mkl::blas::column_major::axpy[float]({arguments}) {times} GPU0\n"


def _cublas(chance: Random) -> Iterator[str]:
    for second, size in enumerate(cycle(_SIZES)):
        address = f"POINTER (IN HEX:0x{_pointer(chance)})"
        arguments = {"handle": address, "n": size, "x": address, "incx": 1, "y": address, "incy": 1}
        types = ", ".join(["int"] * len(arguments))
        yield f"I! cuBLAS (v12.1) function cublasStatus_t cublasDswap_v2({types}) called:\n"
        yield from (f"i!  {name}: type=int; val={value}\n" for name, value in arguments.items())
        yield f"i! Time: 2026-01-01T00:00:07 elapsed from start {second / 60:f} minutes or {second:f} seconds\n"
        yield f"i!Process=9; Thread=1400; GPU=0; Handle={address}; MathMode=CUBLAS_DEFAULT_MATH\n"
        yield "i! COMPILED WITH: GNU GCC/G++ / 9.1.0\n"


def _markers(chance: Random, has_stamps: bool = False) -> Iterator[str]:
    """Two markers around each call."""
    clock = count(10**12, 1000)
    for size in cycle(_SIZES):
        name = f"step {size % 700}"
        begin, end = (f" monotonic_ns={next(clock)}" if has_stamps else "" for _ in range(2))
        yield f"MKLTRACE_BEGIN {name}{begin}\n"
        yield f"MKL_VERBOSE DDOT({size},{_pointer(chance)},1,{_pointer(chance)},1) {_time(chance)} {_STATE}\n"
        yield f"MKLTRACE_END {name}{end}\n"


RARE_LINES: dict[str, Callable[[Random], Iterator[str]]] = {
    "sparse": _sparse,
    "GPU": _gpu,
    "cuBLAS": _cublas,
    "markers": _markers,
    "stamped-markers": lambda chance: _markers(chance, has_stamps=True),
}
