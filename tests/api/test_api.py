import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest

import mkltrace
from mkltrace.routines.known_names import could_match
from tests.support import EXPECTED, LOG_A, LOG_B, TORCH, dot, gemm


def test_the_public_names():
    functions = ["advise", "capture", "compare", "diff", "iter_calls", "load", "region", "replay", "tune"]
    assert mkltrace.__all__ == ["Error", "Profile", *functions]
    assert all(callable(getattr(mkltrace, name)) for name in mkltrace.__all__)


def test_importing_and_marking_regions_loads_nothing_heavy():
    code = "import sys, mkltrace; mkltrace.region('x').start(); print(*sorted(sys.modules))"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"click", "greenlet", "IPython", "mkltrace.logs"} & set(modules)


def test_load_gives_rows_that_pandas_takes():
    profile = mkltrace.load(LOG_A)
    assert (profile.calls, profile.time_ns, profile.complete) == (545, EXPECTED[LOG_A.name]["time_ns"], True)
    assert pandas.DataFrame(profile.routines).set_index("name").calls.to_dict() == EXPECTED[LOG_A.name]["calls"]
    assert pandas.DataFrame(profile.shapes).time_ns.sum() == profile.time_ns
    assert "<td>SGEMM</td>" in profile._repr_html_()
    assert "BLAS / LAPACK by name" in str(profile)


def test_select():
    assert mkltrace.load(LOG_A).select("?gemm", "ddot", exclude="s*").calls == 501
    assert mkltrace.load(TORCH).select(region="classifier").calls == 6


def test_any_executor_will_do():
    with ThreadPoolExecutor(2) as executor:
        assert mkltrace.load(LOG_A, LOG_B, executor=executor).shapes == mkltrace.load(LOG_B, LOG_A).shapes


def test_iter_calls_streams_single_calls(write):
    calls = mkltrace.iter_calls(write("app.log", dot(3, "37ns") + "text\n[2] " + gemm()))
    assert [(c["name"], c["args"]["n"], c["time_ns"], c["rank"], c["line"]) for c in calls] == [
        ("DDOT", 3, 37, None, 1),
        ("DGEMM", 8, 5000, 2, 3),
    ]


def test_diff():
    assert mkltrace.diff(LOG_A, mkltrace.load(LOG_A)) == []
    assert [(row["name"], row["base_calls"], row["new_calls"]) for row in mkltrace.diff(LOG_A, LOG_B, by="name")] == [
        ("DGEMM", 1, 21),
        ("DPOTRF", 1, 10),
        ("SGEMM", 20, 0),
    ]


@pytest.mark.parametrize("function", [mkltrace.load, lambda path: list(mkltrace.iter_calls(path))])
def test_nothing_is_lost_silently(write, function):
    with pytest.raises(mkltrace.Error, match="No such file"):
        function("gone.log")
    with pytest.warns(UserWarning, match="1 damaged line"):
        function(write("app.log", dot() + gemm()[:30]))


def test_select_takes_commas_as_the_command_line_does():
    profile = mkltrace.load(LOG_A)
    assert (profile.select("dgemm, sgemm").calls, profile.select("?gemm", exclude="sgemm,zgemm").calls) == (21, 1)
    assert mkltrace.load(TORCH).select(region="classifier,features").calls > 6


@pytest.mark.parametrize(
    "glob",
    ["?gesv", "DGEMM_64", "fft", "mkl_sparse_d_mv", "vdRng*", "convolution", "cublasDgemm*", "*::gemm[[]double]"],
)
def test_a_known_routine_that_was_not_called_has_no_calls(write, glob):
    assert mkltrace.load(write("app.log", dot())).select(glob).calls == 0


def test_every_routine_in_the_recorded_logs_is_known():
    names = {name for log in EXPECTED.values() for name in log.get("calls", ())}
    assert [name for name in names if not could_match(name)] == []


@pytest.mark.parametrize(
    ("globs", "options", "message"),
    [
        (["gesv"], {}, r"did you mean '\?gesv'"),
        (["dgemm,dgemmm"], {}, "'dgemmm' matches no known routine"),
        ([], {"exclude": ["cblas_ddot"]}, "did you mean 'ddot'"),
        ([""], {}, "empty"),
        ([["dgemm"]], {}, "is a string"),
        ([], {"region": "clasifier"}, "this profile has classifier"),
    ],
)
def test_a_pattern_that_can_match_nothing_raises(globs, options, message):
    with pytest.raises(mkltrace.Error, match=message):
        mkltrace.load(TORCH).select(*globs, **options)


def test_a_selection_remembers_the_regions_that_it_left_out():
    assert mkltrace.load(TORCH).select("convolution").select(region="classifier").calls == 0


def test_diff_of_incomplete_input_raises():
    with pytest.warns(UserWarning, match="gone"):
        incomplete = mkltrace.load(LOG_A, "gone.log")
    with pytest.raises(mkltrace.Error, match="cannot compare"):
        mkltrace.diff(LOG_A, incomplete)
