"""Read from LAPACK's documentation which parameters are outputs or arrays, and the dimensions of those."""

import html
import re
from pathlib import Path
from typing import NamedTuple

_ROUTINE = re.compile(r'<td class="memname">[^<]*?(?:subroutine|function) (?P<name>\w+) *</td>')
_PARAMETER = re.compile(
    r"""  # <td class="paramdir">[in]</td><td class="paramname">A</td><td><pre>A is REAL array, dimension (LDA,N)
    (?: \[ (?P<direction> [\w,]+ ) \] </td><td [ ] )?
    class="paramname"> (?P<name> \w+ ) </td><td><pre [^>]* > (?P<text> .*? ) </pre>
    """,
    re.VERBOSE | re.DOTALL,
)
_DIMENSION = re.compile(r"array\W*(?:of\s+)?dimension(?:\s+at\s+least)?\s*(?=\()", re.IGNORECASE)
_CONDITION = re.compile(r"\W*(?:if|when|or)\b")  # in lower case: an "If" starts the description


class Documented(NamedTuple):
    direction: str  # "in", "out" or "in,out"; empty where it is not given
    is_array: bool
    dimensions: tuple[str, ...]  # as Python; empty unless they hold for every option


def read_documentation(folder: Path) -> dict[str, dict[str, Documented]]:
    """Return the documentation by routine and parameter, from the pages that Doxygen makes of LAPACK's sources."""
    routines: dict[str, dict[str, Documented]] = {}
    for page in sorted(folder.rglob("*_*.html")):
        text = page.read_text(errors="replace")
        names = _ROUTINE.findall(text)
        if len(names) == 1:
            found = {match["name"].lower(): _documented(match) for match in _PARAMETER.finditer(text)}
            if found:
                routines.setdefault(names[0].upper(), found)
    return routines


def _documented(parameter: re.Match[str]) -> Documented:
    text = html.unescape(parameter["text"]).strip()
    is_array = "array" in text.partition("\n")[0].lower()
    return Documented(parameter["direction"] or "", is_array, _dimensions(text) if is_array else ())


def _dimensions(text: str) -> tuple[str, ...]:
    start = _DIMENSION.search(text)
    if not start:
        return ()
    dimensions, rest = _split_brackets(text[start.end() :])
    if _CONDITION.match(rest):  # (LDA,M) if SIDE = 'L', (LDA,N) if SIDE = 'R'
        return ()
    return tuple(map(_as_python, dimensions))


def _split_brackets(text: str) -> tuple[list[str], str]:
    """Return the items in the brackets that the text starts with, and what follows those."""
    items: list[str] = []
    start, depth = 1, 0
    for index, char in enumerate(text):
        if char == "(":
            depth += 1
        elif char == ")":
            depth -= 1
        if depth == 0:
            return [*items, text[start:index]], text[index + 1 :]
        if char == "," and depth == 1:
            items.append(text[start:index])
            start = index + 1
    return [], ""


def _as_python(fortran: str) -> str:
    return "".join(fortran.lower().split()).replace("/", "//")
