"""Read the signatures of routines from MKL's C headers.

A signature has a word for each printed argument: `n` is an integer, `$uplo` a character, `>info`
an integer that the routine writes, `*` a pointer or real scalar, and `?` junk.
"""

import re
from pathlib import Path

HEADERS = {
    "mkl_blas.h": "BLAS extension",  # levels 1 to 3 are told by their formulas
    "mkl_lapack.h": "LAPACK",
    "mkl_scalapack.h": "ScaLAPACK",
    "mkl_trans.h": "BLAS extension",
    "mkl_compact.h": "BLAS extension",
}

_NOT_CODE = re.compile(r"/\*.*?\*/|//[^\n]*|^\s*#[^\n]*", re.DOTALL | re.MULTILINE)
_PROTOTYPE = re.compile(r"\w[\s*]+(\w+)\s*\(([^()]*)\)\s*(?:NOTHROW\s*)?;")
_INTEGER = re.compile(r"\b(MKL_INT(64)?|int|size_t|MKL_(LAYOUT|TRANSPOSE|SIDE|UPLO|DIAG|COMPACT_PACK))\b")


def read_headers(include: Path) -> dict[str, tuple[str, str]]:
    """Return the family and signature of each routine, by its printed name less any `_64`."""
    routines: dict[str, tuple[str, str]] = {}
    for header, family in HEADERS.items():
        try:
            code = _NOT_CODE.sub("", (include / header).read_text(encoding="latin-1"))
        except OSError:
            continue
        for name, parameters in _PROTOTYPE.findall(code):
            words = [_word(parameter) for parameter in parameters.split(",") if parameter.strip() not in ("", "void")]
            routines.setdefault(name.upper().rstrip("_").removesuffix("_64"), (family, " ".join(words)))
    return routines


def _word(parameter: str) -> str:
    name = re.findall(r"\w+", parameter)[-1].lower().removesuffix("_array")
    if re.search(r"\bchar\b", parameter):
        return f"${name}"
    if not _INTEGER.search(parameter) or parameter.count("*") > 1:
        return "*"
    return f">{name}" if "*" in parameter and "const" not in parameter else name
