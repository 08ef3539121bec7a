"""The first screen of a report, and its findings."""

from collections.abc import Sequence

from mkltrace.analysis.sites import Site
from mkltrace.analysis.stats import Stats
from mkltrace.render.html.links import exactly, link_to
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.page import key_figures, paragraphs
from mkltrace.reports import lead
from mkltrace.reports.advice import Advice
from mkltrace.reports.columns import describe_share, describe_site, short_source
from mkltrace.reports.listings.ranks import RankLoads
from mkltrace.units import duration, plural, three_digits, work

_TOP_FINDINGS = 3
_UNTIMED = "No call has a time, so none costs most. The charts count calls, and the tables are ordered by work."
_EMPTY = "The filters left no calls."
_NO_FAILURES = "No call failed. Without times, nothing else can be found."
_NO_FINDINGS = "Nothing in these calls matches a known problem."


def first_screen(stats: Stats, findings: Sequence[Advice], ranks: RankLoads) -> list[Html]:
    cards = [_answer_card(answer) for answer in lead.cards(stats)]
    content = [
        tag("div", cards, class_="answers")
        if cards
        else tag("p", _UNTIMED if stats.total.calls else _EMPTY, class_="card")
    ]
    content += paragraphs([lead.about_time_outside(stats) or ""], "card")
    if ranks.can_be_compared:
        content.append(tag("p", [ranks.describe_slowest(), " ", _link_to_ranks()], class_="card"))
    return [*content, _top_findings(findings, stats), key_figures(_figures(stats))]


def finding_cards(findings: Sequence[Advice], stats: Stats) -> list[Html]:
    return [_finding_card(number, finding, stats) for number, finding in enumerate(findings, 1)]


def _link_to_ranks() -> Html:
    return tag("a", "See the ranks.", href="#ranks-chart", class_="needs-script")


def _link_to_rows(answer: lead.Card) -> str:
    if answer.subject is lead.Subject.SITE:
        return link_to("paths", exactly("site", answer.name))
    if answer.subject is lead.Subject.SHAPE:
        return link_to("args", exactly("routine", answer.name), exactly("args", answer.detail))
    return link_to("args", exactly("routine", answer.name))


def _answer_card(answer: lead.Card) -> Html:
    content = [
        tag("h3", f"Costliest {answer.subject.value}"),
        tag(
            "p", [tag("a", answer.name, href=_link_to_rows(answer)), " ", tag("code", answer.detail)], class_="subject"
        ),
        *paragraphs(answer.sentences),
    ]
    return tag("article", content, class_="card")


def _top_findings(findings: Sequence[Advice], stats: Stats) -> Html:
    items = []
    for number, finding in enumerate(findings[:_TOP_FINDINGS], 1):
        subject = tag("a", f"{finding.name}: {finding.rule}", href=f"#finding-{number}")
        items.append(
            tag(
                "li",
                [subject, " ", tag("b", _stake(finding, stats)), tag("p", _with_code(finding.remedy), class_="muted")],
            )
        )
    content = [
        tag("h3", "Top findings"),
        tag("ol", items) if items else tag("p", _NO_FINDINGS if stats.total.timed else _NO_FAILURES),
    ]
    if others := findings[_TOP_FINDINGS:]:
        content.append(tag("a", plural(len(others), "more finding"), href=f"#finding-{_TOP_FINDINGS + 1}"))
    return tag("article", content, class_="card top-findings")


def _figures(stats: Stats) -> dict[str, str]:
    total = stats.total
    figures = {"Calls": f"{total.calls:,}", "Routines": f"{sum(map(len, stats.sections.values())):,}"}
    if total.timed:
        figures["Time in calls"] = duration(total.time_ns)
    if stats.wall_ns:
        figures["Wall time of all ranks" if stats.imbalance else "Wall time"] = duration(stats.wall_ns)
    if total.flops:
        figures["Known work"] = work(total.flops)
    rate = stats.rates.gflops(total)
    if rate and rate.is_representative:
        figures["GFLOP/s, where known"] = f"{'~' if rate.is_nominal else ''}{three_digits(rate.per_ns)}"
    return figures


def _finding_card(number: int, finding: Advice, stats: Stats) -> Html:
    content = [
        tag("h3", [f"{number}. {finding.name} ", tag("code", finding.rule), tag("span", _stake(finding, stats))]),
        tag("p", finding.evidence, class_="muted"),
        *map(_site, finding.sites),
        tag("p", _with_code(finding.remedy)),
    ]
    if finding.rule == "rank-imbalance":
        content.append(_link_to_ranks())
    elif finding.tallies:
        content.append(tag("a", "Show its shapes", href=link_to("args", f"finding={number}"), class_="needs-script"))
    return tag("article", content, id=f"finding-{number}", class_="card finding")


def _stake(finding: Advice, stats: Stats) -> str:
    if finding.time_ns > stats.whole_ns:  # ranks that wait for another do so outside their calls
        return f"At stake: {duration(finding.time_ns)}{', summed over the ranks' if stats.imbalance else ''}"
    return f"At stake: {describe_share(finding.time_ns, stats)}" if finding.time_ns else ""


def _with_code(text: str) -> list[str]:
    """A remedy has its options between backticks."""
    return [tag("code", part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def _site(site: Site) -> Html:
    content = [f"At {describe_site(site)} "]
    if text := short_source(site.source_text):
        content.append(tag("code", text))
    return tag("p", content, class_="muted")
