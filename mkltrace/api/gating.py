"""mkltrace.diff."""

from collections.abc import Iterable

from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import FAIL_ON, Gate, Tolerance
from mkltrace.analysis.remarks import abridged
from mkltrace.api.profiles import Profile, Row, StrPath, checked_fields, load
from mkltrace.errors import Error
from mkltrace.model import profile as model
from mkltrace.render.json import change_row
from mkltrace.words import split_at_commas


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


def gate_of(by: object = "", fail_on: object = "change", tolerance: object = ()) -> Gate:
    """From options that are spelled as on the command line."""
    if not isinstance(by, str):
        raise Error(f"name the fields as text, such as 'name,site', not {by!r}")
    if not (isinstance(fail_on, str) and fail_on in FAIL_ON):
        raise Error(f"a gate cannot fail on {fail_on!r}: choose from {', '.join(FAIL_ON)}")
    fields = tuple(dict.fromkeys(split_at_commas(by.lower()))) if by else ()
    tolerances = tolerance if isinstance(tolerance, Iterable) and not isinstance(tolerance, str) else [tolerance]
    try:
        return Gate(fields, fail_on).allowing([Tolerance.parse(str(each)) for each in tolerances])
    except ValueError as error:
        raise Error(str(error)) from None
