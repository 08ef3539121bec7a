"""Replayed totals against traced ones, on the same library: python -m benchmarks.replay CONDA_PREFIX"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Literal

import mkltrace
from benchmarks.tracer.agreement import water_cluster
from mkltrace.api.rows import ReplayResult

SCIENCE = Path(__file__).parent.resolve() / "tracer" / "science.py"
TRANSFORMS = Path(__file__).with_name("transforms.c").resolve()
ROUNDS = 3
LEAST, MOST = 0.8, 1.25
SHOWN_ROUTINES = 5


def trace_and_replay(command: list[str], library: str | None, folder: Path) -> ReplayResult:
    profile = folder / "profile.json"
    variables = dict.fromkeys(["MKL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    tracer = [sys.executable, "-m", "mkltrace", "run", "-o", str(profile), "--"]
    (folder / "xtbrestart").unlink(missing_ok=True)  # with it, xtb would begin at the solution
    subprocess.run([*tracer, *command], cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    return mkltrace.replay(profile, libraries=library or (), threads=1, budget_s=10)


def totals_by_routine(result: ReplayResult, key: Literal["time_ns", "logged_ns"]) -> Counter[str]:
    totals_ns: Counter[str] = Counter()
    for candidate in result["candidates"]:  # there is one, or one for each precision of FFTW
        for shape in candidate["shapes"]:
            totals_ns[shape["name"]] += shape["calls"] * shape[key]
    return totals_ns


def ratio_of(result: ReplayResult) -> float:
    return totals_by_routine(result, "time_ns").total() / totals_by_routine(result, "logged_ns").total()


def compare(name: str, command: list[str], library: str | None, folder: Path) -> None:
    results = sorted((trace_and_replay(command, library, folder) for _ in range(ROUNDS)), key=ratio_of)
    ratios = [ratio_of(result) for result in results]
    median, typical = statistics.median(ratios), results[ROUNDS // 2]
    verdict = "within" if LEAST <= median <= MOST else "OUTSIDE"
    print(
        f"{name}: replayed over traced time is {median:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}), "
        f"{verdict} {LEAST} to {MOST}, on {typical['covered_percent']:.1f}% of the time."
    )
    replayed_ns, traced_ns = totals_by_routine(typical, "time_ns"), totals_by_routine(typical, "logged_ns")
    for routine, time_ns in traced_ns.most_common(SHOWN_ROUTINES):
        print(f"  {routine:8} {time_ns / 1e6:7.0f} ms traced  {replayed_ns[routine] / time_ns:.2f}")
    for warning in typical["warnings"]:
        print(f"  Warning: {warning}")


def compare_fftw(folder: Path) -> None:
    for effort in "ESTIMATE", "MEASURE":
        command = [
            "cc",
            "-O2",
            f"-DFLAGS=FFTW_{effort}",
            str(TRANSFORMS),
            "-lfftw3",
            "-lfftw3f",
            "-lm",
            "-o",
            "transforms",
        ]
        subprocess.run(command, cwd=folder, check=True)
        compare(f"FFTW with FFTW_{effort}", ["./transforms"], None, folder)


def main(prefix: Path) -> None:
    mkl = str(prefix / "lib/libmkl_rt.so")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "water.xyz").write_text(water_cluster())
        compare("NumPy on OpenBLAS", [sys.executable, str(SCIENCE)], "openblas", folder)
        compare("NumPy on MKL", [str(prefix / "bin/python"), str(SCIENCE)], mkl, folder)
        compare("xtb on MKL", [str(prefix / "bin/xtb"), "water.xyz", "--grad"], mkl, folder)
        compare_fftw(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
