"""In real headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import LOG_A, LOG_B, LOGS, dot, mkltrace, need

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def show(browser, tmp_path):
    troubles = []
    page = browser.new_page()
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda trouble: troubles.append(trouble))
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def show(command, *arguments):
        mkltrace(command, "-o", tmp_path / "page.html", *arguments)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    page.close()
    assert troubles == []
    assert all(url.startswith("file:") for url in requests)


def test_tables_sort_and_filter(show):
    card = show("report", LOG_A).locator(".card", has_text="BLAS / LAPACK by name")
    names = card.locator("tbody tr:visible td:first-child")
    card.get_by_role("button", name="Calls").click()
    assert names.all_inner_texts()[:3] == ["DDOT", "SGEMM", "DPOTRS"]
    card.get_by_role("button", name="Routine").click()
    card.get_by_role("button", name="Routine").click()
    card.get_by_role("searchbox").fill("gemm")
    assert names.all_inner_texts() == ["SGEMM", "DGEMM"]


def test_charts_have_tooltips_and_the_page_fits_a_phone(show):
    page = show("report", LOG_A, LOGS / "mkl2025-scalapack-impi-tagged.log")
    assert page.locator("figure h3").all_inner_texts() == [
        "Time by family, routine and shape",
        "GEMM sizes by calls",
        "GEMM sizes by time",
        "Speed against problem size",
        "Durations of the top routines",
        "Time per rank",
    ]
    assert page.locator("svg text", has_text="timer floor").count() == 1
    page.locator("figure", has_text="Time per rank").locator("rect").nth(2).hover()
    assert page.locator("#tip").inner_text().startswith("rank 2: ")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_run_has_its_memory_drawn_and_charts_without_data_are_left_out(show):
    page = show("run", "--", "sh", "-c", f"printf '{dot()}'; sleep 0.3")
    assert page.locator("figure h3").all_inner_texts()[1:] == ["Durations of the top routines", "Memory over time"]


def test_markup_in_names_stays_text(show, write):
    gpu = "MKL_VERBOSE oneapi::mkl::blas::axpy[<b>](0x1) 1.00ms GPU0\n"
    page = show(
        "report", write(f"{MARKUP}.log", f"MKLTRACE_BEGIN {MARKUP}\n{dot()}{gpu}MKLTRACE_END\n"), "--view", "tree"
    )
    assert page.locator("main img, main b").count() == 0
    assert MARKUP in page.locator("h1").inner_text()
    assert page.locator("td").all_inner_texts()[0] == f"[{MARKUP}]"
    assert page.locator("td", has_text="axpy[<b>]").count() == 1


def test_a_diff_gives_its_verdict(show):
    page = show("diff", LOG_A, LOG_B)
    assert page.locator("h1").inner_text() == "FAILED: 3 changes in the calls"
    assert [table.locator("tr").count() for table in page.locator("tbody").all()] == [1, 2, 3]  # run, times, changes
