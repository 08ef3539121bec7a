"""`mkltrace baseline`, and `Profile.save_baseline()`."""

from dataclasses import replace

from mkltrace.analysis.diff.blind_spots import unseen_calls
from mkltrace.analysis.fields import absent_fields, how_to_record
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.reports.remarks import label_of
from mkltrace.storage.save import Baseline


def baseline_of(profile: Profile, by: tuple[str, ...]) -> Baseline:
    """Return the baseline, or raise Error if it would check nothing.

    It keeps no exit codes, so a program that failed becomes one of its blind spots.
    """
    if not profile.tallies:
        why = "the filters left out every call" if profile.left_out.calls else "there are no calls"
        raise Error(f"{why}, and a baseline of nothing would check nothing")
    if absent := absent_fields(by, profile.contexts):
        raise Error(how_to_record(absent))
    unseen = {blind_spot._replace(source=label_of(profile)) for blind_spot in unseen_calls(profile)}
    return Baseline(replace(profile, diagnostics=profile.diagnostics | unseen), by)
