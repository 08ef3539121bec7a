"""Keep a test's mocks from the plugin's own work, which reads files and clocks while they are in place.

A mock replaces a value in some namespace. pyfakefs and freezegun do so in every module that is loaded.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from operator import is_
from pathlib import Path
from types import ModuleType

_USED_PACKAGES = {*sys.stdlib_module_names, "mkltrace", "psutil"}
_OTHER_MOCKED_TYPES = ModuleType, str, type(os.environ)  # than functions. Other values are a module's own state.
_DELETED = object()

_originals: list[tuple[object, dict[str, object]]] = []


def note_originals() -> None:
    """Remember the modules that the plugin works with, as they are before any test."""
    modules = {module for name, module in list(sys.modules.items()) if name.partition(".")[0] in _USED_PACKAGES}
    owners = [Path, *(module for module in modules if isinstance(module, ModuleType))]
    _originals[:] = [(owner, dict(vars(owner))) for owner in owners]


@contextmanager
def without_mocks() -> Iterator[None]:
    """Lift the mocks for the block, and afterwards leave them and the environment as the test had them."""
    mocks = list(_mocks_in_place())
    for owner, name, original, _ in mocks:
        setattr(owner, name, original)
    try:
        with _keeping_the_environment():
            yield
    finally:
        for owner, name, _, mock in mocks:
            if mock is _DELETED:
                delattr(owner, name)
            else:
                setattr(owner, name, mock)


def _mocks_in_place() -> Iterator[tuple[object, str, object, object]]:
    for owner, originals in _originals:
        values = vars(owner)
        if len(values) >= len(originals) and all(map(is_, values.values(), originals.values())):  # most, and quickly
            continue
        for name, original in originals.items():
            value = values.get(name, _DELETED)
            if value is not original and (callable(original) or isinstance(original, _OTHER_MOCKED_TYPES)):
                yield owner, name, original, value


@contextmanager
def _keeping_the_environment() -> Iterator[None]:
    """A capture sets the tracer's variables, which a test that has cleared them does not expect."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())
