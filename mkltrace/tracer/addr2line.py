"""Ask binutils' addr2line for the source lines of addresses. It stays open, as it is slow to start."""

import os
import subprocess
from contextlib import suppress
from typing import NamedTuple

from mkltrace.patterns import regex

_PLACE = regex(r"(?P<file> .+ ) : (?P<line> [1-9]\d* ) (?: [ ] \(discriminator [ ] \d+\) )?  # /src/fem.f90:12")


class SourcePlace(NamedTuple):
    function: str
    file: str
    line: int


class Addr2line:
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
        """Where functions were inlined there are several, the innermost first. Empty where there are no lines."""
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
