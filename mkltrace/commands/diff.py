"""Compare runs: read the sides, check them, gate each against the first, and build the report."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from mkltrace.analysis.diff.compare import Comparison, compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.fields import unknown_fields
from mkltrace.commands.ingest import ingest_paths
from mkltrace.commands.reading import same_files
from mkltrace.errors import Error
from mkltrace.files.folders import input_files, saved_kind
from mkltrace.files.paths import STDIN
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.diff.report import DiffReport, SeriesReport
from mkltrace.reports.remarks import label_of

Input = str | Profile  # a log, a folder or a saved file, or calls that have been read already
_Read = Callable[[list[str]], Profile]
_FilesOf = Callable[[list[str]], list[str]]


def diff_runs(
    inputs: Sequence[Input],
    gate: Gate,
    read: _Read | None = None,
    files_of: _FilesOf = input_files,
    limit: int | None = None,
) -> DiffReport | SeriesReport:
    """Return the report on two or more runs, of which the first is the base.

    `files_of` lists the files under some paths. `read` makes a profile of them, and must use `options_for_diff`.
    """
    read = read or partial(ingest_paths, options=options_for_diff(IngestOptions(), gate))
    profiles = _read_sides(inputs, read, files_of)
    if gate.fields and (unknown := unknown_fields(gate.by, [tally for each in profiles for tally in each.tallies])):
        raise Error(f"--by {unknown[0]} is neither a field nor an argument of these calls")
    comparisons = [compare(profiles[0], profile, gate) for profile in profiles[1:]]
    for comparison in comparisons:
        _check_meaningful(comparison)
    labels = [each if isinstance(each, str) else label_of(each) for each in inputs]
    if len(comparisons) > 1:
        return SeriesReport(comparisons, labels, limit)
    return DiffReport(comparisons[0], " -> ".join(labels), limit)


def options_for_diff(options: IngestOptions, gate: Gate) -> IngestOptions:
    return options._replace(keep_origin=gate.needs_origin, for_diff=True)


def _read_sides(inputs: Sequence[Input], read: _Read, files_of: _FilesOf) -> list[Profile]:
    """Return a profile for each side. All files are listed first, so that a mistake in the last is told at once."""
    if inputs.count(STDIN) > 1:
        raise Error("only one side can be standard input")
    sides: list[list[str] | Profile] = []
    for index, each in enumerate(inputs):
        other_side = inputs[0] if index else inputs[1]
        sides.append(_own_files(each, other_side, files_of) if isinstance(each, str) else each)
    return [_counted_once(read(side), side) if isinstance(side, list) else side for side in sides]


def _own_files(path: str, other_side: Input, files_of: _FilesOf) -> list[str]:
    """Return the files of a side. A folder may also hold the saved file that it is compared with."""
    files = files_of([path])
    if os.path.isdir(path) and isinstance(other_side, str) and saved_kind(other_side):
        others = same_files(other_side, set(files))
        files = [file for file in files if file not in others]
    if not files:
        raise Error(f"{path}: the folder has no logs")
    return files


def _counted_once(profile: Profile, files: list[str]) -> Profile:
    """Refuse a log beside the profile of its predecessor. That doubles the counts, which could hide an increase."""
    times_read = Counter(map(os.path.abspath, profile.sources))
    for file in files:
        if times_read[os.path.abspath(file)] > 1:
            raise Error(f"{file} stands beside a profile of an earlier log of that name: name only one")
    return profile


def _check_meaningful(comparison: Comparison) -> None:
    base, new, gate = comparison.base.profile, comparison.new.profile, comparison.gate
    sides = comparison.base, comparison.new
    for side in new, base:
        if side.left_out.calls and not side.tallies and not comparison.failed:
            raise Error(f"the filters left out every call of {label_of(side)}, so there is nothing to compare")
    if gate.checks_time and any(side.profile.tallies and not side.fastest.timed for side in sides):
        raise Error("--max-slowdown needs times on both sides: use logs or profiles, not a baseline")
