import pytest

from mkltrace.reports import document
from mkltrace.units import duration
from tests.render.html.pages import WORKLOAD, page_of, workload_page
from tests.support import as_json, begin, dot, end, gemm, ingest, line

SMALL = (
    gemm(2, time="1.00ms")
    + gemm(20, time="2.00ms")
    + gemm(200, time="4.00ms") * 2
    + gemm(200, 2, 64, time="16.00ms", name="SGEMM")
    + line("DGEMMT(U,N,N,300,7,@,@,300,@,7,@,@,300)", "32.00ms")
    + line("DGEQRF(640,64,@,640,@,@,-1,0)", "64.00ms")
)


def described(shape):
    return " ".join(name if value is True else f"{name}={value}" for name, value in shape["args"].items())


def test_filtered_and_sorted_rows_equal_the_json(show):
    shapes = as_json(WORKLOAD)["shapes"]
    gemms = [shape for shape in shapes if shape["name"] == "DGEMM"]
    calls, time_ns = (sum(shape[key] for shape in gemms) for key in ("calls", "time_ns"))
    tab = show(workload_page())

    status = tab.filter("args", "DGEMM")
    assert status == f"{len(gemms)} of {len(shapes):,} shapes match: {calls:,} calls, {duration(time_ns)}."
    tab.page.locator("#args select").select_option("500")
    tab.press("args", "Calls")
    rows = tab.rows("args")
    expected = [[described(shape), f"{shape['calls']:,}", duration(shape["time_ns"])] for shape in gemms]
    assert sorted([row[1], *row[3:5]] for row in rows) == sorted(expected)
    assert [row[3] for row in rows] == [
        f"{calls:,}" for calls in sorted((each["calls"] for each in gemms), reverse=True)
    ]

    tab.press("args", "GFLOP/s")
    fastest = max(gemms, key=lambda shape: shape["flops"] * shape["calls"] / shape["time_ns"])
    assert tab.column("args", "Arguments")[0] == described(fastest)
    assert tab.column("args", "GFLOP/s")[-1] == "too short"


def test_the_script_spells_figures_as_the_markup_does(show):
    """Among these times are exact halves, such as 1.125 us."""
    times = [f"{ns}ns" for ns in range(985, 1385, 5)] + ["999.50us", "12.25ms", "1234.50s", "0ns"]
    markup = page_of(ingest("".join(gemm(size, time=time) for size, time in enumerate(times, 50))), limit=100)
    tab = show(markup)
    drawn = tab.rows("args")
    as_written = tab.page.evaluate(
        """markup => [...new DOMParser().parseFromString(markup, "text/html").querySelectorAll("#args tbody tr")]
            .map(row => [...row.cells].map(cell => cell.textContent))""",
        markup,
    )
    assert (len(drawn), drawn) == (len(times), as_written)


def test_the_language_of_a_filter(show):
    tab = show(page_of(ingest(SMALL)))
    times_by_filter = {
        "n=2": [16, 1],
        "N = 2 dgemm": [1],
        "dgemm": [8, 2, 1],
        "gemm": [32, 16, 8, 2, 1],
        "routine=?gemm": [16, 8, 2, 1],
        "routine=dgemmt,sgemm": [32, 16],
        "?gemm": [16, 8, 2, 1],
        "dgemmt,sgemm": [32, 16],
        "n==2|20": [16, 2, 1],
        "n=200..": [32, 8],
        "m*n=40,000": [8],
        "time>=16 ms": [64, 32, 16],
        "GFLOP/s>1": [8],
        "gflops=0.00800": [2],
        "n=20..200": [64, 8, 2],
        "n!=2 -dgeqrf": [32, 8, 2],
        "m*n=400": [16, 2],
        "k>=64 time<10ms": [8],
        "calls>1": [8],
        "64": [64, 16],
        "query": [64],
        "family=lapack": [64],
        'args="m=640 n=64 lda=640 query"': [64],
        "dgemm n=": [8, 2, 1],
        "( [ \\": [],
    }
    for text, times_ms in times_by_filter.items():
        tab.filter("args", text)
        assert (text, tab.column("args", "Time")) == (text, [duration(ms * 1e6) for ms in times_ms])
    assert tab.filter("args", "size2=4").endswith("No row has an argument or a column named size2.")
    assert tab.filter("args", "time>soon").endswith("time> needs a number.")


