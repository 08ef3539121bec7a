"""The tracer against MKL's log of the very same run: python -m benchmarks.tracer.agreement CONDA_PREFIX"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import mkltrace

HERE = Path(__file__).parent.resolve()
LONG_NS = 1_000_000
TOLERANCE = 0.05

TimesByShape = dict[tuple[str, str], list[int]]


def water_cluster() -> str:
    atoms = []
    for x, y, z in product([3.1 * step for step in range(5)], repeat=3):
        atoms += [f"O {x} {y} {z}", f"H {x + 0.96} {y} {z}", f"H {x - 0.24} {y + 0.93} {z}"]
    return "\n".join([str(len(atoms)), "", *atoms, ""])


def times_by_shape(log: Path) -> TimesByShape:
    times_ns = defaultdict(list)
    for call in mkltrace.iter_calls(log):
        times_ns[call["name"], str(call["args"])].append(call["time_ns"] or 0)
    return times_ns


def compare(name: str, command: list[str], folder: Path) -> None:
    mkl_log, tracer_log = folder / f"{name}.mkl", folder / f"{name}.calls"
    variables = {"MKL_VERBOSE": "1", "MKL_VERBOSE_OUTPUT_FILE": str(mkl_log), "MKL_INTERFACE_LAYER": "LP64,GNU"}
    variables |= {"MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # so that both logs have the calls in one order
    tracer = [sys.executable, "-m", "mkltrace", "run", "--trace", "blas", "--log", str(tracer_log), "--"]
    subprocess.run([*tracer, *command], cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    traced, logged = times_by_shape(tracer_log), times_by_shape(mkl_log)

    calls = [sum(map(len, times.values())) for times in (traced, logged)]
    print(
        f"{name}: the tracer has {calls[0]:,} calls of {len(traced):,} shapes, the log {calls[1]:,} of {len(logged):,}."
    )
    print_differences(traced, logged)
    print_times(traced, logged)


def print_differences(traced: TimesByShape, logged: TimesByShape) -> None:
    for source, ours, theirs in ("tracer", traced, logged), ("log", logged, traced):
        surplus: Counter[str] = Counter()
        for shape, times_ns in ours.items():
            surplus[shape[0]] += max(len(times_ns) - len(theirs.get(shape, [])), 0)
        for routine, calls in sorted((+surplus).items()):
            print(f"  Only the {source} has {calls:,} of {routine}.")


def print_times(traced: TimesByShape, logged: TimesByShape) -> None:
    """The tracer's times include MKL's printing, and for the very first call its measuring of the clock."""
    first_shape = next(iter(logged))
    ratios = []
    for shape in traced.keys() & logged.keys():
        pairs = list(zip(traced[shape], logged[shape]))[1 if shape == first_shape else 0 :]
        ratios += [traced_ns / logged_ns for traced_ns, logged_ns in pairs if logged_ns > LONG_NS]
    agreeing = sum(abs(ratio - 1) <= TOLERANCE for ratio in ratios)
    print(
        f"  {agreeing} of {len(ratios)} calls over 1 ms agree within {TOLERANCE:.0%}. "
        f"Traced over logged time: median {statistics.median(ratios):.3f}, at most {max(ratios):.3f}."
    )


def main(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "water.xyz").write_text(water_cluster())
        compare("Python", [str(prefix / "bin/python"), str(HERE / "science.py")], folder)
        compare("xtb", [str(prefix / "bin/xtb"), "water.xyz", "--grad"], folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
