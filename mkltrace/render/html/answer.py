"""The first screen of a report, and its findings."""

from collections.abc import Sequence

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.answers import Answer, Subject, about_time_outside, answers_of, describe_share
from mkltrace.analysis.listings.ranks import RankLoads
from mkltrace.analysis.sites import Site
from mkltrace.analysis.study import Study
from mkltrace.render.html.links import exactly, link_to
from mkltrace.render.html.markup import Html, tag
from mkltrace.render.html.page import key_figures, paragraphs
from mkltrace.units import duration, plural, three_digits, work

_TOP_FINDINGS = 3
_UNTIMED = "No call has a time, so none costs most. The charts count calls, and the tables are ordered by work."
_EMPTY = "The filters left no calls."
_NO_FAILURES = "No call failed. Without times, nothing else can be found."
_NO_FINDINGS = "Nothing in these calls matches a known problem."


def first_screen(study: Study, findings: Sequence[Finding], ranks: RankLoads) -> list[Html]:
    cards = [_answer_card(answer) for answer in answers_of(study)]
    content = [
        tag("div", cards, class_="answers")
        if cards
        else tag("p", _UNTIMED if study.total.calls else _EMPTY, class_="card")
    ]
    content += paragraphs([about_time_outside(study) or ""], "card")
    if ranks.can_be_compared:
        content.append(tag("p", [ranks.describe_slowest(), " ", _link_to_ranks()], class_="card"))
    return [*content, _top_findings(findings, study), key_figures(_figures(study))]


def finding_cards(findings: Sequence[Finding], study: Study) -> list[Html]:
    return [_finding_card(number, finding, study) for number, finding in enumerate(findings, 1)]


def _link_to_ranks() -> Html:
    return tag("a", "See the ranks.", href="#ranks-chart", class_="needs-script")


def _link_to_rows(answer: Answer) -> str:
    if answer.subject is Subject.SITE:
        return link_to("paths", exactly("site", answer.name))
    if answer.subject is Subject.SHAPE:
        return link_to("args", exactly("routine", answer.name), exactly("args", answer.detail))
    return link_to("args", exactly("routine", answer.name))


def _answer_card(answer: Answer) -> Html:
    content = [
        tag("h3", f"Costliest {answer.subject.value}"),
        tag(
            "p", [tag("a", answer.name, href=_link_to_rows(answer)), " ", tag("code", answer.detail)], class_="subject"
        ),
        *paragraphs([answer.cost, answer.speed, answer.caveat or ""]),
    ]
    return tag("article", content, class_="card")


def _top_findings(findings: Sequence[Finding], study: Study) -> Html:
    items = []
    for number, finding in enumerate(findings[:_TOP_FINDINGS], 1):
        subject = tag("a", f"{finding.name}: {finding.rule}", href=f"#finding-{number}")
        items.append(
            tag(
                "li",
                [subject, " ", tag("b", _stake(finding, study)), tag("p", _with_code(finding.remedy), class_="muted")],
            )
        )
    content = [
        tag("h3", "Top findings"),
        tag("ol", items) if items else tag("p", _NO_FINDINGS if study.total.timed else _NO_FAILURES),
    ]
    if others := findings[_TOP_FINDINGS:]:
        content.append(tag("a", plural(len(others), "more finding"), href=f"#finding-{_TOP_FINDINGS + 1}"))
    return tag("article", content, class_="card top-findings")


def _figures(study: Study) -> dict[str, str]:
    total = study.total
    figures = {"Calls": f"{total.calls:,}", "Routines": f"{sum(map(len, study.sections.values())):,}"}
    if total.timed:
        figures["Time in calls"] = duration(total.time_ns)
    if study.wall_ns:
        figures["Wall time of all ranks" if study.imbalance else "Wall time"] = duration(study.wall_ns)
    if total.flops:
        figures["Known work"] = work(total.flops)
    rate = study.rates.gflops(total)
    if rate and rate.is_representative:
        figures["GFLOP/s, where known"] = f"{'~' if rate.is_nominal else ''}{three_digits(rate.per_ns)}"
    return figures


def _finding_card(number: int, finding: Finding, study: Study) -> Html:
    content = [
        tag("h3", [f"{number}. {finding.name} ", tag("code", finding.rule), tag("span", _stake(finding, study))]),
        tag("p", finding.evidence, class_="muted"),
        *map(_site, finding.sites),
        tag("p", _with_code(finding.remedy)),
    ]
    if finding.rule == "rank-imbalance":
        content.append(_link_to_ranks())
    elif finding.tallies:
        content.append(tag("a", "Show its shapes", href=link_to("args", f"finding={number}"), class_="needs-script"))
    return tag("article", content, id=f"finding-{number}", class_="card finding")


def _stake(finding: Finding, study: Study) -> str:
    if finding.time_ns > study.whole_ns:  # ranks that wait for another do so outside their calls
        return f"At stake: {duration(finding.time_ns)}{', summed over the ranks' if study.imbalance else ''}"
    return f"At stake: {describe_share(finding.time_ns, study)}" if finding.time_ns else ""


def _with_code(text: str) -> list[str]:
    """A remedy has its options between backticks."""
    return [tag("code", part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def _site(site: Site) -> Html:
    content = [f"At {site.describe()} "]
    if text := site.short_text():
        content.append(tag("code", text))
    return tag("p", content, class_="muted")