def test_the_last_shape_can_be_reached_and_sorting_starts_from_the_top(show):
    tab = show(page_of(ingest("".join(gemm(size, time=f"{size}.00ms") for size in range(1, 26)))))
    tab.press("args", "Last")
    assert tab.column("args", "Time") == ["5.00 ms", "4.00 ms", "3.00 ms", "2.00 ms", "1.00 ms"]
    assert tab.text("#args .pager p") == "21 to 25 of 25"
    tab.press("args", "Arguments")
    assert [row[1].split()[2] for row in tab.rows("args")] == [f"m={size}" for size in range(1, 11)]
    assert tab.texts("#args tfoot td")[:6] == ["All 25", "", "", "25", "325 ms", "100.0"]


def test_the_box_and_the_table_agree_after_back_and_after_a_reload(show):
    tab = show(page_of(ingest(SMALL)))
    tab.filter("args", "sgemm")
    tab.page.locator("#name").get_by_role("link", name="DGEQRF").click()
    assert (tab.box("args").input_value(), tab.column("args", "Routine")) == ('routine="DGEQRF"', ["DGEQRF"])

    for leave_and_return in ["go_back"], ["reload"], ["elsewhere", "go_back"]:
        for step in leave_and_return:
            tab.page.goto("about:blank") if step == "elsewhere" else getattr(tab.page, step)()
        tab.page.locator("#args [role=status]", has_text="1 of").wait_for()
        assert (tab.box("args").input_value(), tab.column("args", "Routine")) == ("sgemm", ["SGEMM"])


def test_an_address_that_was_tampered_with_shows_the_usual_page(show):
    address = "#at=nothing&args.page=-3&args.rows=x&args.sort=nope&flame.zoom=9.length&flame.by=x&rates.show=x"
    tab = show(page_of(ingest(SMALL)), address=address)
    assert (len(tab.rows("args")), tab.texts("#flame .current")) == (6, ["all calls"])


@pytest.mark.parametrize("table", ["args", "paths"])
def test_a_table_past_the_limit_says_what_it_lacks_and_the_flame_graph_stays_whole(table, show, monkeypatch):
    monkeypatch.setattr(document, "MAX_ROWS", 12)
    log = "".join(gemm(size, time=f"{size}.00ms") for size in range(1, 21))
    tab = show(page_of(ingest(begin("solve") + log + end() if table == "paths" else log)))
    assert "do not see the 8 others" in tab.text(f"#{table}")
    assert tab.filter(table, "n=2").endswith("Not searched: 8 others, which the page does not hold.")
    assert "36.0 ms" in tab.texts(f"#{table} tfoot td")
    tips = [tip for tip, _ in tab.marks("flame")]
    assert tips[0].startswith("all calls: 20 calls, 210 ms")
    assert (
        tab.mark("flame", "DGEMM (shapes that the page does not hold): 8 calls, 36.0 ms").get_attribute("href") is None
    )


def test_regions_add_up_and_lead_to_their_shapes(show):
    inner = begin("fock") + gemm(100, time="30.00ms") + end()
    tab = show(page_of(ingest(dot(time="10.00ms") + begin("scf") + gemm(50, time="60.00ms") + inner + end())))
    assert tab.rows("regions") == [
        ["(no region)", "DDOT", "1", "10.0 ms", "10.0", ""],
        ["scf", "DGEMM", "1", "60.0 ms", "60.0", "90.0 ms"],
        ["scf/fock", "DGEMM", "1", "30.0 ms", "30.0", "30.0 ms"],
    ]
    tab.page.locator("#regions").get_by_role("link", name="scf", exact=True).click()
    assert tab.column("paths", "Time") == ["60.0 ms", "30.0 ms"]
    assert tab.filter("paths", "region=scf").startswith("1 of 3")


def test_an_outer_region_without_calls_of_its_own_leads_to_those_inside_it(show):
    def in_region(name, log):
        return begin(name) + log + end()

    log = in_region("a*", in_region("x", gemm(100, time="30.00ms")) + in_region("y", dot(time="2.00ms")))
    tab = show(page_of(ingest(log + in_region("a*b", dot(time="1.00ms")))))
    for place in "#regions", ".answers":
        tab.filter("paths", "")
        tab.page.locator(place).get_by_role("link", name="a*", exact=True).click()
        assert tab.column("paths", "Region") == ["a*/x", "a*/y"]
