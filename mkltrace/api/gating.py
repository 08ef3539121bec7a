"""mkltrace.diff."""

from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.remarks import abridged
from mkltrace.api.profiles import Profile, Row, StrPath, checked_fields, load
from mkltrace.errors import Error
from mkltrace.model import profile as model
from mkltrace.render.json import change_row


def diff(base: Profile | StrPath, new: Profile | StrPath, *, by: str = "shape") -> list[Row]:
    """The shapes, or with `by="name"` the routines, whose counts differ. Empty if none does.

    `by` is as on the command line: with "site" or "name,function", those fields split the rows further.
    Raises Error if it could not compare everything, as an empty list would pass for agreement.
    """
    base_model, new_model = _model_of(base), _model_of(new)
    gate = Gate(by=checked_fields([by], base_model.tallies + new_model.tallies))
    comparison = compare(base_model, new_model, gate)
    if not comparison.complete:
        raise Error(f"cannot compare incomplete input: {abridged(comparison.blind_spots)}")
    return [change_row(change, gate) for change in comparison.changes]


def _model_of(side: Profile | StrPath) -> model.Profile:
    return side._model if isinstance(side, Profile) else load(side)._model
