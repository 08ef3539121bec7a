import re

import pytest

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, Comparison, LeftOut, LoggedShape, Replay
from mkltrace.render.html.replay import render_replay
from mkltrace.reports.replay import ReplayReport
from tests.render.html.pages import job_of, page_of, workload_page
from tests.support import LOG_A, LOG_B, LOGS, begin, dot, end, gemm, ingest, line, mkltrace, unpacked
from tests.traced import call, ridge_regression, traced
from tests.tune.test_report import rendered as rendered_tuning

MARKUP = """</script><img src=x onerror=alert(1)><!--"'&amp;$title\\"""
SOLVERS = [LOGS / f"mkl2026-dftbplus-{name}.log.zst" for name in ("qr", "dc", "dc-2threads")]
COMMAND = f"printf '{dot(time='1.00ms')}'; sleep 0.3 # {'long ' * 40}end"

# Labels of a chart that overlap, and anything that lies beyond its card. A label's box is taller than its letters.
LAYOUT_FAULTS = """() => {
    const faults = [];
    const boxOf = (element) => element.getBoundingClientRect();
    for (const svg of document.querySelectorAll("svg")) {
        const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent);
        const boxes = texts.map(boxOf);
        const overlap = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left)
            && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > Math.min(a.height, b.height) / 2;
        boxes.forEach((box, i) => boxes.slice(0, i).forEach((other, j) =>
            overlap(box, other) && faults.push(`${texts[i].textContent} over ${texts[j].textContent}`)));
    }
    for (const element of document.querySelectorAll(".card :is(td, th, text, p)")) {
        const [box, card] = [element, element.closest(".card")].map(boxOf);
        if (box.width && (box.right > card.right || box.left < card.left)) faults.push(`${element.textContent} is cut`);
    }
    return document.documentElement.scrollWidth > innerWidth ? [...faults, "the page is too wide"] : faults;
}"""


def replay_page(library="Toy"):
    """The first candidate wins at DGEMM, and the second at DPOTRF. At DDOT the intervals overlap."""
    profile = ingest(gemm(1000, time="50ms") + line("DPOTRF(U,600,@,600,0)", "9.00ms") + dot(time="1.00ms"))
    shapes = [LoggedShape(tally.shape, 1, tally.time_ns) for tally in profile.tallies]
    candidates = []
    for threads, times_ms in enumerate([(20, 9, 2), (40, 3, 2.5)], 1):
        timings = {each.shape: Timing(ms * 1e6, (ms - 1) * 1e6, (ms + 1) * 1e6) for each, ms in zip(shapes, times_ms)}
        total = Timing.total((1, timing) for timing in timings.values())
        candidates.append(CandidateResult(library, "1.0", "/lib.so", None, threads, timings, total, None))
    replay = Replay([Comparison(shapes, candidates)], [LeftOut(shapes[2], library)], [library], was_interrupted=False)
    return "".join(render_replay(ReplayReport(replay, profile, limit=10)))


def diff_page(*arguments):
    return mkltrace("diff", *arguments, "--format", "html").stdout


PAGES = {
    "log": workload_page,
    "sites": lambda: page_of(ridge_regression(), ["summary", "sites", "tree", "hist", "by"], by=("site", "name")),
    "ranks": lambda: page_of(ingest(job_of(300, slow_rank=7))),
    "all libraries": lambda: page_of(ingest(unpacked(LOGS.parent / "mixed.log"))),
    "no calls": lambda: mkltrace(LOG_A, "--only", "zzz", "--format", "html").stdout,
    "replay": replay_page,
    "diff": lambda: diff_page(LOG_A, LOG_B),
    "tune": lambda: rendered_tuning("html"),
    "series": lambda: diff_page(*SOLVERS),
}


@pytest.mark.parametrize("name", PAGES)
def test_nothing_overlaps_or_is_cut_on_a_desk_a_phone_or_paper(name, show):
    page = show(PAGES[name]()).page
    for width, media in (1280, "screen"), (360, "screen"), (700, "print"):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        assert (width, page.evaluate(LAYOUT_FAULTS)) == (width, [])


@pytest.mark.parametrize(("name", "kind"), [("sites", "report"), ("diff", "diff"), ("series", "diff"), ("replay",) * 2])
def test_the_first_kilobyte_tells_the_kind_of_a_page(name, kind):
    assert f'<meta name="generator" content="mkltrace {kind}">' in PAGES[name]()[:1024]


