import pytest
from hypothesis import HealthCheck, settings

from mkltrace import scanner
from mkltrace.dialects.mkl import calls
from mkltrace.scanner import pure
from tests.support import need

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite the files in tests/golden/expected")


@pytest.fixture
def native():
    try:
        from mkltrace.scanner import _native
    except ImportError:
        need(None, "the C extension")
    return _native


@pytest.fixture(params=["C", "Python"])
def loops(request, monkeypatch):
    """Runs a test once with each twin."""
    twin = request.getfixturevalue("native") if request.param == "C" else pure
    monkeypatch.setattr(scanner, "loops", twin)
    monkeypatch.setattr(calls, "split_integers", twin.split_integers)
    monkeypatch.setattr(scanner, "Accumulator", twin.Accumulator)
    return twin


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
