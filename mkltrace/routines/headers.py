"""Read the signatures of routines from MKL's C headers.

A prototype tells each parameter's name and type, and whether it is written. It does not tell an
array from a single value, so roles go by the names that BLAS and LAPACK use throughout.
"""

import re
from pathlib import Path

from mkltrace.model.sections import BLAS_EXTENSION, LAPACK, SCALAPACK
from mkltrace.patterns import regex
from mkltrace.routines.signature import Parameter, Role, Signature, Type

_FAMILY_BY_HEADER = {
    "mkl_blas.h": BLAS_EXTENSION,  # levels 1 to 3 are told by their formulas
    "mkl_lapack.h": LAPACK,
    "mkl_scalapack.h": SCALAPACK,
    "mkl_trans.h": BLAS_EXTENSION,
    "mkl_compact.h": BLAS_EXTENSION,
}

_NOT_CODE = regex(r"""(?ms)
      /\* .*? \*/     # a comment
    | // [^\n]*
    | ^ \s* \# [^\n]*  # a directive
""")
_PROTOTYPE = regex(r"""  # void DPOTRF(const char* uplo, const MKL_INT* n, ...) NOTHROW;
    \w [\s*]+ (?P<name> \w+ ) \s*
    \( (?P<parameters> [^()]* ) \) \s* (?: NOTHROW \s* )? ;
""")

_ENUMERATIONS = ("MKL_LAYOUT", "MKL_TRANSPOSE", "MKL_SIDE", "MKL_UPLO", "MKL_DIAG", "MKL_COMPACT_PACK")
_TYPES = {
    "char": Type.CHAR,
    **dict.fromkeys(("MKL_INT", "MKL_INT64", "int", "size_t", *_ENUMERATIONS), Type.INT),
    "float": Type.FLOAT,
    "double": Type.DOUBLE,
    "MKL_Complex8": Type.COMPLEX64,
    "MKL_Complex16": Type.COMPLEX128,
}

# Patterns for the whole name of a parameter.
_WORKSPACE = r"[bcirsz]?work\d?"  # work, iwork, work2
_WORKSPACE_SIZE = r"l[icrz]?work|lds?work|lhous|ltb|tsize"  # lwork, liwork, ldwork
_INTEGER_ARRAY = r"desc\w*|[ij]piv2?|jpvt|indx|iseed|ifail|isuppz|iblock|isplit|iclustr"  # desca, ipiv
_SINGLE_NUMBER = r"alpha|beta|abstol|orfac|anorm|rcond|scond|amax|vl|vu|cfrom|cto"  # passed by pointer, yet no array
_ROLES_OF_INTEGERS = {
    # m, n1, kl, nb, bwu, group_size
    r"[mnklpq]\d?|k[abdlu]|[mn]b\d?|bw[lu]?|nrhs|nz|rows|cols|columns|batch_size|group_\w+": Role.SIZE,
    r"ld\w*": Role.LEADING_DIMENSION,  # lda, ldvt
    r"inc\w+|\w*stride\w*": Role.STRIDE,  # incx, stridea, stride_ipiv
}


def read_installed(root: str) -> dict[str, Signature]:
    """Return the signatures in the headers below the folder that $MKLROOT names."""
    return read_headers(Path(root, "include", "mkl")) | read_headers(Path(root, "include"))


def read_headers(include: Path) -> dict[str, Signature]:
    """Return the signatures in a folder of headers, by the name that MKL prints, less any `_64`."""
    signatures: dict[str, Signature] = {}
    for header, family in _FAMILY_BY_HEADER.items():
        try:
            text = (include / header).read_text(encoding="latin-1")
        except OSError:
            continue
        for spelling, declarations in prototypes_in(text):
            name = spelling.upper().rstrip("_").removesuffix("_64")
            if name not in signatures:  # each is declared in several spellings
                signatures[name] = Signature(family, read_parameters(declarations))
    return signatures


def prototypes_in(header_text: str) -> list[tuple[str, str]]:
    """Return the name of each function, and what stands between its parentheses."""
    return _PROTOTYPE.findall(_NOT_CODE.sub("", header_text))


def read_parameters(declarations: str) -> tuple[Parameter, ...]:
    """Parse a list such as `const char* uplo, const MKL_INT* n`."""
    if declarations.strip() in ("", "void"):
        return ()
    return tuple(map(_read_parameter, declarations.split(",")))


def _read_parameter(declaration: str) -> Parameter:
    *type_words, name = re.findall(r"\w+", declaration)
    name = name.lower().removesuffix("_array")  # a batch has an array of each
    pointers = declaration.count("*")
    known_types = [_TYPES[word] for word in type_words if word in _TYPES]
    type_ = known_types[0] if known_types and pointers <= 1 else Type.OTHER
    is_written = pointers > 0 and "const" not in type_words
    role = _role(name, type_, is_written, is_pointer=pointers > 0)
    return Parameter(name, type_, role, is_written)


def _role(name: str, type_: Type, is_written: bool, is_pointer: bool) -> Role:
    if type_ is Type.CHAR:
        return Role.OPTION
    if re.fullmatch(_WORKSPACE, name):
        return Role.WORKSPACE
    if type_ is Type.INT:
        return _role_of_integer(name, is_written)
    if is_pointer and not re.fullmatch(_SINGLE_NUMBER, name):
        return Role.ARRAY
    return Role.OUTPUT if is_written else Role.SCALAR


def _role_of_integer(name: str, is_written: bool) -> Role:
    if re.fullmatch(_WORKSPACE_SIZE, name):
        return Role.WORKSPACE_SIZE
    if re.fullmatch(_INTEGER_ARRAY, name):
        return Role.ARRAY
    if is_written:
        return Role.OUTPUT
    for names, role in _ROLES_OF_INTEGERS.items():
        if re.fullmatch(names, name):
            return role
    return Role.OPTION
