"""What the options and a test's markers ask for, checked."""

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

_GATE_OPTIONS = ("by", "fail_on", "tolerance")
_FIELDS = [field for field in FIELDS if field not in NOT_IN_A_BASELINE]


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
    def of(cls, config: pytest.Config) -> "Settings":
        file_name = config.getoption("mkltrace_baseline")
        if file_name == "":  # as from a variable that is not set, which must not switch the gate off
            raise Error("--mkltrace-baseline needs the name of a file")
        if file_name is None:
            if needless := _given(config, "update", *_GATE_OPTIONS):
                raise Error(f"--mkltrace-{min(needless).replace('_', '-')} needs --mkltrace-baseline=FILE")
            return cls(traces_all=config.getoption("mkltrace"), baseline=None, gate_options={})

        gate_options = _given(config, *_GATE_OPTIONS)
        _checked_gate(gate_options)  # now, so that a mistake is told once and not by each test
        baseline = _read_baseline(file_name, config.invocation_params.dir, config.getoption("mkltrace_update"))
        return cls(traces_all=True, baseline=baseline, gate_options=gate_options)

    def gate_for(self, item: pytest.Item) -> Gate | None:
        """Return the test's gate, or None if no baseline applies to it. The marker nearest to the test wins."""
        if not self.baseline:
            return None
        options = {"enabled": True, **self.gate_options}
        for marker in _nearest_last(item, GATE_MARKER):
            options |= _options_of(marker)
        is_enabled = options.pop("enabled")
        return _checked_gate(options) if is_enabled else None


def limits_for(item: pytest.Item) -> dict[str, int]:
    """Return the limits of the test, its class and its module. For one pattern, the nearest marker counts."""
    limits: dict[str, int] = {}
    for marker in _nearest_last(item, LIMITS_MARKER):
        if marker.kwargs or len(marker.args) != 1 or not _are_limits(marker.args[0]):
            raise Error(f"{LIMITS_MARKER} takes one dictionary of routines and counts, such as {{'?potrf': 1}}")
        limits.update(marker.args[0])
    return limits


def _given(config: pytest.Config, *names: str) -> dict[str, object]:
    """Return those of these options that the user gave."""
    values = {name: config.getoption(f"mkltrace_{name}") for name in names}
    return {name: value for name, value in values.items() if value}


def _nearest_last(item: pytest.Item, marker_name: str) -> list[pytest.Mark]:
    return list(item.iter_markers(marker_name))[::-1]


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
    gate = gate_of(**options)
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
        content = SuiteBaseline()
    except OSError as error:
        raise Error(f"cannot read {name}: {error.strerror}") from None
    except Error as error:
        raise Error(f"{name}: {error}") from None
    return BaselineFile(name, path, content, is_updated)
