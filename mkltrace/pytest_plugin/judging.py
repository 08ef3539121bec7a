"""The verdict on one test: its limits first, then whether all was seen, then the baseline."""

from typing import Any, NamedTuple

import pytest

from mkltrace.analysis.diff.gate import Gate
from mkltrace.errors import Error
from mkltrace.launch.capture import NO_LIBRARY
from mkltrace.pytest_plugin import asks_for_a_trace
from mkltrace.pytest_plugin.gates import difference_from_baseline, exceeded_limits
from mkltrace.pytest_plugin.names import arguments_to_run
from mkltrace.pytest_plugin.recorder import Recorder
from mkltrace.pytest_plugin.result import Standing
from mkltrace.pytest_plugin.settings import BaselineFile, Settings, limits_for
from mkltrace.storage.save import baseline_rows
from mkltrace.text import printable


class Unchecked(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    """The test is gated, and could not be checked."""


class Verdict(NamedTuple):
    failure: BaseException | None = None  # what the test is to raise
    standing: Standing | None = None  # None if it was not compared
    rows: list[dict[str, Any]] | None = None  # its new entry, under --mkltrace-update


class _Entry(NamedTuple):
    """What came of holding a test to its entry in the baseline."""

    standing: Standing | None = None
    explanation: str = ""  # of a failure
    rows: list[dict[str, Any]] | None = None


def judge(item: pytest.Item, test: str, recorder: Recorder, settings: Settings) -> Verdict:
    """`test` is the item's name in the baseline."""
    try:
        return _verdict(item, test, recorder, settings)
    except Error as error:
        return Verdict(Unchecked(f"mkltrace cannot check this test: {printable(str(error))}", pytrace=False))


def _verdict(item: pytest.Item, test: str, recorder: Recorder, settings: Settings) -> Verdict:
    paragraphs = list(exceeded_limits(recorder.profile, limits_for(item)))
    baseline, gate = settings.baseline, settings.gate_for(item)
    if not paragraphs:  # a limit that is exceeded stays so, whatever else went unseen
        _check_all_was_seen(item, recorder, is_gated=gate is not None)

    entry = _Entry()
    if baseline and gate and not recorder.why_incomplete:
        entry = _hold_to_entry(item, test, recorder, baseline, gate)
    if entry.explanation:
        paragraphs.append(entry.explanation)

    if paragraphs:
        return Verdict(pytest.fail.Exception("\n\n".join(paragraphs), pytrace=False), entry.standing)
    return Verdict(None, entry.standing, entry.rows)


def _check_all_was_seen(item: pytest.Item, recorder: Recorder, is_gated: bool) -> None:
    """Against a baseline, a test need not load a BLAS: in a partial run no other test may have done so."""
    if recorder.why_incomplete and (is_gated or asks_for_a_trace(item)):
        raise Error(recorder.why_incomplete)
    if not recorder.has_library and asks_for_a_trace(item):
        raise Error(NO_LIBRARY)


def _hold_to_entry(item: pytest.Item, test: str, recorder: Recorder, baseline: BaselineFile, gate: Gate) -> _Entry:
    recorded_rows = baseline.content.rows_by_test.get(test)
    if baseline.is_updated:
        rows = list(baseline_rows(recorder.profile, gate.fields))
        return _Entry("new" if recorded_rows is None else None, rows=rows)
    if recorded_rows is None:
        return _Entry("new")
    if recorded_rows and not recorder.has_library:
        raise Error(NO_LIBRARY)

    difference = difference_from_baseline(recorder.profile, test, baseline, gate, arguments_to_run(item))
    if not difference:
        return _Entry("same")
    return _Entry("fails", difference.explanation) if difference.fails else _Entry("allowed")
