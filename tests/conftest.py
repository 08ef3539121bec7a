import gc
import os
import shutil
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from mkltrace import arrays
from mkltrace.logs import scanner
from mkltrace.logs.dialects.mkl import shapes as parsing
from tests.support import need

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite the files in tests/golden/expected")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all the modules and tests again


class Loops(NamedTuple):
    """The two extensions, or their twins."""

    scanner: object
    arrays: object

    @classmethod
    def named(cls, module):
        return cls(import_module(f"mkltrace.logs.scanner.{module}"), import_module(f"mkltrace.arrays.{module}"))


@pytest.fixture(autouse=True)
def _not_a_worker(monkeypatch):
    """The programs that the tests trace would inherit this, and take themselves for workers."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


@pytest.fixture(autouse=True, scope="session")
def _away_from_home(tmp_path_factory):
    """`run` keeps a key for the user."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def native():
    need(find_spec("mkltrace.logs.scanner._native"), "the C extension")
    return Loops.named("_native")


@pytest.fixture(params=["C", "Python"])
def loops(request, monkeypatch):
    """Runs a test once with the extensions, and once with their twins."""
    chosen = request.getfixturevalue("native") if request.param == "C" else Loops.named("twin")
    monkeypatch.setattr(scanner, "loops", chosen.scanner)
    monkeypatch.setattr(parsing, "split_integers", chosen.scanner.split_integers)
    monkeypatch.setattr(arrays, "loops", chosen.arrays)
    monkeypatch.setattr(arrays, "Accumulator", chosen.arrays.Accumulator)
    monkeypatch.setattr(arrays, "Index", chosen.arrays.Index)
    return chosen


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def mpirun():
    need(shutil.which("ompi_info"), "Open MPI")
    command = ["mpirun", "-n", "4", "--oversubscribe"]
    command += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]  # no network
    if os.geteuid() == 0:
        command.append("--allow-run-as-root")
    return command
