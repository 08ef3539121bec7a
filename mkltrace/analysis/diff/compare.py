"""Set two profiles against each other, and decide whether the gate holds."""

from enum import Enum
from typing import NamedTuple

from mkltrace.analysis.diff.blind_spots import blind_spots
from mkltrace.analysis.diff.changes import Change, changes_between
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.import_checks import ImportChecks, moved_import_checks, without_import_checks
from mkltrace.analysis.diff.moved_sites import follow_moved_sites
from mkltrace.analysis.diff.rows import rows_of
from mkltrace.analysis.diff.sides import Side, sides_of
from mkltrace.analysis.diff.slowdowns import Slowdown, slowdowns_between
from mkltrace.analysis.diff.surplus import Surplus, without_surplus
from mkltrace.model.ordering import sorted_with_shapes
from mkltrace.model.profile import Profile


class Outcome(Enum):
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
    blind_spots: list[str]  # a line for each thing that could not be seen or compared
    import_checks: ImportChecks | None
    surpluses: list[Surplus]  # of calls that only one side could see
    moved_sites: int  # that have another line now, which is no change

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
        """A failure stands despite a blind spot, unless an input was cut short: then every count is in doubt."""
        if self.failed and self.base.profile.complete and self.new.profile.complete:
            return Outcome.FAILED
        return Outcome.PASSED if self.passed else Outcome.INCOMPLETE


def compare(base_profile: Profile, new_profile: Profile, gate: Gate) -> Comparison:
    moved_sites = 0
    if "site" in gate.fields:
        base_profile, moved_sites = follow_moved_sites(base_profile, new_profile)
    base, new = sides_of(base_profile, new_profile, gate)

    import_checks = moved_import_checks(base, new)
    gated_base, gated_new = base, new
    if import_checks and import_checks.follows_processes:
        gated_base, gated_new = without_import_checks(base), without_import_checks(new)

    base_rows, new_rows = rows_of(gated_base, gated_new, gate)
    gated_base, gated_new, surpluses = without_surplus(gated_base, gated_new, base_rows, new_rows)

    changes, tolerated = changes_between(gated_base, base_rows, gated_new, new_rows, gate)
    changes = sorted_with_shapes(changes, Change.sort_key)
    slowdowns = slowdowns_between(gated_base, gated_new, gate)
    unseen = blind_spots(base, new, gate)
    return Comparison(gate, base, new, changes, tolerated, slowdowns, unseen, import_checks, surpluses, moved_sites)
