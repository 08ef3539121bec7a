"""`mkltrace baseline`, and `Profile.save_baseline()`."""

from mkltrace.analysis.fields import absent_fields, how_to_record
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.storage.save import Baseline


def baseline_of(profile: Profile, by: tuple[str, ...]) -> Baseline:
    """Return the baseline, or raise Error if it would check nothing."""
    if not profile.tallies:
        why = "the filters left out every call" if profile.left_out.calls else "there are no calls"
        raise Error(f"{why}, and a baseline of nothing would check nothing")
    if absent := absent_fields(by, profile.contexts):
        raise Error(how_to_record(absent))
    return Baseline(profile, by)
