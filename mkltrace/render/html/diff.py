"""The page of `mkltrace diff`: what the gate says, what the time did, and every shape that changed."""

from collections.abc import Iterator

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.times.timing import Timing
from mkltrace.model.diagnostics import Severity
from mkltrace.render.html.charts import comparisons
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.page import Page, key_figures, paragraphs, tone_of, with_filter_help
from mkltrace.reports.diff.notes import lines_of
from mkltrace.reports.diff.report import DEFAULT_DIFF_ROWS, DiffReport, SeriesReport
from mkltrace.reports.diff.times import answer
from mkltrace.reports.listings.runs import gate_listings, time_listings
from mkltrace.units import duration, plural, work

_NO_TIMES = "Times are not compared, as a run has none."


def render_diff(report: DiffReport | SeriesReport) -> Iterator[str]:
    yield _series_page(report) if isinstance(report, SeriesReport) else _page_of_two(report)


def _page_of_two(report: DiffReport) -> str:
    page = _page_with(report.limit)
    notes = lines_of(each for each in report.diagnostics if each.severity is Severity.NOTE)
    changes = [page.table(listing) for listing in gate_listings(report)]
    gate = _gate_card(report.verdict(), _first_change(report), report.comparison.gate)
    time = _time_card([answer(report.timing, 1, name="New")] if report.timing else [], list(report.differences()))
    sections = {
        "Answer": [
            *paragraphs(lines_of(report.comparison.blind_spots), "alert"),
            tag("div", [gate, time], class_="answers"),
            key_figures(_figures(report)),
        ],
        "Changes": [*with_filter_help(changes), *paragraphs(report.how_to_accept())],
        "Times": _times(page, report.timing, report.limit, labels=["Base", "New"]),
        "Notes": paragraphs(notes, "muted"),
    }
    return page.markup(report.title, [], sections)


def _series_page(series: SeriesReport) -> str:
    page = _page_with(series.limit)
    labels = [f"Run {number}: {label}" for number, label in enumerate(series.labels, 1)]
    changes = [listing for number, each in enumerate(series.reports, 2) for listing in gate_listings(each, number)]
    later = {f"Run {index + 1}": (index, report) for index, report in enumerate(series.reports, 1)}
    verdicts = [f"{name}: {report.verdict()}." for name, (_, report) in later.items()]
    differences = [f"{name}: {line}" for name, (_, report) in later.items() for line in report.differences()]
    answers = [answer(series.timing, index, name) for name, (index, _) in later.items() if series.timing]
    cards = [_gate_card(series.verdict(), verdicts, series.comparisons[0].gate), _time_card(answers, differences)]
    sections = {
        "Answer": [tag("div", cards, class_="answers")],
        "Times": _times(page, series.timing, series.limit, labels),
        "Changes": with_filter_help(list(map(page.table, changes))),
        "Notes": paragraphs(series.notes(), "muted"),
    }
    return page.markup(f"{plural(len(later), 'run')} against run 1", labels, sections)


def _page_with(limit: int | None) -> Page:
    return Page("diff", DEFAULT_DIFF_ROWS if limit is None else limit)


def _gate_card(verdict: str, details: list[str], gate: Gate) -> Html:
    scope = "It also checks the time of each routine." if gate.checks_time else "It does not look at times."
    content = [tag("h3", "What the gate says"), _statement(verdict), *paragraphs(details)]
    content.append(tag("p", scope, class_="muted"))
    return tag("article", content, id="gate", class_="card")


def _time_card(answers: list[str], differences: list[str]) -> Html:
    content = [tag("h3", "What the time did"), *map(_statement, answers or [_NO_TIMES]), *paragraphs(differences)]
    return tag("article", content, id="time", class_="card")


def _statement(text: str) -> Html:
    return tag("p", text, class_=f"statement {tone_of(text)}".strip())


def _times(page: Page, timing: Timing | None, limit: int | None, labels: list[str]) -> list[Html]:
    if not timing:
        return []
    by_routine = comparisons.changes_by_routine if len(timing.runs) == 2 else comparisons.speed_ups_by_routine
    charts = page.charts([comparisons.whole_runs(timing, labels), by_routine(timing)])
    return [*charts, *map(page.table, time_listings(timing, limit))]


def _first_change(report: DiffReport) -> list[str]:
    if not report.edits:
        return []
    edit, *others = report.edits
    before, after = sum(each.base.calls for each in edit.changes), sum(each.new.calls for each in edit.changes)
    counts = "" if before == after else f", from {before:,} to {plural(after, 'call')}"
    return [f"{'The first change' if others else 'The change'}: {report.describe(edit)}{counts}."]


def _figures(report: DiffReport) -> dict[str, str]:
    before, after = report.comparison.base.fastest, report.comparison.new.fastest
    figures = {"Calls": f"{before.calls:,} → {after.calls:,}"}
    if report.timing:
        has_ranks = any(run.ranks > 1 for run in report.timing.runs)
        label = "Time in kernels, mean of a rank" if has_ranks else "Time in kernels"
        figures[label] = " → ".join(duration(run.kernel_ns) for run in report.timing.runs)
    if before.flops and after.flops:
        figures["Known work"] = f"{work(before.flops)} → {work(after.flops)}"
    return figures
