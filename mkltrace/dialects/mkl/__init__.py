"""The lines of MKL_VERBOSE."""

from typing import ClassVar

from mkltrace.dialects.base import Dialect, Sink
from mkltrace.dialects.mkl import calls
from mkltrace.dialects.mkl.lines import LineReader
from mkltrace.model.shape import Form


class Mkl(Dialect):
    keywords = (b"MKL_VERBOSE", b"MKL ", b"CNR:", b"MM:", b"M\0K\0L\0")
    text_prefix = b"MKL_VERBOSE "
    environment: ClassVar = {"MKL_VERBOSE": "1"}

    def __init__(self, sink: Sink) -> None:
        self._lines = LineReader(sink)

    def read(self, number: int, line: bytes) -> None:
        self._lines.read(number, line)

    def reached(self, number: int | None) -> None:
        self._lines.reached(number)

    interpret = staticmethod(calls.interpret)

    @staticmethod
    def form_class(name: str) -> type[Form]:
        return calls.form_class(name)
