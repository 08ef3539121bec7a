"""What a routine's `info` means, and which parameter an error's number stands for."""

from mkltrace.model.sections import SCALAPACK
from mkltrace.model.shape import Args, Shape
from mkltrace.patterns import regex
from mkltrace.routines.signature import Parameter, Role
from mkltrace.routines.table import routine_names, signature_of

# With these, any positive `info` comes with a result.
_PERTURB_A_PIVOT = ("trsyl", "trsyl3", "tgsyl", "tgsy2", "getc2", "lasy2", "laln2", "laqtr")
_ONLY_INFORM = (
    *_PERTURB_A_PIVOT,
    *("pstrf", "pstf2"),  # the rank is below n, which is what they are for
    "larrr",  # its answer
)
# LU and LDL report a zero pivot and go on, with all their variants. Cholesky stops there, and a solver does not solve.
_FACTOR_TO_THE_END = regex(r"(?: ge | gb | gt | sy | he | sp | hp ) (?: trf 2? | tf2 ) (?: _rook | _rk )?")
# With these, an `info` above n means: solved, but the matrix is ill-conditioned or the error bound is not guaranteed.
_EXPERT_SOLVERS = ("svx", "svxx", "rfsx")
_WITH_OWN_CODES = ("LARRE", "LARRK", "LARRV", "LASQ2", "LATM")

_CAUSES = {
    "The matrix is not positive definite.": "potrf potrf2 potf2 pptrf pftrf pbtrf pttrf posv ppsv pbsv ptsv "
    "posvx ppsvx pbsvx ptsvx",
    "The matrix is exactly singular.": "getrf getrf2 getf2 gbtrf gttrf sytrf hetrf sptrf hptrf getri trtri trtrs "
    "gesv gbsv gtsv sysv hesv spsv hpsv gesvx gbsvx gtsvx sysvx hesvx",
    "The matrix does not have full rank.": "gels gelst getsls",
}

_C_INTERFACES = ("CBLAS_", "LAPACKE_")
_LAYOUT = "layout"  # the first parameter of a C interface's routine, if that takes a matrix
_LONGEST_NAME = 20  # an ERROR line cuts off the rest
_DESCRIPTOR_BASE = 100  # ScaLAPACK's 602 is element 2 of parameter 6


def is_failure(shape: Shape, info: int) -> bool:
    """Tell whether the call failed. Some routines return a result, and use a positive `info` to comment on it."""
    if info <= 0:
        return info < 0
    operation = shape.routine.operation
    return not (operation in _ONLY_INFORM or _is_solved(operation, info, shape.args))


def finishes_despite(operation: str, info: int, args: Args) -> bool:
    """Tell whether a call that gave this `info` has done all its work. It may have failed all the same."""
    goes_on = operation in _PERTURB_A_PIVOT or _FACTOR_TO_THE_END.fullmatch(operation)
    return info > 0 and bool(goes_on or _is_solved(operation, info, args))


def _is_solved(operation: str, info: int, args: Args) -> bool:
    order = args.get("n")
    return operation.endswith(_EXPERT_SOLVERS) and isinstance(order, int) and info > order


def numerical_cause(operation: str) -> str:
    """Return a sentence that explains a positive `info` of this operation."""
    for cause, operations in _CAUSES.items():
        if operation in operations.split():
            return cause
    return "The computation failed numerically."


def has_own_codes(name: str) -> bool:
    """Tell whether the routine's negative `info` is something other than the position of a parameter."""
    return name[1:].startswith(_WITH_OWN_CODES)


def rejected_by_info(name: str, info: int) -> str | None:
    """Return the name of the parameter that a negative `info` points at, or None if it points at none."""
    if info >= 0 or has_own_codes(name):
        return None
    return parameter_at(name, -info)


def parameter_at(name: str, number: int) -> str | None:
    """Return the name of a parameter by its number from 1, if known: k for DGEMM and 5, or for cblas_dgemm and 6."""
    signature = signature_of(_fortran_name(name))
    if not signature:
        return None
    names = _numbered_names(name.upper(), signature.parameters)
    element = ""
    if signature.family == SCALAPACK and number > _DESCRIPTOR_BASE:
        number, index = divmod(number, _DESCRIPTOR_BASE)
        element = f"({index})"
    return names[number - 1] + element if 1 <= number <= len(names) else None


def _fortran_name(name: str) -> str:
    """Return DGETRF for LAPACKE_dgetrf_work, and DGEMM_BATCH_STRIDED for the cut name cblas_dgemm_batch_st."""
    stem = name.upper().removesuffix("_64").removesuffix("_WORK")
    for prefix in _C_INTERFACES:
        stem = stem.removeprefix(prefix)
    if len(name) == _LONGEST_NAME and not signature_of(stem):
        completions = [known for known in routine_names() if known.startswith(stem)]
        return completions[0] if len(completions) == 1 else stem
    return stem


def _numbered_names(name: str, parameters: tuple[Parameter, ...]) -> list[str]:
    if not name.startswith(_C_INTERFACES):
        return [parameter.name for parameter in parameters]
    allocates_workspace = name.startswith("LAPACKE_") and "_WORK" not in name
    names = []
    if any(parameter.role is Role.LEADING_DIMENSION or parameter.name == "uplo" for parameter in parameters):
        names.append(_LAYOUT)
    for parameter in parameters:
        if allocates_workspace and parameter.role in (Role.WORKSPACE, Role.WORKSPACE_SIZE):
            break  # it has none of these, and may have others in their place
        if not parameter.is_info:
            names.append(parameter.name)
    return names
