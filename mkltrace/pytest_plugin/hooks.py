"""Record each test from its first own fixture to its end, and have it judged. Under pytest-xdist the workers do this.

The hooks stand in the order in which pytest calls them.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pytest

from mkltrace.commands.capture import standing_by
from mkltrace.errors import Error
from mkltrace.pytest_plugin import UNCHECKED, asks_for_a_trace
from mkltrace.pytest_plugin.gates import Unchecked, Verdict, judge
from mkltrace.pytest_plugin.names import Names
from mkltrace.pytest_plugin.random_seeds import seed_generators, seeded_apart, seeding_numpy_on_import
from mkltrace.pytest_plugin.recorder import LiveTrace, Recorder
from mkltrace.pytest_plugin.results import RESULT, VANISHED, Conclusion, Result, costliest
from mkltrace.pytest_plugin.settings import Settings
from mkltrace.text import printable


def register(config: pytest.Config, name: str) -> None:
    afterwards = ExitStack()
    config.add_cleanup(afterwards.close)
    try:
        settings = Settings.of(config)
        afterwards.enter_context(standing_by())
    except Error as error:
        raise pytest.UsageError(f"mkltrace: {printable(str(error))}") from None
    if settings.baseline:
        afterwards.enter_context(seeding_numpy_on_import())

    names = Names(config, settings.baseline)
    config.pluginmanager.register(Watcher(settings, names), name)
    is_xdist_worker = hasattr(config, "workerinput")
    if settings.traces_all and not is_xdist_worker:
        config.pluginmanager.register(Conclusion(settings.baseline, names))


@dataclass
class _Test:
    """One attempt at a test, from its set-up to the report on its call."""

    item: pytest.Item
    name: str  # in the baseline
    recorder: Recorder | None = None  # from its first own fixture on, if it is traced
    has_failed_subtest: bool = False
    verdict: Verdict = field(default_factory=Verdict)


class Watcher:
    def __init__(self, settings: Settings, names: Names) -> None:
        self._settings = settings
        self._names = names
        self._running: _Test | None = None
        self._unreported: _Test | None = None  # its call has ended

    def live_trace(self) -> LiveTrace | None:
        recorder = self._running.recorder if self._running else None
        return LiveTrace(recorder) if recorder else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        self._seed()
        report = yield
        hides_tests = collector.config.getoption("lf", default=False)  # --lf takes those that passed out of the report
        if report.passed and not hides_tests:
            self._names.note_collected(collector, report.result)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._running = _Test(item, self._names.name_of(item))
        try:
            return (yield)
        except BaseException:
            self._stop_recording()
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: "pytest.FixtureDef[object]") -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            self._start_recording()
            return (yield)
        with self._apart_from_the_test():
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self._start_recording()
        try:
            yield
        finally:
            test = self._unreported = self._stop_recording()
        if test and test.recorder and not test.has_failed_subtest:
            test.verdict = judge(test.item, test.name, test.recorder, self._settings)
            if test.verdict.failure:
                raise test.verdict.failure

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._running and report.failed:  # only a subtest is reported while its test runs
            self._running.has_failed_subtest = True
        if report.failed and call.excinfo and call.excinfo.errisinstance(Unchecked):
            setattr(report, UNCHECKED, True)

        test, self._unreported = self._unreported, None
        if test and test.recorder and self._settings.traces_all:
            verdict = test.verdict if _follows(test.verdict, call, report) else Verdict()
            setattr(report, RESULT, _result_of(test.name, test.recorder, verdict))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._stop_recording()
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[VANISHED] = self._names.vanished()

    def _start_recording(self) -> None:
        """Start to record the running test, unless that has begun or the test is not to be traced."""
        test = self._running
        if test and not test.recorder and (self._settings.traces_all or asks_for_a_trace(test.item)):
            self._seed()
            test.recorder = Recorder(self._names.project_of(test.item))
            test.recorder.start()

    def _stop_recording(self) -> _Test | None:
        test, self._running = self._running, None
        if test and test.recorder:
            test.recorder.stop()
        return test

    @contextmanager
    def _apart_from_the_test(self) -> Iterator[None]:
        """Keep a shared fixture's calls and random numbers from the test, which is only the first to ask for it."""
        with ExitStack() as apart:
            if self._running and self._running.recorder:
                apart.enter_context(self._running.recorder.interrupted())
            if self._settings.baseline:
                apart.enter_context(seeded_apart())
            yield

    def _seed(self) -> None:
        if self._settings.baseline:
            seed_generators()


def _follows(verdict: Verdict, call: pytest.CallInfo[None], report: pytest.TestReport) -> bool:
    """Tell whether the report agrees with the verdict. A unittest's own failure or skip, or an xfail, may not."""
    if not verdict.failure:
        return report.passed
    return report.failed and call.excinfo is not None and call.excinfo.value is verdict.failure


def _result_of(test: str, recorder: Recorder, verdict: Verdict) -> Result:
    total = recorder.profile.total
    return Result(
        test=test,
        calls=total.calls,
        time_ns=total.time_ns,
        costliest=costliest(recorder.profile),
        import_calls=recorder.import_calls,
        has_library=recorder.has_library,
        why_incomplete=recorder.why_incomplete,
        standing=verdict.standing,
        rows=verdict.rows,
        seen_by=sorted(recorder.profile.seen_by),
    )
