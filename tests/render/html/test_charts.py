import pytest

from mkltrace.model.events import Marker
from mkltrace.model.outside import Spot
from mkltrace.model.profile import Attainable
from mkltrace.reports import document
from tests.render.html.pages import Tab, cost_in, job_of, page_of, workload_page
from tests.support import gemm, ingest, line, mkltrace
from tests.traced import call, sampled, traced

PROGRAM = traced(
    call(gemm(400, time="60.00ms"), "solve.py:12", "fit"),
    call(gemm(100, time="10.00ms"), "solve.py:12", "fit"),
    call(line("DPOTRF(U,600,@,600,0)", "20.00ms"), "solve.py:13", "fit"),
    call(gemm(400, time="10.00ms"), "solve.py:21", "check"),
)

# One costly shape, and 60 that are too narrow for a box. They have two sites, and some share a spot of the rates.
LONG_TAIL = traced(
    call(gemm(2000, time="9.00s"), "big.py:1"),
    *(
        call(gemm(size, time=f"{size}0.00us"), f"small.py:{size % 2}", region=f"part {size % 3}")
        for size in range(200, 260)
    ),
    call(line("DPOTRF(U,600,@,600,0)", "20.00ms"), "small.py:1"),
)

# The contrast with its card of each cell's colour, and of its outline. A canvas reads a colour in any notation.
CONTRASTS = """cells => {
    const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
    const luminance = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => (byte / 255) ** 2.2);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const card = luminance(getComputedStyle(cells[0].closest(".card")).backgroundColor);
    const contrast = (colour) => Math.max(luminance(colour) / card, card / luminance(colour));
    return cells.map((cell) => getComputedStyle(cell)).map(({ fill, stroke }) => [fill, stroke].map(contrast));
}"""
SMALLER_THAN_A_FINGER = """targets => targets.filter((target) => {
    const { width, height } = target.getBoundingClientRect();
    return width && Math.min(width, height) < 23.5;
}).map((target) => target.outerHTML)"""
# A box of others is as narrow as its time. A tap beside it still counts.
TARGETS = "a:not(.narrow), button, input, select, summary"


def assert_marks_lead_to_their_calls(tab, chart, every=1):
    marks = [(tip, link) for tip, link in tab.marks(chart) if link.startswith("#at=")][::every]
    assert marks
    statuses = tab.statuses_after([link for _, link in marks])
    assert list(map(cost_in, statuses)) == [cost_in(tip) for tip, _ in marks]
    return [tip for tip, _ in marks]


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
    linear = {title for title in tab.texts("svg text.title") if not title.endswith(" (log scale)")}
    assert linear == {"Time in calls", "Routine"}


