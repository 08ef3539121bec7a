"""Findings as markup, for a page and for a notebook."""

from mkltrace.analysis.sites import Site
from mkltrace.analysis.stats import Stats
from mkltrace.render.html.markup import Html, tag
from mkltrace.reports.advice import Advice
from mkltrace.reports.columns import describe_site, short_source
from mkltrace.reports.top_findings import describe_stake


def finding_list(findings: list[Advice], stats: Stats, has_cards: bool) -> Html:
    """Return the findings in short. With `has_cards`, each leads to its card on the page."""
    items = []
    for number, finding in enumerate(findings, 1):
        title = f"{finding.name}: {finding.rule}"
        subject = tag("a", title, href=f"#finding-{number}") if has_cards else tag("b", title)
        items.append(tag("li", [subject, " ", tag("b", describe_stake(finding, stats)), *finding_paragraphs(finding)]))
    return tag("ol", items) if items else Html()


def finding_paragraphs(finding: Advice) -> list[Html]:
    """Return what was seen, where, and the cure."""
    evidence = tag("p", with_code(finding.evidence), class_="muted")
    return [evidence, *map(_site, finding.sites), tag("p", with_code(finding.remedy))]


def with_code(text: str) -> list[str]:
    """Split a sentence into text and code elements. It has the code between backticks."""
    return [tag("code", part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def _site(site: Site) -> Html:
    content = [f"At {describe_site(site)} "]
    if text := short_source(site.source_text):
        content.append(tag("code", text))
    return tag("p", content, class_="muted")
