"""Check that a shape can be replayed, and work out how large its arrays are. Nothing in a log is trusted."""

import math
import re
from functools import cache
from types import CodeType
from typing import NamedTuple

from mkltrace.measure.timing import ELEMENTS
from mkltrace.model.sections import SCALAPACK
from mkltrace.model.shape import QUERY, Args, Shape
from mkltrace.routines.fft import FFT_COMPUTE, PLANNER, R2R_KINDS, lengths_of
from mkltrace.routines.leading_dimensions import rows_of
from mkltrace.routines.mkl import CpuRoutine
from mkltrace.routines.signature import Parameter, Role, Signature, Type
from mkltrace.routines.table import signature_of

# The operations for which dense.py makes valid operands.
_OPERATIONS = re.compile(
    r"""
      axpb?y | copy | swap | scal | dot[cu]? | nrm2 | asum | am(ax|in) | rot(g|m|mg)?                  # BLAS 1
    | (ge|gb|sy|he|sb|hb|sp|hp)mv | t[rbp][ms]v | ger[cu]? | (sy|he|sp|hp)r2?                          # BLAS 2
    | gemm(tr?)? | (sy|he)(mm|r2?k) | tr[ms]m                                                          # BLAS 3
    | (ge|gb|gt|po|pp|pb|pt|ps|sy|he|sp|hp) (tf2|trf2?|trs2?|tri2?|svx?|con) (_aa)? | (sy|he)tr[si]_3  # linear systems
    | t[rpb] (tri|trs|con) | lauum
    | ge (qr|lq|ql|rq) (f|2|fp) | geqp3 | geqrt[23]? | gemqrt | gg(qr|rq)f                             # QR
    | (or|un) [gm] (qr|lq|ql|rq|tr|hr|br|2r|2l|l2|r2)
    | gels[dsyt]? | getsls | gg(lse|glm)                                                               # least squares
    | ges(vdx?|dd|vj) | gejsv | gebrd | bdsqr | bdsdc | ggsvd3                                         # SVD
    | (sy|he|sp|hp|sb|hb|st) ev[drx]? (_2stage)? | (sy|he|sp|hp)trd | ste(dc|qr|rf|mr|bz)              # eigenvalues
    | (sy|he|sp|hp|sb|hb) gv[dx]? | (sy|he|sp|hp)gst
    | geevx? | geesx? | gehrd | gebal | gg(ev|es)[3x]?
    | lan(ge|sy|he|tr) | la(cpy|set|scl|swp|sr|cgv) | lar(tgp?|fg?|nv) | lapy[23] | laev2 | lamch      # auxiliary
    """,
    re.VERBOSE,
)
# With these options, the work depends on something that the log does not hold.
_UNLOGGED = {
    ("range", "V"): "its interval of eigenvalues is not logged",
    ("sort", "S"): "it calls a function of the program",
    ("fact", "F"): "it is given factors and scalings that are not logged",
}
_ALWAYS_READ = ("lda", "ldb", "ldc", "ldab")  # other matrices may be absent, and the library checks those
_NON_NEGATIVE = (Role.SIZE, Role.LEADING_DIMENSION)
MAX_INTEGER = 2**31 - 1
_MKL_HAS = ("single", "double"), ("complex", "real")  # precisions and domains
_FFTW_HAS = ("single", "double", "long double", "quad"), ("complex", "real", "real-to-real")
_MAX_FFT_RANK = 7
_SPARE_ELEMENTS = 16  # some kernels read a little past an array's end
_ELEMENTS_PER_ROW = 8  # at most, in a vector of unknown extent
# Values for the arguments that a shape lacks where the routine does not read them: see routines/conditions.py.
_UNREAD: Args = {"il": 1, "iu": 1, "equed": "N", "kl": 0, "ku": 0, "mv": 0}
_OF_GEMMT: dict[str, tuple[str, ...]] = {
    "a": ("lda", "k if transa == 'N' else n"),
    "b": ("ldb", "n if transb == 'N' else k"),
    "c": ("ldc", "n"),
}
# Extents that the routine table lacks, for the arrays that can be larger than `_guess` allows.
_EXTENTS: dict[str, dict[str, tuple[str, ...]]] = {
    "gemmt": _OF_GEMMT,
    "gemmtr": _OF_GEMMT,
    "bdsdc": {
        "work": ("3 * n * n + 8 * n",),
        "q": ("n * (64 + 8 * n.bit_length())",),
        "iq": ("n * (3 + 3 * n.bit_length())",),
    },
    "gemqrt": {"work": ("max(m, n) * nb",)},
    "gesdd": {"rwork": ("min(m, n) * max(5 * min(m, n) + 7, 2 * (m + n) + 1)",)},
    "gesvdx": {"rwork": ("17 * min(m, n) ** 2",)},
}
# The Jacobi SVDs have no query before LAPACK 3.12, and MKL 2026 answers it wrongly for the others.
_FIXED_WORKSPACES = {
    "gejsv": "2 * n * n + 64 * (m + n)",
    "gesvj": "2 * (m + n) + 6",
    "gelst": "65 * (min(m, n) + max(m, n, nrhs))",
    "geevx": "n * n + 130 * n + 1",
}


