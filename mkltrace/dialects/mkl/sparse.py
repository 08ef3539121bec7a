"""The `key:value` arguments of sparse BLAS."""

import re
from functools import lru_cache

from mkltrace.model.shape import SPARSE, Args, Form, Shape
from mkltrace.work.dense import PRECISIONS

PREFIX = "mkl_sparse_"

# Pointers, matrix numbers and scalars. A scalar may hold a comma, so it runs up to the next key.
_NOT_SHAPE = re.compile(
    rb"\b(?:\w+:(?<!dims:)(?:0x[0-9a-fA-F]+|\(nil\)|0[0-9A-F]{15})|mat_id:-?\d+|(?:alpha|beta):.*?(?=,\w+:|\Z))"
)
_PAIR = re.compile(r",*(\w+):(?:\[([^\[\]]*)\]|([\w.+/-]+)),*")


class SparseForm(Form):
    section = family = SPARSE

    def precision(self, args: Args) -> str | None:
        letter = re.match(r"([sdcz])_", self.name.removeprefix(PREFIX))
        return PRECISIONS[letter[1]] if letter else None


@lru_cache(maxsize=4096)  # a solver repeats its calls on the same vectors
def without_varying(arguments: bytes) -> bytes:
    return _NOT_SHAPE.sub(b"", arguments).strip(b",")


def read_sparse(name: str, arguments: bytes) -> Shape | None:
    args = _read_pairs(arguments.decode("latin-1"), "")
    return None if args is None else SparseForm.shape_of(name, args)


def _read_pairs(text: str, prefix: str) -> Args | None:
    """A matrix, `A:[fmt:csr,dims:4x4]`, gives `a_fmt` and `a_dims`."""
    if _PAIR.sub("", text):
        return None
    args: Args = {}
    for key, bracketed, value in _PAIR.findall(text):
        if ":" not in bracketed:
            value = value or bracketed
            args[prefix + key.lower()] = int(value) if re.fullmatch(r"-?[0-9]{1,40}", value) else value
        elif (inner := _read_pairs(bracketed, f"{key.lower()}_")) is None:
            return None
        else:
            args |= inner
    return args