def test_a_mark_leads_to_rows_with_just_its_calls(show):
    tab = show(workload_page(), width=360)  # where cells and spots are joined
    for chart in "flame", "rates", "gemm-time":
        assert_marks_lead_to_their_calls(tab, chart, every=len(tab.marks(chart)) // 8 + 1)
    links = [link for _, link in tab.marks("durations")[::9]]
    assert [status for status in tab.statuses_after(links) if status.startswith("0 of")] == []


def test_a_mark_for_several_shapes_leads_to_just_those(show):
    tab = show(page_of(LONG_TAIL))
    assert any("more shapes" in tip for tip in assert_marks_lead_to_their_calls(tab, "rates"))
    for grouping in "Call stack", "Site", "Routine":
        tab.page.locator("#flame select").select_option(grouping)
        assert any(" others in " in tip for tip in assert_marks_lead_to_their_calls(tab, "flame"))

    tab.mark("flame", "60 others in DGEMM").click()
    tab.page.reload()
    tab.page.locator("#paths [role=status]", has_text="60 of 62 rows match: 60 calls, 138 ms.").wait_for()


def test_options_for_tables_change_no_chart(show):
    def marks_of(tab):
        return [sorted(tab.marks(chart)) for chart in ("flame", "rates", "gemm-time", "durations")]

    expected = marks_of(show(page_of(PROGRAM)))
    for options in [
        {"columns": ("gflops",)},
        {"columns": ("covered", "cumulative"), "sort": "name", "limit": 1},
        {"views": ["by", "tree"], "by": ("region", "n"), "columns": ("time", "time"), "sort": "p99", "limit": 0},
    ]:
        tab = show(page_of(PROGRAM, **options))
        assert marks_of(tab) == expected
        assert_marks_lead_to_their_calls(tab, "flame")


@pytest.mark.parametrize(
    ("broken", "old", "new"),
    [
        ("flame", '"groupings":', '"x":'),
        ("gemm-time", '"grids":', '"x":'),
        ("name", '<th scope="col">Routine</th>', ""),
    ],
    ids=["a chart's start", "its drawing", "a table"],
)
def test_an_error_shows_in_its_card_and_stops_nothing_else(broken, old, new, show, troubles):
    tab = show(page_of(PROGRAM).replace(old, new, 1))
    assert tab.page.locator(".card:has(.failure)").get_attribute("id") == broken
    tab.mark("durations", "DPOTRF").click()
    assert tab.column("args", "Routine") == ["DPOTRF"]
    assert len(troubles) == 1
    troubles.clear()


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
    tab.go_back()
    tab.go_back()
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
    assert [cost_in(tip)[0] for tip in assert_marks_lead_to_their_calls(tab, "flame")] == ["1"] * 4


def test_a_search_finds_no_part_of_a_line_s_number_or_of_its_file(show):
    sites = {
        "mixed.py:3": 1,
        "mixed.py:33": 2,
        "premixed.py:3": 4,
        "lib/mixed.py:3": 8,
        "a.so+0x1a": 16,
        "a.so+0x1ab": 32,
    }
    calls = [call(gemm(100, time=f"{ms}.00ms"), site, region=f"step {ms}") for site, ms in sites.items()]
    tab = show(page_of(traced(*calls, source_lines={"mixed.py:33": "fit(x, n=7, y)"})))
    for text, time in {
        "mixed.py:3": "9.00 ms",
        "a.so+0x1a": "16.0 ms",
        '"step 1"': "1.00 ms",
        "site=mixed.py:3": "1.00 ms",
    }.items():
        assert [cost_in(tab.filter(card, text))[1] for card in ("flame", "paths")] == [time, time]
    assert tab.filter("flame", "n=7").startswith("Matches: 0 calls")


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


def test_the_focus_stays_visible_after_a_link_after_back_and_after_a_redraw(show):
    tab = show(page_of(PROGRAM))
    tab.mark("durations", "DPOTRF").focus()
    tip = tab.focused().get_attribute("aria-label")
    tab.page.set_viewport_size({"width": 900, "height": 800})
    tab.page.wait_for_function("() => document.querySelector('#durations svg').viewBox.baseVal.width < 900")
    assert tab.focused().get_attribute("aria-label") == tip

    tab.page.keyboard.press("Enter")
    assert tab.focused().evaluate("card => [card.id, getComputedStyle(card).outlineStyle]") == ["args", "solid"]
    tab.go_back()
    assert tab.focused().get_attribute("aria-label") == tip

    tab.page.locator("#args").get_by_role("link", name="DPOTRF").focus()
    for text, has_focus in ("n%3D600", "#args td a:focus"), ("dgemm", "#args:focus"):
        tab.page.evaluate("text => { location.hash = `args=${text}`; }", text)
        tab.page.locator("#args [role=status]", has_text="2 of" if text == "dgemm" else "1 of").wait_for()
        assert tab.page.locator(has_focus).count() == 1


def test_on_a_phone_all_that_can_be_pressed_is_as_large_as_a_finger(show):
    sizes = "".join(f"[0] {gemm(2**power, time=f'{4**power}ns')}" for power in range(16))
    page = show(page_of(ingest(job_of(100, slow_rank=7) + sizes)), width=360).page
    assert page.locator("figure svg").count() > 5
    assert page.locator(TARGETS).evaluate_all(SMALLER_THAN_A_FINGER) == []


def test_a_tap_beside_a_mark_follows_it_on_a_wide_touch_screen(browser):
    page = browser.new_page(has_touch=True)
    page.set_content(page_of(PROGRAM))
    tab = Tab(page)
    mark = tab.mark("rates", "DPOTRF")
    mark.scroll_into_view_if_needed()
    assert page.locator(TARGETS).evaluate_all(SMALLER_THAN_A_FINGER) == []
    box = mark.bounding_box()
    page.touchscreen.tap(box["x"] - 10, box["y"] + box["height"] / 2)
    page.locator("#args [role=status]", has_text="1 call, 20.0 ms").wait_for()
    page.close()


def test_the_faintest_cell_stands_out_on_a_dark_screen(show):
    page = show(page_of(ingest(job_of(4, slow_rank=1) + gemm(9) * 20_000))).page
    page.emulate_media(color_scheme="dark")
    fills, outlines = zip(*page.locator("rect.cell").evaluate_all(CONTRASTS))
    assert min(fills) > 1.5
    assert min(outlines) > 3  # as WCAG asks of graphics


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
    labelled = {f"Rank {label}" for label in tab.texts("#ranks-chart .axis:last-of-type .tick")}
    assert len(labelled) > 2
    assert labelled <= {tip.partition(":")[0] for tip, _ in tab.marks("ranks-chart")}
    tab.page.locator("#ranks-chart select").select_option("slowest")
    assert tab.marks("ranks-chart")[0][0].startswith("Rank 617: 70.0 ms")


@pytest.mark.parametrize("max_rows", [100, 4])
def test_the_cell_of_a_rank_that_never_calls_a_routine_has_its_row(max_rows, show, monkeypatch):
    monkeypatch.setattr(document, "MAX_ROWS", max_rows)
    log = "".join(f"[{rank}] {gemm(100, time='1.00ms')}" for rank in range(3))
    log += "".join(f"[{rank}] {line('DPOTRF(U,600,@,600,0)', '30.00ms')}" for rank in (0, 2))
    tab = show(page_of(ingest(log), limit=1))
    tab.mark("ranks-chart", "DPOTRF on rank 1").click()
    assert tab.rows("rank-routines") == [["1", "DPOTRF", "0", "0 ns", "0.0", "-20.0 ms"]]


def test_a_duration_leads_to_just_the_shapes_that_have_such_calls(show):
    around = gemm(100, time="1.00ms") + gemm(100, time="90.00ms")
    tab = show(page_of(ingest(around + gemm(200, time="10.00ms"))))
    tab.mark("durations", "DGEMM: 1 call from 8.39 ms").click()
    assert tab.column("args", "Time") == ["10.0 ms"]


def test_the_flame_graph_has_the_whole_run(show):
    outside_ns = {Spot("mesh.py:40", "refine"): 700_000_000, Spot("solve.py:5", is_waiting=True): 200_000_000}
    tab = show(page_of(sampled(traced(call(gemm(400, time="100.00ms"))), outside_ns)), address="#flame=refine")
    tips = [tip for tip, _ in tab.marks("flame")]
    assert "the whole run: 1 call, 1.00 s, 100.0% of the wall time" in tips
    assert "refine (mesh.py:40): 700 ms, 70.0% of the wall time" in tips
    assert "waiting: 200 ms, 20.0% of the wall time" in tips
    assert tab.page.locator("#flame [role=status]").inner_text() == "Matches: 700 ms, 70.0% of the wall time."
