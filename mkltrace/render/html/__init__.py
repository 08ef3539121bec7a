"""One self-contained page, for a report or a diff."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from string import Template

from mkltrace import __version__
from mkltrace.analysis import remarks
from mkltrace.analysis.advice import advise
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.columns import Settings
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.document import Document
from mkltrace.analysis.study import Study
from mkltrace.analysis.views import tables_of
from mkltrace.render.html.charts import CHARTS
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.tables import table_card
from mkltrace.units import duration, three_digits, work

ROWS = 500  # of a table, unless -n says otherwise


def report_page(study: Study, settings: Settings, views: Iterable[str]) -> Iterator[str]:
    profile, total = study.profile, study.total
    rate = study.rates.gflops(total)
    figures = {
        "Calls": f"{total.calls:,}",
        "Time in calls": duration(total.time_ns) if total.timed else None,
        "Routines": f"{sum(map(len, study.sections.values())):,}",
        "Known work": total.flops and work(total.flops),
        f"GFLOP/s ({rate.covered:.0%} of time)" if rate else "": rate and three_digits(rate.per_ns),
    }
    shown = tables_of(study, settings, views)
    overview = [table for table in shown if table.view in ("summary", "failures", "creation")]
    parts = {
        "Summary": [_figures(figures), *map(table_card, overview), _notes(remarks.notes(study))],
        "Advice": list(map(_finding, advise(study))),
        "Charts": [tag("div", [figure for chart in CHARTS if (figure := chart(study))], class_="charts")]
        * bool(total.timed),
        "Tables": [table_card(table) for table in shown if table not in overview],
    }
    first, *rest = remarks.headline(study)
    label = remarks.label_of(profile)
    return _page(
        label, [first.removeprefix(f"{label}: ").removeprefix(label), *rest], parts, "" if profile.complete else "bad"
    )


def diff_page(document: Document, comparison: Comparison) -> Iterator[str]:
    before, after = comparison.base.total, comparison.new.total
    figures = {
        "Calls": f"{before.calls:,} → {after.calls:,}",
        "Time, for information": before.time_ns
        and after.time_ns
        and f"{duration(before.time_ns)} → {duration(after.time_ns)}",
        "Known work": before.flops and after.flops and f"{work(before.flops)} → {work(after.flops)}",
    }
    body = [_figures(figures), *map(table_card, document.tables), _notes(document.notes[1:])]
    status = "good" if comparison.complete and not comparison.failed else "bad"
    return _page(document.headline[0], document.headline[1:], {"Changes": body}, status)


def _page(title: str, subtitles: list[str], parts: dict[str, list[Html]], status: str) -> Iterator[str]:
    parts = {name: content for name, content in parts.items() if content}
    links = [tag("a", name, href=f"#{name.lower()}") for name in parts] if len(parts) > 1 else []
    assets = Path(__file__).parent
    yield Template((assets / "page.html").read_text(encoding="utf-8")).substitute(
        title=tag("title", f"{title} - mkltrace"),
        style=(assets / "page.css").read_text(encoding="utf-8"),
        script=(assets / "page.js").read_text(encoding="utf-8"),
        links=Html("".join(links)),
        header=tag("header", [tag("h1", title, class_=status), *(tag("p", line) for line in subtitles if line)]),
        body="\n".join(tag("section", [tag("h2", name), *content], id=name.lower()) for name, content in parts.items()),
        version=__version__,
    )


def _figures(figures: Mapping[str, object]) -> Html:
    return tag(
        "dl",
        [tag("div", [tag("dt", name), tag("dd", str(value))]) for name, value in figures.items() if value],
        class_="figures",
    )


def _notes(notes: Iterable[str]) -> Html:
    return tag(
        "div", [tag("pre", note.strip()) if note.startswith("  ") else tag("p", note) for note in notes], class_="notes"
    )


def _finding(finding: Finding) -> Html:
    stake = f"{duration(finding.time_ns)} at stake, {finding.share_percent:.1f}%" if finding.time_ns else ""
    heading = tag("h3", [tag("code", finding.rule), f" {finding.name} ", tag("span", stake)])
    gain = [tag("p", f"Measured gain: {finding.gain}", class_="muted")] if finding.gain else []
    return tag(
        "article",
        [heading, tag("p", finding.evidence, class_="muted"), tag("p", finding.advice), *gain],
        class_="card finding",
    )
