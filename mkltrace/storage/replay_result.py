"""Read the JSON of `mkltrace replay` back, so that it can be shown in another format without measuring again."""

from msgspec.json import decode

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, Comparison, LeftOut, LoggedShape, Peaks, Replay
from mkltrace.routines.fft import PLANNER
from mkltrace.routines.libraries import UNKNOWN_LIBRARY
from mkltrace.storage import result_schema, schema
from mkltrace.storage.decoding import WrongValue, check_version, naming_damage, with_surrogates_spelled_out
from mkltrace.storage.load import shape_of

_BORROWED = "the release that saved this gave MKL's times for FFTs to the other libraries"


def load_replay(data: bytes) -> tuple[Replay, bool]:
    """Return the replay, and whether it was complete. Raises InputError if it is damaged."""
    data = with_surrogates_spelled_out(data)
    with naming_damage(data, "the saved replay"):
        check_version(decode(data, type=schema.Header))
        document = decode(data, type=result_schema.ReplayResult)
        rows_by_number: dict[int, list[result_schema.CandidateRow]] = {}
        for row in document["candidates"]:
            rows_by_number.setdefault(row.get("comparison", 0), []).append(row)
        comparisons = list(map(_comparison, rows_by_number.values()))
        left_out = [LeftOut(_logged(row), row["reason"]) for row in document["left_out"]]
    has_borrowed = any(shape["borrowed"] for row in document["candidates"] for shape in row["shapes"])
    warnings = document["warnings"] + ([_BORROWED] if has_borrowed else [])
    return Replay(comparisons, left_out, warnings, was_interrupted=False), document["complete"]


def _comparison(rows: list[result_schema.CandidateRow]) -> Comparison:
    shapes, candidates = list(map(_logged, rows[0]["shapes"])), list(map(_candidate, rows))
    if not shapes or any(set(candidate.timings) != {logged.shape for logged in shapes} for candidate in candidates):
        raise WrongValue("candidates", "differ in their shapes, or have none")
    return Comparison(shapes, candidates)


def _logged(row: result_schema.LoggedRow) -> LoggedShape:
    args = {**row["args"], PLANNER: row["planner"]} if "planner" in row else row["args"]
    shape = shape_of({"name": row["name"], "library": UNKNOWN_LIBRARY, "args": args})
    return LoggedShape(shape, row["calls"], row["calls"] * row["logged_ns"])


def _candidate(row: result_schema.CandidateRow) -> CandidateResult:
    rows_by_shape = {_logged(each).shape: each for each in row["shapes"]}
    rates = row["attainable"]
    return CandidateResult(
        library=row["library"],
        version=row["version"],
        path=row["path"],
        lapack_path=row["lapack_path"],
        threads=row["threads"],
        timings={shape: _timing(each) for shape, each in rows_by_shape.items()},
        total=_timing(row),
        peaks=Peaks(rates["gflops"], rates["gbs"]) if rates else None,
        is_own=row.get("own", False),
        is_as_is=row.get("as_is", False),
        setting=row.get("setting"),
        selection=row["selection"],
        borrowed=frozenset(shape for shape, each in rows_by_shape.items() if each["borrowed"]),
    )


def _timing(row: result_schema.CandidateRow | result_schema.ReplayedRow) -> Timing:
    return Timing(row["time_ns"], row["low_ns"], row["high_ns"])
