"""Pages to test, and what a reader does with one."""

import re
from functools import cache

from mkltrace.render.html.report import render_report
from mkltrace.reports.report import Report
from mkltrace.reports.tables import TableOptions
from mkltrace.reports.views import DEFAULT_VIEWS
from tests.support import LOGS, gemm, ingest, line, unpacked

WORKLOAD = LOGS / "mkl2025-numpy-scipy-sklearn.log.zst"
_CELLS = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
_LINKS = "marks => marks.map(mark => [mark.getAttribute('aria-label'), mark.getAttribute('href')])"
_BACK = "() => new Promise((done) => { addEventListener('popstate', () => done(), { once: true }); history.back(); })"
# A click on each link, and the table's total that it leads to. In one go, as there are many.
_FOLLOW = """links => links.map(link => {
    const anchor = Object.assign(document.body.appendChild(document.createElement("a")), { href: link });
    anchor.click();
    anchor.remove();
    return document.activeElement.querySelector("[role=status]").textContent;
})"""


def cost_in(text):
    """The calls and the time that a tip or the status of a table ends with."""
    last_part = text.splitlines()[0].rpartition(": ")[2]
    return re.search(r"([\d,]+) calls?, ([\d.,]+ [num]?s)", last_part).groups()


def page_of(profile, views=DEFAULT_VIEWS, wall_ns=None, **options):
    return "".join(render_report(Report(profile, views, TableOptions(**options), wall_ns)))


@cache
def workload_page():
    return page_of(ingest(unpacked(WORKLOAD)))


def job_of(rank_count, slow_rank):
    """Each rank takes 20 ms in DGEMM and 10 ms in DPOTRF, but the slow one factors five times."""
    factorization = line("DPOTRF(U,600,@,600,0)", "10.00ms")
    lines = []
    for rank in range(rank_count):
        lines += [
            f"[{rank}] {gemm(500, time='20.00ms')}",
            f"[{rank}] {factorization}" * (5 if rank == slow_rank else 1),
        ]
    return "".join(lines)


class Tab:
    def __init__(self, page):
        self.page = page

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def rows(self, table):
        return self.page.locator(f"#{table} tbody tr").evaluate_all(_CELLS)

    def column(self, table, heading):
        index = self.texts(f"#{table} th").index(heading)
        return [row[index] for row in self.rows(table)]

    def box(self, table):
        return self.page.locator(f"#{table} input")

    def filter(self, table, text):
        self.box(table).fill(text)
        return self.status(table)

    def status(self, table):
        return self.page.locator(f"#{table} [role=status]").text_content()

    def press(self, table, button):
        self.page.locator(f"#{table}").get_by_role("button", name=button).first.click()

    def mark(self, chart, tip):
        return self.page.locator(f"#{chart} .mark[aria-label^='{tip}']").first

    def marks(self, chart):
        """The tip and the link of each."""
        return self.page.locator(f"#{chart} .mark").evaluate_all(_LINKS)

    def go_back(self):
        """Go back within the page. Playwright's own way at times misses that Firefox has done so."""
        self.page.evaluate(_BACK)

    def focused(self):
        return self.page.locator(":focus")

    def statuses_after(self, links):
        return self.page.evaluate(_FOLLOW, links)
