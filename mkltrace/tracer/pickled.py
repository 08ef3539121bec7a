"""Find the file of a function that joblib has sent to a worker, for which cloudpickle keeps the lines but no file."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PICKLED_FILE = "<dynamic-code>"

_NAMELESS = {
    ast.Lambda: "<lambda>",
    ast.GeneratorExp: "<genexpr>",
    ast.ListComp: "<listcomp>",
    ast.SetComp: "<setcomp>",
    ast.DictComp: "<dictcomp>",
}


class Scripts:
    """Only the functions of a main script are sent so."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = set(paths)
        self._functions_in = cache(_functions_in)

    def file_of(self, function: str, line: int) -> str:
        """The one that has a function of that name around that line. If none or several do, it stays unknown."""
        name = function.rpartition(".")[2]
        files = [path for path in self.paths if any(line in lines for lines in self._functions_in(path).get(name, []))]
        return files[0] if len(files) == 1 else PICKLED_FILE


def _functions_in(path: str) -> dict[str, list[range]]:
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    lines_by_name: dict[str, list[range]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            lines_by_name.setdefault(node.name, []).append(_lines_of(node))
        elif isinstance(node, ast.expr) and type(node) in _NAMELESS:
            lines_by_name.setdefault(_NAMELESS[type(node)], []).append(_lines_of(node))
    return lines_by_name


def _lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
