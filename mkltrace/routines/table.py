"""The signature of a routine: from the built-in table, else from the headers under $MKLROOT.

routines.tsv is sorted, and has the name, family and parameters of one routine on each line:

    DPOTRF  LAPACK  uplo char option; n int size; a double array written [lda; n]; ...

Only this module knows that notation. tools/generate_routines.py makes the file.
"""

import os
import re
from bisect import bisect_left
from functools import cache, lru_cache

from mkltrace.patterns import regex
from mkltrace.routines.signature import Parameter, Role, Signature, Type

TABLE_PATH = os.path.join(os.path.dirname(__file__), "routines.tsv")

_PARAMETER = regex(
    r"""  # a double array written [lda; n]
    (?P<name> \w+ ) \s (?P<type> \w+ ) \s (?P<role> \w+ )
    (?P<written> \s written )?
    (?: \s \[ (?P<extent> [^]]* ) \] )?
    """,
)


@lru_cache(maxsize=4096)
def signature_of(name: str) -> Signature | None:
    """Return the signature of a routine, by its name as MKL prints it, or None if it is unknown."""
    name = name.removesuffix("_64")
    if not name.isupper():
        return None
    signature = _built_in(name)
    if not signature and name.endswith("_COMPACT"):
        signature = _built_in(f"MKL_{name}")  # 2018 prints these without MKL_
    if not signature and (root := os.environ.get("MKLROOT")):
        signature = _installed(root).get(name)
    return signature


def parameter_names(name: str) -> list[str]:
    """Return the names of a routine's parameters, or none if it is unknown."""
    signature = signature_of(name)
    return [parameter.name for parameter in signature.parameters] if signature else []


def routine_names() -> list[str]:
    """Return the names in the built-in table."""
    _comment, *rows = _table().decode().splitlines()
    return [row.partition("\t")[0] for row in rows]


def encode_row(name: str, signature: Signature) -> str:
    parameters = "; ".join(map(_encode_parameter, signature.parameters))
    return f"{name}\t{signature.family}\t{parameters}"


@cache
def _table() -> bytes:
    """Return the file. A log uses a few dozen of its 3,400 lines, so each is decoded only when it is asked for."""
    with open(TABLE_PATH, "rb") as table:
        return table.read()


def _row_after(position: int) -> bytes:
    """Return the first line that starts after this place, or else the last one."""
    table = _table()
    start = (table.find(b"\n", position, -1) + 1) or (table.rfind(b"\n", 0, -1) + 1)
    return table[start : table.index(b"\n", start)]


def _built_in(name: str) -> Signature | None:
    position = bisect_left(range(len(_table())), f"{name}\t".encode(), key=_row_after)
    found_name, family, parameters = _row_after(position).decode().split("\t")
    if found_name != name:
        return None
    return Signature(family, tuple(map(_decode_parameter, _PARAMETER.finditer(parameters))))


@cache
def _installed(root: str) -> dict[str, Signature]:
    from mkltrace.routines.headers import read_installed  # noqa: PLC0415 - with pathlib, a twentieth of a start

    return read_installed(root)


def _decode_parameter(words: re.Match[str]) -> Parameter:
    extent = tuple(words["extent"].split("; ")) if words["extent"] else ()
    return Parameter(words["name"], Type(words["type"]), Role(words["role"]), bool(words["written"]), extent)


def _encode_parameter(parameter: Parameter) -> str:
    words = [parameter.name, parameter.type.value, parameter.role.value]
    if parameter.is_written:
        words.append("written")
    if parameter.extent:
        words.append(f"[{'; '.join(parameter.extent)}]")
    return " ".join(words)
