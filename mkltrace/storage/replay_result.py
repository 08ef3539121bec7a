"""Read the JSON of `mkltrace replay` back, so that it can be shown in another format without measuring again."""

from msgspec.json import decode

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, LeftOut, LoggedShape, Peaks, Replay
from mkltrace.routines.libraries import UNKNOWN_LIBRARY
from mkltrace.storage import schema
from mkltrace.storage.decoding import WrongValue, check_version, naming_damage, with_surrogates_spelled_out
from mkltrace.storage.load import shape_of


def load_replay(data: bytes) -> tuple[Replay, bool]:
    """Return the replay, and whether it was complete. Raises InputError if it is damaged."""
    data = with_surrogates_spelled_out(data)
    with naming_damage(data, "the saved replay"):
        check_version(decode(data, type=schema.Header))
        document = decode(data, type=schema.ReplayResult)
        rows = document["candidates"]
        shapes = list(map(_logged, rows[0]["shapes"])) if rows else []
        candidates = list(map(_candidate, rows))
        if any(set(candidate.timings) != {logged.shape for logged in shapes} for candidate in candidates):
            raise WrongValue("candidates", "differ in their shapes")
        left_out = [LeftOut(_logged(row), row["reason"]) for row in document["left_out"]]
    return Replay(shapes, left_out, candidates, document["warnings"], was_interrupted=False), document["complete"]


def _logged(row: schema.LoggedRow) -> LoggedShape:
    shape = shape_of({"name": row["name"], "library": UNKNOWN_LIBRARY, "args": row["args"]})
    return LoggedShape(shape, row["calls"], row["calls"] * row["logged_ns"])


def _candidate(row: schema.CandidateRow) -> CandidateResult:
    rows_by_shape = {_logged(each).shape: each for each in row["shapes"]}
    rates = row["attainable"]
    return CandidateResult(
        library=row["library"],
        version=row["version"],
        path=row["path"],
        lapack_path=row["lapack_path"],
        threads=row["threads"],
        selection=row["selection"],
        timings={shape: _timing(each) for shape, each in rows_by_shape.items()},
        borrowed=frozenset(shape for shape, each in rows_by_shape.items() if each["borrowed"]),
        total=_timing(row),
        peaks=Peaks(rates["gflops"], rates["gbs"]) if rates else None,
    )


def _timing(row: schema.CandidateRow | schema.ReplayedRow) -> Timing:
    return Timing(row["time_ns"], row["low_ns"], row["high_ns"])
