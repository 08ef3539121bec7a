"""Keep a test's mocks from the plugin's own work, which reads files and clocks while they are in place.

The test's threads run meanwhile, and must keep their mocks. So no original is ever put back. What stands in a mock's
place gives the original to the thread that does the plugin's work, and the mock to all others.

Most mocks replace a function in its own module. pyfakefs and freezegun also replace it in each module that imported it.
"""

import gc
import os
import pathlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import compress, repeat
from operator import is_not
from pathlib import Path, PosixPath
from threading import RLock, local
from types import ModuleType
from typing import Any, NamedTuple

# The modules that tests mock and the plugin needs, and the packages that use them for it.
_SYSTEM = (
    *("builtins", "io", "os", "os.path", "pathlib", "shutil", "tempfile", "linecache", "tokenize", "mmap", "fcntl"),
    *("subprocess", "psutil", "ctypes", "time", "sys", "platform", "threading", "math", "json"),
)
_USED_PACKAGES = {*sys.stdlib_module_names, "mkltrace", "psutil"}
_OTHER_MOCKED_TYPES = ModuleType, str  # than functions. Other values are a module's own state.
_DELETED = object()

# These places are found now, as pyfakefs replaces the names in this module too.
_ENVIRON, _PATH, _NEW_PATH = (os, "environ"), (pathlib, "Path"), (Path, "__new__")
# Path picks its subclass only if it `is` what its own module calls Path, and so not while that is mocked.
_new_posix_path = partial(Path.__new__, PosixPath)


class _Places(NamedTuple):
    """Where a mock may stand. These are columns, as they are searched several times for each test."""

    owners: list[object]
    names: list[str]
    originals: list[object]


class _ThisThread(local):
    originals: dict[tuple[object, str], object] | None = None  # by owner and name, while it does the plugin's work


_places = _Places([], [], [])
_environment: dict[str, str] = {}  # the plugin's own, as a capture sets variables that a test may have cleared
_this_thread = _ThisThread()
_lock = RLock()  # any thread may look at `kernel_trace`


def note_originals() -> None:
    """Remember what the plugin works with, as it is before any test."""
    modules = {name: module for name, module in list(sys.modules.items()) if type(module) is ModuleType}
    system = [Path, *(modules[name] for name in _SYSTEM if name in modules)]
    places = [(owner, name, value) for owner in system for name, value in vars(owner).items() if _is_mockable(value)]
    inherited = (item for base in Path.__mro__[1:-1] for item in vars(base).items())  # a mock on Path hides these too
    places += [(Path, name, value) for name, value in inherited if callable(value)]
    places = [place for place in places if getattr(place[0], place[1]) is place[2]]  # a class method is made anew

    imported = {id(each) for each in [*system, *(value for _, _, value in places if callable(value))]}
    users = {module for name, module in modules.items() if name.partition(".")[0] in _USED_PACKAGES}
    users -= {*system, sys.modules[__name__]}
    places += [(user, name, value) for user in users for name, value in vars(user).items() if id(value) in imported]
    _places.owners[:], _places.names[:], _places.originals[:] = zip(*places)
    _environment.update(os.environ)


@contextmanager
def without_mocks() -> Iterator[None]:
    """Give this thread, and no other, the originals for the block."""
    if _this_thread.originals:
        yield
        return
    with _lock, ExitStack() as undo:
        if gc.isenabled():  # a collection would run the finalizers of the test's objects on this thread
            gc.disable()
            undo.callback(gc.enable)
        originals = _this_thread.originals = _originals_of_mocks()
        undo.callback(setattr, _this_thread, "originals", None)
        for (owner, name), original in originals.items():
            if type(owner) is ModuleType:
                owner.__class__ = _ModuleByThread
                undo.callback(setattr, owner, "__class__", ModuleType)
            mock = vars(owner).get(name)
            if mock is not None and (callable(original) or isinstance(original, ModuleType)):
                stand_in = _ValueByThread(original, mock)
                _replace(owner, name, mock, stand_in)
                undo.callback(_replace, owner, name, stand_in, mock)
        yield


def _originals_of_mocks() -> dict[tuple[object, str], object]:
    """Return what the plugin needs in place of each mock, by its owner and name."""
    owners, names, originals = _places
    is_mocked = map(is_not, map(getattr, owners, names, repeat(_DELETED)), originals)
    by_place = dict(compress(zip(zip(owners, names), originals), is_mocked))
    by_place[_ENVIRON] = _environment
    if _PATH in by_place:
        by_place[_NEW_PATH] = staticmethod(lambda _, *parts: _new_posix_path(*parts))
    return by_place


def _replace(owner: object, name: str, old: object, new: object) -> None:
    if vars(owner).get(name) is old:  # else a thread of the test has put something there meanwhile
        setattr(owner, name, new)


class _ModuleByThread(ModuleType):
    """The class of a module with mocks. It serves a name with a dot, such as `os.remove` or `sys.platform`."""

    def __getattribute__(self, name: str) -> Any:
        originals = _this_thread.originals
        if originals and (self, name) in originals:
            return originals[self, name]
        value = ModuleType.__getattribute__(self, name)
        return _chosen(value) if type(value) is _ValueByThread else value


class _ValueByThread:
    """The stand-in for a mock. It serves a bare name such as `open`, which passes no module, and a method."""

    def __init__(self, original: object, mock: object) -> None:
        object.__setattr__(self, "choices", (original, mock))

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        return _chosen(self)(*args, **kwargs)

    def __getattribute__(self, name: str) -> object:
        return getattr(_chosen(self), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_chosen(self), name, value)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, _chosen(self))

    def __get__(self, instance: object, owner: type) -> object:
        value = _chosen(self)
        bind = getattr(type(value), "__get__", None)
        return bind(value, instance, owner) if bind else value


def _chosen(stand_in: _ValueByThread) -> Any:
    original, mock = object.__getattribute__(stand_in, "choices")
    return original if _this_thread.originals else mock


def _is_mockable(value: object) -> bool:
    return callable(value) or isinstance(value, _OTHER_MOCKED_TYPES)
