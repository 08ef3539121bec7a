"""What the baseline calls a test, and which of the tests in it are gone.

A name looks like a node id, but does not depend on how pytest was started. A node id does: it starts at pytest's
root folder, which moves with the arguments, even with the name of the baseline, and under --pyargs.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import dropwhile, pairwise
from pathlib import Path

import pytest

from mkltrace.pytest_plugin.settings import BaselineFile
from mkltrace.tracer.frames import Project, installed_name

_Node = pytest.Item | pytest.Collector
_SEPARATOR = "::"
_DOCTEST = "[doctest] "  # before the name of one in a module, as in pytest's own headings
_SAMPLED_FILES = 50  # enough to tell the root


class Names:
    def __init__(self, config: pytest.Config, baseline: BaselineFile | None) -> None:
        self._recorded = list(baseline.content.rows_by_test) if baseline else []
        self._files = sorted(set(map(_file_of, self._recorded)))
        self._children: defaultdict[str, set[str]] = defaultdict(set)  # of the files and classes that were collected
        self._collects_doctests = config.getoption("doctestmodules", default=False)

        # The paths in a baseline start at the root of the run that wrote it. In a tie, this run's root wins.
        start = config.invocation_params.dir
        candidates = [config.rootpath, start, *start.parents]
        if baseline:
            candidates.append(baseline.path.parent)
        self.root = max(candidates, key=self._count_recorded_files_in)

    @property
    def is_of_another_project(self) -> bool:
        return bool(self._files) and not any(map(self._exists, self._files))

    def name_of(self, node: _Node) -> str:
        """Return a name such as tests/test_fit.py::TestRidge::test_small[50]."""
        path = installed_name(str(node.path)) or os.path.relpath(node.path, self.root)
        if _is_doctest_of_a_module(node):
            return f"{path}{_SEPARATOR}{_DOCTEST}{node.name}"
        return _SEPARATOR.join([path, *_steps_within_file(node)])

    def project_of(self, item: pytest.Item) -> Project:
        installed_package, _, _ = (installed_name(str(item.path)) or "").partition("/")
        return Project(self.root, installed_package or None)

    def note_collected(self, collector: pytest.Collector, children: Iterable[_Node]) -> None:
        if isinstance(collector, pytest.File | pytest.Class):
            self._children[self.name_of(collector)].update(map(self.name_of, children))

    def vanished(self) -> list[str]:
        """Return the recorded tests that are known to be gone. One that this run did not look for is not."""
        missing_files = {file for file in self._files if not self._exists(file)}
        return [name for name in self._recorded if _file_of(name) in missing_files or self._was_sought_in_vain(name)]

    def _was_sought_in_vain(self, name: str) -> bool:
        if name.startswith(f"{_file_of(name)}{_SEPARATOR}{_DOCTEST}") and not self._collects_doctests:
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


def _is_doctest_of_a_module(node: _Node) -> bool:
    return isinstance(node, pytest.DoctestItem) and node.path.suffix == ".py"


def _steps_within_file(node: _Node) -> list[str]:
    """Return the names below the file, such as ["TestRidge", "test_small[50]"]."""
    from_the_file = list(dropwhile(lambda each: not isinstance(each, pytest.File), node.listchain()))
    return [step.name for step in from_the_file[1:]] if from_the_file else [node.name]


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
