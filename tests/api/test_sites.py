import pytest

import mkltrace
from tests.support import LOG_A, ROOT, dot, saved
from tests.traced import call, traced


@pytest.fixture
def profile():
    return mkltrace.load(ROOT / "fixtures" / "sites.json")


def test_a_row_has_the_fields_the_figures_of_a_routine_and_the_source_text(profile):
    routine = profile.routines[0]
    figures = {key: value for key, value in routine.items() if key not in ("name", "library", "family")}
    expected = {"site": "solve.py:12", "function": "fit", **figures, "source_text": "gram = features.T @ features"}
    assert list(profile.by("site", "function")[0].items()) == list(expected.items())


def test_any_field_of_the_command_line_will_do(profile):
    rows = profile.by("Name,m", "process")
    assert [(row["name"], row["m"], row["process"]) for row in rows[:2]] == [("DGEMM", 400, 100), ("DGESV", None, 100)]
    assert sum(row["time_ns"] for row in rows) == profile.time_ns


@pytest.mark.parametrize("fields", [("sight",), (), ("",), (["site"],)])
def test_an_unknown_field_raises(profile, fields):
    with pytest.raises(mkltrace.Error, match="choose from name, "):
        profile.by(*fields)


def test_a_log_warns_that_it_has_no_sites():
    with pytest.warns(UserWarning, match="`mkltrace run` records them"):
        (row,) = mkltrace.load(LOG_A).by("site")
    assert (row["site"], row["source_text"], row["calls"]) == (None, None, 545)


def test_a_profile_shows_its_sites_also_after_selecting(profile):
    products = profile.select("?gemm")
    assert "gram = features.T @ features" in str(products)
    assert "gram = features.T @ features" in products._repr_html_()


def test_diff_by_site_and_by_function(write):
    base = write("base.json", saved(traced(call(dot(), "a.py:1"))))
    new = write("new.json", saved(traced(call(dot(), "a.py:1"), call(dot(), "a.py:2"))))
    rows = mkltrace.diff(base, new, by="site")
    assert [(row["change"], row["site"]) for row in rows] == [("added", "a.py:2")]
    assert [(row["change"], row["function"]) for row in mkltrace.diff(base, new, by="name,function")] == [
        ("more", "fit")
    ]
    with pytest.raises(mkltrace.Error, match="no sites"):
        mkltrace.diff(base, LOG_A, by="site")
    with pytest.raises(mkltrace.Error, match="neither a field"):
        mkltrace.diff(base, new, by="sight")


def test_single_calls_have_the_fields_of_an_export():
    first = next(mkltrace.iter_calls(LOG_A))
    assert list(first)[19:25] == ["line", "site", "function", "process", "start_ns", "via"]
