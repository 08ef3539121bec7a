"""MKL's routines: dense ones on a CPU or a GPU, sparse BLAS and random numbers. FFTs are in fft.py."""

import re
from collections.abc import Iterator, Sequence

from mkltrace.model.sections import BLAS1, BLAS_LAPACK, RNG, SCALAPACK, SPARSE
from mkltrace.model.shape import Args, Routine, Value
from mkltrace.routines.dense import DenseRoutine
from mkltrace.routines.errors import finishes_despite
from mkltrace.routines.fft import FFT_COMMIT, FFT_COMPUTE, FftRoutine
from mkltrace.routines.names import PRECISIONS, parse_name
from mkltrace.routines.signature import Signature
from mkltrace.routines.table import parameter_names, signature_of

UNNAMED = "(unnamed)"  # MKL 2026 prints ScaLAPACK calls without name or arguments
GENERATOR_PREFIXES = ("vsRng", "vdRng", "viRng")  # of the routines that draw numbers, as vdRngGaussian does

_SPARSE_PREFIX = "mkl_sparse_"
_RNG_PREFIXES = (*GENERATOR_PREFIXES, "vsl", "GetStreamSize")
_SCALAPACK_FIELDS = ("nb", "process_grid")  # printed after the arguments
_LEVEL_1_WITHOUT_FORMULA = {"rotg", "rotmg", "gthr", "gthrz", "sctr"}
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


class _MklDenseRoutine(DenseRoutine):
    logged_by = "mkl"
    section = BLAS_LAPACK

    def finishes_despite(self, info: int, args: Args) -> bool:
        return finishes_despite(self.operation, info, args)


class CpuRoutine(_MklDenseRoutine):
    """A BLAS, LAPACK or ScaLAPACK routine on a CPU, of any library: DGEMM, DPOTRF, PDGESV."""

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        return *parameter_names(name), *_SCALAPACK_FIELDS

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


class GpuRoutine(_MklDenseRoutine):
    """A dense routine on a GPU: oneapi::mkl::blas::dgemm, oneapi::mkl::blas::row_major::gemm[double]."""

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        names = ["layout"]
        for signature in gpu_signatures(name):
            names += [parameter.name for parameter in signature.parameters]
        return names

    def fortran_name(self) -> str:
        return fortran_name_of(self.name)


class SparseRoutine(Routine):
    """A routine of sparse BLAS, such as mkl_sparse_d_mv."""

    logged_by = "mkl"
    section = family = SPARSE

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        matrices = [f"{matrix}_{fact}" for matrix in "abc" for fact in ("fmt", "dims", "nnz", "indexing", "prec")]
        subject = [*matrices, "op"] if name.endswith("_hint") else ["op", *matrices]
        return "int", *subject, "descr", "layout", "rows", "cols", "indexing", "ldx", "ldy", "calls"

    def precision(self, values: tuple[Value, ...]) -> str | None:
        letter = re.match("([sdcz])_", self.name.removeprefix(_SPARSE_PREFIX))
        return PRECISIONS[letter[1]] if letter else None


class RngRoutine(Routine):
    """A routine for random numbers, such as vdRngGaussian or vslNewStream."""

    logged_by = "mkl"
    section = family = RNG

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        return "brng", "method", "n"

    def precision(self, values: tuple[Value, ...]) -> str | None:
        return {"vsRng": "single", "vdRng": "double"}.get(self.name[:5])


def fortran_name_of(gpu_name: str) -> str:
    """Return DGEMM for `oneapi::mkl::blas::dgemm` and for `oneapi::mkl::blas::row_major::gemm[double]`."""
    without_namespaces = re.sub(r"^(\w+::|\[unknown_layout\]::)+", "", gpu_name)
    operation, _, types = without_namespaces.partition("[")
    first_type = types.rstrip("]").split(",")[0].replace("std::", "").replace("sycl::", "")
    if first_type == "bfloat16":
        return "GEMM_BF16BF16F32" + operation[len("gemm") :].upper()
    return _GPU_PRECISIONS.get(first_type, "") + operation.upper()


def gpu_signatures(gpu_name: str) -> Iterator[Signature]:
    """Yield the signatures of the Fortran routines that a GPU's may stand for. gemm_batch names both kinds of batch."""
    fortran_name = fortran_name_of(gpu_name)
    for spelling in f"{fortran_name}_STRIDED", fortran_name:
        if signature := signature_of(spelling) or signature_of(_in_double_precision(spelling)):
            yield signature


def _in_double_precision(name: str) -> str:
    """Return the name of a low-precision routine's D version, which has the same arguments. The headers lack some."""
    if name.startswith("H"):
        return "D" + name[1:]
    return name.replace("GEMM_BF16BF16F32", "DGEMM", 1)
