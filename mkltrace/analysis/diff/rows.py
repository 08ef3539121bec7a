"""Match the calls of several sides. A row has, from each run, the calls of one shape or routine in one place.

The same call can be recorded differently on two sides: at another line, in another process, or with fewer arguments.
So the sides are aligned first, and then calls match if they are equal.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import chain, takewhile
from typing import NamedTuple, TypeAlias

from mkltrace.analysis.diff.pairing import Rule, in_order_if_equally_many, pair_up
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.diff.sites import new_site_names
from mkltrace.analysis.fields import NOT_IN_A_BASELINE, FieldValue, absent_fields, by_fields
from mkltrace.model.profile import LOG, TRACER, Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.model.tally import Tally, by_name, by_routine, by_shape, contexts_of, partition
from mkltrace.routines.libraries import UNKNOWN_LIBRARY
from mkltrace.storage.migrations import as_first_saved

FieldValues: TypeAlias = tuple[FieldValue, ...]
Runs: TypeAlias = list[list[Tally]]  # the tallies of one row in each run of a side


_NO_TALLIES: list[Tally] = []
_FILE_RULES: list[Rule[str]] = [Rule(lambda name: name), Rule(lambda name: "any", in_order_if_equally_many)]


class Row(NamedTuple):
    name: str
    shape: Shape | None  # None in a row of a whole routine
    field_values: FieldValues
    sides: list[Runs]


def match_rows(sides: Sequence[Side], fields: Sequence[str] = (), per_shape: bool = False) -> Iterator[Row]:
    """Yield a row for each routine or shape, and each value of the fields."""
    values_of = _field_reader(fields, sides)
    subject_of = by_shape if per_shape else by_name
    key_of: Callable[[Tally], Hashable] = subject_of
    if fields:
        key_of = lambda tally: (subject_of(tally), values_of(tally))  # noqa: E731

    runs_by_side = [[partition(run, key_of) for run in side.runs] for side in sides]
    for run in chain(*runs_by_side):
        for key in list(run):
            first = run[key][0]
            # Taken out of every run, so that each row comes once and its memory is freed.
            tallies = [[each.pop(key, _NO_TALLIES) for each in runs] for runs in runs_by_side]
            yield Row(first.shape.name, first.shape if per_shape else None, values_of(first), tallies)


def missing_fields(profile: Profile, fields: Sequence[str]) -> list[str]:
    """Return those of the fields that the profile's calls lack."""
    if not (fields and profile.tallies):
        return []
    missing = set(absent_fields(fields, profile.contexts))
    if profile.includes_a_baseline:
        missing.update(NOT_IN_A_BASELINE)
    if "library" in fields and any(tally.library == UNKNOWN_LIBRARY for tally in profile.tallies):
        missing.add("library")
    return [field for field in fields if field in missing]


def _field_reader(fields: Sequence[str], sides: Sequence[Side]) -> Callable[[Tally], FieldValues]:
    """Return a reader of the fields. One that a side lacks is None on all, as it would make every call a change."""
    if not fields:
        return lambda tally: ()
    missing = {field for side in sides for field in missing_fields(side.profile, fields)}
    values_of = by_fields(fields)
    if not missing:
        return values_of
    return lambda tally: tuple(None if field in missing else value for field, value in zip(fields, values_of(tally)))


def align_places(sides: Sequence[Side], fields: Sequence[str]) -> tuple[list[Side], int]:
    """Return the sides with their sites, files and processes named as on the second, and how many sites moved."""
    aligned, moved_sites = [], 0
    for side in sides:
        sites: dict[str, str] = {}
        if "site" in fields and side is not sides[1]:
            moved, deleted = new_site_names(side, sides[1])
            sites = moved | deleted
            moved_sites += len(moved)
        files = _file_labels(side.profile, sides[1].profile) if "file" in fields else {}
        runs = [_renamed(run, sites, files, _process_numbers(run) if "process" in fields else {}) for run in side.runs]
        aligned.append(Side(side.profile, runs))
    return aligned, moved_sites


