"""The notes of a comparison, and its blind spots as lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mkltrace.analysis.diff.blind_spots import first_names
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.uncompared import OneSidedCalls, has_python_ffts, seen_by
from mkltrace.analysis.noise import ENOUGH_RERUNS
from mkltrace.model.diagnostics import FROM_BASELINE, SNAPSHOT, Diagnostic, Severity, note
from mkltrace.model.profile import LOG, TRACER, Profile
from mkltrace.reports.remarks import abridged, filter_notes
from mkltrace.units import plural

_NAMED_ONE_SIDED = 5
_NAMED_ROUTINES = 8
_WAYS_OF_SEEING = {LOG: "MKL's log", TRACER: "the tracer"}
_ON_IMPORT = "NumPy calls SDOT n=2 once in each process that imports it."

ACCEPTED = note("accepted", "Accepted {code}: {line}.")
FILTERED = note("filtered", "{sentence}")
SEEN_DIFFERENTLY = note("seen-differently", "Base was seen by {base}, and new by {new}.")
NOT_COMPARED = note("not-compared", "Not compared, as only {side} could see them: {calls}.")
PREDATES_PYTHON_FFTS = note(
    "predates-python-ffts",
    "{side} was recorded before mkltrace saw the FFTs of NumPy and SciPy: record it again to gate them.",
)
GATED_BY_COUNT = note("gated-by-count", "Gated by count, as their work is unknown: calls of {names}.")
SITES_MOVED = note("sites-moved", "{sites} moved, which is no change. Lines are given as they are now.")
PROCESSES_NUMBERED = note(
    "processes-numbered", "The processes of each run are numbered from 1, in the order of their ids."
)
IMPORT_CHECKS_EXCUSED = note(
    "import-checks-excused",
    _ON_IMPORT + " Its count ({base:,g} -> {new:,g}) moved with the number of processes, so it is no change.",
)
IMPORT_CHECKS_CHANGED = note(
    "import-checks-changed",
    _ON_IMPORT
    + " If its count ({base:,g} -> {new:,g}) follows the number of workers, fix that number or --exclude sdot.",
)
BEST_RUNS = note("best-runs", "The time gate compared the best of {base} with the best of {new:,}.{warning}")
RERUNS_APART = note(
    "reruns-apart",
    "Base has {base} and new has {new:,}. Counts are those of single runs, unless only their sums differ.",
)
FILES_ADDED_UP = note("files-added-up", "The files of a side were added up as parts of one run.")
EITHER_WAY = note(
    "reruns-either-way",
    "The files of a side were added up. As reruns they get the same verdict: --reruns shows the best of them.",
)


def notes_of(comparison: Comparison, gated_by_count: list[str]) -> Iterator[Diagnostic]:
    yield from _of_one_side("Base", comparison.base.profile)
    yield from _of_one_side("New", comparison.new.profile)
    yield from _about_ways_of_seeing(comparison)
    if gated_by_count:
        yield GATED_BY_COUNT.of(names=first_names(gated_by_count, _NAMED_ROUTINES))
    if comparison.moved_sites:
        yield SITES_MOVED.of(sites=plural(comparison.moved_sites, "site"))
    if "process" in comparison.gate.fields and comparison.changes:
        yield PROCESSES_NUMBERED.of()
    if checks := comparison.import_checks:
        if checks.follows_processes:
            yield IMPORT_CHECKS_EXCUSED.of(base=checks.base_calls, new=checks.new_calls)
        elif any(change.name == "SDOT" for change in comparison.changes):
            yield IMPORT_CHECKS_CHANGED.of(base=checks.base_calls, new=checks.new_calls)
    yield from _about_runs(comparison)
    yield from acceptance_notes(comparison.accepted)


def codes_of(blind_spots: Iterable[Diagnostic]) -> str:
    """Return their codes as --accept takes them, or none if a snapshot is among them, for which nothing helps."""
    codes = {each.code for each in blind_spots}
    return "" if SNAPSHOT.code in codes else ",".join(sorted(codes))


def acceptance_notes(accepted: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [ACCEPTED.of(code=each.code, line=each.message) for each in by_side_and_code(accepted)]


def lines_of(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Return the lines to print beneath the tables: the notes, and then why the gate cannot pass."""
    by_severity = defaultdict(list)
    for diagnostic in diagnostics:
        by_severity[diagnostic.severity].append(diagnostic)
    notes = [each.message for each in by_severity[Severity.NOTE]]
    return notes + [f"Cannot pass: {line}." for line in blind_spot_lines(by_severity[Severity.BLIND_SPOT])]


def blind_spot_lines(blind_spots: Iterable[Diagnostic]) -> list[str]:
    return [each.message for each in by_side_and_code(blind_spots)]


def by_side_and_code(blind_spots: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return one for each side and code, as thousands of files can be unreadable at once."""
    groups = defaultdict(list)
    for blind_spot in blind_spots:
        groups[blind_spot.source, blind_spot.code].append(blind_spot)
    return [group[0]._replace(text=abridged(each.text for each in group)) for group in groups.values()]


def _of_one_side(label: str, profile: Profile) -> Iterator[Diagnostic]:
    for sentence in filter_notes(replace(profile, diagnostics=set())):
        yield FILTERED.of(label, sentence=sentence)
    for each in sorted(profile.diagnostics, key=lambda each: each.message):
        is_needless = each.code == FROM_BASELINE.code  # a diff of counts does not miss the times
        if each.severity is not Severity.BLIND_SPOT and not is_needless:
            yield each._replace(text=each.message, source=label)


def _about_ways_of_seeing(comparison: Comparison) -> Iterator[Diagnostic]:
    before, after = seen_by(comparison.base.profile), seen_by(comparison.new.profile)
    if before != after:
        yield SEEN_DIFFERENTLY.of(base=_name_ways(before), new=_name_ways(after))
    for side in "base", "new":
        if calls := [each for each in comparison.one_sided_calls if each.side == side]:
            most_first = sorted(calls, key=lambda each: -each.calls)
            yield NOT_COMPARED.of(side=side, calls=first_names(list(map(_name_calls, most_first)), _NAMED_ONE_SIDED))
    for label, older, other in ("Base", comparison.base, comparison.new), ("New", comparison.new, comparison.base):
        if older.profile.predates_python_ffts and has_python_ffts(other.profile):
            yield PREDATES_PYTHON_FFTS.of(side=label)


def _name_ways(ways: set[str]) -> str:
    return " with ".join(name for way, name in _WAYS_OF_SEEING.items() if way in ways)


def _name_calls(calls: OneSidedCalls) -> str:
    what = f"workspace queries of {calls.name}" if calls.is_query else calls.name
    return f"{what} ({plural(calls.calls, 'call')})"


def _about_runs(comparison: Comparison) -> Iterator[Diagnostic]:
    gate, sides = comparison.gate, (comparison.base, comparison.new)
    base_runs, new_runs = (len(side.runs) for side in sides)
    if max(base_runs, new_runs) > 1:
        yield RERUNS_APART.of(base=plural(base_runs, "run"), new=new_runs)
    elif comparison.holds_for_reruns_too:
        yield EITHER_WAY.of()
        return
    elif gate.checks_time and any(len(side.profile.sources) > 1 for side in sides):
        yield FILES_ADDED_UP.of()
    if gate.checks_time:
        are_few = min(base_runs, new_runs) < ENOUGH_RERUNS
        warning = f" With fewer than {ENOUGH_RERUNS} a side, noise often fails it." if are_few else ""
        yield BEST_RUNS.of(base=plural(base_runs, "run"), new=new_runs, warning=warning)
