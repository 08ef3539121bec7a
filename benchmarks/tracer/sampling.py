"""What sampling costs, and that its memory stays flat: python -m benchmarks.tracer.sampling

`--trace mkl` loads the tracer too, but takes no samples. The best run of each counts, as noise only adds time.
"""

import subprocess
import sys
import time

import psutil
from tabulate import tabulate

from benchmarks.tracer.cost import TRACER

RUNS = 5
SECONDS = 4

# Each prints the least CPU time that a twentieth of a second of its work took, which spans a few samples.
_TIMED = """
import time, numpy as np
def deep(frames): return deep(frames - 1) if frames else sum(i * i for i in range(1_000_000))
def best(step, end):
    while time.monotonic() < end:
        start = time.process_time(); step(); yield time.process_time() - start
print(min(best(lambda: {step}, time.monotonic() + {seconds})))
"""
STEPS = {"Python, 30 frames deep": "deep(30)", "page faults": "[np.ones(10**7).sum() for _ in range(3)]"}


def measure(step: str, seconds: int, *options: str) -> tuple[float, float, float]:
    """Return the time of a step, and the share of a core and the megabytes that `run` itself took meanwhile."""
    command = [*TRACER, *options, "--", sys.executable, "-c", _TIMED.format(step=step, seconds=seconds + 2)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        time.sleep(2)
        before_s = sum(run.cpu_times()[:2])
        time.sleep(seconds)
        load, megabytes = (sum(run.cpu_times()[:2]) - before_s) / seconds, run.memory_info().rss / 1e6
        return float(run.stdout.read()), load, megabytes


def main() -> None:
    rows = []
    for name, step in STEPS.items():
        pairs = [(measure(step, SECONDS, "--trace", "mkl"), measure(step, SECONDS)) for _ in range(RUNS)]
        (plain_s, plain_load, _), (sampled_s, load, _) = (map(min, zip(*runs)) for runs in zip(*pairs))
        rows.append([name, f"{sampled_s / plain_s - 1:+.1%}", f"{load - plain_load:.1%}"])
    print(tabulate(rows, ["Sampling", "The program's time", "Of a core, in run"], disable_numparse=True))
    short, long = (measure("deep(30)", seconds)[2] for seconds in (SECONDS, 10 * SECONDS))
    print(f"run takes {short:.1f} MB after {SECONDS} s, and {long:.1f} MB after {10 * SECONDS} s.")


if __name__ == "__main__":
    main()
