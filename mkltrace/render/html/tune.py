"""The page of `mkltrace tune`: the answer with its command, and the candidates with their intervals."""

from collections.abc import Iterator

from mkltrace.render.html.charts.chart import BETTER, MAIN, NEUTRAL, Bar, Chart, Step, bars
from mkltrace.render.html.markup import tag
from mkltrace.render.html.page import Page, paragraphs
from mkltrace.reports.document import Listing
from mkltrace.reports.replay_answer import spanned
from mkltrace.reports.tune import TuneReport

_STEPS = [Step("the winner", BETTER), Step("the program as it is", MAIN), Step("another candidate", NEUTRAL)]


def render_tune(report: TuneReport) -> Iterator[str]:
    page = Page("tune", limit=0)
    title, *more = report.answer()
    sections = {
        "Answer": [tag("div", paragraphs(more), class_="card lead"), *paragraphs(report.warnings(), "alert")],
        "Charts": page.charts([_wall_times(report)]),
        "Tables": [page.table(Listing(table)) for table in report.tables()],
        "Notes": paragraphs(report.notes(), "muted"),
    }
    yield page.markup(title, [report.tuning.program], sections)


def _wall_times(report: TuneReport) -> Chart | None:
    all_bars = []
    for number, candidate in enumerate(report.tuning.candidates, 1):
        if timing := candidate.timing:
            colour = BETTER if candidate == report.tuning.winner else MAIN if candidate.as_is else NEUTRAL
            label = f"#{number} {report.label_of(candidate)}"
            all_bars.append(Bar(label, timing.time_ns, spanned(timing), colour, (timing.low_ns, timing.high_ns)))
    caption = "A bar is the median of the runs, and the thin line its interval."
    data = bars("Wall time", all_bars, _STEPS)
    return Chart("totals", "bars", "Candidates", caption, data, is_wide=True) if len(all_bars) > 1 else None
