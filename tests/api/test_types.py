"""The declared keys and types are those of the real rows, and a user's mypy knows them."""

import subprocess
import sys
from typing import get_args

import pytest

import mkltrace
from mkltrace.analysis.fields import FIELDS
from mkltrace.api import rows
from tests.api.typed import conforms
from tests.support import LOG_A, LOGS, ROOT, TORCH

SITES = ROOT / "fixtures" / "sites.json"
CALL_LOG = ROOT / "fixtures" / "formats" / "calls-1.log"
VARIED_LOGS = [LOG_A, TORCH, CALL_LOG, LOGS / "mkl2025-scalapack-impi-tagged.log", LOGS / "mkl2025-numpy-fft.log.zst"]

USER_CODE = """\
import mkltrace
profile = mkltrace.load("app.log", only="?gemm")
rate: float | None = profile.routines[0]["gflops"]
rank: int | None = profile.by("rank", "name")[0]["rank"]
size: int = profile.by("name", "lda")[0]["lda"]
profile.shapes[0]["time"]
profile.by("rank")[0]["time"]
next(mkltrace.iter_calls("app.log"))["time"]
mkltrace.advise(profile)[0]["time"]
mkltrace.replay(profile)["candidates"][0]["time"]
"""


def test_rows_are_as_declared():
    profile = mkltrace.load(SITES, *VARIED_LOGS)
    assert conforms(profile.routines, list[rows.RoutineRow])
    assert conforms(profile.shapes, list[rows.ShapeRow])
    assert conforms(profile.by(*FIELDS), list[rows.GroupRow])
    assert conforms(mkltrace.advise(SITES), list[rows.FindingRow])
    assert get_args(rows.Field) == tuple(FIELDS)


@pytest.mark.parametrize("log", VARIED_LOGS, ids=lambda log: log.name)
def test_single_calls_are_as_declared(log):
    assert conforms(list(mkltrace.iter_calls(log, max_calls=50)), list[rows.CallRow])


def test_mypy_finds_a_wrong_key(write):
    command = [sys.executable, "-m", "mypy", write("user.py", USER_CODE)]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    errors = [line for line in output.splitlines() if ": error: " in line]
    assert [int(error.split(":")[1]) for error in errors] == [6, 7, 8, 9, 10], output
    assert all('has no key "time"' in error for error in errors)