class CannotReplay(Exception):
    """A shape cannot be replayed. The message gives the user the reason."""


class CallSpec(NamedTuple):
    """A BLAS or LAPACK routine with checked arguments, from which the size of each array follows."""

    name: str
    operation: str
    parameters: tuple[Parameter, ...]
    args: Args  # for every integer and letter that is an input
    is_query: bool

    @property
    def integers(self) -> dict[str, int]:
        return {name: value for name, value in self.args.items() if isinstance(value, int)}

    @property
    def largest_size(self) -> int:
        integers = self.integers
        return max((integers.get(each.name, 1) for each in self.parameters if each.role is Role.SIZE), default=1)

    def element_count(self, parameter: Parameter) -> int:
        if parameter.role not in (Role.ARRAY, Role.WORKSPACE):
            return 1
        extent = parameter.extent or self._borrowed_extent(parameter.name)
        count = math.prod(max(self._evaluate(each), 1) for each in extent) if extent else self._guess(parameter.name)
        count = max(count, self._vector_span(parameter.name))
        spare_column = self.integers.get(f"ld{parameter.name}", 0)  # OpenBLAS 0.3.21 reads one step beyond a row
        return count + self.batch_span(parameter.name) + spare_column + _SPARE_ELEMENTS

    def batch_span(self, name: str) -> int:
        """Return the distance in elements from the first array of a strided batch to the last."""
        integers = self.integers
        return integers.get(f"stride{name}", 0) * max(integers.get("batch_size", 1) - 1, 0)

    def _vector_span(self, name: str) -> int:
        """Return n times the vector's increment, which LAPACK's documentation forgets for some vectors of level 1."""
        integers = self.integers
        return 0 if "m" in integers else integers.get("n", 0) * abs(integers.get(f"inc{name}", 0))

    def fixed_workspace(self) -> int | None:
        """Return the size of the workspace for a routine whose query cannot be relied on, and else None."""
        expression = _FIXED_WORKSPACES.get(self.operation)
        return self._evaluate(expression) if expression else None

    def _borrowed_extent(self, name: str) -> tuple[str, ...]:
        """Return the array's extent in the plain routine, for a variant such as ZGEMM3M or DGEMM_BATCH_STRIDED."""
        plain = signature_of(f"Z{self.operation.upper()}")
        extents = {each.name: each.extent for each in plain.parameters} if plain else {}
        extents |= _EXTENTS.get(self.operation, {})
        return extents.get(name, ())

    def _evaluate(self, expression: str) -> int:
        """Evaluate an extent. That is safe, as the expression is our own and the values have been checked."""
        workspace_sizes = {each.name: 1 for each in self.parameters if each.role is Role.WORKSPACE_SIZE}
        functions = {"__builtins__": {}, "abs": abs, "min": min, "max": max}
        return int(eval(_compiled(expression), functions, workspace_sizes | self.args))

    def _guess(self, name: str) -> int:
        integers = self.integers
        if f"ld{name}" in integers:
            return integers[f"ld{name}"] * self.largest_size
        increments = [abs(value) for key, value in integers.items() if key.startswith("inc")]
        return (self.largest_size + 1) * max(increments, default=_ELEMENTS_PER_ROW)


def call_spec_of(shape: Shape) -> CallSpec:
    """Check the arguments of a BLAS or LAPACK shape. Raises CannotReplay."""
    signature = _signature_of(shape)
    args = shape.args
    is_query = bool(args.pop(QUERY, False))
    for (option, value), reason in _UNLOGGED.items():
        if args.get(option) == value:
            raise CannotReplay(reason)

    inputs = [parameter for parameter in signature.parameters if parameter.defines_shape]
    given = _UNREAD | args
    known: Args = {parameter.name: _checked(parameter, given.get(parameter.name)) for parameter in inputs}
    spec = CallSpec(shape.name.removesuffix("_64"), shape.routine.operation, signature.parameters, known, is_query)
    if not is_query:
        _check_leading_dimensions(spec)
    return spec


