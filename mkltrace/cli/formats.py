"""The formats in which any document can be written. Each renderer is imported when it is chosen."""

from collections.abc import Iterable
from typing import IO

from mkltrace.analysis.document import Document
from mkltrace.cli.console import screen_of

DOCUMENT_FORMATS = ("table", "markdown", "csv", "tsv")


def render(document: Document, chosen: str, output: str | None, stream: IO[str] | None = None) -> Iterable[str]:
    if chosen == "table":
        from mkltrace.render.text import render_text

        return render_text(document, screen_of(output, stream))
    if chosen == "markdown":
        from mkltrace.render.markdown import render_markdown

        return render_markdown(document)
    from mkltrace.render.delimited import render_delimited

    return render_delimited(document, "," if chosen == "csv" else "\t")
