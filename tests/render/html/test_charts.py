import re

from mkltrace.model.events import Marker
from mkltrace.model.profile import Attainable
from tests.render.html.pages import job_of, page_of, workload_page
from tests.support import gemm, ingest, line, mkltrace
from tests.traced import call, traced

PROGRAM = traced(
    call(gemm(400, time="60.00ms"), "solve.py:12", "fit"),
    call(gemm(100, time="10.00ms"), "solve.py:12", "fit"),
    call(line("DPOTRF(U,600,@,600,0)", "20.00ms"), "solve.py:13", "fit"),
    call(gemm(400, time="10.00ms"), "solve.py:21", "check"),
)


def calls_in(text):
    return re.search(r"([\d,]+) calls?\b", text.rpartition(":")[2])[1]


def test_every_chart_has_titled_axes_a_scale_and_a_key(show):
    tab = show(workload_page())
    figures = tab.page.locator("figure").all()
    assert [figure.get_attribute("id") for figure in figures] == [
        "flame",
        "rates",
        "gemm-time",
        "gemm-calls",
        "durations",
    ]
    for figure in figures:
        assert figure.locator("svg text.title").first.text_content()
        assert figure.locator("svg .tick text").count() > 2
        assert figure.locator(".key i").count() > 1


def test_a_mark_leads_to_rows_with_just_its_calls(show):
    tab = show(workload_page())
    for chart in "flame", "rates", "gemm-time":
        marks = [(tip, link) for tip, link in tab.marks(chart) if link.startswith("#at=")]
        some = marks[:: len(marks) // 8]
        statuses = tab.statuses_after([link for _, link in some])
        assert list(map(calls_in, statuses)) == [calls_in(tip) for tip, _ in some]
    assert not any(
        status.startswith("0 of") for status in tab.statuses_after([link for _, link in tab.marks("durations")[::9]])
    )


def test_the_flame_graph_goes_from_callers_down_to_shapes_and_zooms(show):
    tab = show(page_of(PROGRAM))
    assert tab.texts("#flame .mark")[:5] == [
        "all calls",
        "<module> (solve.py:30)",
        "fit (solve.py:12)",
        "DGEMM",
        "m=400 n=400 k=400 transa=N transb=N lda=400 ldb=400 ldc=400",
    ]
    fit, whole_width = tab.mark("flame", "fit (solve.py:12)"), tab.mark("flame", "all calls").bounding_box()["width"]
    assert round(fit.bounding_box()["width"] / whole_width, 2) == 0.7
    fit.hover()
    assert (
        tab.text("#tip")
        == "fit (solve.py:12): 2 calls, 70.0 ms, 70.0% of the time in calls\ngram = features.T @ features"
    )

    fit.click()
    assert (fit.bounding_box()["width"], tab.mark("flame", "DPOTRF").count()) == (whole_width, 0)
    tab.page.get_by_role("link", name="Show these rows").click()
    assert tab.column("paths", "Time") == ["60.0 ms", "10.0 ms"]
    tab.page.go_back()
    tab.page.go_back()
    tab.mark("flame", "DPOTRF").wait_for()


def test_a_search_of_the_flame_graph_counts_each_call_once(show):
    tab = show(page_of(PROGRAM))
    assert tab.filter("flame", "solve.py") == "Matches: 4 calls, 100 ms, 100.0% of the time in calls."
    assert tab.filter("flame", "dgemm n=400") == "Matches: 2 calls, 70.0 ms, 70.0% of the time in calls."
    assert tab.page.locator("#flame .match").count() == 2
    assert tab.filter("flame", "fit dgemm").startswith("Matches: 2 calls, 70.0 ms")
    assert tab.filter("flame", "-dgemm").startswith("Matches: 1 call, 20.0 ms")
    assert tab.filter("flame", "foo=1").endswith("No row has an argument or a column named foo.")
    tab.page.locator("#flame select").select_option("Routine")
    assert tab.texts("#flame .mark")[:3] == ["all calls", "BLAS 3", "DGEMM"]


def test_a_region_and_a_frame_of_one_name_stay_apart(show):
    shape = gemm(100, time="10.00ms")
    in_region = [Marker("begin", "a", None), call(shape, None), call(shape, "x.py:1", "b"), Marker("end", "a", None)]
    tab = show(page_of(traced(call(shape, "x.py:1", stack=("a", "b")), *in_region, call(shape, None))))
    marks = [(tip, link) for tip, link in tab.marks("flame") if link.startswith("#at=")]
    assert [calls_in(status) for status in tab.statuses_after([link for _, link in marks])] == ["1"] * 4


def test_a_chart_is_one_stop_for_the_tab_key_and_the_arrows_do_the_rest(show):
    tab = show(page_of(PROGRAM))
    tab.page.get_by_role("link", name="Show all rows").focus()
    for key in "Tab", "ArrowDown", "ArrowDown", "ArrowRight":
        tab.page.keyboard.press(key)
    focused = tab.page.locator(":focus")
    assert tab.text("#tip").startswith(focused.text_content())
    label = focused.text_content()
    tab.page.keyboard.press("Enter")
    assert (tab.texts("#flame .current"), focused.text_content()) == ([label], label)
    tab.page.keyboard.press("Tab")
    assert focused.evaluate("element => element.closest('figure').id") == "rates"


def test_circles_lie_at_their_rates_beneath_the_attainable_one(show):
    profile = ingest(gemm(1000, time="200.00ms") + gemm(100, time="2.00ms") * 25)  # 10 and 1 GFLOP/s
    profile.attainable.add(Attainable("Toy 1.0", 2, double_gflops=100, single_gflops=None, gbs=None))
    tab = show(page_of(profile))
    large, small = (circle.bounding_box() for circle in tab.page.locator("#rates circle").all())
    peak = float(tab.page.locator("#rates line.interval").get_attribute("y1"))
    heights = [float(circle.get_attribute("cy")) - peak for circle in tab.page.locator("#rates circle").all()]
    assert round(heights[1] / heights[0], 2) == 2
    assert (round(large["width"] / small["width"], 1), large["x"] > small["x"]) == (2, True)
    assert "the GEMM rate that replay measured (Toy 1.0, 2 threads)" in tab.text("#rates .key")


def test_one_slow_rank_in_a_thousand_shows_with_its_cause(show):
    tab = show(mkltrace("--format", "html", stdin=job_of(1000, slow_rank=617)).stdout, width=375)
    assert (
        "Rank 617 takes longest: 70.0 ms, 2.33 times the mean. DPOTRF adds most: 40.0 ms over its mean, with more calls"
    ) in tab.text("#answer-section")
    strong = tab.page.locator("#ranks-chart .mark:has(.c2)")
    assert strong.get_attribute("aria-label") == "DPOTRF on rank 617: 50.0 ms, +40.0 ms against its mean"
    strong.click()
    assert tab.rows("rank-routines") == [["617", "DPOTRF", "5", "50.0 ms", "0.2", "+40.0 ms"]]
    tab.page.locator("#ranks-chart select").select_option("slowest")
    assert tab.marks("ranks-chart")[0][0].startswith("Rank 617: 70.0 ms")


def test_a_duration_leads_to_just_the_shapes_that_have_such_calls(show):
    around = gemm(100, time="1.00ms") + gemm(100, time="90.00ms")
    tab = show(page_of(ingest(around + gemm(200, time="10.00ms"))))
    tab.mark("durations", "DGEMM: 1 call from 8.39 ms").click()
    assert tab.column("args", "Time") == ["10.0 ms"]
