"""What the tracer saw of operands is kept and shown, and changes no other figure."""

import csv
import io
import json
import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mkltrace.aggregate.profiling import profile_of
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.stats import Stats
from mkltrace.api.profiles import public_profile
from mkltrace.arrays import int_array
from mkltrace.commands.diff import diff_runs
from mkltrace.errors import InputError
from mkltrace.model.histogram import unpack
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.sight import NonFinite, Sight, Structure
from mkltrace.model.subtotals import OriginLimit
from mkltrace.model.trace import CallKind, TraceChunk
from mkltrace.render.diff_json import render_diff
from mkltrace.render.exports.lines import CsvExporter, JsonLinesExporter
from mkltrace.render.exports.sqlite import new_database
from mkltrace.render.folded import render_folded
from mkltrace.render.html.report import render_report
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.report import Report
from mkltrace.reports.report_options import VIEW_CHOICES
from mkltrace.reports.tables import TableOptions
from mkltrace.storage.call_log import CallLogWriter, read_trace_chunks
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import dot, gemm, line, report_of, saved
from tests.traced import batches_of, call, traced

GEMV = line("DGEMV(N,400,300,@,@,400,@,1,@,@,1)", "40.00us")
BANDED = Sight(True, ("repeated", "structured"), (), Structure("a", "banded", 1, 2), 200)
NAN = Sight(non_finite=NonFinite("made", "c", is_nan=True, is_surely_first=False))
WITHOUT_SHARES = [
    Sight(),
    Sight(True),
    Sight(True, ("repeated",)),
    Sight(suspected=("real",), refuted=("repeated",)),
    NAN,
]
SIGHTS = [None, *WITHOUT_SHARES, BANDED, Sight(True, nonzero_ppm=0)]


def test_a_profile_and_a_call_log_keep_every_sight():
    calls = [call(gemm(time="9.00ms"), sight=sight) for sight in reversed(SIGHTS)]
    profile = traced(*calls)
    loaded = load_profile(saved(profile).encode(), "saved.json")
    assert (set(loaded.tallies), loaded.first_calls) == (set(profile.tallies), profile.first_calls)
    assert saved(loaded) == saved(profile)

    kinds = [CallKind(each.shape, each.context, rank=None) for each in calls]
    log = CallLogWriter().encode(TraceChunk(kinds, *[int_array([])] * 3, [], 99, is_last=True))
    assert [kind for chunk in read_trace_chunks([log]) for kind in chunk.new_kinds] == kinds


def test_the_calls_of_a_site_are_one_part_whatever_was_seen_of_them():
    text = saved(traced(call(gemm()), *[call(gemm(), sight=Sight(True, ("repeated",)))] * 6))
    [shape] = json.loads(text)["shapes"]
    [part] = shape["parts"]
    assert (part["calls"], "sight" in part) == (7, False)
    assert [(piece["calls"], piece.get("sight", "absent")) for piece in part["pieces"]] == [
        (6, {"is_whole": True, "proven": ["repeated"]}),
        (1, "absent"),
    ]
    with pytest.raises(InputError, match=re.escape("parts[0].pieces` do not add up")):
        load_profile(text.replace('"calls": 6', '"calls": 5').encode(), "saved.json")


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ('"repeated"', '"lucky"', "sight.proven[0]"),
        ('"nonzero_ppm": 200', '"nonzero_ppm": 1000001', "sight.nonzero_ppm"),
        ('"below": 1', '"below": -1', "sight.structure.below"),
        ('"structure"', '"other"', "sight"),
    ],
)
def test_a_damaged_sight_is_named(old, new, key):
    with pytest.raises(InputError, match=re.escape(f"parts[0].{key}`")):
        load_profile(saved(traced(call(gemm(), sight=BANDED))).replace(old, new).encode(), "saved.json")


SHAPES = [call(text) for text in (dot(), gemm(200), gemm(300), GEMV, line("DPOTRF(U,600,@,600,0)"))]


@st.composite
def seen_calls(draw):
    """Times lie around the timer floor and the least start-up, where a split tally would be judged differently."""
    one = st.tuples(
        st.sampled_from(SHAPES),
        st.sampled_from(["solve.py:12", "solve.py:13"]),
        st.sampled_from([100, 101]),
        st.sampled_from([2_000, 5_000, 20_000, 1_500_000, 90_000_000]),
        st.sampled_from([None, *WITHOUT_SHARES]),
    )
    calls = [
        each._replace(time_ns=time_ns, context=each.context._replace(site=site, process=process, sight=sight))
        for each, site, process, time_ns, sight in draw(st.lists(one, min_size=8, max_size=30))
    ]
    return calls + [call(dot(time="2.00us"))] * 20


