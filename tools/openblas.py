"""The routines that OpenBLAS has and MKL's headers lack. Its own header for Fortran names no parameters."""

from mkltrace.model.sections import BLAS_EXTENSION
from mkltrace.routines.signature import Parameter, Role, Signature, Type

_TYPES = {"S": Type.FLOAT, "D": Type.DOUBLE, "C": Type.COMPLEX64, "Z": Type.COMPLEX128}
_SIXTEEN_BITS = Type.OTHER

# By name less its precision: the routine of MKL that has the same parameters, with {} for the precision.
_IN_EVERY_PRECISION = {"OMATCOPY": "MKL_{}OMATCOPY", "IMATCOPY": "MKL_{}IMATCOPY"}
# By the routine of MKL that has the same parameters.
_NAMES = {
    "SASUM": "SSUM SAMAX SAMIN SMAX SMIN ISMAX ISMIN",
    "DASUM": "DSUM DAMAX DAMIN DMAX DMIN IDMAX IDMIN",
    "SCASUM": "SCSUM SCAMAX SCAMIN ICMAX ICMIN",
    "DZASUM": "DZSUM DZAMAX DZAMIN IZMAX IZMIN",
    "CAXPY": "CAXPYC",
    "ZAXPY": "ZAXPYC",
}
# Likewise, but for the arrays and numbers that have 16 bits.
_LOW_PRECISION = {
    "SBDOT": ("SDOT", "x y"),
    "SBGEMV": ("SGEMV", "a x"),
    "SBGEMM": ("SGEMM", "a b"),
    "SHGEMM": ("SGEMM", "a b"),
    "SBGEMMT": ("SGEMMT", "a b"),
    "SBGEMMTR": ("SGEMMT", "a b"),
    "SBGEMM_BATCH": ("SGEMM_BATCH", "a b"),
    "SBGEMM_BATCH_STRIDED": ("SGEMM_BATCH_STRIDED", "a b"),
    "BSCAL": ("SSCAL", "a x"),
    "BGEMV": ("SGEMV", "alpha a x beta y"),
    "BGEMM": ("SGEMM", "alpha a b beta c"),
    "SBSTOBF16": ("SCOPY", "y"),
    "SBDTOBF16": ("DCOPY", "y"),
    "SBF16TOS": ("SCOPY", "x"),
    "DBF16TOD": ("DCOPY", "x"),
}

EXTENSIONS = [
    *(precision + stem for precision in _TYPES for stem in (*_IN_EVERY_PRECISION, "GEADD")),
    *" ".join(_NAMES.values()).split(),
    *_LOW_PRECISION,
]


def extension_signatures(of_mkl: dict[str, Signature]) -> dict[str, Signature]:
    parameters = {name: of_mkl[model].parameters for model, names in _NAMES.items() for name in names.split()}
    for precision, type_ in _TYPES.items():
        parameters[f"{precision}GEADD"] = _geadd(type_)
        for stem, model in _IN_EVERY_PRECISION.items():
            parameters[precision + stem] = of_mkl[model.format(precision)].parameters
    for name, (model, narrow) in _LOW_PRECISION.items():
        parameters[name] = tuple(
            parameter._replace(type=_SIXTEEN_BITS) if parameter.name in narrow.split() else parameter
            for parameter in of_mkl[model].parameters
        )
    return {name: Signature(BLAS_EXTENSION, each) for name, each in parameters.items()}


def _geadd(type_: Type) -> tuple[Parameter, ...]:
    return (
        Parameter("m", Type.INT, Role.SIZE),
        Parameter("n", Type.INT, Role.SIZE),
        Parameter("alpha", type_, Role.SCALAR),
        Parameter("a", type_, Role.ARRAY, extent=("lda", "n")),
        Parameter("lda", Type.INT, Role.LEADING_DIMENSION),
        Parameter("beta", type_, Role.SCALAR),
        Parameter("c", type_, Role.ARRAY, is_written=True, extent=("ldc", "n")),
        Parameter("ldc", Type.INT, Role.LEADING_DIMENSION),
    )
