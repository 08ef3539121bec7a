"""What Python's frames and native ones share: how a frame is named, and which of a stack is the site."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mkltrace.patterns import regex

_INSTALLED = regex(
    r".* / (?: site | dist ) -packages / (?P<rest> .* )  # .venv/lib/python3.12/site-packages/numpy/x.py"
)
_STANDARD_LIBRARY = regex(r".* / lib (?: 64 )? / python3 \. \d+ t? / (?P<rest> .* )  # /usr/lib/python3.12/runpy.py")


class Frame(NamedTuple):
    function: str | None
    site: str
    is_own: bool  # the user's own code, and known to the line
    file: str = ""  # where its source is to be looked for
    line: int = 0

    @property
    def label(self) -> str:
        return f"{self.function} ({self.site})" if self.function else self.site


def site_frame(frames: Sequence[Frame]) -> Frame:
    """Of frames that are listed with the innermost first."""
    return next((frame for frame in frames if frame.is_own), frames[0])


def installed_name(path: str) -> str | None:
    """For a file of Python or of a package, the part of its path that is the same on every machine."""
    installed = _INSTALLED.fullmatch(path) or _STANDARD_LIBRARY.fullmatch(path)
    return installed["rest"] if installed else None


class Project(NamedTuple):
    """Where the user's own code is."""

    root: Path | None = None  # at which its paths start; the working folder by default
    installed_package: str | None = None  # that counts as own all the same, as when its tests are run


WORKING_FOLDER = Project()


class PathNamer:
    """Paths are relative to the working folder if they are in it, or in the same checkout."""

    def __init__(self, folder: Path | None = None) -> None:
        try:
            self._folder = folder or Path.cwd()
        except OSError:  # it was removed
            self._folder = Path(os.devnull)
        checkouts = (each for each in (self._folder, *self._folder.parents) if os.path.exists(each / ".git"))
        self._root = next(checkouts, self._folder)

    def name_of(self, path: str) -> str:
        if os.path.isabs(path):
            for spelling in os.path.normpath(path), os.path.realpath(path):
                if Path(spelling).is_relative_to(self._root) and self._root.parent != self._root:
                    return readable(os.path.relpath(spelling, self._folder))
        return readable(os.path.normpath(path))


def readable(name: str) -> str:
    """Bytes that are no UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
