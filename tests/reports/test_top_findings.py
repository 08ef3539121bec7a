"""The default report has the top findings, in every format that people read."""

import re

import pytest

from mkltrace.analysis.stats import Stats
from mkltrace.api.profiles import public_profile
from mkltrace.model.sight import NonFinite, Sight
from mkltrace.render.markdown import with_code
from mkltrace.reports.advice import advise
from tests.support import dot, gemm, ingest, line
from tests.traced import call, traced

VIA = "scipy/stats/_multivariate.py:174"
FORMATS = {
    "text": lambda profile: profile.report(),
    "markdown": lambda profile: profile.report("markdown").replace("\\", ""),
    "page": lambda profile: re.search('class="card top-findings">(.*?)</article>', profile.report("html"))[1],
    "notebook": lambda profile: profile._repr_html_(),
    "str": str,
}


@pytest.fixture(params=FORMATS)
def shown(request):
    return lambda profile: " ".join(FORMATS[request.param](public_profile(profile)).split())


def wasteful():
    """Five lines repeat a factorization, the first at most cost. Four more meet a NaN, at next to none."""
    calls = []
    for number, precision in enumerate("DSZCD", 1):
        text = line(f"{precision}POTRF(U,{600 + number},@,700,0)", f"{60 - 10 * number}.00ms")
        place = {"site": f"fit.py:{number}", "stack": (f"fit (fit.py:{number})", f"logpdf ({VIA})")}
        calls += [call(text, sight=Sight(True, ("repeated",)), **place)] * 20
    nan = Sight(non_finite=NonFinite("received", "x", is_nan=True, is_surely_first=True))
    for number, precision in enumerate("DSZC", 1):
        calls.append(call(line(f"{precision}COPY(4,@,1,@,1)"), f"nan.py:{number}", sight=nan, process=number))
    return traced(*calls)


def test_every_nan_and_the_three_largest_savings_come_with_line_via_and_cure(shown):
    text = shown(wasteful())
    places = re.findall(r"At:? (\w+\.py:\d) in fit( via \S+)?", text)
    assert sorted(places[:4]) == [(f"nan.py:{number}", "") for number in (1, 2, 3, 4)]
    assert places[4:] == [(f"fit.py:{number}", f" via {VIA}") for number in (1, 2, 3)]
    cure = advise(Stats(wasteful()))[4].remedy
    assert text.count(" ".join(cure.split()[:3])) == 3
    assert "2 more findings" in text
    assert "No findings" not in text


def test_with_nothing_to_say_one_line_says_so(shown):
    text = shown(traced(call(gemm(200, time="1.00ms"), sight=Sight(True))))
    assert text.count("No findings") == 1
    assert "mkltrace run" not in text


def test_a_log_is_told_what_a_run_can_add(shown):
    assert shown(ingest(dot())).count("mkltrace run") == 1


@pytest.mark.parametrize("options", [{"views": "name"}, {"by": "site"}])
def test_chosen_tables_only_point_to_the_findings(options):
    text = public_profile(wasteful()).report(**options)
    assert text.endswith("\nRun mkltrace advise for 9 findings: non-finite, repeated-factorization\n")
    assert "Top findings" not in text


def test_csv_has_no_findings():
    assert "non-finite" not in public_profile(wasteful()).report("csv")


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("use `a * b` on <a>", r"use `a * b` on &lt;a\>"),
        ("a` <b> `c` d", r"a\` &lt;b\> \`c\` d"),
        ("``<b>", r"\`\`&lt;b\>"),
    ],
)
def test_markdown_keeps_code_and_escapes_the_rest(text, markdown):
    assert with_code(text) == markdown
