"""MKL's routines: dense ones on a CPU or a GPU, sparse BLAS and random numbers. FFTs are in fft.py."""

import re

from mkltrace.model.sections import BLAS_LAPACK, RNG, SPARSE
from mkltrace.model.shape import Args, Routine
from mkltrace.routines.dense import DenseRoutine
from mkltrace.routines.families import BLAS1, SCALAPACK
from mkltrace.routines.fft import FFT_COMMIT, FFT_COMPUTE, FftRoutine
from mkltrace.routines.names import PRECISIONS, parse_name
from mkltrace.routines.table import signature_of

UNNAMED = "(unnamed)"  # MKL 2026 prints ScaLAPACK calls without name or arguments

_SPARSE_PREFIX = "mkl_sparse_"
_RNG_PREFIXES = ("vsRng", "vdRng", "viRng", "vsl", "GetStreamSize")
_LEVEL_1_WITHOUT_FORMULA = {"rotg", "rotm", "rotmg", "axpyi", "doti", "dotci", "dotui", "gthr", "gthrz", "roti", "sctr"}
_GPU_PRECISIONS = {"float": "S", "double": "D", "complex<float>": "C", "complex<double>": "Z", "half": "H"}


def routine_class(name: str) -> type[Routine]:
    if name in (FFT_COMPUTE, FFT_COMMIT):
        return FftRoutine
    if name.startswith(_SPARSE_PREFIX):
        return SparseRoutine
    if "::" in name:
        return GpuRoutine
    if name.startswith(_RNG_PREFIXES):
        return RngRoutine
    return CpuRoutine


class CpuRoutine(DenseRoutine):
    """DGEMM, DPOTRF, PDGESV."""

    library = "mkl"
    section = BLAS_LAPACK

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        super().__init__(name, arg_names)
        signature = signature_of(name)
        if name == UNNAMED or (signature and signature.family == SCALAPACK):
            self.family = SCALAPACK  # no FLOPs: each rank prints the sizes of the whole problem
            self._precision = parse_name(name[1:]).precision  # after the P
        elif self.operation in _LEVEL_1_WITHOUT_FORMULA:
            self.family = BLAS1
        elif not signature:
            self._precision = None  # an unknown name may start with a D by chance
        elif self.family == Routine.family:  # no formula has set it
            self.family = signature.family


class GpuRoutine(DenseRoutine):
    """oneapi::mkl::blas::dgemm, oneapi::mkl::blas::row_major::gemm[double]."""

    library = "mkl"
    section = BLAS_LAPACK

    def fortran_name(self) -> str:
        return fortran_name_of(self.name)


class SparseRoutine(Routine):
    """mkl_sparse_d_mv."""

    library = "mkl"
    section = family = SPARSE

    def precision(self, args: Args) -> str | None:
        letter = re.match("([sdcz])_", self.name.removeprefix(_SPARSE_PREFIX))
        return PRECISIONS[letter[1]] if letter else None


class RngRoutine(Routine):
    """vdRngGaussian, vslNewStream."""

    library = "mkl"
    section = family = RNG

    def precision(self, args: Args) -> str | None:
        return {"vsRng": "single", "vdRng": "double"}.get(self.name[:5])


def fortran_name_of(gpu_name: str) -> str:
    """DGEMM for `oneapi::mkl::blas::dgemm` and for `oneapi::mkl::blas::row_major::gemm[double]`."""
    without_namespaces = re.sub(r"^(\w+::|\[unknown_layout\]::)+", "", gpu_name)
    operation, _, types = without_namespaces.partition("[")
    first_type = types.rstrip("]").split(",")[0].replace("std::", "").replace("sycl::", "")
    if first_type == "bfloat16":
        return "GEMM_BF16BF16F32" + operation[len("gemm") :].upper()
    return _GPU_PRECISIONS.get(first_type, "") + operation.upper()
