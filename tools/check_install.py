"""Try an installed mkltrace as a user would: VENV/bin/python tools/check_install.py

On Linux the environment also needs NumPy.
"""

import csv
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parents[1]
LOG, RERUN = (CHECKOUT / f"fixtures/logs/mkl2025-regression-{run}.log.zst" for run in ("a", "a-rerun"))
PROGRAM = """import numpy
a = numpy.eye(50)
for _ in range(7):
    numpy.linalg.cholesky(a)
"""


def mkltrace(folder: Path, *arguments: str | Path) -> str:
    command = [Path(sysconfig.get_path("scripts"), "mkltrace"), *arguments]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


def check_binaries() -> None:
    names = ["arrays._native", "logs.scanner._native"]
    if sys.platform == "linux":
        names += ["measure._loop", "tracer._mkltrace_tracer"]
    for name in names:
        spec = find_spec(f"mkltrace.{name}")
        assert spec, f"{name} is missing"
        assert CHECKOUT / "mkltrace" not in Path(str(spec.origin)).parents, f"{name} is the checkout's"


def check_reading(folder: Path) -> None:
    assert "(C extension)" in mkltrace(folder, "--version")
    assert "m=200 n=1000 k=300" in mkltrace(folder, LOG, "--format", "html")
    assert "PASSED" in mkltrace(folder, "diff", LOG, RERUN)
    mkltrace(folder, "export", LOG, "-o", "calls.db")


def check_tracing(folder: Path) -> None:
    (folder / "program.py").write_text(PROGRAM)
    mkltrace(folder, "run", "--strict", "-o", "run.json", "--", sys.executable, "program.py")
    table = mkltrace(folder, "run.json", "--only", "dpotrf", "--by", "n,site", "--format", "csv")
    calls = [(row["calls"], row["n"], row["site"]) for row in csv.DictReader(table.splitlines()) if row["site"]]
    assert calls == [("7", "50", "program.py:4")], table


def main() -> None:
    check_binaries()
    with TemporaryDirectory() as folder:
        check_reading(Path(folder))
        if sys.platform == "linux":
            check_tracing(Path(folder))
    print(f"mkltrace works in {sys.prefix}")


if __name__ == "__main__":
    main()
