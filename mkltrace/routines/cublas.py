"""cuBLAS's functions, which are BLAS routines under other names."""

import re

from mkltrace.model.sections import CUBLAS
from mkltrace.model.shape import Args, Value
from mkltrace.routines.dense import DenseRoutine

_AFFIXES = r"^cublas|(Strided)?(Batched)?(Ex)?(_v2)?(_64)?$"  # around Dgemm in cublasDgemmStridedBatched
_BLAS_NAME = r"(?!Create$|Destroy$)[SDCZHI][a-z\d]+"  # Dgemm, but not SetStream
_PRECISIONS = {"R_32F": "single", "R_64F": "double", "R_16F": "half", "R_16BF": "bf16"}
_COMPLEX_FACTOR = 4  # of a product's FLOPs


class CublasRoutine(DenseRoutine):
    library = "cublas"
    section = CUBLAS

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        super().__init__(name, arg_names)
        self.family = CUBLAS

    def fortran_name(self) -> str:
        stem = re.sub(_AFFIXES, "", self.name)
        if stem == "Gemm":  # its types are arguments, which `flops` and `precision` look at
            return "SGEMM"
        return stem if re.fullmatch(_BLAS_NAME, stem) else "?"

    def precision(self, args: Args) -> str | None:
        if "Atype" not in args:
            return super().precision(args)
        data_type = str(args["Atype"]).removeprefix("CUDA_")
        return _PRECISIONS.get(data_type, data_type)

    def flops(self, values: tuple[Value, ...]) -> int | None:
        flops = super().flops(values)
        has_complex_type = any(str(value).startswith("CUDA_C_") for value in values)
        if flops and has_complex_type and self.name.startswith("cublasGemm"):
            return _COMPLEX_FACTOR * flops
        return flops
