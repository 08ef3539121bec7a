"""Which line of a package made a call. The stacks are real ones, shortened."""

import json

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.sites import costliest_sites
from mkltrace.api.profiles import public_profile
from mkltrace.model.shape import Context
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import dot, gemm, ingest, report_of, saved
from tests.traced import call, traced

SITE = "fit (solve.py:12)"
SOLVE = "solve (numpy/linalg/_linalg.py:457)"
LOGPDF = (
    "multivariate_normal_gen.logpdf (scipy/stats/_multivariate.py:590)",
    "_PSD.__init__ (scipy/stats/_multivariate.py:174)",
    "wrapper (scipy/_lib/_util.py:1181)",
    "eigh (scipy/linalg/_decomp.py:593)",
)
RIDGE = "_solve_cholesky (sklearn/linear_model/_ridge.py:206)", "safe_sparse_dot (sklearn/utils/extmath.py:227)"


@pytest.mark.parametrize(
    ("stack", "via"),
    [
        ((SITE,), None),
        (("minimize (scipy/optimize/_minimize.py:700)", SITE), None),
        ((SITE, SOLVE), "numpy/linalg/_linalg.py:457"),
        ((SITE, *LOGPDF), "scipy/stats/_multivariate.py:174"),
        ((SITE, *LOGPDF[2:]), "scipy/linalg/_decomp.py:593"),
        ((SITE, *RIDGE), "sklearn/linear_model/_ridge.py:206"),
        ((SITE, *RIDGE, SITE, SOLVE), "numpy/linalg/_linalg.py:457"),
        ((SITE, "Parallel.__call__ (joblib/parallel.py:1986)", SOLVE), "numpy/linalg/_linalg.py:457"),
        ((SITE, "cov (patsy/a.py:3)", "f (<string>:2)", SOLVE), "patsy/a.py:3"),
        ((SITE, "<module> (<frozen importlib._bootstrap>:488)", "(generated code)"), None),
        ((SITE, "dseupd_ (libarpack.so.2+0x1f2a)", "liblapacke.so.3+0x99"), "libarpack.so.2+0x1f2a"),
        ((SITE, "run<int (*)(int)> (.../GeneralMatrixMatrix_BLAS.h:106)"), ".../GeneralMatrixMatrix_BLAS.h:106"),
    ],
)
def test_via_is_the_innermost_line_that_tells_something(stack, via):
    assert Context(site="solve.py:12", stack=stack).via == via


def test_a_worker_without_a_line_of_the_user_s_has_a_via():
    stack = "Thread.run (threading.py:1012)", *RIDGE
    assert Context(site="sklearn/utils/extmath.py:227", stack=stack).via == "sklearn/linear_model/_ridge.py:206"


def program():
    through_scipy = call(gemm(time="3.00ms"), stack=(SITE, *LOGPDF))
    return traced(through_scipy, through_scipy, call(dot(time="1.00ms")))


def test_a_saved_profile_is_grouped_by_via():
    profile = load_profile(saved(program()).encode(), "saved.json")
    expected = [("scipy/stats/_multivariate.py:174", 2), (None, 1)]
    assert [(row["via"], row["calls"]) for row in public_profile(profile).by("via")] == expected
    [table] = report_of(profile, ["by"], by=("via",)).tables
    assert [row[:2] for row in table.rows] == [[via or "-", calls] for via, calls in expected]
    assert "via" not in json.loads(saved(profile))["shapes"][0]["parts"][0]


def test_a_site_has_the_via_with_most_of_its_time():
    direct = traced(call(gemm(time="9.00ms")))
    for profile, via in (program(), "scipy/stats/_multivariate.py:174"), (merge([program(), direct]), None):
        assert [site.via for site in costliest_sites(profile.tallies, profile, 1)] == [via]


def test_a_gate_by_via_needs_stacks_but_no_package():
    direct, logged = traced(call(dot())), ingest(dot())
    baseline = load_profile("".join(baseline_json(direct, ("site",))).encode(), "kernels.json")
    bases = {"direct": direct, "log": logged, "baseline": baseline}
    codes = {
        name: [each.code for each in compare(base, direct, Gate(by=("via",))).blind_spots]
        for name, base in bases.items()
    }
    assert codes == {"direct": [], "log": ["field-not-traced"], "baseline": ["field-not-in-baselines"]}


@pytest.mark.parametrize("field", ["site", "function"])
def test_a_baseline_with_sites_in_a_string_still_passes_and_still_guards(field):
    earlier = traced(call(dot(), "<string>:2", "f"), call(dot(), "<string>:5", "g"))
    baseline = load_profile("".join(baseline_json(earlier, (field,))).encode(), "kernels.json")
    calls = [call(dot(), stack=(SITE, frame, SOLVE)) for frame in ("f (<string>:2)", "g (<string>:5)")]
    assert compare(baseline, traced(*calls), Gate(by=(field,))).passed
    assert compare(baseline, traced(*calls, calls[0]), Gate(by=(field,))).failed
