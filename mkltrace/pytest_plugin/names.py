"""The name of each entry of the baseline, and which of those in it are gone.

A name looks like a node id, but does not depend on how pytest was started. A node id does: it starts at pytest's
root folder, which moves with the arguments, even with the name of the baseline, and under --pyargs.

What lies outside the tests is named so that its calls do not depend on which tests run, or in what order:

    test_fit.py::test_small::[teardown]          the teardown of a test's own fixtures, and the hooks around the test
    test_fit.py::[fixture model-50]              one set-up and teardown of a shared fixture, with its parameters
    test_fit.py::test_small::[fixture model-?]   the same, where a test gives it a parameter that has no name
    test_fit.py::[collection]                    the collection of a file or a class
    model.py::[import]                           one import of a module
    [hooks]                                      the rest of a run
"""

import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise
from pathlib import Path

import pytest

from mkltrace.pytest_plugin.mocks import without_mocks
from mkltrace.pytest_plugin.settings import BaselineFile, Node
from mkltrace.tracer.frames import Project, installed_name

HOOKS = "[hooks]"

_SEPARATOR = "::"
_DOCTEST = "[doctest] "  # before the name of one in a module, as in pytest's own headings
_SAMPLED_FILES = 50  # enough to tell the root
_MARKED_VALUE = type(pytest.param())
_UNNAMED = "?"  # in place of a parameter


@dataclass(eq=False)
class SharedFixture:
    """One set-up of a fixture whose scope is wider than a test."""

    name: str
    parameters: list[str]  # also those of the fixtures that it asks for
    scope: str  # the name of a file or a class
    tests: set[str] = field(default_factory=set)  # that have used it so far

    def entry_names(self) -> list[str]:
        """Return the entries that hold its calls.

        If a parameter has no name, only the tests tell this set-up from others. Each of them then has an entry for
        it, since any may be the one that sets it up, or the only one that runs.
        """
        scopes = sorted(self.tests) if _UNNAMED in self.parameters else [self.scope]
        return [_outside(scope, f"fixture {'-'.join([self.name, *self.parameters])}") for scope in scopes]