def bytes_needed(shape: Shape) -> int:
    """Return the memory for a shape's operands, their copies and a workspace. Raises CannotReplay."""
    if shape.name == FFT_COMPUTE and not shape.is_other_shapes:
        return 4 * _fft_bytes(shape.args)
    spec = call_spec_of(shape)
    return 3 * sum(spec.element_count(each) * ELEMENTS[each.type].size for each in spec.parameters)


def batch_of(args: Args) -> int:
    """Return the number of transforms in an FFT's batch, or 0 if that is not valid."""
    batch = args.get("batch")
    return batch if isinstance(batch, int) else 0


def packed_lengths(args: Args) -> tuple[list[int], list[int]]:
    """Return the dimensions of the array that an FFT reads, and of the one that it writes."""
    signal = spectrum = list(lengths_of(args))
    if args["domain"] == "real":  # half of the spectrum is kept, and in place the signal has room for that
        spectrum = [*signal[:-1], signal[-1] // 2 + 1]
        signal = [*signal[:-1], 2 * spectrum[-1]] if args.get("placement") == "in-place" else signal
    return (spectrum, signal) if args.get("direction") == "backward" else (signal, spectrum)


def strides_of(lengths: list[int]) -> list[int]:
    return [math.prod(lengths[index + 1 :]) for index in range(len(lengths))]


def _signature_of(shape: Shape) -> Signature:
    if shape.is_other_shapes:
        raise CannotReplay("its shapes were not kept apart: raise --max-shapes")
    if not isinstance(shape.routine, CpuRoutine) or shape.routine.family == SCALAPACK:
        raise CannotReplay("only BLAS, LAPACK and FFTs on one CPU are replayed")
    signature = signature_of(shape.name)
    if not signature:
        raise CannotReplay("it is not in the routine table")
    has_plain_arrays = all(each.type is not Type.OTHER or each.role is Role.SCALAR for each in signature.parameters)
    is_variant = re.search("_(COMPUTE|OOP|COMPACT|BATCH$)", shape.name.removesuffix("_64"))
    is_lapack_batch = "_BATCH" in shape.name and any(each.is_info for each in signature.parameters)
    if not _OPERATIONS.fullmatch(shape.routine.operation) or not has_plain_arrays or is_variant or is_lapack_batch:
        raise CannotReplay("replay cannot make valid operands for it")
    return signature


def _checked(parameter: Parameter, value: object) -> int | str:
    if value is None:
        raise CannotReplay(f"the log lacks its {parameter.name}")
    if parameter.type is Type.CHAR:
        if isinstance(value, str) and re.fullmatch("[ -~]", value):
            return value
        raise CannotReplay(f"its {parameter.name} is not a letter")

    is_non_negative = parameter.role in _NON_NEGATIVE or parameter.name.startswith("stride")
    least = 0 if is_non_negative else -MAX_INTEGER
    if isinstance(value, int) and least <= value <= MAX_INTEGER:
        return value
    raise CannotReplay(f"its {parameter.name} is not valid, or does not fit in 32 bits")


def _check_leading_dimensions(spec: CallSpec) -> None:
    if spec.operation == "bdsqr":  # its C may be absent
        return
    for name, given in spec.integers.items():
        if name in _ALWAYS_READ and given < (rows_of(spec.operation, name, spec.args) or 0):
            raise CannotReplay(f"its {name} is less than the rows of that matrix")


def _fft_bytes(args: Args) -> int:
    lengths, batch, kinds = lengths_of(args), batch_of(args), args.get("kinds")
    if "distributed" in args:
        raise CannotReplay("the ranks share its work")
    if not (0 < len(lengths) <= _MAX_FFT_RANK and min(batch, *lengths) > 0):
        raise CannotReplay("its lengths are unknown or not valid")
    precisions, domains = _FFTW_HAS if PLANNER in args else _MKL_HAS
    if args.get("precision") not in precisions or args.get("domain") not in domains:
        raise CannotReplay("its library has no such transform")
    has_kinds = isinstance(kinds, tuple) and len(kinds) == len(lengths) and set(kinds) <= set(R2R_KINDS)
    if args["domain"] == "real-to-real" and not has_kinds:
        raise CannotReplay("the profile lacks its kinds")
    return (16 if args["precision"] in ("single", "double") else 32) * batch * math.prod(lengths)


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<extent>", "eval")
