"""Argument names: from the built-in table, else from the headers under $MKLROOT."""

import os
from functools import cache, lru_cache
from typing import NamedTuple


class Signature(NamedTuple):
    family: str
    words: list[str]  # as described in headers.py


@cache
def _table() -> str:
    """Lines of family, signature and names. Searching it is quicker than parsing it for each run."""
    with open(os.path.join(os.path.dirname(__file__), "routines.tsv"), encoding="ascii") as file:
        return file.read().replace("\n", " \n")


@cache
def _installed(root: str) -> dict[str, tuple[str, str]]:
    from pathlib import Path

    from mkltrace.dialects.mkl.headers import read_headers

    return read_headers(Path(root, "include", "mkl")) | read_headers(Path(root, "include"))


@lru_cache(maxsize=4096)
def signature_of(name: str) -> Signature | None:
    name = name.removesuffix("_64")
    if not name.isupper():
        return None
    table = _table()
    for spelling in name, f"MKL_{name}":  # 2018 prints the compact routines without MKL_
        if (place := table.find(f" {spelling} ", table.index("\n"))) >= 0:
            family, words, _ = table[table.rfind("\n", 0, place) + 1 : place + 1].split("\t")
            return Signature(family, words.split())
        if not name.endswith("_COMPACT"):
            break
    if (root := os.environ.get("MKLROOT")) and (found := _installed(root).get(name)):
        return Signature(found[0], found[1].split())
    return None


def looks_spliced(name: str) -> bool:
    """Whether an unknown name is the start of one routine's name and the end of another's."""
    names = _table() + " FFT "
    return any(f" {name[:cut]}" in names and f"{name[cut:]} " in names for cut in range(len(name) + 1))
