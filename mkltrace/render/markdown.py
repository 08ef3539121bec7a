"""For a pull request or a CI summary."""

import re
from collections.abc import Iterator

from mkltrace.analysis.document import Document, Table
from mkltrace.render.cells import format_cell, is_numeric
from mkltrace.units import printable

# An underscore inside a word, and the > of an arrow, mean nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<|~$&#@]|(?<!-)>|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")


def escape(text: str) -> str:
    return _MARKUP.sub(lambda found: "&lt;" if found[0] == "<" else f"\\{found[0]}", printable(text))


def render_markdown(document: Document) -> Iterator[str]:
    first, *rest = document.headline
    blocks = [f"**{escape(first)}**", *map(escape, rest)]
    for table in document.tables:
        blocks += [f"### {escape(table.title)}"] * bool(table.title) + [_table(table), *map(escape, table.notes)]
    yield "\n\n".join([*blocks, *map(_note, document.notes)]) + "\n"


def _note(text: str) -> str:
    """A command to copy starts with two spaces; two more make it a code block."""
    return f"  {printable(text)}" if text.startswith("  ") else escape(text)


def _table(table: Table) -> str:
    rows = [[escape(column.heading) for column in table.columns]]
    rows.append(["---:" if is_numeric(column) else ":---" for column in table.columns])
    for row in (*table.rows, *table.footer):
        texts = zip(row, map(format_cell, row, table.columns))
        rows.append([_indented(text) if isinstance(value, str) else text for value, text in texts])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _indented(text: str) -> str:
    bare = text.lstrip(" ")
    return "&nbsp;" * 2 * (len(text) - len(bare)) + escape(bare)
