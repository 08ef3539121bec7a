"""Inputs that strain one part of the reader each, typed in the form that the libraries print.

Each is a function from a factor, 1 or 10, to the pieces of a file. The key is the file's name.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

_CALL = "MKL_VERBOSE DDOT({},0x7f444801d010,1,0x7f4440015010,1) 5.91us CNR:OFF Dyn:1 FastMM:1 TID:{}  NThr:1\n"
_DOT = _CALL.format(3, 0)
_PRIMITIVE = "onednn_verbose,v1,primitive,exec,cpu,softmax,jit:avx2,undef,src:f32::blocked:ab::f0,,,64x64,1.0\n"
_PARTITION = (
    "onednn_verbose,v1,graph,exec,cpu,7,sdp,qk;pv,,in0_f32:0:strided:undef:4x4:4s1,fpm:strict,"
    "sdp_decomp_kernel_t,dnnl_backend,51.0\n"
)
_CUBLAS = (
    "I! cuBLAS (v12.1) function cublasStatus_t cublasSdot_v2(int) called:\n",
    "i!  n: type=int; val=9\n",
    "i!Process=9; Thread=1400; GPU=0\n",
)


def _line_of(piece: str, count: int) -> Callable[[int], Iterable[str]]:
    return lambda factor: [_DOT, piece * (count * factor), "\n"]


def _notebook(factor: int) -> Iterator[str]:
    cell = {"source": ["x = 1\n"] * 10, "outputs": [{"text": [_DOT], "image/png": "iVBORw0K" * 10_000}]}
    yield '{"cells": [\n'
    yield from repeat(json.dumps(cell, indent=1) + ",\n", 400 * factor)
    yield "{}]}\n"


def _call_log(factor: int) -> Iterator[str]:
    yield "MKLTRACE_CALLS 2\n"
    for kind in range(10_000 * factor):
        site = {"site": f"fit.py:{kind}", "stack": kind, "frames": [f"fit (fit.py:{kind})"]}
        yield json.dumps({"kind": kind, "name": "DDOT", "library": "openblas", "args": {"n": 4}, **site}) + "\n"
    yield from (f"{kind} {100 * kind} 50\n" for kind in range(10_000 * factor))
    yield '{"end_ns": 100000000}\n'


def _ranks_of_cublas(factor: int) -> Iterator[str]:
    return (f"[{rank}] {line}" for rank in range(2_000 * factor) for line in _CUBLAS * 3)


def _workers(factor: int) -> Iterator[str]:
    return (f"MKLTRACE_BEGIN@{worker} fit\n{_DOT}" for worker in range(10_000 * factor))


STRAINS: dict[str, Callable[[int], Iterable[str]]] = {
    "4-MB-line-of-the-keyword": _line_of("MKL_VERBOSE", 36_000),
    "line-of-100,000-torn-calls": _line_of("MKL_VERBOSE DDOT(3,", 10_000),
    "line-of-100,000-cuBLAS-headers": _line_of("cuBLAS (v1) function ", 10_000),
    "4-MB-line-after-exec": _line_of("exec," + "0." * 20_000, 10),
    "3-million-CR-line-ends": lambda factor: repeat(_DOT.replace("\n", "\r"), 300_000 * factor),
    "3-million-JSON-lines": lambda factor: repeat(json.dumps({"log": _DOT}) + "\n", 300_000 * factor),
    "3-million-lines-with-a-process-id": lambda factor: repeat(f"[4242] {_DOT}", 300_000 * factor),
    "320-MB-notebook": _notebook,
    "100,000-kinds-in-a-call-log": _call_log,
    "100,000-ranks": lambda factor: (f"[{rank}] {_DOT}" for rank in range(10_000 * factor)),
    "20,000-ranks-of-cuBLAS": _ranks_of_cublas,
    "100,000-threads": lambda factor: (_CALL.format(3, thread) for thread in range(10_000 * factor)),
    "100,000-workers-in-a-region": _workers,
    "300,000-open-regions": lambda factor: chain([_DOT], (f"MKLTRACE_BEGIN {n}\n" for n in range(30_000 * factor))),
    "500,000-primitives-in-partitions": lambda factor: repeat(_PRIMITIVE * 100 + _PARTITION, 500 * factor),
}
