"""For a pull request or a CI summary."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from mkltrace.patterns import regex
from mkltrace.render.cells import alignment_of, format_cell
from mkltrace.reports.document import Cell, Column, Document, ShellCommand, Table
from mkltrace.text import printable

_MARKUP = regex(
    r"""
      [\\`*\[\]<|~$&\#@]
    | (?<! - ) >                             # but not in an arrow
    | (?<! [^\W_] ) _ | _ (?! [^\W_] )       # but not inside a word
    | : (?= // ) | (?<= www ) \.             # a link
    | ^ [-+=] | (?<= ^\d ) [.)] (?= [ ] )    # a list
    """
)


def render_markdown(document: Document, before_tables: Sequence[str] = ()) -> Iterator[str]:
    """`before_tables` are blocks of Markdown."""
    first, *rest = document.headline
    blocks = [f"**{escape(first)}**", *map(_note, rest), *before_tables]
    for table in document.tables:
        if table.title:
            blocks.append(f"### {escape(table.title)}")
        blocks.append(_table(table))
        blocks += map(escape, table.notes)
    blocks += map(_note, document.notes)
    yield "\n\n".join(blocks) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(lambda markup: "&lt;" if markup[0] == "<" else f"\\{markup[0]}", printable(text))


def with_code(text: str) -> str:
    """Escape a sentence that has code between backticks."""
    *closed, last = printable(text).split("`")
    if len(closed) % 2 or "" in closed[1:]:  # a name from a log has a backtick, and might end the code early
        return escape(text)
    return "`".join(part if index % 2 else escape(part) for index, part in enumerate([*closed, last]))


def _note(note: str) -> str:
    return f"    {printable(note)}" if isinstance(note, ShellCommand) else escape(note)


def _table(table: Table) -> str:
    headings = [escape(column.heading) for column in table.columns]
    rows = [list(map(_cell, row, table.columns)) for row in table.all_rows]
    alignments = list(map(alignment_of, table.columns))
    return tabulate(rows, headings, tablefmt="pipe", colalign=alignments, disable_numparse=True)


def _cell(value: Cell, column: Column) -> str:
    text = format_cell(value, column)
    if not isinstance(value, str):
        return text
    unindented = text.lstrip(" ")
    indent = len(text) - len(unindented)  # of a row in the tree
    return "&nbsp;&nbsp;" * indent + escape(unindented)
