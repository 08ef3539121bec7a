"""Name the frames of a Python stack, and tell the user's own code from what it calls."""

import ast
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

from mkltrace.model.stacks import has_a_file
from mkltrace.patterns import regex

OUTSIDE = ".../"  # stands for the folders of a file outside the project

_INSTALLED = regex(
    r".* / (?: site | dist ) -packages / (?P<rest> .* )  # .venv/lib/python3.12/site-packages/numpy/x.py"
)
_STANDARD_LIBRARY = regex(r".* / lib (?: 64 )? / python3 \. \d+ t? / (?P<rest> .* )  # /usr/lib/python3.12/runpy.py")


class Frame(NamedTuple):
    function: str | None
    site: str
    is_own: bool  # the user's own code, and known to the line
    file: str = ""  # where its source is to be looked for
    line: int = 0

    @property
    def label(self) -> str:
        return f"{self.function} ({self.site})" if self.function else self.site


def site_frame(frames: Sequence[Frame]) -> Frame:
    """Return the innermost of the best frames: the user's own, and of those the ones with a file.

    The list starts with the innermost.
    """
    return max(frames, key=lambda frame: (frame.is_own, has_a_file(frame.site)))


def installed_name(path: str) -> str | None:
    """Return the part of an installed file's path that is the same on every machine."""
    installed = _INSTALLED.fullmatch(path) or _STANDARD_LIBRARY.fullmatch(path)
    return installed["rest"] if installed else None


class Project(NamedTuple):
    """Where the user's own code is."""

    root: Path | None = None  # at which its paths start; the working folder by default
    installed_package: str | None = None  # that counts as own all the same, as when its tests are run


WORKING_FOLDER = Project()


class PathNamer:
    """Paths are relative to the working folder if they are in it, or in the same checkout.

    Any other loses its folders, which may name a user or a client, and which differ between machines.
    """

    def __init__(self, folder: Path | None = None) -> None:
        try:
            self._folder = folder or Path.cwd()
        except OSError:  # it was removed
            self._folder = Path(os.devnull)
        checkouts = (each for each in (self._folder, *self._folder.parents) if os.path.exists(each / ".git"))
        self._root = next(checkouts, self._folder)
        self._namesakes: defaultdict[str, list[str]] = defaultdict(list)

    def name_of(self, path: str) -> str:
        if not os.path.isabs(path):
            return readable(os.path.normpath(path))
        for spelling in os.path.normpath(path), os.path.realpath(path):
            if Path(spelling).is_relative_to(self._root) and self._root.parent != self._root:
                return readable(os.path.relpath(spelling, self._folder))
        return readable(self._outside_name(Path(os.path.normpath(path))))

    def _outside_name(self, path: Path) -> str:
        """Return .../solver/linear.py for a file of the package `solver`. A second of that name gets a number."""
        packages = takewhile(lambda folder: os.path.exists(folder / "__init__.py"), path.parents)
        name = "/".join([*reversed([folder.name for folder in packages]), path.name])
        namesakes, real_path = self._namesakes[name], os.path.realpath(path)
        if real_path not in namesakes:
            namesakes.append(real_path)
        number = namesakes.index(real_path) + 1
        return f"{OUTSIDE}{name}" if number == 1 else f"{OUTSIDE}{number}/{name}"


def readable(name: str) -> str:
    """Return the name with the bytes that are no UTF-8 spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


_OUR_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_GENERATED = ("<frozen ", "<__array_function__", "<decorator-gen", "<makefun", "<attrs generated")
_CELL = regex(
    r"""
      <ipython-input- (?P<number> \d+ ) - \w+ >            # in IPython
    | .* / (?: ipykernel | xpython ) _ \d+ / (?P<hash> \d+ ) \.py  # in Jupyter, by a hash of the cell's text
    """
)


class PythonFrames:
    def __init__(self, paths: PathNamer, scripts: Iterable[str], own_package: str | None) -> None:
        self._own_package = own_package
        self._scripts = _Scripts(map(os.path.abspath, scripts))
        self._paths = paths
        self._name_file = cache(self._find_file_name)

    def of(self, raw_frames: Iterable[tuple[str, int, str]]) -> list[Frame]:
        """Return the frames that have these files, lines and functions. The innermost comes first."""
        frames: list[Frame] = []
        for file, line, function in raw_frames:
            if file == _PICKLED_FILE:
                file = _cell_that_defines(function, line) or self._scripts.file_of(function, line)
            name, is_own = self._name_file(file)
            if is_own and function == "<module>":
                self._scripts.paths.add(os.path.abspath(file))
            starts_a_worker = file == "<string>" and frames and _is_part_of_a_worker(frames[-1])
            short_function = readable(function.rpartition("<locals>.")[2])
            frames.append(Frame(short_function, f"{name}:{line}", is_own and not starts_a_worker, file, line))
        return frames

    def _find_file_name(self, file: str) -> tuple[str, bool]:
        """Return the name to show, and whether the file is the user's own."""
        if cell := _CELL.fullmatch(file):
            number = cell["number"] or _cell_number_in_this_kernel(file)
            return f"In[{number}]" if number else f"cell {cell['hash']}", True
        if file.startswith("<"):
            return readable(file), not file.startswith(_GENERATED)
        if name := installed_name(file):
            return readable(name), name.partition("/")[0] == self._own_package
        if file.startswith(_OUR_PACKAGE):
            return f"mkltrace/{file.removeprefix(_OUR_PACKAGE)}", False
        if _is_installed_command(file):
            return readable(os.path.basename(file)), False
        return self._paths.name_of(file), True


def _is_part_of_a_worker(frame: Frame) -> bool:
    """multiprocessing and pytest-xdist start their workers from a string, which is not the user's `python -c`."""
    return not frame.is_own and frame.site.startswith(("multiprocessing/", "execnet/", "xdist/", "<string>"))


def _is_installed_command(file: str) -> bool:
    """Return whether it is a script such as .venv/bin/pytest."""
    folder = os.path.dirname(file)
    return os.path.basename(folder) == "bin" and os.path.exists(os.path.join(folder, "python3"))


def _cell_that_defines(function: str, line: int) -> str | None:
    """Return the cell of a function that this kernel has sent to a worker."""
    defined = vars(sys.modules["__main__"]).get(function)
    if not (isinstance(defined, FunctionType) and _CELL.fullmatch(defined.__code__.co_filename)):
        return None
    has_the_line = any(number == line for _, _, number in defined.__code__.co_lines())
    return defined.__code__.co_filename if has_the_line else None


def _cell_number_in_this_kernel(file: str) -> int | None:
    """Only the kernel knows it, so only `capture` can tell."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    number: int | None = getattr(getattr(shell, "compile", None), "_filename_map", {}).get(file)
    return number


_PICKLED_FILE = "<dynamic-code>"

_NAMELESS = {
    ast.Lambda: "<lambda>",
    ast.GeneratorExp: "<genexpr>",
    ast.ListComp: "<listcomp>",
    ast.SetComp: "<setcomp>",
    ast.DictComp: "<dictcomp>",
}


class _Scripts:
    """The main scripts, whose functions joblib sends to its workers with their lines but without their file."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = set(paths)
        self._functions_in = cache(_functions_in)

    def file_of(self, function: str, line: int) -> str:
        """Return the script that has a function of that name around that line, if exactly one does."""
        name = function.rpartition(".")[2]
        files = [path for path in self.paths if any(line in lines for lines in self._functions_in(path).get(name, []))]
        return files[0] if len(files) == 1 else _PICKLED_FILE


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
