"""Name the frames of a Python stack, and tell the user's own code from what it calls."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from types import FunctionType

from mkltrace.patterns import regex
from mkltrace.tracer.frames import Frame, PathNamer, installed_name, readable
from mkltrace.tracer.pickled import PICKLED_FILE, Scripts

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
        self._scripts = Scripts(map(os.path.abspath, scripts))
        self._paths = paths
        self._name_file = cache(self._find_file_name)

    def of(self, raw_frames: Iterable[tuple[str, int, str]]) -> list[Frame]:
        """From the file, line and function of each, the innermost first."""
        frames: list[Frame] = []
        for file, line, function in raw_frames:
            if file == PICKLED_FILE:
                file = _cell_that_defines(function, line) or self._scripts.file_of(function, line)
            name, is_own = self._name_file(file)
            if is_own and function == "<module>":
                self._scripts.paths.add(os.path.abspath(file))
            starts_a_worker = file == "<string>" and frames and _is_part_of_a_worker(frames[-1])
            short_function = readable(function.rpartition("<locals>.")[2])
            frames.append(Frame(short_function, f"{name}:{line}", is_own and not starts_a_worker, file, line))
        return frames

    def _find_file_name(self, file: str) -> tuple[str, bool]:
        """Also whether it is the user's own."""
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
    """Such as .venv/bin/pytest."""
    folder = os.path.dirname(file)
    return os.path.basename(folder) == "bin" and os.path.exists(os.path.join(folder, "python3"))


def _cell_that_defines(function: str, line: int) -> str | None:
    """For a function that this kernel has sent to a worker. Of a cell that was run again, the latest text counts."""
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
