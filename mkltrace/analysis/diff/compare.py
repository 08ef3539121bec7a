"""Set two profiles against each other, and decide whether the gate holds."""

from enum import Enum
from typing import NamedTuple

from mkltrace.aggregate.origins import with_calls_moved
from mkltrace.analysis.diff.blind_spots import RERUNS_UNDECLARED, RERUNS_UNEVEN, accepting, find_blind_spots
from mkltrace.analysis.diff.changes import Change, Slowdown, find_changes, find_slowdowns
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import align_places, align_shapes
from mkltrace.analysis.diff.sides import Side, are_whole_runs, as_one_run, as_reruns, repeats_one_command
from mkltrace.analysis.diff.sites import with_sites_as_in
from mkltrace.analysis.diff.uncompared import (
    ImportChecks,
    OneSidedCalls,
    changed_import_checks,
    without_one_sided_calls,
)
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.model.numpy_import import is_import_check
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context


class Outcome(Enum):
    """A verdict. The worst comes last."""

    PASSED = "PASSED"
    FAILED = "FAILED"
    INCOMPLETE = "INCOMPLETE"


class Comparison(NamedTuple):
    gate: Gate
    base: Side
    new: Side
    changes: list[Change]
    tolerated: int  # rows that differ, but within the tolerance
    slowdowns: list[Slowdown]
    all_blind_spots: list[Diagnostic]
    import_checks: ImportChecks | None
    one_sided_calls: list[OneSidedCalls]
    moved_sites: int  # that have another line now, which is no change
    holds_for_reruns_too: bool = False  # the files were added up, but may be reruns

    @property
    def blind_spots(self) -> list[Diagnostic]:
        """Those that keep the gate from passing."""
        return [each for each in self.all_blind_spots if each.code not in self.gate.accepted]

    @property
    def accepted(self) -> list[Diagnostic]:
        """The blind spots that the user has accepted."""
        return [each for each in self.all_blind_spots if each.code in self.gate.accepted]

    @property
    def complete(self) -> bool:
        return not self.blind_spots

    @property
    def failed(self) -> bool:
        return bool(self.slowdowns) or any(change.fails for change in self.changes)

    @property
    def passed(self) -> bool:
        return self.complete and not self.failed

    @property
    def outcome(self) -> Outcome:
        """A failure stands despite a blind spot, unless that puts every count in doubt, as a cut input does."""
        are_inputs_whole = all(accepting(side.profile, self.gate.accepted).complete for side in (self.base, self.new))
        are_runs_unclear = RERUNS_UNDECLARED.is_among(self.blind_spots) or RERUNS_UNEVEN.is_among(self.blind_spots)
        if self.failed and are_inputs_whole and not are_runs_unclear:
            return Outcome.FAILED
        return Outcome.PASSED if self.passed else Outcome.INCOMPLETE


def compare(base: Profile, new: Profile, gate: Gate) -> Comparison:
    """Return the verdict. The files of a side are added up, unless they are declared or recorded to be reruns."""
    base, new = with_calls_moved(base, Context.without_sight), with_calls_moved(new, Context.without_sight)
    base, new = with_sites_as_in(new, base, gate.fields), with_sites_as_in(base, new, gate.fields)
    if gate.reruns:
        return _compare_sides(as_reruns(base), as_reruns(new), gate)
    if gate.reruns is None and gate.checks_time:
        reruns = as_reruns(base), as_reruns(new)
        if _are_recorded_reruns(*reruns):
            return _compare_sides(*reruns, gate)
        if any(len(side.runs) > 1 for side in reruns):
            return _compare_both_ways(*reruns, gate)
    return _compare_sides(as_one_run(base), as_one_run(new), gate)


def _are_recorded_reruns(base: Side, new: Side) -> bool:
    """Tell whether `run` recorded equally many reruns a side. Unequally many fail without the time gate too."""
    are_launches = all(repeats_one_command(side.profile) and are_whole_runs(side) for side in (base, new))
    return are_launches and len(base.runs) == len(new.runs)


def _compare_both_ways(base: Side, new: Side, gate: Gate) -> Comparison:
    """Return the verdict if it is the same for reruns as for parts of one run. Otherwise the user must say which."""
    added_up = _compare_sides(as_one_run(base.profile), as_one_run(new.profile), gate)
    kept_apart = _compare_sides(base, new, gate)
    if added_up.outcome is kept_apart.outcome:
        return added_up._replace(holds_for_reruns_too=True)
    failing = added_up if added_up.failed else kept_apart
    return failing._replace(all_blind_spots=[*failing.all_blind_spots, RERUNS_UNDECLARED.of()])


def _compare_sides(base: Side, new: Side, gate: Gate) -> Comparison:
    (before, after), moved_sites = align_places([base, new], gate.fields)

    import_checks = changed_import_checks(base, new)
    if import_checks and import_checks.follows_processes:
        before, after = (side.keeping(lambda tally: not is_import_check(tally.shape)) for side in (before, after))
    before, after, one_sided = without_one_sided_calls(before, after, gate)

    if gate.needs_shapes:
        before, after = align_shapes(before, new.profile), align_shapes(after, base.profile)
    changes, tolerated = find_changes(before, after, gate)
    slowdowns = find_slowdowns(before, after, gate)

    blind_spots = find_blind_spots(base, new, gate)
    return Comparison(
        gate, base, new, changes, tolerated, slowdowns, blind_spots, import_checks, one_sided, moved_sites
    )
