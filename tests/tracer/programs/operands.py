"""Calls with operands of known traits. Each argument names a scene, which makes its calls in regions."""

import json
import os
import signal
import sys
import threading

import numpy as np
from scipy.linalg import blas, lapack

import mkltrace
from mkltrace import region

random = np.random.default_rng(0)
TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


def dense(*size, kind="d"):
    values = random.uniform(1, 2, size)
    if kind in "cz":
        values = values + 1j * random.uniform(1, 2, size)
    return np.asfortranarray(values, dtype=TYPES[kind])


def gemm(a, b=None, kind="d", **options):
    b = dense(a.shape[1], 3, kind=kind) if b is None else b
    return getattr(blas, f"{kind}gemm")(options.pop("alpha", 1.0), a, b, **options)


def repeats():
    a, b = dense(40, 40), dense(40, 40)
    with region("copies"):
        for _ in range(5):
            gemm(a.copy(order="F"), b.copy(order="F"))
    with region("other options"):
        gemm(a, b, trans_a=True)
        gemm(a, b, alpha=2.0)
        gemm(b, a)
    with region("other right sides"):
        for columns in 1, 2, 3:
            lapack.dgesv(a, dense(40, columns))
    with region("another thread"):
        thread = threading.Thread(target=gemm, args=(a, b))
        thread.start()
        thread.join()
    with region("moves"):
        for _ in range(3):
            blas.dcopy(a[:, 0], b[:, 0].copy())
    for kind in TYPES:
        with region("one element differs"):
            base, vector = dense(19, 17, kind=kind), dense(17, 1, kind=kind)
            for index in np.ndindex(base.shape):
                changed = base.copy(order="F")
                changed[index] = changed[index].conjugate() if kind in "cz" else -changed[index]
                gemm(changed, vector, kind)
    with region("permutations"):
        vector, orders = dense(32, 1), {tuple(random.permutation(32)) for _ in range(3000)}
        for order in orders:
            gemm(np.asfortranarray(np.eye(32)[list(order)]), vector)


def structures():
    """Prints what NumPy finds in each matrix."""
    truths = {}
    for case in range(240):
        kind, n = "sdcz"[case % 4], int(random.integers(16, 130))
        widths = [0, 0, 1, 2, 5, n]
        rows, columns = np.indices((n, n))
        keep = (rows - columns <= random.choice(widths)) & (columns - rows <= random.choice(widths))
        keep &= random.random((n, n)) < random.choice([1, 1, 0.5, 0.02])
        matrix = np.asfortranarray(np.where(keep, dense(n, n, kind=kind), random.choice([0.0, -0.0])), TYPES[kind])
        if kind in "cz" and case % 3 == 0:
            matrix.real = 0
        distances = (rows - columns)[keep]
        reach = {"below": int(distances.max(initial=0)), "above": -int(distances.min(initial=0))}
        truths[f"matrix {case}"] = {"n": n, "nonzero": int(keep.sum()), **reach}
        with region(f"matrix {case}"):
            gemm(matrix, kind=kind)
    with region("row-major"):
        (np.eye(64) + np.eye(64, k=2)) @ np.ones((64, 64))
    with region("symmetric"):
        lapack.dpotrf(np.asfortranarray(4 * np.eye(64) + np.eye(64, k=-1) + np.triu(dense(64, 64), 1)), lower=True)
    print(json.dumps(truths))


def identities():
    almost, shifted = np.eye(30), np.roll(np.eye(30), 1, axis=0)
    almost[17, 4] = 1e-300
    for name, right_side in {
        "identity": np.eye(30),
        "almost": almost,
        "shifted": shifted,
        "twice": 2 * np.eye(30),
    }.items():
        with region(name):
            lapack.dgesv(dense(30, 30), right_side)


def numbers():
    for kind in "cz":
        real, other = dense(21, 23).astype(TYPES[kind]), dense(23, 3).astype(TYPES[kind])
        with region("real"):
            gemm(real, other, kind)
        for index in (0, 0), (13, 7), (20, 22):
            changed = real.copy(order="F")
            changed[index] += 1e-30j
            with region("one imaginary part"):
                gemm(changed, other, kind)
    with region("hermitian diagonal"):
        blas.zhemm(1.0, dense(24, 24) + 1j * np.eye(24), dense(24, 2).astype(complex))
    for kind, tiny in ("s", np.finfo("f4").tiny), ("d", np.finfo("f8").tiny):
        for name, value in ("subnormal", tiny / 2), ("least normal", tiny):
            matrix = dense(21, 23, kind=kind)
            matrix[13, 7] = value
            with region(name):
                gemm(matrix, kind=kind)


def loops():
    matrix, rows = np.ascontiguousarray(dense(300, 300)) / 450, np.ascontiguousarray(dense(3000, 300))
    count = int(os.environ.get("STEPS", "40"))
    with region("rows"):
        for row in rows[:count]:
            matrix @ row
    columns = np.ascontiguousarray(dense(300, 40))
    with region("columns"):
        for column in columns.T:
            matrix @ column
    far_apart = dense(count, 300)
    with region("far apart"):
        for row in np.asfortranarray(far_apart):
            matrix @ row
    for lag in 1, 1, 3, 10:
        with region("recurrence"):
            for step in range(count - lag):
                rows[step + lag] = matrix @ rows[step]
    with region("changing matrix"):
        for row in np.ascontiguousarray(dense(count, 300)):
            matrix[101, 77] += 1
            matrix @ row


def _first_non_finite(name, call):
    with mkltrace.capture(operands=os.environ["OPERANDS"]) as trace, np.errstate(all="ignore"):
        gemm(dense(20, 20))
        call()
        blas.ddot([np.nan], [1.0])
    trace.save(f"{name}.json")


def non_finite():
    """Each in a capture of its own, as only the first is told."""

    def spoiled(value, *size, kind="d"):
        array = dense(*size, kind=kind)
        array.flat[array.size * 5 // 13] = value
        return array

    large, vector = spoiled(np.nan, 3000, 1500), dense(1500)
    _first_non_finite("large", lambda: blas.dgemv(1.0, large, vector))
    _first_non_finite("second", lambda: gemm(dense(50, 50, kind="c"), spoiled(np.inf, 50, 50, kind="c"), "c"))
    _first_non_finite("overflow", lambda: gemm(spoiled(1e200, 50, 50), spoiled(1e200, 50, 50).T))
    _first_non_finite("result", lambda: blas.ddot([1e200, 1], [1e200, 1]))
    _first_non_finite("overwritten", lambda: lapack.dgetrf(spoiled(np.nan, 50, 50)))
    sums, columns = spoiled(np.nan, 300, 301), dense(300, 2)
    _first_non_finite("added to", lambda: gemm(columns, dense(2, 301), c=sums, beta=1.0))
    _first_non_finite("unread", lambda: gemm(dense(50, 50), dense(50, 50), c=spoiled(np.nan, 50, 50), beta=0.0))


def two_captures():
    a, b = dense(40, 40), dense(40, 40)
    for name, options in ("first", {}), ("second", {}), ("off", {"operands": "off"}):
        with mkltrace.capture(**options) as trace:
            for _ in range(3):
                gemm(a, b)
        trace.save(f"{name}.json")


def hang():
    matrix = dense(5, 5)
    matrix[0, 0] = np.inf
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    np.linalg.svd(matrix)


for scene in sys.argv[1:]:
    globals()[scene]()
