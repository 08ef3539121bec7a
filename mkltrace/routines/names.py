"""What a Fortran name tells: ZGEMM3M_BATCH is the operation gemm in double complex."""

from typing import NamedTuple

from mkltrace.patterns import regex

PRECISIONS = {"s": "single", "d": "double", "c": "single complex", "z": "double complex", "h": "half"}

_VARIANT = regex(
    r"""  # what MKL_DOMATCOPY or ZGEMM3M_BATCH_STRIDED_64 has besides precision and operation
      ^mkl_
    | (3m)? ( _batch(_strided)? | _compute | _oop | _rook | _rk )* (_64)? $
    """,
)
# Names with more than one letter of type. The precision is that of the vector.
_MIXED_NAMES = (
    regex(r"i (?P<letter> [sdcz] ) (?P<operation> a?max | a?min )"),  # IZAMAX returns an index
    regex(r"(?= sc | dz ) . (?P<letter> . ) (?P<operation> nrm2 | a?sum | amax | amin | gem[mv] )"),  # DZNRM2 is real
    regex(r"(?= cs | zd ) (?P<letter> . ) . (?P<operation> scal | rot )"),  # ZDSCAL has a real scalar
)
_LOW_PRECISION_GEMM = regex(r"gemm_ (?P<precision> bf16 | f16 | s8 | s16 | e\dm\d ) [a-z\d]+")  # GEMM_BF16BF16F32
_LOW_PRECISION_OF_OPENBLAS = regex(r"(?P<letters> sb | sh | b ) (?P<operation> gemm (?: tr? )? | gemv | dot | scal )")


class ParsedName(NamedTuple):
    precision: str | None
    operation: str
    multiplies_complex: bool = False  # by complex, as opposed to by real


def parse_name(name: str) -> ParsedName:
    stem = _VARIANT.sub("", name.lower())
    for pattern in _MIXED_NAMES:
        if mixed := pattern.fullmatch(stem):
            return ParsedName(PRECISIONS[mixed["letter"]], mixed["operation"])
    if stem in ("dsdot", "sdsdot"):  # they add in double
        return ParsedName("single", "dot")
    if gemm := _LOW_PRECISION_GEMM.fullmatch(stem):
        return ParsedName("half" if gemm["precision"] == "f16" else gemm["precision"], "gemm")
    if narrow := _LOW_PRECISION_OF_OPENBLAS.fullmatch(stem):
        return ParsedName("half" if narrow["letters"] == "sh" else "bf16", narrow["operation"])
    letter, operation = stem[:1], stem[1:]
    if letter in PRECISIONS:
        return ParsedName(PRECISIONS[letter], operation, multiplies_complex=letter in "cz")
    return ParsedName(None, stem)
