"""What the gate could not see or compare. With any of these it does not pass, whatever it found."""

from collections.abc import Iterator

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import pooled_names, unheld_fields
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.fields import NOT_IN_A_BASELINE, REGION_FIELDS, how_to_record, needs_arguments, needs_origin
from mkltrace.model.diagnostics import STOPPED_READING, Diagnostic, blind_spot
from mkltrace.model.profile import Profile
from mkltrace.model.selection import MIXED_REGIONS, OTHER_REGIONS
from mkltrace.reports.remarks import abridged
from mkltrace.units import plural

PROGRAM_FAILED = blind_spot(
    "program-failed", "the program ended with exit code {exit_codes}, so it may not have made all its calls"
)
DAMAGED_LINES = blind_spot("damaged-lines", "--strict allows no damaged line")


def blind_spots(base: Side, new: Side, gate: Gate) -> list[str]:
    """One line for each."""
    spots = []
    for label, side, other in ("base", base, new), ("new", new, base):
        spots += [f"{label}: {spot}" for spot in _of_one_side(side.profile, gate)]
        if was_read_in_part(side.profile) and not (was_read_in_part(other.profile) or other.profile.is_baseline):
            spots.append(f"{label}: it was read only in part, and the other side to its end")
    spots += _unchecked_fields(base.profile, new.profile, gate)
    if len(base.runs) != len(new.runs):  # added up, as without --max-slowdown, they would fail
        spots.append(
            f"{plural(len(base.runs), 'run')} against {len(new.runs):,} cannot be told from a change in the calls: "
            "give both sides equally many runs, or join the logs of each run into one file"
        )
    return spots


def unseen_calls(profile: Profile) -> list[Diagnostic]:
    """Return why the program may have calls that are not in the profile, although its input was read to the end."""
    exit_codes = sorted({run.exit_code for run in profile.runs if run.exit_code})
    return [PROGRAM_FAILED.of(exit_codes=", ".join(map(str, exit_codes)))] if exit_codes else []


def _unchecked_fields(base: Profile, new: Profile, gate: Gate) -> list[str]:
    spots = []
    for label, profile in ("base", base), ("new", new):
        spots += [_why_unchecked(field, label, profile) for field in unheld_fields(profile, gate)]
    return list(dict.fromkeys(spots))  # two baselines give the same reason


def _why_unchecked(field: str, label: str, profile: Profile) -> str:
    unchecked = f"--by {field} was not checked"
    if not profile.includes_a_baseline:
        return f"{label}: {unchecked}, as {how_to_record([field])}"
    if field in NOT_IN_A_BASELINE:
        return f"{unchecked}, as a baseline does not hold that field: use logs or profiles"
    return f"{label}: {unchecked}, as this baseline does not hold that field: make it with `baseline --by {field}`"


def was_read_in_part(profile: Profile) -> bool:
    return STOPPED_READING.is_among(profile.diagnostics)


def _of_one_side(profile: Profile, gate: Gate) -> Iterator[str]:
    if profile.problems:
        yield abridged(profile.problems)
    elif not profile.tallies:
        yield "there is no call to compare"
    yield from (unseen.message for unseen in unseen_calls(profile))
    if profile.damaged:
        yield f"{plural(profile.damaged, 'damaged line')} may hide calls"
    yield from _past_the_limits(profile, gate)
    if gate.checks_time and (untimed := {tally.shape.name for tally in profile.tallies if tally.untimed}):
        yield f"--max-slowdown cannot check calls without a time ({abridged(untimed)}): leave them out with --exclude"


def _past_the_limits(profile: Profile, gate: Gate) -> Iterator[str]:
    if (gate.by_shape or gate.checks_work or needs_arguments(gate.fields)) and (names := pooled_names(profile)):
        counts = "counts " if gate.checks_work else ""
        yield f"not all shapes were kept apart ({abridged(names)}): raise --max-shapes, or compare {counts}--by name"
    if profile.subtotals and (gate.checks_time or needs_origin(gate.by)):
        yield "it lacks the shapes of each file and rank: compare the profiles of the ranks"
    by_region = any(field in REGION_FIELDS for field in gate.fields)
    if by_region and any(context.region == OTHER_REGIONS for context in profile.contexts):
        yield f"not all regions were kept apart, so a change may hide in {OTHER_REGIONS}: use fewer region names"
    if by_region and any(MIXED_REGIONS in (context.region or "") for context in profile.contexts):
        yield f"a change may hide in {MIXED_REGIONS}: trace the workers with `mkltrace run`, which keeps them apart"
