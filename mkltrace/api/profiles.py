"""The Profile that users see."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, overload

from mkltrace.analysis.diff.blind_spots import BLIND_SPOT_CODES, DAMAGED_LINES, accepting
from mkltrace.analysis.fields import FIELDS, IN_A_BASELINE_ON_REQUEST, absent_fields, how_to_record, unknown_fields
from mkltrace.analysis.figures import FIGURES
from mkltrace.api.arguments import (
    KnownNames,
    Words,
    checked_choice,
    checked_number,
    checked_time_ns,
    checked_words,
    globs_in,
)
from mkltrace.api.rows import Field, GroupRow, RoutineRow, ShapeRow, routine_rows, rows_by, shape_rows
from mkltrace.commands.baseline import baseline_of
from mkltrace.commands.report import report_on
from mkltrace.errors import Error
from mkltrace.files.output import writing
from mkltrace.model import profile as model
from mkltrace.model.selection import Selection
from mkltrace.model.tally import Tally
from mkltrace.render.earlier_output import refuse_other_file
from mkltrace.render.formats import choose_format, formats_of
from mkltrace.render.html.tables import notebook_fragment
from mkltrace.render.report import as_text
from mkltrace.render.screen import Screen
from mkltrace.reports.remarks import abridged
from mkltrace.reports.report import Report
from mkltrace.reports.report_options import NOTEBOOK_VIEWS, SORT_CHOICES, VIEW_CHOICES, ReportOptions
from mkltrace.reports.tables import TableOptions
from mkltrace.storage.save import profile_json, render_baseline, running_row
from mkltrace.storage.schema import RunningRow
from mkltrace.text import split_at_commas
from mkltrace.units import duration, plural

StrPath = str | os.PathLike[str]
Row = dict[str, Any]


class Profile:
    """The calls of one or more logs. Rows are plain dictionaries, the most time first."""

    def __init__(self) -> None:
        self._filled: model.Profile | None = model.Profile()  # None while `capture` is at work
        self._known: KnownNames | None = None  # of the profile that this one was selected from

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
        """False if calls may be missing, as when an input was cut short."""
        return self._model.complete

    @property
    def damaged_lines(self) -> int:
        return self._model.damaged

    @property
    def routines(self) -> list[RoutineRow]:
        return routine_rows(self._model)

    @property
    def shapes(self) -> list[ShapeRow]:
        return shape_rows(self._model)

    @property
    def running(self) -> list[RunningRow]:
        """The calls that were under way when a snapshot was taken, the longest first."""
        return list(map(running_row, self._model.running))

    @overload
    def by(self, *fields: Field) -> list[GroupRow]: ...  # type: ignore[overload-overlap]
    @overload
    def by(self, *fields: str) -> list[Row]: ...  # an argument, such as "m", can have any name
    def by(self, *fields: str) -> list[GroupRow] | list[Row]:
        """Return a row for each combination of these fields, which are those of --by.

        Raises Error for a name that is neither a field nor an argument of these calls.
        """
        profile = self._model
        names = checked_fields(fields, profile.tallies)
        if profile.tallies and (absent := absent_fields(names, profile.contexts)):
            warnings.warn(how_to_record(absent), stacklevel=2)
        return rows_by(names, profile)

    def select(self, *globs: str, exclude: str | Iterable[str] = (), region: str | None = None) -> "Profile":
        """Return the calls whose routine matches any of the globs (all, if there are none), as --only does.

        Raises Error for a glob that no routine could match, and for a region that the program did not mark.
        """
        selection = Selection(
            only=globs_in(globs),
            exclude=globs_in([exclude] if isinstance(exclude, str) else exclude),
            regions=() if region is None else globs_in([region]),
        )
        profile = self._model
        known = self._known or KnownNames.of(profile)
        known.check(selection)
        selected = public_profile(selection.apply(profile))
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
        """Return what `mkltrace report` writes, as "table", "markdown", "csv", "tsv", "json" or "html"."""
        options = report_options(views, by, rows, columns, sort, total_time_s)
        name = checked_choice("format", format, [each.name for each in formats_of("report")])
        chosen = choose_format("report", name, path=None)
        report, doubts = report_on(self._model, options, chosen)
        for doubt in doubts:
            warnings.warn(doubt.message, stacklevel=2)
        return "".join(chosen.render("report", report, Screen()))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the JSON that every command and `load` read back. Without `force` it replaces only a profile."""
        _write(profile_json(self._model), os.fspath(path), "report", force)

    def save_baseline(self, path: StrPath, *, by: Words = (), accept: Words = (), force: bool = False) -> None:
        """Write the counts alone, as `mkltrace baseline` does. Raises Error for a blind spot not in `accept`."""
        accepted = checked_words("accept", accept, BLIND_SPOT_CODES)
        baseline = baseline_of(self._model, checked_words("by", by, IN_A_BASELINE_ON_REQUEST))
        gaps = accepting(baseline.profile, accepted).problems
        if self.damaged_lines and DAMAGED_LINES.code not in accepted:
            gaps.append(plural(self.damaged_lines, "damaged line"))
        if gaps:
            raise Error(f"calls may be missing, so no diff could pass against this baseline: {abridged(gaps)}")
        _write(render_baseline(baseline), os.fspath(path), "baseline", force)

    def __repr__(self) -> str:
        if self._filled is None:
            return "<mkltrace.Profile: still capturing>"
        return f"<mkltrace.Profile: {plural(self.calls, 'call')}, {duration(self.time_ns)}>"

    def __str__(self) -> str:
        report = Report(self._model, (*NOTEBOOK_VIEWS, "args"), TableOptions(is_brief=True))
        return "".join(as_text(report, Screen()))

    def _repr_html_(self) -> str:
        return notebook_fragment(Report(self._model, NOTEBOOK_VIEWS, TableOptions(is_brief=True)))


def report_options(
    views: object, by: object, rows: object, columns: object, sort: object, total_time_s: object
) -> ReportOptions:
    return ReportOptions(
        limit=None if rows is None else checked_number("rows", rows, least=0),
        views=checked_words("views", views, VIEW_CHOICES),
        by=checked_words("by", by),
        columns=checked_words("columns", columns, FIGURES),
        sort=checked_choice("sort", sort, SORT_CHOICES),
        wall_ns=None if total_time_s is None else checked_time_ns("total_time_s", total_time_s, may_be_zero=False),
    )


def checked_fields(texts: Sequence[str], tallies: list[Tally]) -> tuple[str, ...]:
    """Return the names of the fields. Each text may have several, with commas between them."""
    choices = f"choose from {', '.join(FIELDS)}, or arguments such as 'm'"
    if not texts or not all(isinstance(text, str) for text in texts):
        raise Error(f"name the fields as text: {choices}")
    fields = tuple(dict.fromkeys(split_at_commas(",".join(texts).lower())))
    if unknown := unknown_fields(fields, tallies):
        raise Error(f"{unknown[0]!r} is neither a field nor an argument of these calls: {choices}")
    return fields


def public_profile(inner: model.Profile) -> Profile:
    profile = Profile()
    profile._filled = inner
    return profile


def _write(pieces: Iterable[str], path: str, command: str, force: bool) -> None:
    if not force:
        refuse_other_file(path, command, choose_format(command, "json", path), "pass force=True")
    with writing(path) as file:
        for piece in pieces:
            file.write(piece.encode())
