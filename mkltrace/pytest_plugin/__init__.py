"""The pytest plugin; see docs/ci.md. pytest loads this file in every run, so it imports the rest only when asked.

settings.py      the options and markers, checked
hooks.py         when a test's calls are recorded and judged
recorder.py      the calls of one test
random_seeds.py  the same random numbers in every run, for a baseline
gates.py         the verdict on one test, against its limits and the baseline
names.py         what the baseline calls a test, and which of its tests are gone
results.py       the result of each test, and the end of the run with its summary and the new baseline
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from mkltrace.api.profiles import Profile

LIMITS_MARKER = "kernel_calls"
GATE_MARKER = "kernel_gate"
FIXTURE = "kernel_trace"
UNCHECKED = "mkltrace_unchecked"  # an attribute of a test's report

_WATCHER = "mkltrace-watcher"
_STATUS = "mkltrace-status"
_OLDEST_PYTEST = 8


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("mkltrace", "BLAS, LAPACK and FFT calls").addoption
    add("--mkltrace", action="store_true", help="Trace each test, and list the costliest.")
    add("--mkltrace-baseline", metavar="FILE", help="Also fail the tests whose calls differ from those in FILE.")
    add("--mkltrace-update", action="store_true", help="Write the calls of the tests that pass into that file.")
    add("--mkltrace-fail-on", metavar="WHAT", help="change (the default), increase, work or never.")
    add("--mkltrace-tolerance", metavar="N|P%", action="append", help="How far a count, or work, may move.")
    add("--mkltrace-by", metavar="FIELDS", help="`name` compares routines, not shapes; `site` splits them by line.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{LIMITS_MARKER}(limits): allow at most so many calls, as in {{'?potrf': 1}}")
    config.addinivalue_line(
        "markers", f"{GATE_MARKER}(enabled=True, fail_on=, tolerance=, by=): how --mkltrace-baseline treats this test"
    )
    values = [value for name, value in vars(config.option).items() if name.startswith("mkltrace")]
    if any(value not in (None, False) for value in values):
        _start_watching(config)


def pytest_collection_finish(session: pytest.Session) -> None:
    """Start before any test runs, as the workers that one starts may serve the next."""
    if _any_asks_for_a_trace(session.items):
        _start_watching(session.config)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config) -> None:
    """Prepare the controller for unchecked tests. It collects nothing, and so cannot tell whether any has limits."""
    _show_unchecked_as_errors(config)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Fail a test that has limits and was not traced. This runs after the test, which may have added the marker."""
    if item.get_closest_marker(LIMITS_MARKER) and _live_trace(item.config) is None:
        pytest.fail(f"{LIMITS_MARKER} was added after collection, and so needs --mkltrace", pytrace=False)


@pytest.fixture(name=FIXTURE)
def kernel_trace(request: pytest.FixtureRequest) -> Profile:
    """The BLAS, LAPACK and FFT calls that this test has made so far, as a mkltrace.Profile."""
    trace = _live_trace(request.config)
    if trace is None:
        pytest.fail(f"{FIXTURE} was requested too late: make it an argument, or give --mkltrace", pytrace=False)
    return trace


def asks_for_a_trace(item: pytest.Item) -> bool:
    return FIXTURE in getattr(item, "fixturenames", ()) or item.get_closest_marker(LIMITS_MARKER) is not None


def _any_asks_for_a_trace(items: list[pytest.Item]) -> bool:
    """Tell whether any test needs tracing. Every run pays for this, so a module or a class is asked only once."""
    for item in items:
        if FIXTURE in getattr(item, "fixturenames", ()):
            return True
        for marker in item.own_markers:
            if marker.name == LIMITS_MARKER:
                return True
    parents = {item.parent for item in items}
    return any(parent.get_closest_marker(LIMITS_MARKER) for parent in parents if parent)


def _live_trace(config: pytest.Config) -> Profile | None:
    """Return the calls of the running test, or None unless it is being traced."""
    watcher = config.pluginmanager.get_plugin(_WATCHER)
    return watcher.live_trace() if watcher else None


def _start_watching(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin(_WATCHER):
        return
    if int(pytest.__version__.partition(".")[0]) < _OLDEST_PYTEST:
        raise pytest.UsageError(f"mkltrace: it needs pytest {_OLDEST_PYTEST} or later, not {pytest.__version__}")
    import_module(f"{__name__}.hooks").register(config, _WATCHER)
    _show_unchecked_as_errors(config)


def _show_unchecked_as_errors(config: pytest.Config) -> None:
    if not config.pluginmanager.has_plugin(_STATUS):
        config.pluginmanager.register(_Status(), _STATUS)


class _Status:
    """This hook is a plugin of its own, so that an untraced run is spared its three calls for each test."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Show a test that could not be checked as an error, since it did not fail a check."""
        return ("error", "E", "ERROR") if getattr(report, UNCHECKED, False) else None
