"""Why a gate could not see or compare everything. It passes with no blind spot that the user has not accepted."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import missing_fields, names_past_max_shapes
from mkltrace.analysis.diff.sides import Side, are_whole_runs
from mkltrace.analysis.fields import NOT_IN_A_BASELINE, REGION_FIELDS, how_to_record
from mkltrace.model import diagnostics as of_reading
from mkltrace.model.diagnostics import SNAPSHOT, STOPPED_READING, Diagnostic, DiagnosticType, Severity, blind_spot
from mkltrace.model.profile import Profile
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS
from mkltrace.tracer import diagnostics as of_recording
from mkltrace.units import plural

_NAMED_ROUTINES = 3

NO_CALLS = blind_spot("no-calls", "there is no call to compare")
DAMAGED_LINES = blind_spot("damaged-lines", "{lines} may hide calls")
STRICT_DAMAGE = blind_spot("strict-damage", "--strict allows no damaged line")
READ_IN_PART = blind_spot("read-in-part", "it was read only in part, and the other side to its end")
UNTIMED_CALLS = blind_spot(
    "untimed-calls", "--max-slowdown cannot check calls without a time ({names}): leave them out with --exclude"
)

SHAPES_POOLED = blind_spot(
    "shapes-pooled", "not all shapes were kept apart ({names}): raise --max-shapes, or compare counts --by name"
)
RANKS_POOLED = blind_spot(
    "ranks-pooled", "it lacks the shapes of each file and rank: compare the profiles of the ranks"
)
REGIONS_POOLED = blind_spot(
    "regions-pooled",
    f"not all regions were kept apart, so a change may hide in {OTHER_REGIONS}: use fewer region names",
)
REGIONS_MIXED = blind_spot(
    "regions-of-workers-pooled",
    f"a change may hide in {MIXED_REGIONS}: trace the workers with `mkltrace run`, which keeps them apart",
)

FIELD_NOT_TRACED = blind_spot("field-not-traced", "--by {field} was not checked, as {remedy}")
FIELD_NOT_SAVED = blind_spot(
    "field-not-saved",
    "--by {field} was not checked, as this baseline does not hold that field: make it with `baseline --by {field}`",
)
FIELD_NOT_IN_BASELINES = blind_spot(
    "field-not-in-baselines",
    "--by {field} was not checked, as a baseline does not hold that field: use logs or profiles",
)
LIBRARY_UNKNOWN = blind_spot(
    "library-unknown",
    "--by library was not checked, as the library of some calls is unknown: "
    "if an earlier release saved this file, record it again",
)

RERUNS_UNDECLARED = blind_spot(
    "reruns-undeclared",
    "the verdict depends on whether the files of a side are reruns or parts of one run: give --reruns or --one-run",
)
RERUNS_UNEVEN = blind_spot(
    "reruns-uneven",
    "--reruns cannot split it into whole runs: give each rerun its own files, with calls and the same ranks in each",
)

_DECLARED = [*vars(of_recording).values(), *vars(of_reading).values(), *globals().values()]
BLIND_SPOT_CODES = sorted(
    {each.code for each in _DECLARED if isinstance(each, DiagnosticType) and each.severity is Severity.BLIND_SPOT}
    - {SNAPSHOT.code}  # the rest of the run is missing, which nobody can accept
    | {"untyped"}  # of a file of schema 1
)


def accepting(profile: Profile, codes: Collection[str]) -> Profile:
    """Return the profile without the blind spots that have these codes."""
    accepted = {each for each in profile.blind_spots if each.code in codes}
    return replace(profile, diagnostics=profile.diagnostics - accepted)


def find_blind_spots(base: Side, new: Side, gate: Gate) -> list[Diagnostic]:
    """Return the blind spots of both sides, each with "base" or "new" as its source."""
    found = []
    for label, side, other in ("base", base, new), ("new", new, base):
        own = [*_of_the_input(side.profile, other.profile, gate), *_of_the_options(side, gate)]
        found += [each._replace(text=each.message, source=label) for each in own]
    return found


def was_read_in_part(profile: Profile) -> bool:
    return STOPPED_READING.is_among(profile.diagnostics)


def first_names(names: list[str], limit: int) -> str:
    """Return a list such as "DDOT, DGEMM and 5 more"."""
    others = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {others:,} more" if others > 0 else "")


def _of_the_input(profile: Profile, other: Profile, gate: Gate) -> Iterator[Diagnostic]:
    yield from profile.blind_spots
    if not profile.tallies and accepting(profile, gate.accepted).complete:
        yield NO_CALLS.of()
    if profile.damaged:
        yield DAMAGED_LINES.of(lines=plural(profile.damaged, "damaged line"))
    if was_read_in_part(profile) and not (was_read_in_part(other) or other.is_baseline):
        yield READ_IN_PART.of()


def _of_the_options(side: Side, gate: Gate) -> Iterator[Diagnostic]:
    """Yield what the gate's options ask for, and the side does not hold."""
    profile = side.profile
    if gate.needs_shapes and (pooled := names_past_max_shapes(profile)):
        yield SHAPES_POOLED.of(names=first_names(sorted(pooled), _NAMED_ROUTINES))
    if gate.needs_origin and profile.subtotals:
        yield RANKS_POOLED.of()
    if any(field in REGION_FIELDS for field in gate.fields):
        regions = profile.regions
        if OTHER_REGIONS in regions:
            yield REGIONS_POOLED.of()
        if any(MIXED_REGIONS in region for region in regions if region):
            yield REGIONS_MIXED.of()
    if gate.checks_time and (untimed := {tally.shape.name for tally in profile.tallies if tally.untimed}):
        yield UNTIMED_CALLS.of(names=first_names(sorted(untimed), _NAMED_ROUTINES))
    if gate.reruns and not are_whole_runs(side):
        yield RERUNS_UNEVEN.of()
    for field in missing_fields(profile, gate.fields):
        yield _why_missing(field, profile)


def _why_missing(field: str, profile: Profile) -> Diagnostic:
    if field == "library":
        return LIBRARY_UNKNOWN.of()
    if not profile.includes_a_baseline:
        return FIELD_NOT_TRACED.of(field=field, remedy=how_to_record([field]))
    return (FIELD_NOT_IN_BASELINES if field in NOT_IN_A_BASELINE else FIELD_NOT_SAVED).of(field=field)
