"""The part of a call's time that a cure removes. The constants are from measurements with NumPy and SciPy."""

from typing import Literal, TypeAlias

from mkltrace.model.shape import Shape
from mkltrace.model.sight import Structure
from mkltrace.model.tally import Tally
from mkltrace.patterns import regex
from mkltrace.routines.mkl import CpuRoutine

Problem: TypeAlias = Literal["product", "system", "eigenproblem", "other"]

_PRODUCT = regex(r"(?: ge | sy | he | tr ) m [mv] | gemmtr? | (?: sy | he ) r 2? k")
_SYSTEM = regex(r"(?: ge | po | sy | he ) (?: svx? | trf 2? ) | trs [mv] | trtrs")
_SYMMETRIC_EIGENPROBLEM = regex(r"(?: sy | he ) ev [drx]? (?: _2stage )?")
_TRIVIAL_IF_DIAGONAL = regex(r"geevx? | ges (?: vd | dd ) | gels [dsy]? | trtri")
_DRIVER = regex(r".. svx? (?: _aa )? | gels [dsyt]? | getsls")

_READING_COLUMNS = 8  # to read the factors from memory takes as long as to solve for so many right-hand sides
_PASS_OVER_THE_DATA = 16  # any cure costs as much as a dense matrix of this order
_SLOWER_THAN_GEMM = 4  # for each non-zero, in a product or a solve with many columns
_LEAST_TRIANGULAR_ORDER = 64  # below it TRMM is no faster than GEMM
_SPARSE_LU_COST = 100  # for each non-zero, if it fills in little
_MAX_NONZEROS_IN_A_ROW = 5  # with more, a sparse LU of a random pattern is several times slower than a dense one
_LEAST_SAVING = 1 / 3


def problem_of(shape: Shape) -> Problem:
    operation = shape.routine.operation
    if _PRODUCT.fullmatch(operation):
        return "product"
    if _SYSTEM.fullmatch(operation):
        return "system"
    return "eigenproblem" if _SYMMETRIC_EIGENPROBLEM.fullmatch(operation) else "other"


def is_a_driver(shape: Shape) -> bool:
    """Tell whether it both factors a matrix and solves with it."""
    return bool(_DRIVER.fullmatch(shape.routine.operation))


def of_keeping_the_factors(shape: Shape) -> float:
    """Return the part that goes into factoring. A driver still has its solve to do."""
    if not (is_a_driver(shape) and shape.flops):
        return 1
    column = _flops_of_a_column(shape)
    return max(shape.flops - size(shape, "nrhs") * column, 0) / (shape.flops + _READING_COLUMNS * column)


def of_solving_for_one_column(shape: Shape) -> float:
    if not (size(shape, "nrhs") and shape.flops):  # the solve takes the place of the product with the inverse
        return 1
    return max(size(shape, "nrhs") - 1 - _READING_COLUMNS, 0) * _flops_of_a_column(shape) / shape.flops


def _flops_of_a_column(shape: Shape) -> int:
    one, two = (CpuRoutine.shape_of(shape.name, shape.args | {"nrhs": count}).flops or 0 for count in (1, 2))
    return two - one


def of_stacking(vectors: float) -> float:
    """Return the part that a GEMM saves: none for 4 vectors, half for 16, and two thirds for hundreds."""
    return max(0.7 - 2.8 / vectors, 0)


def of_using_the_structure(tally: Tally) -> float:
    """Return the part that a routine for the matrix's form saves, or 0 where none would gain much."""
    shape, sight = tally.shape, tally.context.sight
    if not (sight and sight.structure and (order := _order(shape))):
        return 0
    structure = sight.structure
    diagonals = structure.below + structure.above + 1
    density = diagonals / order if sight.nonzero_ppm is None else sight.nonzero_ppm / 1e6
    match problem_of(shape), structure.form:
        case "product" | "system" | "eigenproblem", "diagonal":
            left = 0.0
        case "other", "diagonal" if _TRIVIAL_IF_DIAGONAL.fullmatch(shape.routine.operation):
            left = 0
        case "product", "banded" | "sparse":
            left = _SLOWER_THAN_GEMM * density * (tally.context.threads or 1)  # a sparse product has one thread
        case "product", "triangular" if _suits_trmm(shape, structure):
            return 0.45
        case "system", "banded":
            has_many_columns = size(shape, "nrhs") > _READING_COLUMNS or shape.routine.operation == "trsm"
            left = diagonals / order * (_SLOWER_THAN_GEMM if has_many_columns else 1)
        case "system", "triangular" if shape.routine.operation.startswith("ge"):
            left = (1 - of_keeping_the_factors(shape)) / 2
        case "system", "sparse" if density * order <= _MAX_NONZEROS_IN_A_ROW:
            left = _SPARSE_LU_COST * density
        case "eigenproblem", "banded" if is_real_tridiagonal(shape, structure):
            left = 0.2
        case "eigenproblem", "banded" if shape.arg("jobz") == "N":  # with vectors, a band routine is slower
            left = 0.2 + 5 * diagonals / order
        case _:
            return 0
    saving = 1 - left - _PASS_OVER_THE_DATA / order
    return saving if saving >= _LEAST_SAVING else 0


def is_real_tridiagonal(shape: Shape, structure: Structure) -> bool:
    return max(structure.below, structure.above) == 1 and shape.precision == shape.real_precision


def _suits_trmm(shape: Shape, structure: Structure) -> bool:
    order = _order(shape)
    is_square = shape.operands.get(structure.operand) == (order, order)
    return shape.routine.operation in ("gemm", "gemv") and is_square and order >= _LEAST_TRIANGULAR_ORDER


def _order(shape: Shape) -> int:
    """Return the length of the sums in a product, and else the order of the matrix."""
    if size(shape, "k"):
        return size(shape, "k")
    if shape.arg("side") == "L" or (shape.routine.operation == "gemv" and shape.arg("trans") != "N"):
        return size(shape, "m")
    return size(shape, "n")


def size(shape: Shape, name: str) -> int:
    """Return an integer argument, or 0 if the shape has none."""
    value = shape.arg(name)
    return value if isinstance(value, int) else 0
