"""How often tune names a false winner, and whether its command gains again: python -m benchmarks.tune TUNINGS"""

import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mkltrace

SYSTEM = Path("/usr/lib", f"{platform.machine()}-linux-gnu")
OPENBLAS = SYSTEM / "openblas-pthread/libopenblas.so.0"
REFERENCE = [SYSTEM / "lapack/liblapack.so.3", SYSTEM / "blas/libblas.so.3"]
COPIES = 4
RERUNS = 9
MOST_FALSE_WINS, MOST_DRIFT = 1 / 20, 0.15

FORTRAN = """
program spectrum
  implicit none
  character(9) :: word
  real(8), allocatable :: a(:, :), c(:, :), w(:), work(:)
  integer :: n, i, j, info
  call get_command_argument(1, word)
  read (word, *) n
  allocate (c(n, n), w(n), work(64 * n))
  a = reshape([((sin(1d0 * i * j), i = 1, n), j = 1, n)], [n, n])
  do i = 1, 4
    call dgemm('N', 'T', n, n, n, 1d0, a, n, a, n, 0d0, c, n)
  end do
  call dsyev('N', 'U', n, c, n, w, work, size(work), info)
  print *, 'largest eigenvalue', w(n)
end program
"""

NUMPY = """
import numpy as np

a = np.random.default_rng(0).standard_normal((1500, 1500))
for _ in range(6):
    a = np.linalg.solve(a @ a.T + np.eye(1500), a)
    a /= np.linalg.norm(a)
print("trace", np.trace(a))
"""


def built(name: str, libraries: list[Path]) -> str:
    Path("spectrum.f90").write_text(FORTRAN)
    paths = [f"-Wl,--disable-new-dtags,-rpath,{library.parent}" for library in libraries]
    subprocess.run(["gfortran", "-O2", "spectrum.f90", *libraries, *paths, "-o", name], check=True)
    return f"./{name}"


def count_false_winners(tunings: int) -> None:
    """The candidates are copies of the program's own library, so each is exactly as fast as the program."""
    newest = "SkylakeX" if "avx512f" in Path("/proc/cpuinfo").read_text() else "Haswell"  # else a copy would get it
    command = ["env", f"OPENBLAS_CORETYPE={newest}", "OPENBLAS_NUM_THREADS=1", built("on-openblas", [OPENBLAS]), "500"]
    copies = [shutil.copy(OPENBLAS, tempfile.mkdtemp(dir=".")) for _ in range(COPIES)]
    results = [mkltrace.tune(command, libraries=copies, threads=1) for _ in range(tunings)]
    for result in results:
        used = [candidate["libraries"] for candidate in result["candidates"]]
        assert used == [used[0]] * (1 + COPIES), "the candidates are not all alike"
    winners = sum(result["verdict"] == "faster" for result in results)
    busy = sum(bool(result["warnings"]) for result in results)
    verdict = "within" if winners <= MOST_FALSE_WINS * tunings else "OVER"
    print(f"{winners} of {tunings} tunings named a false winner, {verdict} 1 in 20. {busy} were on a busy machine.")


def wall_s(line: str) -> float:
    start_s = time.perf_counter()
    subprocess.run(line, shell=True, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - start_s


def gain_again(name: str, command: list[str]) -> None:
    candidates = mkltrace.tune(command)["candidates"]
    as_is = next(each for each in candidates if each["as_is"])
    winner = next((each for each in candidates if each["winner"]), None)
    if not (winner and winner["wall_ns"] and as_is["wall_ns"]):
        print(f"{name}: NO WINNER")
        return
    found = as_is["wall_ns"] / winner["wall_ns"]
    again = statistics.median(wall_s(as_is["command"]) / wall_s(winner["command"]) for _ in range(RERUNS))
    verdict = "within" if abs(again / found - 1) <= MOST_DRIFT else "OUTSIDE"
    print(f"{name}: {found:.2f} times as fast, and {again:.2f} when run again, {verdict} 15%.\n  {winner['command']}")


def main(tunings: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("solve.py").write_text(NUMPY)
        gain_again("Fortran on the reference", [built("on-reference", REFERENCE), "1000"])
        gain_again("NumPy on Nehalem's kernels", ["env", "OPENBLAS_CORETYPE=Nehalem", sys.executable, "solve.py"])
        count_false_winners(tunings)


if __name__ == "__main__":
    main(int(sys.argv[1]))
