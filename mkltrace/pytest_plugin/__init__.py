"""The pytest plugin; see docs/ci.md. pytest loads this file in every run, so it imports the rest only when asked.

settings.py      the options and markers, checked
hooks.py         when calls are recorded and judged
recorder.py      the calls of one test, or of something outside the tests such as a shared fixture
mocks.py         how the plugin works among a test's mocks
gates.py         the judgement on those calls, against a test's limits and the baseline
names.py         the name of each entry of the baseline, and which of them are gone
results.py       the result of each, and the summary of all
conclusion.py    the end of the run: the failures of what is new or has no report of its own, or the new baseline
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

import pytest

if TYPE_CHECKING:
    from argparse import Namespace

    from mkltrace.api.profiles import Profile

LIMITS_MARKER = "kernel_calls"
GATE_MARKER = "kernel_gate"
FIXTURE = "kernel_trace"
UNCHECKED = "mkltrace_unchecked"  # an attribute of a test's report

_HOOKS = "mkltrace-hooks"
_STATUS = "mkltrace-status"
_OLDEST_PYTEST = 8
_TROUBLE = 2


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("mkltrace", "BLAS, LAPACK and FFT calls").addoption
    add("--mkltrace", action="store_true", help="Trace each test, and list the costliest.")
    add("--mkltrace-baseline", metavar="FILE", help="Also fail the tests that do more work than in FILE.")
    add("--mkltrace-update", action="store_true", help="Write the calls of the tests that pass into that file.")
    add("--mkltrace-fail-on", metavar="WHAT", help="work (the default), increase, change or never.")
    add(
        "--mkltrace-tolerance",
        metavar="N|P%",
        action="append",
        help="How far a count, or work, may move. Without this and --mkltrace-fail-on, as far as rounding moves it.",
    )
    add("--mkltrace-accept", metavar="CODE", action="append", help="Pass in spite of the blind spots with this code.")
    add("--mkltrace-by", metavar="FIELDS", help="`name` compares routines, not shapes; `site` splits them by line.")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Start before conftest.py is imported, as a baseline gates its calls too."""
    if early_config.known_args_namespace.mkltrace_baseline is not None:
        _start_tracing(early_config, early_config.known_args_namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """End the run with the command line's exit code if an option asks for what this system lacks."""
    if (given := _given_options(config)) and (refusal := _refusal_of(given[0])):
        sys.stderr.write(f"mkltrace: {refusal}\n")
        return _TROUBLE
    return None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{LIMITS_MARKER}(limits): allow at most so many calls, as in {{'?potrf': 1}}")
    config.addinivalue_line(
        "markers", f"{GATE_MARKER}(enabled=True, fail_on=, tolerance=, by=, accept=): how this test is gated"
    )
    if _given_options(config):
        _start_tracing(config, config.option)


def pytest_collection_finish(session: pytest.Session) -> None:
    """Start before any test runs, as the workers that one starts may serve the next."""
    if _any_asks_for_a_trace(session.items):
        _start_tracing(session.config, session.config.option)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config) -> None:
    """Prepare the controller for unchecked tests. It collects nothing, and so cannot tell whether any has limits."""
    _show_unchecked_as_errors(config)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Fail a test that has limits and was not traced. This runs after the test, which may have added the marker."""
    if item.get_closest_marker(LIMITS_MARKER) and _live_trace(item.config) is None:
        _fail_untraced(LIMITS_MARKER, "was added after collection, and so needs --mkltrace")


@pytest.fixture(name=FIXTURE)
def kernel_trace(request: pytest.FixtureRequest) -> Profile:
    """The BLAS, LAPACK and FFT calls that this test has made so far, as a mkltrace.Profile."""
    trace = _live_trace(request.config)
    if trace is None:
        _fail_untraced(FIXTURE, "was requested too late: make it an argument, or give --mkltrace")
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


def _given_options(config: pytest.Config) -> list[str]:
    ours = {name: value for name, value in vars(config.option).items() if name.startswith("mkltrace")}
    return [f"--{name.replace('_', '-')}" for name, value in ours.items() if value not in (None, False)]


def _refusal_of(what: str) -> str | None:
    refusal: str | None = import_module("mkltrace.system").refusal_of(what)
    return refusal


def _fail_untraced(what: str, reason_on_linux: str) -> NoReturn:
    """Fail only this test, so that the rest of a suite runs on any system."""
    pytest.fail(_refusal_of(what) or f"{what} {reason_on_linux}", pytrace=False)


def _live_trace(config: pytest.Config) -> Profile | None:
    """Return the calls of the running test, or None unless it is being traced."""
    hooks = config.pluginmanager.get_plugin(_HOOKS)
    return hooks.live_trace() if hooks else None


def _start_tracing(config: pytest.Config, options: Namespace) -> None:
    if config.pluginmanager.has_plugin(_HOOKS) or _refusal_of("tracing"):
        return
    if int(pytest.__version__.partition(".")[0]) < _OLDEST_PYTEST:
        raise pytest.UsageError(f"mkltrace: it needs pytest {_OLDEST_PYTEST} or later, not {pytest.__version__}")
    import_module(f"{__name__}.hooks").register(config, options, _HOOKS)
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
