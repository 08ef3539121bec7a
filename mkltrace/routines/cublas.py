"""cuBLAS's functions, which are BLAS routines under other names."""

import re
from collections.abc import Sequence

from mkltrace.model.sections import CUBLAS
from mkltrace.model.shape import Value
from mkltrace.routines.dense import DenseRoutine
from mkltrace.routines.table import parameter_names

_AFFIXES = r"^cublas|(Strided)?(Batched)?(Ex)?(_v2)?(_64)?$"  # around Dgemm in cublasDgemmStridedBatched
_BLAS_NAME = r"(?!Create$|Destroy$)[SDCZHI][a-z\d]+"  # Dgemm, but not SetStream
_PRECISIONS = {"R_32F": "single", "R_64F": "double", "R_16F": "half", "R_16BF": "bf16"}
_COMPLEX_FACTOR = 4  # of a product's FLOPs
# Where cuBLAS adds arguments to those of BLAS, all its functions have them in this order.
_EXTENDED_ORDER = """
    side mode uplo trans transa transb diag m n k kl ku nrhs alphaType
    Atype lda strideA xType incx stridex Btype ldb strideB yType incy stridey Ctype ldc strideC
    batchCount batchSize resultType computeType executionType algo
"""


class CublasRoutine(DenseRoutine):
    logged_by = "cublas"
    section = CUBLAS

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        super().__init__(name, arg_names)
        self.family = CUBLAS

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        in_blas = parameter_names(_fortran_name_of(name).upper())
        return in_blas if set(arg_names) <= set(in_blas) else _EXTENDED_ORDER.split()

    def fortran_name(self) -> str:
        return _fortran_name_of(self.name)

    def precision(self, values: tuple[Value, ...]) -> str | None:
        args = dict(zip(self.arg_names, values))
        if "Atype" not in args:
            return super().precision(values)
        data_type = str(args["Atype"]).removeprefix("CUDA_")
        return _PRECISIONS.get(data_type, data_type)

    def flops(self, values: tuple[Value, ...]) -> int | None:
        flops = super().flops(values)
        has_complex_type = any(str(value).startswith("CUDA_C_") for value in values)
        if flops and has_complex_type and self.name.startswith("cublasGemm"):
            return _COMPLEX_FACTOR * flops
        return flops


def _fortran_name_of(name: str) -> str:
    stem = re.sub(_AFFIXES, "", name)
    if stem == "Gemm":  # its types are arguments, which `flops` and `precision` look at
        return "SGEMM"
    return stem if re.fullmatch(_BLAS_NAME, stem) else "?"
