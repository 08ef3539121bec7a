"""Record each call for what it belongs to, and have that judged. Under pytest-xdist the workers do this.

A test has the calls from its first own fixture to its end. With a baseline, all other calls have an entry too: see
names.py. The hooks stand in the order in which pytest calls them.
"""

from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

import pytest

from mkltrace.commands.capture import standing_by
from mkltrace.errors import Error
from mkltrace.pytest_plugin import UNCHECKED, asks_for_a_trace
from mkltrace.pytest_plugin.conclusion import Conclusion
from mkltrace.pytest_plugin.gates import Judge, Judgement, Unchecked
from mkltrace.pytest_plugin.mocks import note_originals
from mkltrace.pytest_plugin.names import HOOKS, Names, SharedFixture
from mkltrace.pytest_plugin.recorder import LiveTrace, Recorder, Recorders
from mkltrace.pytest_plugin.results import OUTSIDE, RESULT, VANISHED, Result
from mkltrace.pytest_plugin.settings import Node, Settings
from mkltrace.text import printable


def register(config: pytest.Config, options: Namespace, name: str) -> None:
    afterwards = ExitStack()
    config.add_cleanup(afterwards.close)
    try:
        settings = Settings.of(options, config.invocation_params.dir)
        afterwards.enter_context(standing_by())
    except Error as error:
        raise pytest.UsageError(f"mkltrace: {printable(str(error))}") from None
    note_originals()
    recorders = Recorders()
    afterwards.callback(recorders.stop)
    config.pluginmanager.register(TracingHooks(settings, Names(config, settings.baseline), recorders), name)


@dataclass
class _Test:
    """One attempt at a test, from its set-up to the report on its call."""

    item: pytest.Item
    name: str  # in the baseline
    recorder: Recorder | None = None  # from its first own fixture on, if it is traced
    has_failed_subtest: bool = False
    judgement: Judgement = field(default_factory=Judgement)


