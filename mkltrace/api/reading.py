"""mkltrace.load, iter_calls and diff, and the Profile that users see."""

import os
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from threading import Event
from typing import Any

from mkltrace.analysis.columns import Settings
from mkltrace.analysis.diff.compare import Gate, compare
from mkltrace.analysis.diff.explain import change_row
from mkltrace.analysis.remarks import abridged, label_of
from mkltrace.analysis.report import report
from mkltrace.analysis.study import Study
from mkltrace.consumers.events import collect_events
from mkltrace.errors import Error
from mkltrace.exporters.records import PerKind, context_fields, shape_fields
from mkltrace.model import profile as model
from mkltrace.model.selection import Selection
from mkltrace.pipeline.inputs import file_source
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.read import read_paths
from mkltrace.pipeline.single_pass import batches_of
from mkltrace.pipeline.threads import default_jobs
from mkltrace.sources.files import expand
from mkltrace.storage import save
from mkltrace.storage.output import writing
from mkltrace.units import duration, plural

StrPath = str | os.PathLike[str]
Row = dict[str, Any]


class Profile:
    """The calls of one or more logs. Rows are plain dictionaries, the most time first."""

    def __init__(self) -> None:
        self._model = model.Profile()

    @property
    def calls(self) -> int:
        return self._model.total.calls

    @property
    def time_ns(self) -> int:
        return self._model.total.time_ns

    @property
    def complete(self) -> bool:
        """False if an input was unreadable or cut short."""
        return self._model.complete

    @property
    def damaged_lines(self) -> int:
        return self._model.damaged

    @property
    def routines(self) -> list[Row]:
        return list(save.routine_rows(self._model))

    @property
    def shapes(self) -> list[Row]:
        return [save.shape_row(shape, group) for shape, group in save.shape_groups(self._model)]

    def select(self, *globs: str, exclude: str | Iterable[str] = (), region: str | None = None) -> "Profile":
        """The calls whose routine matches any of the globs (all, if there are none), in any letter case."""
        excluded = (exclude,) if isinstance(exclude, str) else tuple(exclude)
        return _public(Selection(globs, excluded, () if region is None else (region,)).apply(self._model))

    def save(self, path: StrPath) -> None:
        """Write the JSON that every command and `load` read back."""
        with writing(os.fspath(path)) as file:
            for piece in save.json_lines(save.profile_document(self._model)):
                file.write(piece.encode())

    def __repr__(self) -> str:
        return f"<mkltrace.Profile: {plural(self.calls, 'call')}, {duration(self.time_ns)}>"

    def __str__(self) -> str:
        from mkltrace.render.text import Screen, render_text

        return "".join(render_text(report(Study(self._model), Settings(), ("summary", "name", "args")), Screen()))

    def _repr_html_(self) -> str:
        from mkltrace.render.html.tables import fragment

        return fragment(report(Study(self._model), Settings(), ("summary", "name")))


def _public(inner: model.Profile) -> Profile:
    profile = Profile()
    profile._model = inner
    return profile


def load(*paths: StrPath, executor: Executor | None = None) -> Profile:
    """Read and merge logs, folders and saved profiles. With an executor, its workers read the files.

    Raises Error if there are no calls. Damaged lines and unreadable files give a warning.
    """
    if not paths:
        raise Error("load() needs at least one path")
    options = Options(jobs=default_jobs())
    profile = read_paths([os.fspath(path) for path in paths], options, executor=executor)
    _check(profile, bool(profile.tallies), paths[0])
    return _public(profile)


def iter_calls(path: StrPath) -> Iterator[Row]:
    """Yield each call of a log or folder in order, in flat memory, with the fields of `mkltrace export`."""
    profile, controls, has_calls = model.Profile(), Controls(Event()), False
    sources = [file_source(file, controls) for file in expand([os.fspath(path)])]
    kinds = PerKind(lambda shape, context: shape_fields(shape) | context_fields(context))
    for batch in batches_of(sources, Options(by_origin=False), controls, profile):
        collect_events([batch], profile)
        has_calls = has_calls or bool(batch.ids)
        for kind, time_ns, rank, line in kinds.calls(batch):
            own = {"args": dict(kind["args"]), "time_ns": time_ns, "rank": rank, "source": batch.source, "line": line}
            yield kind | own
    _check(profile, has_calls, path)


def diff(base: Profile | StrPath, new: Profile | StrPath, *, by: str = "shape") -> list[Row]:
    """The shapes, or with `by="name"` the routines, whose counts differ. Empty if none does."""
    if by not in ("shape", "name"):
        raise Error(f"by is 'shape' or 'name', not {by!r}")
    sides = [(side if isinstance(side, Profile) else load(side))._model for side in (base, new)]
    if problems := sides[0].problems | sides[1].problems:
        raise Error(f"cannot compare incomplete input: {abridged(problems)}")
    comparison = compare(sides[0], sides[1], Gate(by=(by,)))
    return [change_row(change, comparison) for change in comparison.changes]


def _check(profile: model.Profile, has_calls: bool, path: StrPath) -> None:
    if not has_calls:
        raise Error(abridged(profile.problems) or f"{label_of(profile) or os.fspath(path)}: no calls")
    doubts = profile.problems | profile.warnings
    if profile.damaged:
        source, line, _ = profile.damage[0]
        doubts.add(f"{plural(profile.damaged, 'damaged line')}, the first at {source}:{line}")
    if doubts:
        warnings.warn(abridged(doubts), stacklevel=3)
