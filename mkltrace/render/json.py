"""The JSON of each command. docs/formats.md describes it, and `storage` has what is read back."""

from collections.abc import Iterator
from typing import Any

from mkltrace.analysis.sites import Site
from mkltrace.render.diff_json import render_diff as render_diff
from mkltrace.reports.advice import Advice, AdviceReport
from mkltrace.reports.report import Report
from mkltrace.storage import SCHEMA
from mkltrace.storage.layout import json_text
from mkltrace.storage.save import profile_json


def render_report(report: Report) -> Iterator[str]:
    return profile_json(report.profile)


def render_advice(report: AdviceReport) -> Iterator[str]:
    findings = [_finding_row(finding) for finding in report.findings]
    head = {"schema": SCHEMA, "kind": "advise", "complete": report.profile.complete}
    return json_text({**head, "findings": findings, "notes": report.notes})


def _finding_row(finding: Advice) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "name": finding.name,
        "time_ns": finding.time_ns,
        "share_percent": finding.share_percent,
        "evidence": finding.evidence,
        "advice": finding.remedy,
        "gain": finding.gain,
        "saved_ns": finding.saved_ns,
        "saved_percent": finding.saved_percent,
        "sites": [_site_row(site) for site in finding.sites],
    }


def _site_row(site: Site) -> dict[str, Any]:
    return {
        "site": site.name,
        "function": site.function,
        "source_text": site.source_text,
        "calls": site.calls,
        "time_ns": site.time_ns,
    }
