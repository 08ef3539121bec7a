"""What the options and a test's markers ask for, checked."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pytest

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.fields import FIELDS, NOT_IN_A_BASELINE
from mkltrace.api.diff import gate_of
from mkltrace.errors import Error
from mkltrace.files.output import check_target
from mkltrace.pytest_plugin import GATE_MARKER, LIMITS_MARKER
from mkltrace.storage.suite_baseline import SuiteBaseline

_BASELINE_OPTIONS = ("by", "fail_on", "tolerance")
_GATE_OPTIONS = (*_BASELINE_OPTIONS, "accept")
_DEFAULT_TOLERANCE = "75%"  # twice the work must fail even where the solver takes a few steps less
_FIELDS = [field for field in FIELDS if field not in NOT_IN_A_BASELINE]

Node = pytest.Item | pytest.Collector


class BaselineFile(NamedTuple):
    name: str  # as the user wrote it
    path: Path
    content: SuiteBaseline
    is_updated: bool


class Settings(NamedTuple):
    traces_all: bool
    baseline: BaselineFile | None
    gate_options: dict[str, object]

    @classmethod
    def of(cls, options: Namespace, folder: Path) -> "Settings":
        file_name = options.mkltrace_baseline
        gate_options = _given(options, *_GATE_OPTIONS)
        _checked_gate(gate_options)  # now, so that a mistake is told once and not by each test
        if file_name == "":  # as from a variable that is not set, which must not switch the gate off
            raise Error("--mkltrace-baseline needs the name of a file")
        if file_name is None:
            if needless := _given(options, "update", *_BASELINE_OPTIONS):
                raise Error(f"--mkltrace-{min(needless).replace('_', '-')} needs --mkltrace-baseline=FILE")
            return cls(traces_all=options.mkltrace, baseline=None, gate_options=gate_options)

        baseline = _read_baseline(file_name, folder, options.mkltrace_update)
        return cls(traces_all=True, baseline=baseline, gate_options=gate_options)

    def gate_for(self, node: Node | None) -> Gate | None:
        """Return the gate of a test, a class, a module or else the run. It is None if no baseline applies."""
        if not self.baseline:
            return None
        options = self._options_for(node)
        is_enabled = options.pop("enabled")
        return _checked_gate(options) if is_enabled else None

    def accepted_for(self, node: Node | None) -> frozenset[str]:
        """Return the codes of the blind spots that are accepted, for a test's limits as for the baseline."""
        return gate_of(accept=self._options_for(node).get("accept", ())).accepted

    def _options_for(self, node: Node | None) -> dict[str, object]:
        """The nearest marker wins."""
        options = {"enabled": True, **self.gate_options}
        for marker in _nearest_last(node, GATE_MARKER) if node else []:
            options |= _options_of(marker)
        return options


def limits_for(item: pytest.Item) -> dict[str, int]:
    """Return the limits of the test, its class and its module. For one pattern, the nearest marker counts."""
    limits: dict[str, int] = {}
    for marker in _nearest_last(item, LIMITS_MARKER):
        if marker.kwargs or len(marker.args) != 1 or not _are_limits(marker.args[0]):
            raise Error(f"{LIMITS_MARKER} takes one dictionary of routines and counts, such as {{'?potrf': 1}}")
        limits.update(marker.args[0])
    return limits


def _given(options: Namespace, *names: str) -> dict[str, object]:
    """Return those of these options that the user gave."""
    values = {name: getattr(options, f"mkltrace_{name}") for name in names}
    return {name: value for name, value in values.items() if value}


def _nearest_last(node: Node, marker_name: str) -> list[pytest.Mark]:
    return list(node.iter_markers(marker_name))[::-1]


def _options_of(gate_marker: pytest.Mark) -> dict[str, object]:
    options = dict(gate_marker.kwargs)
    if len(gate_marker.args) > 1 or not set(options) <= {"enabled", *_GATE_OPTIONS}:
        raise Error(f"{GATE_MARKER} takes False, or any of {', '.join(_GATE_OPTIONS)}")
    if gate_marker.args:
        options["enabled"] = gate_marker.args[0]
    if not isinstance(options.get("enabled", True), bool):
        raise Error(f"{GATE_MARKER} takes False, or options by name such as fail_on={options['enabled']!r}")
    return options


def _are_limits(given: object) -> bool:
    if not (isinstance(given, Mapping) and given):
        return False
    return all(isinstance(glob, str) and type(limit) is int and limit >= 0 for glob, limit in given.items())


def _checked_gate(options: Mapping[str, object]) -> Gate:
    """Return the gate. Unless the options say how strict it is, it is one that holds on another machine."""
    if "fail_on" in options or "tolerance" in options:
        gate = gate_of(**{"fail_on": "work", **options})
    else:
        gate = gate_of(fail_on="work", tolerance=_DEFAULT_TOLERANCE, **options)._replace(tolerates_rounding=True)
    if unknown := [field for field in gate.by if field not in _FIELDS]:
        raise Error(f"tests cannot be compared by {unknown[0]!r}: choose from {', '.join(_FIELDS)}")
    return gate


def _read_baseline(name: str, folder: Path, is_updated: bool) -> BaselineFile:
    path = folder / Path(name).expanduser()
    if is_updated:
        check_target(str(path), inputs=[])
    try:
        content = SuiteBaseline.parse(path.read_bytes())
    except FileNotFoundError:
        if not is_updated:
            raise Error(f"{name} does not exist: add --mkltrace-update to write it") from None
        content = SuiteBaseline(rows_outside={})
    except OSError as error:
        raise Error(f"cannot read {name}: {error.strerror}") from None
    except Error as error:
        raise Error(f"{name}: {error}") from None
    return BaselineFile(name, path, content, is_updated)
