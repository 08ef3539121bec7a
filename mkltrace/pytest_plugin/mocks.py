"""Keep a test's mocks from the plugin's own work, which reads files and clocks while they are in place.

Most mocks replace a function in its own module. pyfakefs and freezegun also replace it in each module that imported it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress, repeat
from operator import is_not
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

# The modules that tests mock and the plugin needs, and the packages that use them for it.
_SYSTEM = (
    *("builtins", "io", "os", "os.path", "pathlib", "shutil", "tempfile", "linecache", "tokenize", "mmap", "fcntl"),
    *("subprocess", "psutil", "ctypes", "time", "sys", "platform", "threading", "math", "json"),
)
_USED_PACKAGES = {*sys.stdlib_module_names, "mkltrace", "psutil"}
_OTHER_MOCKED_TYPES = ModuleType, str, type(os.environ)  # than functions. Other values are a module's own state.
_DELETED = object()


class _Places(NamedTuple):
    """Where a mock may stand. These are columns, as they are searched several times for each test."""

    owners: list[object]
    names: list[str]
    originals: list[object]


_places = _Places([], [], [])


def note_originals() -> None:
    """Remember what the plugin works with, as it is before any test."""
    modules = {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}
    system = [Path, *(modules[name] for name in _SYSTEM if name in modules)]
    places = [(owner, name, value) for owner in system for name, value in vars(owner).items() if _is_mockable(value)]
    places = [place for place in places if getattr(place[0], place[1]) is place[2]]  # a class method is made anew

    imported = {id(each) for each in [*system, *(value for _, _, value in places if callable(value))]}
    users = {module for name, module in modules.items() if name.partition(".")[0] in _USED_PACKAGES}.difference(system)
    places += [(user, name, value) for user in users for name, value in vars(user).items() if id(value) in imported]
    _places.owners[:], _places.names[:], _places.originals[:] = zip(*places)


@contextmanager
def without_mocks() -> Iterator[None]:
    """Lift the mocks for the block."""
    owners, names, originals = _places
    values = list(map(getattr, owners, names, repeat(_DELETED)))
    mocked = list(compress(zip(owners, names, originals, values), map(is_not, values, originals)))
    for owner, name, original, _ in mocked:
        setattr(owner, name, original)
    try:
        yield
    finally:
        for owner, name, _, mock in mocked:
            if mock is _DELETED:
                delattr(owner, name)
            else:
                setattr(owner, name, mock)


@contextmanager
def keeping_the_environment() -> Iterator[None]:
    """Undo the block's changes. A capture sets the tracer's variables, which a test may have cleared."""
    before = dict(os.environ)
    try:
        yield
    finally:
        after = dict(os.environ)
        for name in after.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - after.items())


def _is_mockable(value: object) -> bool:
    return callable(value) or isinstance(value, _OTHER_MOCKED_TYPES)
