"""What is written fits the schema, and comes back as it was."""

import json
import re

import msgspec
import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.arrays import int_array
from mkltrace.errors import InputError
from mkltrace.model.diagnostics import Diagnostic, Severity
from mkltrace.model.events import Banner, Creation, Damage, Failure, Marker, SeenBy, SourceLine
from mkltrace.model.outside import Spot
from mkltrace.model.profile import Run
from mkltrace.model.shape import Context
from mkltrace.model.trace import CallKind, TraceChunk
from mkltrace.storage import result_schema, schema
from mkltrace.storage.call_log import CallLogWriter, read_trace_chunks
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from mkltrace.storage.suite_baseline import SuiteBaseline
from tests.support import FORMATS, LOGS, dot, gemm, ingest, mkltrace, saved
from tests.traced import call, traced

DIAGNOSTICS = [
    Diagnostic("static-blas", Severity.BLIND_SPOT, "it has a static BLAS"),
    Diagnostic("busy", Severity.WARNING, "the machine was busy"),
    Diagnostic("aside", Severity.NOTE, "It was Tuesday."),
]


def loaded(text):
    return load_profile(text.encode(), "saved.json")


def baseline_of(profile):
    return "".join(baseline_json(profile))


def test_every_field_of_a_context_is_saved():
    assert {*schema.ContextKeys.__annotations__, "library"} == set(Context._fields)


def test_a_profile_has_every_key_of_the_schema_and_no_other():
    names = "profile-1-openblas.json", "profile-1-replayed.json", "profile-1-subtotals.json"
    profile = merge(loaded((FORMATS / name).read_text()) for name in names)
    profile.outside[Spot("solve.py:5")] = 1000
    document = json.loads(saved(profile))
    assert set(document) == {*schema.ProfileFile.__annotations__, "untimed", "routines"} - {"running"}  # a snapshot's
    assert msgspec.convert(document["routines"], list[schema.RoutineRow]) == document["routines"]


def test_today_s_advice_fits_the_schema():
    text = mkltrace("advise", LOGS / "mkl2025-pathologies.log.zst", "--format", "json").stdout
    assert msgspec.json.decode(text, type=result_schema.AdviceResult) == json.loads(text)


def test_diagnostics_are_saved_sorted_with_their_codes():
    profile = ingest(dot())
    profile.diagnostics |= {*DIAGNOSTICS[1:], DIAGNOSTICS[0]._replace(source="./app")}
    document = json.loads(saved(profile))
    assert document["diagnostics"] == [
        {"code": "aside", "severity": "note", "message": "It was Tuesday."},
        {"code": "busy", "severity": "warning", "message": "the machine was busy"},
        {"code": "static-blas", "severity": "blind-spot", "message": "./app: it has a static BLAS"},
    ]
    assert [document[key] for key in ("notes", "warnings", "problems")] == [
        [row["message"]] for row in document["diagnostics"]
    ]
    assert saved(loaded(saved(profile))) == saved(profile)


def test_a_baseline_keeps_only_its_blind_spots_and_editing_complete_does_not_hide_them():
    profile = ingest(dot())
    profile.diagnostics.update(DIAGNOSTICS)
    text = baseline_of(profile).replace('"complete": false', '"complete": true')
    assert [row["code"] for row in json.loads(text)["diagnostics"]] == ["static-blas"]
    assert loaded(text).problems == ["saved.json: it has a static BLAS"]


def test_a_call_log_keeps_every_event_and_kind():
    events = [
        *DIAGNOSTICS,
        Banner("OpenBLAS 0.3.30", "Haswell", "pthreads", "lp64", 4),
        Creation("matmul", 5),
        Damage(b"MKL_VERBOSE DG"),
        Failure("DGEMM", "Parameter 8 was incorrect"),
        *(Marker(action, "fit", 3, 70, stamp_ns=9) for action in ("begin", "end", "phase")),
        SeenBy("log"),
        SourceLine("fit.py:1", "x @ y"),
    ]
    calls = call(dot()), call(dot(), implementation="oneMKL 2026.2"), call(dot(), implementation=None)
    kinds = [CallKind(each.shape, each.context, rank=3) for each in calls]
    columns = int_array([2]), int_array([10]), int_array([20])
    log = CallLogWriter().encode(TraceChunk(kinds, *columns, [(0, event) for event in events], 99, is_last=True))
    [chunk] = read_trace_chunks([log])
    assert (chunk.new_kinds, [event for _, event in chunk.events[: len(events)]]) == (kinds, events)
    assert re.findall(rb'"library": "(\w+)"', log) == [b"openblas", b"mkl", b"mkl"]


def test_a_shape_that_two_libraries_ran_has_a_row_for_each():
    profile = traced(call(gemm()), call(gemm()), call(gemm(time="1.00us"), implementation="oneMKL 2026.2"))
    document = json.loads(saved(profile))
    for rows in document["routines"], document["shapes"], json.loads(baseline_of(profile))["shapes"]:
        assert {row["library"]: row["calls"] for row in rows} == {"openblas": 2, "mkl": 1}
    assert set(loaded(saved(profile)).tallies) == set(profile.tallies)


def test_sums_beyond_64_bits_are_exact():
    profile = loaded(saved(ingest(gemm(time="9000000000.00s") * 3)))
    assert (profile.total.time_ns, profile.tallies[0].squares) == (27 * 10**18, 3 * 81 * 10**36)


@pytest.mark.parametrize(
    ("command", "expected"),
    [("./r\udce9sum\udce9", r"./r\udce9sum\udce9"), ("./😀 é", "./😀 é"), (r"./a\udce9", r"./a\udce9")],
    ids=["latin-1", "utf-8", "backslash"],
)
def test_a_command_of_any_bytes_is_saved_as_ascii_and_opens(command, expected):
    profile = ingest(dot())
    profile.runs.append(Run(command, None, 0, 900, 1, ()))
    assert saved(profile).isascii()
    assert loaded(saved(profile)).runs[0].command == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('8}, "calls": 1', '8}, "calls": -1', "`shapes[1].calls` is wrong (Expected int >= 0)"),
        ('8}, "calls": 1', '8}, "count": 1', "`shapes[1].calls` is missing"),
        ('8}, "calls": 1}', '8}, "calls": 1},', "(line 8: trailing comma in array)"),
        ('"complete": true', '"complete": "yes"', "`complete` is wrong (Expected bool, got str)"),
    ],
)
def test_a_slip_in_editing_a_baseline_is_named(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        loaded(baseline_of(ingest(dot() + gemm())).replace(old, new))


def test_a_row_typed_without_a_library_does_not_claim_one():
    [tally] = loaded(baseline_of(ingest(dot())).replace('"library": "mkl", ', "")).tallies
    assert (tally.shape, tally.library) == (ingest(dot()).tallies[0].shape, "unknown")


def test_a_slip_in_a_baseline_of_tests_names_the_test():
    text = (FORMATS / "pytest-2-openblas.json").read_text().replace('"calls": 1', '"calls": "1"')
    with pytest.raises(InputError, match=re.escape('`tests["test_app.py::test_product"][0].calls` is wrong')):
        SuiteBaseline.parse(text.encode())


def test_a_baseline_of_tests_keeps_a_name_of_any_bytes_also_in_utf_16():
    baseline = SuiteBaseline({"r\udce9sum\udce9.py::test": []}, {"tracer"})
    assert SuiteBaseline.parse("".join(baseline.text()).encode("utf-16")) == baseline
