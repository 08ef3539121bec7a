"""Name the frames of a native stack: by source line where the module has them, else by function and offset."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import dropwhile
from typing import NamedTuple

from mkltrace.model.stacks import GENERATED_CODE
from mkltrace.patterns import regex
from mkltrace.routines.table import signature_of
from mkltrace.tracer.elf import ElfFile
from mkltrace.tracer.frames import Frame, PathNamer, installed_name, readable

_SYSTEM_FOLDERS = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
_LIBRARY_HEADER = regex(r"/usr/include/ | /include/c\+\+/ | /Eigen/src/ | /armadillo_bits/")
_STARTS_THREADS = regex(r"(?: libc | libpthread | ld-linux [\w-]* ) \.so")
_RUNTIME = regex(
    r"""  # calls the program back, and never a routine. A wheel adds a hash to the name: libgomp-a34b3233.so.1
    (?: lib (?: c | pthread | gomp | omp | iomp5 | nvomp | tbb (?: _debug )? | stdc\+\+ | c\+\+ ) | ld-linux )
    (?: - [\w.-]* )? \.so
    """
)
_INTRINSICS = regex(r"lib (?: m | mvec | gcc_s | gfortran | quadmath | imf | svml | intlc | ifcore \w* ) [.-]")
_UNKNOWN_OFFSET = -1  # of the module that has jumped to the routine, and so has no frame for it
_PART_OF_MKL = regex(
    r"libmkl_ (?! scalapack | cdft ) | mkl_ | MKL_ | Dfti | dfti_ | vsl | v[sdi]Rng | cblas_ | LAPACKE_"
)
_COMPILER_ENDING = regex(
    r"(?: [ ] \[clone [ ] [^]]* \] | \. (?: _omp_fn | constprop | isra | part | cold ) (?: \.\d+ )? )+ $"
)
_MODULE_PROCEDURE = regex(r"__ (?P<module> \w+ ) _MOD_ (?P<name> \w+ )  # of gfortran")
_FORTRAN_FILE = regex(r"(?i) \. (?: f | for | f\d\d ) $")
_PLACE = regex(r"(?P<file> .+ ) : (?P<line> [1-9]\d* ) (?: [ ] \(discriminator [ ] \d+\) )?  # /src/fem.f90:12")


class SourcePlace(NamedTuple):
    function: str
    file: str
    line: int


class Module(NamedTuple):
    path: str  # empty for code that is in no file
    modified_ns: int  # when it was loaded

    @property
    def is_unchanged(self) -> bool:
        """If it has been rebuilt, its lines are those of other code."""
        try:
            return os.stat(self.path).st_mtime_ns == self.modified_ns
        except OSError:
            return False


class Addr2line:
    """A running addr2line, from binutils. It stays open, as it is slow to start."""

    def __init__(self, module_path: str) -> None:
        """Raises OSError if it is not installed."""
        command = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "--exe", module_path]
        environment = os.environ | {"DEBUGINFOD_URLS": "", "LC_ALL": "C"}  # it must not go to the network
        self._process = subprocess.Popen(
            command,
            bufsize=-1,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the program
        )

    def places_of(self, address: int) -> list[SourcePlace]:
        """Return the source lines of an address. Inlined functions give several, the innermost first."""
        try:
            answer = self._ask(address)
        except OSError:
            return []
        places = []
        for function, text in zip(answer[::2], answer[1::2]):
            if (place := _PLACE.fullmatch(text)) and place["file"] != "??":
                places.append(SourcePlace(function, place["file"], int(place["line"])))
        return places

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # closes its pipes and waits
            pass

    def _ask(self, address: int) -> list[str]:
        """Nothing marks the end of an answer. So a second question follows, whose answer starts with its address."""
        questions, answers = self._process.stdin, self._process.stdout
        assert questions is not None
        assert answers is not None
        questions.write(b"%x\n0\n" % address)
        questions.flush()

        lines = []
        while (line := answers.readline()) and line.rstrip(b"0\n") != b"0x":
            lines.append(os.fsdecode(line.rstrip(b"\n")))
        answers.readline()  # the function and the line of the address 0
        answers.readline()
        return lines[1:]


class NativeFrames:
    def __init__(self, paths: PathNamer) -> None:
        self._paths = paths
        self._open_file = cache(file_of)
        self._frames_at = lru_cache(maxsize=1 << 16)(self._find_frames)
        self._line_finders: dict[Module, Addr2line | None] = {}

    def of(self, addresses: Iterable[tuple[Module, int]], is_inside_mkl: bool) -> list[Frame]:
        """Return the frames at these offsets in these modules. The innermost comes first."""
        frames = [frame for module, offset in _from_the_caller(addresses) for frame in self._frames_at(module, offset)]
        while len(frames) > 1 and _starts_a_thread(frames[-1]):
            frames.pop()
        return _outside_mkl(frames) if is_inside_mkl else frames

    def of_sample(self, addresses: Iterable[tuple[Module, int, int]]) -> list[Frame]:
        """Return the frames of a sample, or none if it is inside MKL. Each address comes with its function's start.

        That stands for it where there are no lines, so that a function is one site.
        """
        places = [
            (module, offset if self._frames_at(module, offset)[0].line else start)
            for module, offset, start in addresses
        ]
        from_the_program = dropwhile(lambda place: _is_part_of_the_language(place[0]), places)
        frames = self.of(from_the_program, is_inside_mkl=False) or self._frames_at(*places[0])
        return [] if any(not frame.line and _PART_OF_MKL.match(frame.function or "") for frame in frames) else frames

    def close(self) -> None:
        for finder in filter(None, self._line_finders.values()):
            finder.close()
        self._line_finders.clear()

    def _find_frames(self, module: Module, offset: int) -> list[Frame]:
        if not module.path:
            return [Frame(None, GENERATED_CODE, is_own=False)]
        if offset == _UNKNOWN_OFFSET:
            return [Frame(None, readable(os.path.basename(module.path)), is_own=False)]
        finder = None if is_runtime(module) else self._line_finder(module)
        if finder and (places := finder.places_of(offset)):
            return [self._frame_at(place) for place in places]
        function = self._open_file(module).function_at(offset)
        site = f"{readable(os.path.basename(module.path))}+{offset:#x}"
        return [Frame(_tidy(function, file="") if function else None, site, is_own=False)]

    def _frame_at(self, place: SourcePlace) -> Frame:
        site = f"{self._paths.name_of(place.file)}:{place.line}"
        function = None if place.function == "??" else _tidy(place.function, place.file)
        return Frame(function, site, not _LIBRARY_HEADER.search(place.file), place.file, place.line)

    def after_fork(self) -> None:
        """Leave each addr2line to the process that started it."""
        self._line_finders = {}

    def _line_finder(self, module: Module) -> Addr2line | None:
        if module not in self._line_finders:
            is_installed = module.path.startswith(_SYSTEM_FOLDERS) or installed_name(module.path)
            is_worth_asking = not is_installed and self._open_file(module).may_have_lines
            try:
                self._line_finders[module] = Addr2line(module.path) if is_worth_asking else None
            except OSError:
                self._line_finders[module] = None
        return self._line_finders[module]


def _from_the_caller(addresses: Iterable[tuple[Module, int]]) -> list[tuple[Module, int]]:
    """Return the stack from its first frame of the program. After a tail call, it may start in a runtime."""
    stack = list(addresses)
    importer = [address for address in stack[:1] if address[1] == _UNKNOWN_OFFSET]
    stack = stack[len(importer) :]
    return list(dropwhile(lambda address: is_runtime(address[0]), stack)) or importer


@lru_cache(maxsize=1 << 10)
def is_runtime(module: Module) -> bool:
    return bool(_RUNTIME.match(os.path.basename(module.path)))


def _is_part_of_the_language(module: Module) -> bool:
    """The time in `exp` or in a WRITE is that of the function which asked for it."""
    return is_runtime(module) or bool(_INTRINSICS.match(os.path.basename(module.path)))


def file_of(module: Module) -> ElfFile:
    return ElfFile(module.path if module.is_unchanged else os.devnull)


def _tidy(function: str, file: str) -> str:
    """Return the function's name as its source has it."""
    function = _COMPILER_ENDING.sub("", readable(function))
    if procedure := _MODULE_PROCEDURE.fullmatch(function):
        return f"{procedure['module']}::{procedure['name']}"
    if re.match("_Z", function):
        return _demangled(function)
    return function.rstrip("_") if _FORTRAN_FILE.search(file) else function


def _demangled(name: str) -> str:
    """Return enough of a C++ name to read it: fem::assemble for _ZN3fem8assembleEv."""
    rest = re.sub("^_Z(N[rVK]*|L)?", "", name)
    names = []
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:] if name.startswith("_ZN") else ""
    return "::".join(names) or name


def _starts_a_thread(frame: Frame) -> bool:
    return frame.function == "_start" or bool(_STARTS_THREADS.match(frame.site))


def _outside_mkl(frames: list[Frame]) -> list[Frame]:
    """The stack of a line of MKL's log starts inside MKL. In a stripped program nothing tells where that ends."""
    inside = [index for index, frame in enumerate(frames) if not frame.line and _is_mkl(frame)]
    return frames[inside[-1] + 1 :] if inside else []


def _is_mkl(frame: Frame) -> bool:
    function = frame.function or ""
    is_a_routine = signature_of(function.upper().rstrip("_")) is not None
    return is_a_routine or bool(_PART_OF_MKL.match(function) or _PART_OF_MKL.match(frame.site))
