"""What the baseline calls a test, and which of the tests in it are gone.

A name looks like a node id, but does not depend on how pytest was started. A node id does: it starts at pytest's
root folder, which moves with the arguments, even with the name of the baseline, and under --pyargs.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, dropwhile, pairwise
from pathlib import Path

import pytest

from mkltrace.pytest_plugin.settings import BaselineFile
from mkltrace.tracing.tracer.frames import installed_name

_Node = pytest.Item | pytest.Collector
_SEPARATOR = "::"
_SAMPLED_FILES = 50


class Names:
    def __init__(self, config: pytest.Config, baseline: BaselineFile | None) -> None:
        self._recorded = list(baseline.content.rows_by_test) if baseline else []
        self._files = sorted({name.partition(_SEPARATOR)[0] for name in self._recorded})
        self._children: defaultdict[str, set[str]] = defaultdict(set)  # of the files and classes that were collected

        start = config.invocation_params.dir
        candidates = [config.rootpath, start, *start.parents, *([baseline.path.parent] if baseline else [])]
        self.root = max(candidates, key=self._recorded_files_in)

    @property
    def is_of_another_project(self) -> bool:
        return bool(self._files) and not any(map(self._exists, self._files))

    def name_of(self, node: _Node) -> str:
        file, *steps = list(dropwhile(lambda each: not isinstance(each, pytest.File), node.listchain())) or [node]
        path = installed_name(str(file.path)) or os.path.relpath(file.path, self.root)
        return _SEPARATOR.join([path, *(step.name for step in steps)])

    def note_collected(self, collector: pytest.Collector, children: Iterable[_Node]) -> None:
        if isinstance(collector, pytest.File | pytest.Class):
            self._children[self.name_of(collector)].update(map(self.name_of, children))

    def vanished(self) -> list[str]:
        """Only those that are known to be gone. A test that this run did not look for is not."""
        missing_files = {file for file in self._files if not self._exists(file)}
        return [name for name in self._recorded if self._is_gone(name, missing_files)]

    def _is_gone(self, name: str, missing_files: set[str]) -> bool:
        file, _, rest = name.partition(_SEPARATOR)
        plain, bracket, parameters = rest.partition("[")  # those may hold any text
        steps = plain.split(_SEPARATOR)
        steps[-1] += bracket + parameters
        lineage = list(accumulate([file, *steps], lambda parent, step: parent + _SEPARATOR + step))
        collected = [(parent, child) for parent, child in pairwise(lineage) if parent in self._children]
        return file in missing_files or any(child not in self._children[parent] for parent, child in collected)

    def _recorded_files_in(self, folder: Path) -> int:
        return sum(os.path.exists(folder / file) for file in self._files[:_SAMPLED_FILES])

    def _exists(self, file: str) -> bool:
        installed = [folder for folder in sys.path if installed_name(os.path.join(folder, file)) == file]
        return any(os.path.exists(os.path.join(folder, file)) for folder in [str(self.root), *installed])
