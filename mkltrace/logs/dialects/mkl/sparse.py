"""Read the calls of sparse BLAS, which MKL prints as two lines, with their arguments as `key:value`.

MKL_VERBOSE BEGIN mkl_sparse_d_mv(op:N,alpha:1,A:[fmt:csr,dims:40x40,nnz:118,mat_id:0],x:0x55d0c8e1f2a0)
MKL_VERBOSE END mkl_sparse_d_mv() 14.00us CNR:OFF Dyn:1 FastMM:1
"""

import re
from functools import lru_cache
from typing import NamedTuple

from mkltrace.logs.dialects.base import Line, Sink
from mkltrace.logs.dialects.mkl import text_of
from mkltrace.model.shape import Args, Shape
from mkltrace.patterns import regex
from mkltrace.routines.mkl import SparseRoutine

_MAX_OPEN = 100_000  # of all ranks; beyond that, the log has lost its ENDs
_NOT_IN_A_SHAPE = regex(
    rb"""
    \b (?:
        \w+ : (?<! dims: ) (?: 0x [0-9a-fA-F]+ | \(nil\) | 0 [0-9A-F]{15} )  # a pointer, unlike dims:0x40
      | mat_id: -?\d+
      | (?: alpha | beta ) : .*? (?= ,\w+: | \Z )  # a scalar may hold a comma, so it runs up to the next key
    )
    """
)
_SCANNED_PAIR = regex(rb"MKL_VERBOSE [ ] BEGIN [ ] (?P<name> \w+ ) \( (?P<arguments> .* ) \) \n (?P<state> .* )")
_PAIR = regex(
    r"""  # op:N  or  descr:[GEN/L/N]  or  A:[fmt:csr,dims:40x40]
    ,* (?P<key> \w+ ) : (?: \[ (?P<bracketed> [^\[\]]* ) \] | (?P<bare> [\w.+/-]+ ) ) ,*
    """
)


class _Begun(NamedTuple):
    line: Line
    arguments: bytes


class SparseCalls:
    """Pairs each END with the last BEGIN of its rank and routine. A BEGIN that is left over is damage."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._begun: dict[tuple[int | None, bytes], _Begun] = {}

    @property
    def are_open(self) -> bool:
        return bool(self._begun)

    def begin(self, line: Line, name: bytes, arguments: bytes) -> None:
        if overtaken := self._begun.get((line.rank, name)):
            self._report_unended(overtaken)
        elif len(self._begun) == _MAX_OPEN:
            self.end_source()
        self._begun[line.rank, name] = _Begun(line._replace(text=b""), _shape_arguments(arguments))

    def end(self, line: Line, name: bytes, time_ns: int, state: bytes | None) -> None:
        if begun := self._begun.pop((line.rank, name), None):
            self._sink.add_call(line, text_of(name, begun.arguments, state), time_ns)

    def end_source(self) -> None:
        for begun in self._begun.values():
            self._report_unended(begun)
        self._begun.clear()

    def _report_unended(self, begun: _Begun) -> None:
        self._sink.add_damage(begun.line, is_tear=False)


def text_of_pair(text: bytes) -> bytes:
    """Convert the scanner's text of both lines to the one that `SparseCalls` gives. Any other text is unchanged."""
    pair = _SCANNED_PAIR.fullmatch(text)
    return text_of(pair["name"], _shape_arguments(pair["arguments"]), pair["state"]) if pair else text


def read_sparse_shape(name: str, arguments: bytes) -> Shape | None:
    args = _read_pairs(arguments.decode("latin-1"), key_prefix="")
    return None if args is None else SparseRoutine.shape_of(name, args)


@lru_cache(maxsize=4096)  # a solver repeats its calls on the same vectors
def _shape_arguments(arguments: bytes) -> bytes:
    return _NOT_IN_A_SHAPE.sub(b"", arguments).strip(b",")


def _read_pairs(text: str, key_prefix: str) -> Args | None:
    """Return the arguments, or None unless all are pairs. `A:[fmt:csr,dims:4x4]` gives `a_fmt` and `a_dims`."""
    if _PAIR.sub("", text):
        return None
    args: Args = {}
    for pair in _PAIR.finditer(text):
        key, value = pair["key"].lower(), pair["bare"] or pair["bracketed"]
        if ":" not in value:
            args[key_prefix + key] = int(value) if re.fullmatch(r"-?[0-9]{1,40}", value) else value
            continue
        matrix = _read_pairs(value, key_prefix=f"{key}_")
        if matrix is None:
            return None
        args |= matrix
    return args
