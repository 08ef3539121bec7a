"""Record each test from its first own fixture to its end, and judge it. Under pytest-xdist the workers do this."""

import os
from collections.abc import Generator
from contextlib import ExitStack

import pytest

from mkltrace.analysis.diff.gate import Gate
from mkltrace.errors import Error
from mkltrace.pytest_plugin import UNTRACEABLE, asks_for_a_trace
from mkltrace.pytest_plugin.concluding import Conclusion
from mkltrace.pytest_plugin.gates import difference_from_baseline, exceeded_limits
from mkltrace.pytest_plugin.names import Names
from mkltrace.pytest_plugin.recorder import LiveTrace, Recorder
from mkltrace.pytest_plugin.result import RESULT, VANISHED, Result, costliest
from mkltrace.pytest_plugin.seeding import seed_generators
from mkltrace.pytest_plugin.settings import BaselineFile, Settings, limits_for
from mkltrace.storage.save import baseline_rows
from mkltrace.text import printable
from mkltrace.tracing.capture import NO_LIBRARY, standing_by

_RESULT = pytest.StashKey[Result]()


class Untraceable(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    """The test is gated, and could not be checked."""


def register(config: pytest.Config, name: str) -> None:
    afterwards = ExitStack()
    config.add_cleanup(afterwards.close)
    try:
        settings = Settings.of(config)
        afterwards.enter_context(standing_by())
    except Error as error:
        raise pytest.UsageError(f"mkltrace: {printable(str(error))}") from None
    names = Names(config, settings.baseline)
    config.pluginmanager.register(Watcher(settings, names), name)
    if settings.traces_all and not hasattr(config, "workerinput"):
        config.pluginmanager.register(Conclusion(settings.baseline, names))


class Watcher:
    def __init__(self, settings: Settings, names: Names) -> None:
        self._settings = settings
        self._names = names
        self._item: pytest.Item | None = None  # from its set-up to the end of its call
        self._recorder: Recorder | None = None  # of that item

    def live_trace(self) -> LiveTrace | None:
        return LiveTrace(self._recorder) if self._recorder else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        self._seed()
        report = yield
        hides_tests = collector.config.getoption("lf", default=False)
        if report.passed and not hides_tests:
            self._names.note_collected(collector, report.result)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._item, self._recorder = item, None
        try:
            return (yield)
        except BaseException:
            self._finish()
            raise

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: "pytest.FixtureDef[object]") -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            self._record()
            return (yield)
        if self._recorder:  # it is shared, so only the first test to ask for it would make its calls
            with self._recorder.interrupted():
                return (yield)
        self._seed()
        return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        self._record()
        try:
            yield
        finally:
            if recorder := self._finish():
                item.stash[_RESULT] = self._result_of(item, recorder)
        failure = self._judge(item, recorder) if recorder else None
        if failure:
            raise failure

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if result := item.stash.get(_RESULT, None):
            del item.stash[_RESULT]
            if not report.passed:  # a unittest's failure shows only now
                result["rows"] = None
            if self._settings.traces_all:
                setattr(report, RESULT, result)
        if report.failed and call.excinfo and call.excinfo.errisinstance(Untraceable):
            setattr(report, UNTRACEABLE, True)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._finish()
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput[VANISHED] = self._names.vanished()

    def _record(self) -> None:
        if self._item and not self._recorder and (self._settings.traces_all or asks_for_a_trace(self._item)):
            self._seed()
            self._recorder = Recorder(self._names.root)
            self._recorder.start()

    def _seed(self) -> None:
        if self._settings.baseline:
            seed_generators()

    def _finish(self) -> Recorder | None:
        recorder, self._item, self._recorder = self._recorder, None, None
        if recorder:
            recorder.stop()
        return recorder

    def _result_of(self, item: pytest.Item, recorder: Recorder) -> Result:
        total = recorder.profile.total
        return Result(
            test=self._names.name_of(item),
            calls=total.calls,
            time_ns=total.time_ns,
            costliest=costliest(recorder.profile),
            import_calls=recorder.import_calls,
            has_library=recorder.has_library,
            why_incomplete=recorder.why_incomplete,
            standing=None,
            rows=None,
            seen_by=sorted(recorder.profile.seen_by),
        )

    def _judge(self, item: pytest.Item, recorder: Recorder) -> BaseException | None:
        """What the test is to raise."""
        try:
            failures = list(exceeded_limits(recorder.profile, limits_for(item)))
            gate = self._settings.gate_for(item)
            if not failures:  # a limit that is exceeded stays so, whatever else went unseen
                _check_all_was_seen(item, recorder, is_gated=gate is not None)
            if gate and self._settings.baseline and not recorder.why_incomplete:
                failures += _hold_to_baseline(item, recorder, self._settings.baseline, gate)
        except Error as error:
            return Untraceable(f"mkltrace cannot check this test: {printable(str(error))}", pytrace=False)
        return pytest.fail.Exception("\n\n".join(failures), pytrace=False) if failures else None


def _check_all_was_seen(item: pytest.Item, recorder: Recorder, is_gated: bool) -> None:
    """Against a baseline, a test need not load a BLAS: in a partial run no other test may have done so."""
    if recorder.why_incomplete and (is_gated or asks_for_a_trace(item)):
        raise Error(recorder.why_incomplete)
    if not recorder.has_library and asks_for_a_trace(item):
        raise Error(NO_LIBRARY)


def _hold_to_baseline(item: pytest.Item, recorder: Recorder, baseline: BaselineFile, gate: Gate) -> list[str]:
    """Returns the failure, if there is one, and notes the rest in the test's result."""
    result = item.stash[_RESULT]
    recorded_rows = baseline.content.rows_by_test.get(result["test"])
    if recorded_rows and not recorder.has_library and not baseline.is_updated:
        raise Error(NO_LIBRARY)
    if baseline.is_updated:
        result["rows"] = list(baseline_rows(recorder.profile, gate.fields))
    if recorded_rows is None:
        result["standing"] = "new"
    elif not baseline.is_updated:
        _, separator, within_file = result["test"].partition("::")
        node_id = os.path.relpath(item.path, item.config.invocation_params.dir) + separator + within_file
        difference = difference_from_baseline(recorder.profile, result["test"], baseline, gate, node_id)
        result["standing"] = "allowed" if difference else "same"
        if difference and difference.fails:
            result["standing"] = "fails"
            return [difference.explanation]
    return []
