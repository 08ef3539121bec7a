"""From a stack as the C library wrote it to the site, the function and the stack of a Context."""

import linecache
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.events import SourceLine
from mkltrace.text import shorten
from mkltrace.tracer.frames import WORKING_FOLDER, Frame, PathNamer, Project, PythonFrames, site_frame
from mkltrace.tracer.native_frames import Module, NativeFrames
from mkltrace.tracer.redaction import redacted_source
from mkltrace.tracer.segments import as_text

_MAX_SOURCE_WIDTH = 200


class Place(NamedTuple):
    site: str | None = None
    function: str | None = None
    stack: tuple[str, ...] | None = None


class Sites:
    """The places of one trace, whose threads and processes share most of their stacks."""

    def __init__(self, scripts: Iterable[str], project: Project = WORKING_FOLDER) -> None:
        """The scripts are files that may be the program's main module."""
        paths = PathNamer(project.root)
        self._python = PythonFrames(paths, scripts, project.installed_package)
        self._native = NativeFrames(paths)
        self._source_of = lru_cache(maxsize=1 << 12)(_shown_source)
        self._known_sites: set[str] = set()
        self._new_source_lines: list[SourceLine] = []
        self.place_of = lru_cache(maxsize=1 << 14)(self._find_place)

    def take_source_lines(self) -> list[SourceLine]:
        """Return the source text of the sites that are new since the last time."""
        taken, self._new_source_lines = self._new_source_lines, []
        return taken

    def sampled_place(
        self, python: Sequence[tuple[str, int, str]], native: Sequence[tuple[Module, int, int]]
    ) -> tuple[Place, str]:
        """Return the place of a sample, which has one of the two stacks, and the source text there."""
        frames = self._python.of(python) if python else self._native.of_sample(native)
        if not frames:
            return Place(), ""
        chosen = site_frame(frames)
        return _place_in(frames), self._source_of(chosen) if chosen.line else ""

    def close(self) -> None:
        self._native.close()

    def after_fork(self) -> None:
        self._native.after_fork()

    def _find_place(self, stack_line: bytes, is_inside_mkl: bool) -> Place:
        language, *fields = map(as_text, stack_line.split(b"\t"))
        if language == "python":
            frames = self._python.of(zip(fields[::3], map(int, fields[1::3]), fields[2::3]))
        else:
            modules = map(Module, fields[::3], map(int, fields[1::3]))
            frames = self._native.of(zip(modules, map(int, fields[2::3])), is_inside_mkl)
        if not frames:
            return Place()
        self._note_source(site_frame(frames))
        return _place_in(frames)

    def _note_source(self, frame: Frame) -> None:
        if frame.site in self._known_sites or not frame.line:
            return
        self._known_sites.add(frame.site)
        if text := _shown_source(frame):
            self._new_source_lines.append(SourceLine(frame.site, text))


def _place_in(frames: list[Frame]) -> Place:
    chosen = site_frame(frames)
    return Place(chosen.site, chosen.function, tuple(frame.label for frame in reversed(frames)))


def _shown_source(frame: Frame) -> str:
    return shorten(redacted_source(_source_text(frame.file, frame.line), frame.file), _MAX_SOURCE_WIDTH)


def _source_text(file: str, line: int) -> str:
    """linecache also has the cells of a notebook that this process runs."""
    if file.startswith("<") and not file.startswith("<ipython"):  # our own <string> is not the program's
        return ""
    linecache.checkcache(file)
    return linecache.getline(file, line).strip()