def test_the_answer_is_on_the_first_screen_and_leads_to_its_rows(show):
    tab = show(page_of(ridge_regression()))
    assert tab.texts(".answers h3") == ["Costliest routine", "Costliest shape", "Costliest site"]
    findings = tab.page.locator(".top-findings").bounding_box()
    assert findings["y"] + findings["height"] < 800

    tab.page.locator(".answers").get_by_role("link", name="solve.py:12").click()
    assert set(tab.column("paths", "Site")) == {"solve.py:12"}
    tab.page.locator(".finding", has_text="explicit-inverse").get_by_role("link").click()
    assert tab.column("args", "Routine") == ["DGESV"]


@pytest.mark.parametrize(
    ("wall_ns", "whole", "share"), [(None, "the time in calls", "75.0"), (10**9, "the wall time", "3.0")]
)
def test_all_shares_have_one_base(wall_ns, whole, share, show):
    inverse = line("DGETRI(500,@,500,@,@,900,0)", "30.00ms")
    tab = show(page_of(ingest(inverse + gemm(100, time="10.00ms")), wall_ns=wall_ns))
    [(stake, stake_share, base)] = re.findall(r"([\d.]+) ms, ([\d.]+)% of (the [a-z ]+)", tab.text(".top-findings b"))
    assert (float(stake_share), base) == (pytest.approx(float(share) * float(stake) / 30, abs=0.2), whole)
    places = [tab.text(".answers"), tab.mark("flame", "DGETRI").get_attribute("aria-label")]
    assert [set(re.findall(r"([\d.]+)% of (the [a-z ]+)", text)) for text in places] == [{(share, whole)}] * 2
    assert tab.rows("name")[0][4] == tab.rows("args")[0][5] == share


def test_a_run_has_its_whole_command_and_its_memory(show, tmp_path):
    mkltrace("run", "--keep-arguments", "-o", tmp_path / "run.html", "--", "sh", "-c", COMMAND)
    tab = show((tmp_path / "run.html").read_text(), width=360)
    assert tab.text("h1").endswith("long long end'")
    assert tab.marks("memory")[0][0].startswith("the program at ")
    assert tab.page.evaluate(LAYOUT_FAULTS) == []


def test_text_from_a_log_stays_text_and_its_marks_still_lead_to_their_rows(show):
    gpu = "MKL_VERBOSE oneapi::mkl::blas::axpy[<b>](0x1) 9.00ms GPU0\n"
    calls = call(gemm(100, time="30.00ms"), MARKUP, MARKUP, region=MARKUP.replace("/", "")), call(gpu, MARKUP, MARKUP)
    tab = show(page_of(traced(*calls, source=MARKUP, source_lines={MARKUP: MARKUP})))
    assert tab.page.locator("img, td b, .mark b").count() == 0
    assert tab.text("h1") == MARKUP
    assert tab.rows("sites")[0][0] == MARKUP
    assert f"{MARKUP} ({MARKUP})" in tab.texts("#flame .mark")

    links = tab.page.locator("a[href^='#at=']").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert len(links) > 10
    assert [status for status in tab.statuses_after(links) if status.startswith("0 of")] == []


def test_text_stays_text_in_a_diff_and_in_a_replay(show, write):
    base, new = (
        write(f"<img src={ms}>.log", begin(MARKUP.replace("/", "")) + gemm(ms, time=f"{ms}.00ms") + end())
        for ms in (90, 200)
    )
    for markup in diff_page(base, new, "--by", "region"), replay_page(library=MARKUP):
        tab = show(markup)
        assert tab.page.locator("img").count() == 0
        assert any("onerror" in tip for tip, _ in tab.marks("wins"))


def test_a_diff_gives_each_shape_that_changed_and_calls_its_numbers_calls(show):
    """See fixtures/README.md for the three changes."""
    tab = show(diff_page(LOG_A, LOG_B))
    assert tab.text("#gate .statement") == "FAILED: 3 changes in the calls"
    assert (tab.column("changes", "Calls before"), tab.column("changes", "Calls after")) == (
        ["20", "1", "4"],
        ["20", "10", "4"],
    )
    tab.page.locator("#changes").get_by_role("link", name="1").click()
    sizes = "transa=N transb=N m=200 n=1000 k=300 lda=200 ldb=300 ldc=200"
    assert [row[1:5] for row in tab.rows("changed")] == [["SGEMM", sizes, "20", "0"], ["DGEMM", sizes, "0", "20"]]
    assert tab.filter("changes", "n=96").startswith("1 of 3")
    assert tab.filter("shapes", "dgemm").startswith("2 of")
    tab.mark("wins", "DPOTRF").click()
    assert [row[:4] for row in tab.rows("shapes")] == [["DPOTRF", "uplo=U n=600 lda=600", "1", "10"]]