def _renamed(run: list[Tally], sites: dict[str, str], files: dict[str, str], processes: dict[int, int]) -> list[Tally]:
    @cache
    def renamed(context: Context) -> Context:
        return context._replace(
            site=context.site and sites.get(context.site, context.site),
            file=context.file and files.get(context.file, context.file),
            process=context.process and processes.get(context.process, context.process),
        )

    return [tally._replace(context=renamed(tally.context)) for tally in run] if sites or files or processes else run


def _process_numbers(run: list[Tally]) -> dict[int, int]:
    """Number the processes from 1. Their ids differ from run to run, but rise as processes start."""
    ids = {context.process for context in contexts_of(run) if context.process is not None}
    return {process: number for number, process in enumerate(sorted(ids), 1)}


def _file_labels(profile: Profile, model: Profile) -> dict[str, str]:
    """Return for each path the name of the model's file that stands against it: by name, or else in order."""
    names, model_names = _relative_paths(profile), _relative_paths(model)
    paired = dict(pair_up(sorted(names.values()), sorted(model_names.values()), _FILE_RULES))
    return {path: paired.get(name, name) for path, name in names.items()}


def _relative_paths(profile: Profile) -> dict[str, str]:
    """Return each path without the folders that all share."""
    steps_by_path = {context.file: context.file.split("/") for context in profile.contexts if context.file}
    folders_by_depth = zip(*(steps[:-1] for steps in steps_by_path.values()))
    shared = list(takewhile(lambda folders: len(set(folders)) == 1, folders_by_depth))
    return {path: "/".join(steps[len(shared) :]) for path, steps in steps_by_path.items()}


def align_shapes(side: Side, other: Profile) -> Side:
    """Return the side without those arguments of its shapes that the other side could not record."""
    profile = side.profile
    reduced = _past_max_shapes(profile, other) | _saved_earlier(profile, other) | _logged_without_sizes(profile, other)
    if not reduced:
        return side
    return side.rewritten(lambda tally: tally._replace(shape=reduced.get(tally.shape, tally.shape)))


def names_past_max_shapes(profile: Profile) -> set[str]:
    """Return the routines that have calls among "(other shapes)"."""
    return {routine.name for routine in set(map(by_routine, profile.tallies)) if routine.is_other_shapes}


def _past_max_shapes(profile: Profile, other: Profile) -> dict[Shape, Shape]:
    """Map the shapes that may be among the other side's "(other shapes)" to those, so that they show no change."""
    names = names_past_max_shapes(other)
    if not names:
        return {}
    shapes = {tally.shape for tally in profile.tallies if tally.shape.name in names}
    return {shape: shape.as_other_shapes() for shape in shapes.difference(map(by_shape, other.tallies))}


def _saved_earlier(profile: Profile, other: Profile) -> dict[Shape, Shape]:
    """Map shapes to the shorter forms that an earlier release saved on the other side."""
    earlier = {tally.shape: shorter for tally in profile.tallies if (shorter := as_first_saved(tally.shape))}
    other_shapes = set(map(by_shape, other.tallies)) if earlier else set()
    return {shape: shorter for shape, shorter in earlier.items() if shorter in other_shapes}


def _logged_without_sizes(profile: Profile, other: Profile) -> dict[Shape, Shape]:
    """Map traced batches to their logged forms. MKL's log lacks the sizes of some, and before 2025 of most."""
    if TRACER not in profile.seen_by or LOG not in other.seen_by:
        return {}
    sizeless = [shape for shape in _batch_shapes(other) if all(isinstance(value, str) for value in shape.values)]
    reduced = {}
    for shape in _batch_shapes(profile):
        of_first_group = {name: value[0] if isinstance(value, tuple) else value for name, value in shape.args.items()}
        for logged in sizeless:
            if logged.name == shape.name and logged.args.items() <= of_first_group.items():
                reduced[shape] = logged
    return reduced


def _batch_shapes(profile: Profile) -> set[Shape]:
    return {tally.shape for tally in profile.tallies if "_BATCH" in tally.shape.name}
