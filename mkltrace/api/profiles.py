"""mkltrace.load, and the Profile that users see."""

import os
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any, overload

from mkltrace.analysis.fields import FIELDS, absent_fields, how_to_record, unknown_fields
from mkltrace.api import grouping, inputs, outputs
from mkltrace.api.arguments import Words, checked_number
from mkltrace.api.rows import Field, GroupRow, RoutineRow, ShapeRow
from mkltrace.api.selecting import Known, globs_in
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.logs.threads import default_jobs
from mkltrace.model import profile as model
from mkltrace.model.options import MAX_SHAPES, IngestOptions
from mkltrace.model.selection import Selection
from mkltrace.model.tally import Tally
from mkltrace.render.html.tables import notebook_fragment
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.report import Report
from mkltrace.reports.tables import TableOptions
from mkltrace.units import duration, plural
from mkltrace.words import split_at_commas

StrPath = str | os.PathLike[str]
Row = dict[str, Any]


class Profile:
    """The calls of one or more logs. Rows are plain dictionaries, the most time first."""

    def __init__(self) -> None:
        self._filled: model.Profile | None = model.Profile()  # None while `capture` is at work
        self._known: Known | None = None  # of the profile that this one was selected from

    @property
    def _model(self) -> model.Profile:
        if self._filled is None:
            raise Error("the trace is filled in when its `with` block ends: read it after the block")
        return self._filled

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
    def routines(self) -> list[RoutineRow]:
        return grouping.routine_rows(self._model)

    @property
    def shapes(self) -> list[ShapeRow]:
        return grouping.shape_rows(self._model)

    @overload
    def by(self, *fields: Field) -> list[GroupRow]: ...  # type: ignore[overload-overlap]
    @overload
    def by(self, *fields: str) -> list[Row]: ...  # an argument, such as "m", can have any name
    def by(self, *fields: str) -> list[GroupRow] | list[Row]:
        """A row for each combination of these fields, which are those of --by.

        Raises Error for a name that is neither a field nor an argument of these calls.
        """
        profile = self._model
        names = checked_fields(fields, profile.tallies)
        if profile.tallies and (absent := absent_fields(names, profile.contexts)):
            warnings.warn(how_to_record(absent), stacklevel=2)
        return grouping.rows_by(names, profile)

    def select(self, *globs: str, exclude: str | Iterable[str] = (), region: str | None = None) -> "Profile":
        """The calls whose routine matches any of the globs (all, if there are none), as --only does.

        Raises Error for a glob that no routine could match, and for a region that the program did not mark.
        """
        selection = Selection(
            only=globs_in(globs),
            exclude=globs_in([exclude] if isinstance(exclude, str) else exclude),
            regions=() if region is None else globs_in([region]),
        )
        profile = self._model
        known = self._known or Known.of(profile)
        known.check(selection)
        selected = _public(selection.apply(profile))
        selected._known = known
        return selected

    def report(
        self,
        format: str = "table",
        *,
        views: Words = (),
        by: Words = (),
        rows: int | None = None,
        columns: Words = (),
        sort: str = "time",
        total_time_s: float | None = None,
    ) -> str:
        """What `mkltrace report` writes with these options: "table", "markdown", "csv", "tsv", "json" or "html"."""
        options = outputs.report_options(views, by, rows, columns, sort, total_time_s)
        return outputs.report_text(self._model, format, options)

    def save(self, path: StrPath) -> None:
        """Write the JSON that every command and `load` read back."""
        outputs.save_profile(self._model, os.fspath(path))

    def save_baseline(self, path: StrPath, *, by: Words = ()) -> None:
        """Write the counts alone, as `mkltrace baseline` does. Raises Error if calls may be missing."""
        outputs.save_baseline(self._model, os.fspath(path), by)

    def __repr__(self) -> str:
        if self._filled is None:
            return "<mkltrace.Profile: still capturing>"
        return f"<mkltrace.Profile: {plural(self.calls, 'call')}, {duration(self.time_ns)}>"

    def __str__(self) -> str:
        report = Report(self._model, ("summary", "sites", "name", "args"), TableOptions())
        return "".join(render_terminal(report.document(), Screen()))

    def _repr_html_(self) -> str:
        report = Report(self._model, ("summary", "sites", "name"), TableOptions())
        return notebook_fragment(report.document())


def load(
    *paths: StrPath,
    executor: Executor | None = None,
    only: Words = (),
    exclude: Words = (),
    region: Words = (),
    phase: str | None = None,
    warmup: int = 0,
    skip: int = 0,
    max_calls: int | None = None,
    max_time_s: float | None = None,
    min_time_s: float = 0,
    max_shapes: int = MAX_SHAPES,
) -> Profile:
    """Read and merge logs, folders and saved profiles. With an executor, its workers read the files.

    The other keywords are the command line's options of those names.
    Raises Error if there are no calls. Damaged lines, unreadable files and filters that match nothing give a warning.
    """
    if not paths:
        raise Error("load() needs at least one path")
    options = IngestOptions(
        selection=inputs.checked_selection(only, exclude, region),
        window=inputs.checked_window(warmup, skip, max_calls, max_time_s, min_time_s),
        phase=inputs.checked_phase(phase),
        max_shapes=checked_number("max_shapes", max_shapes, least=1),
        jobs=default_jobs(),
    )
    profile = ingest_paths([os.fspath(path) for path in paths], options, executor=executor)
    inputs.raise_or_warn(profile, profile.regions, options, os.fspath(paths[0]))
    return _public(profile)


def checked_fields(texts: Sequence[str], tallies: list[Tally]) -> tuple[str, ...]:
    """Each text may have several, with commas between them."""
    choices = f"choose from {', '.join(FIELDS)}, or arguments such as 'm'"
    if not texts or not all(isinstance(text, str) for text in texts):
        raise Error(f"name the fields as text: {choices}")
    fields = tuple(dict.fromkeys(split_at_commas(",".join(texts).lower())))
    if unknown := unknown_fields(fields, tallies):
        raise Error(f"{unknown[0]!r} is neither a field nor an argument of these calls: {choices}")
    return fields


def _public(inner: model.Profile) -> Profile:
    profile = Profile()
    profile._filled = inner
    return profile