@pytest.mark.parametrize(
    ("new", "gate", "time"),
    [
        (gemm(500, time="100.00ms"), ("bad", "FAILED"), ("good", "New is 8.00 times as fast")),
        (gemm(1000, time="4.00s"), ("good", "PASSED"), ("bad", "New takes 5.00 times as long")),
    ],
    ids=["faster", "slower"],
)
def test_the_gate_and_the_time_are_said_apart_under_a_neutral_title(new, gate, time, write):
    markup = diff_page(write("base.log", gemm(1000, time="800.00ms")), write("new.log", new))
    assert re.search(r"<h1[^>]*>[^<]*base.log -&gt; [^<]*new.log</h1>", markup)
    assert '<h3>What the gate says</h3><p class="statement {}">{}'.format(*gate) in markup
    assert '<h3>What the time did</h3><p class="statement {}">{}'.format(*time) in markup


def test_runs_show_where_each_wins_and_reruns_their_interval(show, write):
    def log(gemm_ms, factor_ms):
        return gemm(500, time=f"{gemm_ms}.00ms") + line("DPOTRF(U,600,@,600,0)", f"{factor_ms}.00ms")

    runs = {"a": [(100, 40), (110, 40), (160, 40)], "b": [(50, 80)], "c": [(101, 40)]}
    paths = [write(f"{name}/{number}.log", log(*times)) for name in runs for number, times in enumerate(runs[name])]
    tab = show(diff_page(*dict.fromkeys(path.parent for path in paths), "--max-slowdown", "500%", "--reruns"))
    assert tab.marks("whole-runs")[0][0].endswith(": 150 ms (3 runs, 140 ms to 200 ms)")
    assert tab.texts("#wins .mark") == ["2.00", "0.990", "0.500", "1.00"]
    assert tab.page.locator("#wins rect.cell").evaluate_all("cells => cells.map(cell => cell.classList[1])") == [
        "c3",
        "c0",
        "c2",
        "c0",
    ]


def test_a_replay_shows_intervals_and_names_a_winner_only_where_they_part(show):
    tab = show(replay_page())
    assert [tip for tip, _ in tab.marks("totals")] == [
        "#1 Toy 1.0 with 1 thread: 31.0 ms (28.0 ms to 34.0 ms)",
        "#2 Toy 1.0 with 2 threads: 45.5 ms (42.5 ms to 48.5 ms)",
    ]
    assert tab.page.locator("#totals path.interval").count() == 2
    assert tab.texts("#wins .mark") == ["1.00", "2.00", "3.00", "1.00", "1.00", "1.25"]
    assert tab.column("routines", "Fastest") == ["#1", "#2", "#1, #2"]
    tab.mark("totals", "#2").click()
    assert tab.column("shapes", "#2") == ["40.0 ms", "3.00 ms", "2.50 ms"]
    assert tab.texts("#shapes [aria-sort]") == ["#2"]


def test_the_page_is_dark_on_a_dark_screen_but_not_on_paper(show):
    page = show(page_of(ingest(dot()))).page

    def ink(**setting):
        page.emulate_media(color_scheme="dark", **setting)
        return sum(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).color"))))

    assert ink(media="screen") > 600 > 150 > ink(media="print")


def test_without_scripts_the_answer_and_the_first_rows_still_show(browser):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(workload_page())
    assert "Costliest routine" in page.locator("#answer-section").inner_text()
    assert page.locator("#args tbody tr:visible").count() == 10
    assert page.locator("figure:visible").count() == 0
    page.close()


@pytest.mark.parametrize("format_name", ["html", "table"])
def test_a_filter_may_leave_no_call(format_name):
    done = mkltrace(LOG_A, "--only", "zzz", "--format", format_name)
    assert (done.returncode, "--only zzz left out 545 calls" in done.stdout) == (0, True)


def test_the_reference_rate_of_many_ranks_is_the_best_shape_of_them_all():
    """2 GFLOP in 20 ms. The 250 ranks would each have their larger, slower product among the costliest."""
    products = gemm(2000, time="400.00ms"), gemm(1000, time="20.00ms")
    log = "".join(f"[{rank}] {product}" for rank in range(250) for product in products)
    assert "40% of 100 GFLOP/s, the best matrix product" in page_of(ingest(log))
