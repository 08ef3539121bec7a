"""Tell the lines of libraries that have no dialect, so that a user learns why their calls are missing."""

from mkltrace.patterns import regex

KEYWORDS = (b"][cu", b"][CU", b"][HIP", b"][hip", b"rocblas", b"hipblaslt-")

_NAMES = "cuBLASLt cuSPARSE cuSPARSELt cuSOLVER cuTENSOR hipBLASLt hipSPARSELt rocBLAS"
_NAME_BY_WORD = {name.lower().encode(): name for name in _NAMES.split()}
_LINE = regex(
    rb"""
      \]\[ (?i: (?P<logger> %s ) (?: dn )? ) \] (?: \[ \d+ \] )? \[ [A-Z][a-z]+ \]  # 11:04:09][cublasLt][731][Trace]
    | (?P<bench> rocblas | hipblaslt ) -bench [ ] -                               # ./rocblas-bench -f gemm -r f32_r
    | (?P<trace> rocblas ) _ (?: \w{1,40} , [\w-]+ , | function: [ ] )             # rocblas_sgemm,N,T,96,24
    """
    % b"|".join(_NAME_BY_WORD)
)


def library_of(line: bytes) -> str | None:
    """Return the name of the library that logged this line, if it is one of those."""
    found = _LINE.search(line) if b"][" in line or b"blas" in line else None
    return _NAME_BY_WORD[(found["logger"] or found["bench"] or found["trace"]).lower()] if found else None
