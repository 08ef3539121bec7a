"""Lift a test's mocks of `open` and the like, as its calls are read from files before its fixtures are torn down."""

import builtins
import io
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_OFTEN_MOCKED = (builtins, io, os, os.path, Path, shutil, subprocess)
_REAL: dict[object, dict[str, object]] = {
    owner: {name: value for name, value in vars(owner).items() if callable(value)} for owner in _OFTEN_MOCKED
}


@contextmanager
def without_mocks() -> Iterator[None]:
    mocks = list(_mocks_in_place())
    for owner, name, _ in mocks:
        setattr(owner, name, _REAL[owner][name])
    try:
        yield
    finally:
        for owner, name, mock in mocks:
            setattr(owner, name, mock)


def _mocks_in_place() -> Iterator[tuple[object, str, object]]:
    for owner, real_values in _REAL.items():
        values = vars(owner)
        for name, real in real_values.items():
            if values.get(name, real) is not real:
                yield owner, name, values[name]
