"""The records of CUBLAS_LOGINFO_DBG. They are untimed: `Time:` is a clock, not a duration."""

import re
from typing import ClassVar, NamedTuple

from mkltrace.dialects.base import Damage, Dialect, Found, Meaning, Sink
from mkltrace.model.profile import Banner
from mkltrace.model.shape import CUBLAS, Args, Context, Form, Value
from mkltrace.scanner import NONE
from mkltrace.scanner.tags import read_rank
from mkltrace.work.dense import DenseForm

_START = re.compile(rb"I! cuBLAS \(|i!(?:  |Process=)")
_HEADER = re.compile(rb"I! cuBLAS \(v([\d.]+)\) function .*?(\w+)\((.*)\) called:")
_ARGUMENT = re.compile(rb"i!  (\w+): type=[^;]*; val=(?:(-?\d{1,40})(?![\d.])|(\w+)\(-?\d+\))?")
_TRAILER = re.compile(rb"i!Process=\d+; Thread=(\d{1,20}); GPU=(\d{1,9})")
_LETTER = re.compile(r"CUBLAS_(?:OP|SIDE|FILL_MODE|DIAG)_(\w)\w*")


class CublasForm(DenseForm):
    library = "cublas"
    section = CUBLAS

    def __init__(self, name: str, keys: tuple[str, ...]) -> None:
        super().__init__(name, keys)
        self.family = CUBLAS

    def fortran_name(self) -> str:
        stem = re.sub(r"^cublas|(Strided)?(Batched)?(Ex)?(_v2)?(_64)?$", "", self.name)
        if stem == "Gemm":  # its types are arguments; counted as real
            return "SGEMM"
        return stem if re.fullmatch(r"[SDCZHI][a-z\d]+", stem) and stem not in ("Create", "Destroy") else "?"

    def precision(self, args: Args) -> str | None:
        if "Atype" not in args:
            return super().precision(args)
        data_type = str(args["Atype"]).removeprefix("CUDA_")
        return {"R_32F": "single", "R_64F": "double", "R_16F": "half", "R_16BF": "bf16"}.get(data_type, data_type)

    def flops(self, values: tuple[Value, ...]) -> int | None:
        flops = super().flops(values)
        is_complex = self.name.startswith("cublasGemm") and any(str(value).startswith("CUDA_C_") for value in values)
        return flops and flops * (4 if is_complex else 1)


class _Record(NamedTuple):
    number: int
    line: bytes
    name: bytes
    expected: int
    arguments: list[bytes]  # `name=value`, or empty for a pointer or a real scalar


class Cublas(Dialect):
    keywords = (b"! cuBLAS (", b"!  ", b"!Process=")
    starts = (b"I! cuBLAS ", b"i!")
    line_pattern = rb"I! cuBLAS |i!(?:  \w+: type=| Time: |Process=| COMPILED WITH)"
    text_prefix = b"cuBLAS "
    environment: ClassVar = {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._open: dict[int | None, _Record] = {}  # by rank
        self._versions: set[bytes] = set()

    @staticmethod
    def form_class(name: str) -> type[Form]:
        return CublasForm

    def read(self, number: int, line: bytes) -> None:
        if b"!" not in line or not (start := _START.search(line)):
            return
        rank = read_rank(line[: start.start()])
        if start[0].startswith(b"I"):
            self._close(rank)
            self._begin(number, line, rank)
        elif trailer := _TRAILER.match(line, start.start()):
            self._close(rank, b"%s GPU%s" % trailer.groups())
        elif argument := _ARGUMENT.match(line, start.start()):
            # Arguments without a header make a record that expects none, and so ends as damage.
            record = self._open.setdefault(rank, _Record(number, line, b"", 0, []))
            value = argument[2] or argument[3]
            in_shape = value and not argument[1].startswith((b"alpha", b"beta", b"workspace"))
            if len(record.arguments) <= record.expected:
                record.arguments.append(b"%s=%s" % (argument[1], value) if in_shape else b"")

    def reached(self, number: int | None) -> None:
        if number is None:
            for rank in list(self._open):
                self._close(rank)
            self._versions.clear()

    def _begin(self, number: int, line: bytes, rank: int | None) -> None:
        if not (header := _HEADER.search(line[: 1 << 14])):
            self._open[rank] = _Record(number, line, b"", 0, [b""])
            return
        if header[1] not in self._versions:
            self._versions.add(header[1])
            self.sink.events.append((number, Banner(f"cuBLAS {header[1].decode()}")))
        types = re.sub(rb"\([^()]*\)", b"", header[3])
        self._open[rank] = _Record(number, line, header[2], types.count(b",") + (types not in (b"", b"void")), [])

    def _close(self, rank: int | None, place: bytes = b"") -> None:
        if not (record := self._open.pop(rank, None)):
            return
        if len(record.arguments) != record.expected:
            self.sink.events.append((record.number, Damage(record.line, is_tear=False)))
            return
        text = b"%s%s|%s|%s" % (self.text_prefix, record.name, b" ".join(filter(None, record.arguments)), place)
        self.sink.calls.append(Found(record.number, text, NONE, rank))

    def interpret(self, text: bytes) -> Meaning:
        name, arguments, place = text.removeprefix(self.text_prefix).decode().split("|")
        args: Args = {}
        for key, value in (argument.split("=") for argument in arguments.split()):
            args[key] = int(value) if re.fullmatch(r"-?\d+", value) else _LETTER.sub(r"\1", value)
        thread, _, device = place.partition(" ")
        context = Context(thread=int(thread) if thread else None, device=device or "GPU")
        return CublasForm.shape_of(name, args), context, False
