"""mkltrace.load and iter_calls, and the Profile that users see."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

from mkltrace.analysis.fields import FIELDS, absent_fields, by_fields, how_to_record, unknown_fields
from mkltrace.analysis.remarks import abridged, label_of
from mkltrace.analysis.report import Report
from mkltrace.analysis.sites import source_text_at
from mkltrace.analysis.tables import TableOptions
from mkltrace.api.selecting import Known, globs_in
from mkltrace.errors import Error
from mkltrace.files.output import writing
from mkltrace.ingest import ingest_paths, iter_batches
from mkltrace.logs.threads import default_jobs
from mkltrace.model import profile as model
from mkltrace.model.options import IngestOptions
from mkltrace.model.selection import Selection
from mkltrace.model.shape import Context, Shape, value_order
from mkltrace.model.tally import Tally, group_by
from mkltrace.render.html.tables import notebook_fragment
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.storage.save import group_row, profile_json, routine_rows, shape_rows
from mkltrace.stream.export.fields import SingleCalls, context_fields, shape_fields, site_fields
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
    def routines(self) -> list[Row]:
        return list(routine_rows(self._model))

    @property
    def shapes(self) -> list[Row]:
        return list(shape_rows(self._model, with_parts=False))

    def by(self, *fields: str) -> list[Row]:
        """A row for each combination of these fields, which are those of --by. Rows by site have `source_text` too.

        Raises Error for a name that is neither a field nor an argument of these calls.
        """
        profile = self._model
        names = checked_fields(fields, profile.tallies)
        if profile.tallies and (absent := absent_fields(names, profile.contexts)):
            warnings.warn(how_to_record(absent), stacklevel=2)
        groups = group_by(profile.tallies, by_fields(names))
        rows = []
        for values in sorted(groups, key=lambda values: (-groups[values].time_ns, value_order(values))):
            row: Row = dict(zip(names, values)) | group_row(groups[values])
            if "site" in names:
                row["source_text"] = source_text_at(row["site"], profile)
            rows.append(row)
        return rows

    def select(self, *globs: str, exclude: str | Iterable[str] = (), region: str | None = None) -> "Profile":
        """The calls whose routine matches any of the globs (all, if there are none), as --only does.

        Raises Error for a glob that no routine could match, and for a region that the program did not mark.
        """
        selection = Selection(
            only=globs_in(globs),
            exclude=globs_in([exclude] if isinstance(exclude, str) else exclude),
            regions=() if region is None else globs_in([region]),
        )
        known = self._known or Known.of(self._model)
        known.check(selection)
        selected = _public(selection.apply(self._model))
        selected._known = known
        return selected

    def save(self, path: StrPath) -> None:
        """Write the JSON that every command and `load` read back."""
        with writing(os.fspath(path)) as file:
            for piece in profile_json(self._model):
                file.write(piece.encode())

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


def load(*paths: StrPath, executor: Executor | None = None) -> Profile:
    """Read and merge logs, folders and saved profiles. With an executor, its workers read the files.

    Raises Error if there are no calls. Damaged lines and unreadable files give a warning.
    """
    if not paths:
        raise Error("load() needs at least one path")
    options = IngestOptions(jobs=default_jobs())
    profile = ingest_paths([os.fspath(path) for path in paths], options, executor=executor)
    _raise_or_warn(profile, has_calls=bool(profile.tallies), path=paths[0])
    return _public(profile)


def iter_calls(path: StrPath) -> Iterator[Row]:
    """Yield each call of a log or folder in order, in flat memory, with the fields of `mkltrace export`."""
    profile = model.Profile()
    has_calls = False
    calls = SingleCalls(_shared_fields)
    for batch in iter_batches(os.fspath(path), profile):
        for (shared, site), time_ns, rank, line, start_ns in calls.of(batch):
            has_calls = True
            args = dict(shared["args"])  # the caller may change it
            own = {"args": args, "time_ns": time_ns, "rank": rank, "source": batch.source, "line": line}
            yield {**shared, **own, **site, "start_ns": start_ns}
    _raise_or_warn(profile, has_calls, path)


def checked_fields(texts: Sequence[str], tallies: list[Tally]) -> tuple[str, ...]:
    """Each text may have several, with commas between them."""
    choices = f"choose from {', '.join(FIELDS)}, or arguments such as 'm'"
    if not texts or not all(isinstance(text, str) for text in texts):
        raise Error(f"name the fields as text: {choices}")
    fields = tuple(dict.fromkeys(split_at_commas(",".join(texts).lower())))
    if unknown := unknown_fields(fields, tallies):
        raise Error(f"{unknown[0]!r} is neither a field nor an argument of these calls: {choices}")
    return fields


def _shared_fields(shape: Shape, context: Context) -> tuple[Row, Row]:
    """Those that an export has before a call's own, and after them."""
    return shape_fields(shape) | context_fields(context), site_fields(context)


def _public(inner: model.Profile) -> Profile:
    profile = Profile()
    profile._filled = inner
    return profile


def _raise_or_warn(profile: model.Profile, has_calls: bool, path: StrPath) -> None:
    if not has_calls:
        raise Error(abridged(profile.problems) or f"{label_of(profile) or os.fspath(path)}: no calls")
    doubts = profile.problems | profile.warnings
    if profile.damaged:
        first = profile.damage[0]
        doubts.add(f"{plural(profile.damaged, 'damaged line')}, the first at {first.source}:{first.line}")
    if doubts:
        warnings.warn(abridged(doubts), stacklevel=3)