def all_but_findings(calls, options):
    profile = profile_of(batches_of(calls), options)
    public, other = public_profile(profile), traced(*SHAPES)
    document = report_of(profile, [*VIEW_CHOICES, "by"], by=("site", "process"))
    gates = Gate(by=("site",), max_slowdown_percent=10), Gate(fail_on="work"), Gate(by=("file",))
    subtotals = [row.tally for row in profile.subtotals.rows] if profile.subtotals else []
    diffs = [diff_runs([other, profile], gate) for gate in gates]
    return (
        (document.headline, document.tables, [note for note in document.notes if "advise" not in note]),
        (public.routines, public.shapes, public.by("site", "name")),
        [(each.document(), "".join(render_diff(each))) for each in diffs],
        ("".join(baseline_json(profile, ("site",))), "".join(render_folded(profile))),
        [(*tally[:-1], unpack(tally.histogram)) for tally in [*Stats(profile).plain.profile.tallies, *subtotals]],
    )


@settings(max_examples=25, derandomize=True, deadline=None, phases=[Phase.generate])
@given(seen_calls(), st.integers(0, 1), st.integers(0, 8))
def test_sights_change_no_figure_and_no_verdict(calls, warmup, max_repeats):
    options = IngestOptions(window=Window(warmup=warmup), keep_origin=True, origin_limit=OriginLimit(max_repeats))
    unseen = [each._replace(context=each.context._replace(sight=None)) for each in calls]
    assert all_but_findings(calls, options) == all_but_findings(unseen, options)


# Of four calls, one had 0.02% non-zeros and two had 50%. A, x and y have 120,700 doubles.
CALLS = [call(GEMV), call(GEMV, sight=BANDED), *[call(GEMV, sight=Sight(True, nonzero_ppm=500_000))] * 2]
MEAN_PERCENT = pytest.approx(33.34)
BYTES = 965_600


def test_shapes_have_their_operands_in_every_format():
    profile = traced(*CALLS)
    public = public_profile(profile)
    for row in *public.shapes, *json.loads(saved(profile))["shapes"]:
        assert row["operands"] == {"a": [400, 300], "x": [300], "y": [400]}
        assert (row["bytes"], row["nonzero_percent"]) == (BYTES, MEAN_PERCENT)

    [row] = csv.DictReader(io.StringIO(public.report("csv", views="args")))
    assert row["operands"] == "a=400x300 x=300 y=400"
    assert (int(row["bytes"]), float(row["nonzero_percent"])) == (BYTES, MEAN_PERCENT)

    page = "".join(render_report(Report(profile, ["args"], TableOptions())))
    assert all(cell in page for cell in (">a=400x300 x=300 y=400<", '"Bytes">966 kB<', '"% non-zero">33.3<'))


@pytest.mark.parametrize(
    ("width", "columns", "shown"),
    [
        (200, (), ["Operands", "% non-zero", "Bytes"]),
        (125, (), ["% non-zero", "Bytes"]),
        (80, (), []),
        (40, ("nonzero",), ["% non-zero"]),
    ],
)
def test_a_terminal_has_those_columns_that_fit_or_were_asked_for(width, columns, shown):
    text = "".join(render_terminal(report_of(traced(*CALLS), ["args"], columns=columns), Screen(width)))
    assert re.findall("Operands|% non-zero|Bytes", text) == shown


def test_an_exported_call_has_its_via_its_bytes_and_its_own_share(tmp_path):
    stack = "fit (solve.py:12)", "dot (patsy/a.py:3)"
    calls = call(GEMV), call(GEMV, sight=BANDED, stack=stack), call(GEMV, sight=Sight(True, nonzero_ppm=0))
    expected = [[None, BYTES, None], ["patsy/a.py:3", BYTES, 0.02], [None, BYTES, 0.0]]
    keys = ["via", "bytes", "nonzero_percent"]

    def lines_of(exporter):
        file = io.BytesIO()
        exporter(file).consume(batches_of(calls))
        return file.getvalue().decode().splitlines()

    assert [[row[key] for key in keys] for row in map(json.loads, lines_of(JsonLinesExporter))] == expected
    as_text = [["" if value is None else str(value) for value in row] for row in expected]
    assert [row[-3:] for row in csv.reader(lines_of(CsvExporter))] == [keys, *as_text]
    with new_database(str(tmp_path / "calls.db")) as database:
        database.consume(batches_of(calls))
        rows = database._connection.execute(f"SELECT {', '.join(keys)} FROM calls ORDER BY id")
        assert list(map(list, rows)) == expected
