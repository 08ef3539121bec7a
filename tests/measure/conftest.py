import shutil
import subprocess
from pathlib import Path

import pytest

from mkltrace.measure import schedule, workload
from tests.support import need


@pytest.fixture(scope="session")
def toy_blas(tmp_path_factory):
    need(shutil.which("gcc"), "gcc")
    library = tmp_path_factory.mktemp("toy") / "libtoy.so"
    subprocess.run(["gcc", "-shared", "-fPIC", Path(__file__).with_name("toy_blas.c"), "-o", library], check=True)
    return library


@pytest.fixture(autouse=True)
def _in_a_hurry(monkeypatch):
    """No test looks at the times, so one pass is enough."""
    monkeypatch.setattr(schedule, "_MAX_PASSES", 1)
    monkeypatch.setattr(workload, "_PEAK_BENCHMARKS", [])