class TracingHooks:
    """The plugin that follows a run, and switches to the recorder of whatever runs: a test, a fixture or the rest."""

    def __init__(self, settings: Settings, names: Names, recorders: Recorders) -> None:
        self._settings = settings
        self._names = names
        self._recorders = recorders
        self._judge = Judge(settings, names)
        self._conclusion = Conclusion(settings, names)
        self._running: _Test | None = None
        self._unreported: _Test | None = None  # its call has ended
        self._around_the_last_test = ExitStack()
        self._outside: list[Result] = []
        self._shared_fixtures: list[SharedFixture] = []  # those that are set up
        self._item: pytest.Item | None = None  # the latest test that has begun
        self._hooks_recorder = self._recorder_outside(None)  # it has the calls that no other has
        self._idle_recorder = Recorder(names.project_of(None), is_on=False)  # for xdist's controller
        recorders.enter(self._hooks_recorder)

    def live_trace(self) -> LiveTrace | None:
        test = self._running
        return LiveTrace(test.recorder, self._settings.accepted_for(test.item)) if test and test.recorder else None

    def pytest_configure(self, config: pytest.Config) -> None:
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(self._conclusion)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Stop listening, or the calls of the workers would count here too."""
        self._recorders.enter(self._idle_recorder)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if not isinstance(collector, pytest.File | pytest.Class):
            return (yield)
        with self._outside_tests(self._names.of_collection(collector), collector):
            report = yield
        hides_tests = collector.config.getoption("lf", default=False)  # --lf takes those that passed out of the report
        if report.passed and not hides_tests:
            self._names.note_collected(collector, report.result)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._around_the_last_test.close()
            self._recorders.leave(self._idle_recorder)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._item = item
        # The last test's [teardown] is still recorded. `pop_all` puts off its end until this test's has begun. The
        # other order would start the recorder of the hooks in between, at the cost of one more capture for each test.
        with self._around_the_last_test.pop_all():
            self._around_the_last_test.enter_context(self._outside_tests(self._names.of_teardown(item), item))
        try:
            return (yield)
        finally:
            self._stop_recording()  # --setup-only makes no call

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._running = _Test(item, self._names.name_of(item))
        try:
            return (yield)
        except BaseException:
            self._unreported = self._stop_recording()
            raise
        finally:
            for fixture in self._shared_fixtures:
                if fixture.name in getattr(item, "funcargs", ()):  # a test that is skipped at once has none
                    fixture.tests.add(self._names.name_of(item))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[object]", request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        """A shared fixture keeps its calls from the test, which is only the first to ask for it or the last."""
        if fixturedef.scope == "function":
            self._start_recording()
            return (yield)
        fixture, recorder = self._names.of_fixture(fixturedef, request), self._recorder_outside(request.node)
        self._shared_fixtures.append(fixture)
        if self._item:  # which may have asked by `getfixturevalue`
            fixture.tests.add(self._names.name_of(self._item))
        # Finalizers run in reverse, so these two enclose those that the fixture adds.
        request.addfinalizer(partial(self._end_fixture, fixture, request.node, recorder))
        self._recorders.enter(recorder)
        try:
            return (yield)
        finally:
            self._recorders.leave(recorder)
            request.addfinalizer(partial(self._recorders.enter, recorder))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self._start_recording()
        try:
            yield
        finally:
            test = self._unreported = self._stop_recording()
        if test and test.recorder and not test.has_failed_subtest:
            test.judgement = self._judge.judge_test(test.item, test.name, test.recorder)
            if test.judgement.failure:
                raise test.judgement.failure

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
        if test and test.recorder:
            judgement = test.judgement if _follows(test.judgement, call, report) else Judgement()
            if report.skipped and not test.has_failed_subtest:  # an xfail is too
                judgement = self._judge.judge_skipped_test(test.item, test.name, test.recorder)
            setattr(report, RESULT, self._judge.result_of_test(test.item, test.name, test.recorder, judgement))
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._stop_recording()
        self._end_outside([HOOKS], None, self._hooks_recorder)
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput.update({VANISHED: self._names.vanished(), OUTSIDE: self._outside})
        else:
            self._conclusion.conclude(session, self._outside)

    def _start_recording(self) -> None:
        """Start to record the running test, unless that has begun or the test is not to be traced."""
        test = self._running
        if test and not test.recorder and (self._settings.traces_all or asks_for_a_trace(test.item)):
            test.recorder = Recorder(self._names.project_of(test.item))
            self._recorders.enter(test.recorder)

    def _stop_recording(self) -> _Test | None:
        test, self._running = self._running, None
        if test and test.recorder:
            self._recorders.leave(test.recorder)
            self._outside += self._judge.results_of_imports(test.item, test.recorder)
        return test

    def _recorder_outside(self, node: Node | None) -> Recorder:
        return Recorder(self._names.project_of(node), is_on=self._settings.baseline is not None)

    @contextmanager
    def _outside_tests(self, name: str, node: Node) -> Iterator[None]:
        recorder = self._recorder_outside(node)
        self._recorders.enter(recorder)
        try:
            yield
        finally:
            self._end_outside([name], node, recorder)

    def _end_fixture(self, fixture: SharedFixture, node: Node, recorder: Recorder) -> None:
        self._shared_fixtures.remove(fixture)
        self._end_outside(fixture.entry_names(), node, recorder)

    def _end_outside(self, entry_names: list[str], node: Node | None, recorder: Recorder) -> None:
        self._recorders.leave(recorder)
        self._outside += self._judge.results_outside_tests(entry_names, node, recorder.profile)
        self._outside += self._judge.results_of_imports(node, recorder)


def _follows(judgement: Judgement, call: pytest.CallInfo[None], report: pytest.TestReport) -> bool:
    """Tell whether the report agrees with the judgement. A unittest's own failure or skip, or an xfail, may not."""
    if not judgement.failure:
        return report.passed
    return report.failed and call.excinfo is not None and call.excinfo.value is judgement.failure