class Names:
    def __init__(self, config: pytest.Config, baseline: BaselineFile | None) -> None:
        self._recorded = list(baseline.content.rows_by_test) if baseline else []
        self._files = sorted(set(map(_file_of, self._recorded)))
        self._children: defaultdict[str, set[str]] = defaultdict(set)  # of the files and classes that were collected
        self._config = config
        self._paths: dict[Path, str] = {}
        self._parameters: dict[str, list[str]] = {}  # of the latest shared fixture of each name

        # The paths in a baseline start at the root of the run that wrote it. In a tie, this run's root wins.
        start = config.invocation_params.dir
        candidates = [config.rootpath, start, *start.parents]
        if baseline:
            candidates.append(baseline.path.parent)
        self.root = max(candidates, key=self._count_recorded_files_in)

    @property
    def is_of_another_project(self) -> bool:
        return bool(self._files) and not any(map(self._exists, self._files))

    def name_of(self, node: Node) -> str:
        """Return a name such as tests/test_fit.py::TestRidge::test_small[50]."""
        path = self._name_of_file(node.path)
        if _is_doctest_of_a_module(node):
            return f"{path}{_SEPARATOR}{_DOCTEST}{node.name}"
        return _SEPARATOR.join([path, *_steps_within_file(node)])

    def of_teardown(self, item: pytest.Item) -> str:
        return _outside(self.name_of(item), "teardown")

    def of_collection(self, collector: pytest.Collector) -> str:
        return _outside(self.name_of(collector), "collection")

    def of_import(self, file: str) -> str:
        return _outside(file, "import")

    def of_fixture(self, fixture: "pytest.FixtureDef[object]", request: pytest.FixtureRequest) -> SharedFixture:
        """Return what names a shared fixture that is being set up, after those that it asks for."""
        parameters = [each for name in fixture.argnames for each in self._parameters.get(name, [])]
        if fixture.argname in fixture.argnames:
            parameters.append("overriding")
        if hasattr(request, "param"):
            parameters.append(_name_of_parameter(request.param, fixture.params or ()))
        self._parameters[fixture.argname] = parameters

        if fixture.scope in ("class", "module"):
            scope = self.name_of(request.node)
        else:  # two files may each have one of this name
            code = getattr(inspect.unwrap(fixture.func), "__code__", None)
            scope = self._name_of_file(Path(code.co_filename)) if code else ""
        return SharedFixture(fixture.argname, parameters, scope)

    def project_of(self, node: Node | None) -> Project:
        installed_package, _, _ = (installed_name(str(node.path) if node else "") or "").partition("/")
        return Project(self.root, installed_package or None)

    def note_collected(self, collector: pytest.Collector, children: Iterable[Node]) -> None:
        self._children[self.name_of(collector)].update(map(self.name_of, children))

    def vanished(self) -> list[str]:
        """Return the recorded tests that are known to be gone. One that this run did not look for is not."""
        missing_files = {file for file in self._files if not self._exists(file)}
        return [name for name in self._recorded if _file_of(name) in missing_files or self._was_sought_in_vain(name)]

    def vanished_outside(self, unseen: Iterable[str], settled: Collection[str]) -> list[str]:
        """Return those of these names that are gone, as every test that could use them has run or is gone itself."""
        is_settled: defaultdict[str, bool] = defaultdict(lambda: True)  # of each file, class and test, and of all
        for test in self._recorded:
            for scope in "", *_lineage(test):
                is_settled[scope] &= test in settled
        return [name for name in unseen if is_settled.get(name.rpartition(f"{_SEPARATOR}[")[0], is_settled[""])]

    def _name_of_file(self, path: Path) -> str:
        if path not in self._paths:
            with without_mocks():
                self._paths[path] = installed_name(str(path)) or os.path.relpath(path, self.root)
        return self._paths[path]

    def _was_sought_in_vain(self, name: str) -> bool:
        collects_doctests = self._config.getoption("doctestmodules", default=False)
        if name.startswith(f"{_file_of(name)}{_SEPARATOR}{_DOCTEST}") and not collects_doctests:
            return False
        for parent, child in pairwise(_lineage(name)):
            if parent in self._children and child not in self._children[parent]:
                return True
        return False

    def _count_recorded_files_in(self, folder: Path) -> int:
        return sum(os.path.exists(folder / file) for file in self._files[:_SAMPLED_FILES])

    def _exists(self, file: str) -> bool:
        site_packages = [folder for folder in sys.path if installed_name(os.path.join(folder, file)) == file]
        return any(os.path.exists(os.path.join(folder, file)) for folder in [str(self.root), *site_packages])


def arguments_to_run(item: pytest.Item) -> list[str]:
    """Return the arguments with which pytest runs this test alone, from the folder in which it was started."""
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    node_id = _SEPARATOR.join([path, *_steps_within_file(item)])
    return [node_id, "--doctest-modules"] if _is_doctest_of_a_module(item) else [node_id]


def _name_of_parameter(value: object, params: Iterable[object]) -> str:
    """Return a plain value as Python writes it, or else its place in the fixture's `params`, such as "#0".

    pytest's `param_index` will not do, as each `parametrize(indirect=True)` counts from 0.
    """
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, int | float | None):
        return str(value)
    own_values = (each.values[0] if isinstance(each, _MARKED_VALUE) else each for each in params)
    return next((f"#{index}" for index, each in enumerate(own_values) if each is value), _UNNAMED)


def _is_doctest_of_a_module(node: Node) -> bool:
    return isinstance(node, pytest.DoctestItem) and node.path.suffix == ".py"


def _steps_within_file(node: Node) -> list[str]:
    """Return the names below the file, such as ["TestRidge", "test_small[50]"]."""
    from_the_file = list(dropwhile(lambda each: not isinstance(each, pytest.File), node.listchain()))
    return [step.name for step in from_the_file[1:]] if from_the_file else [node.name]


def _outside(scope: str, what: str) -> str:
    return f"{scope}{_SEPARATOR}[{what}]"


def _file_of(name: str) -> str:
    return name.partition(_SEPARATOR)[0]


def _lineage(name: str) -> list[str]:
    """Return the name after those of its parents: ["a.py", "a.py::TestRidge", "a.py::TestRidge::test_small[50]"]."""
    file, _, within_file = name.partition(_SEPARATOR)
    without_parameters = within_file.partition("[")[0]  # those may hold any text
    *classes, _ = without_parameters.split(_SEPARATOR)
    ancestors = [file]
    for class_name in classes:
        ancestors.append(f"{ancestors[-1]}{_SEPARATOR}{class_name}")
    return [*ancestors, name]
