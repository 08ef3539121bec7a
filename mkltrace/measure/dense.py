"""Prepare a call of BLAS or LAPACK: allocate its arguments as the routine table says, and fill them.

The values make the routine do its full work and meet no denormal number. A matrix is random unless its routine needs
more. A symmetric one needs nothing more, as only one triangle is read.
"""

import math
import re
from collections.abc import Iterable

from mkltrace.measure.call_spec import MAX_INTEGER, CallSpec, call_spec_of
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.measure.timing import ELEMENTS, Buffer, ReadyCall, Rejected
from mkltrace.model.sections import LAPACK
from mkltrace.model.shape import Shape
from mkltrace.routines.mkl import CpuRoutine
from mkltrace.routines.signature import Parameter, Role, Type
from mkltrace.routines.table import signature_of

_USES_FACTORS = re.compile(
    r"""  # DGETRS, ZHETRI_ROOK, DSYTRS_3
    (?P<matrix> [SDCZ] (?: G[EBT] | P[OPBT] | SY | HE | [SH]P ) ) (?: TRS | TRI | CON ) 2? (?P<variant> _\w+ )?
    """,
    re.VERBOSE,
)
_QUERY = -1
_SPARE_VECTORS = 8  # ?SBGVD uses more than it asks for
_COMPLEX_RESULT = "pres"  # MKL returns the value of ZDOTC through this first argument


def ready_dense_call(shape: Shape, library: LoadedLibrary) -> ReadyCall:
    spec = call_spec_of(shape)
    call = _Arguments(spec, library)
    if factorization := _factorization_for(spec):
        _Arguments(factorization, library, shared=call.buffers).make_once()
    return call.ready(restores=True)


def _factorization_for(spec: CallSpec) -> CallSpec | None:
    """Return the call that makes the factors which this one takes, such as DGETRF for DGETRS."""
    user = _USES_FACTORS.fullmatch(spec.name)
    if not user or spec.is_query:
        return None
    variant = "_RK" if user["variant"] == "_3" else user["variant"] or ""
    return call_spec_of(CpuRoutine.shape_of(f"{user['matrix']}TRF{variant}", spec.args | {"m": spec.args["n"]}))


def _answer_in(workspace: Buffer) -> int:
    """Return the size that a workspace query has left in the first element."""
    answer = workspace.first() * (1 + 1e-6)  # in single precision it may be rounded down
    if not 0 <= answer <= MAX_INTEGER:
        raise Rejected("asked for a workspace that does not fit in 32 bits")
    return math.ceil(answer)


class _Arguments:
    """The arguments of one call. Fortran takes each by reference, so each has a buffer."""

    def __init__(self, spec: CallSpec, library: LoadedLibrary, shared: dict[str, Buffer] | None = None) -> None:
        self._spec = spec
        self._library = library
        self._function = library.routine(spec.name)
        self.buffers: dict[str, Buffer] = {}
        for parameter in spec.parameters:
            existing = shared.get(parameter.name) if shared and parameter.role is Role.ARRAY else None
            self.buffers[parameter.name] = existing or self._new_buffer(parameter)
        self._size_the_workspace()

    def ready(self, restores: bool) -> ReadyCall:
        spec = self._spec
        signature = signature_of(spec.name)
        is_lapack = signature is not None and signature.family == LAPACK
        restored = [each for each in spec.parameters if restores and _needs_restoring(each, spec, is_lapack)]

        left_out = None if self._library.passes_complex_results else _COMPLEX_RESULT
        passed = [each for each in spec.parameters if each.name != left_out]
        string_lengths = [1 for each in passed if each.type is Type.CHAR]
        words = [self.buffers[each.name].address for each in passed] + string_lengths
        call = ReadyCall(
            self._function, words, list(self.buffers.values()), [self.buffers[each.name] for each in restored]
        )
        call.check = self._check_info
        return call

    def make_once(self) -> None:
        self.ready(restores=False).time_ns(repeats=1)
        self._check_info()

    def _new_buffer(self, parameter: Parameter) -> Buffer:
        buffer = Buffer(ELEMENTS[parameter.type], self._spec.element_count(parameter))
        _fill_operand(buffer, parameter, self._spec, self._library.is_ilp64)
        return buffer

    def _size_the_workspace(self) -> None:
        """Make a workspace query, and allocate what it asks for."""
        spec = self._spec
        sizes = [each.name for each in spec.parameters if each.role is Role.WORKSPACE_SIZE]
        for name in sizes:
            self.buffers[name].put([0], _QUERY)
        if not sizes or spec.is_query:
            return
        fixed = spec.fixed_workspace()
        if not fixed:
            self.make_once()

        for name in (each.name for each in spec.parameters if each.role is Role.WORKSPACE):
            asked = self.buffers[name]
            wanted = max(fixed or _answer_in(asked), asked.count)
            self.buffers[name] = Buffer(asked.element, wanted + _SPARE_VECTORS * spec.largest_size)
            size_name = "lwork" if name == "cwork" else f"l{name}"
            if size_name in sizes:
                self.buffers[size_name].put([0], wanted)

    def _check_info(self) -> None:
        if "info" in self.buffers and (info := self.buffers["info"].first()):
            raise Rejected(f"gave info={info} from {self._spec.name}")


# These arrays are made diagonally dominant, and so positive definite and well conditioned. Keys match operations.
_DOMINANT = {
    r"(p[opbs]|t[rpb]|gb)(?!mv).*|t[rpb]mv|lauum": ("a", "ap", "ab"),  # potrf, trsm, gbsv
    r"..gv.?|..gst": ("b", "bp", "bb"),  # sygvd, hegst
}
_TRIDIAGONAL_SYSTEM = re.compile(r"[gp]t.*")
_HAS_REFLECTORS = re.compile(r"(or|un)[gm].*|gemqrt|larf")
_SCALARS = {"beta": 0, "c": 0.6, "s": 0.8, "abstol": 0, "rcond": 0, "tol": -1, "cto": 2, "g": 0.5}  # others are 1
_ROTATION = (-1, 0.6, -0.8, 0.8, 0.6)  # for ?ROTM: all four elements are given
_SPOILS_ITS_OPERANDS = re.compile(r"t[rbp][ms][mv]|rotm?g")  # trsm, tbmv, rotg; the BLAS's others change them little


def _fill_operand(buffer: Buffer, parameter: Parameter, spec: CallSpec, is_ilp64: bool) -> None:
    if parameter.defines_shape:
        value = spec.args[parameter.name]
        buffer.put([0], ord(value) if isinstance(value, str) else spec.integers[parameter.name])
    elif parameter.type in (Type.INT, Type.OTHER):
        buffer.put_integers(_integers_for(parameter, spec, buffer.count), is_ilp64)
    elif parameter.role is Role.ARRAY:
        _fill_array(buffer, parameter.name, spec)
    elif parameter.role is not Role.WORKSPACE:
        buffer.put([0], _scalar_for(parameter.name, spec.operation))


def _needs_restoring(parameter: Parameter, spec: CallSpec, is_lapack: bool) -> bool:
    if not parameter.is_written or parameter.role is Role.WORKSPACE or parameter.is_info or spec.is_query:
        return False
    return is_lapack or bool(_SPOILS_ITS_OPERANDS.match(spec.operation))


def _scalar_for(name: str, operation: str) -> float:
    if operation == "axpby":
        return 0.5
    return _SCALARS.get(name, 1)


def _integers_for(parameter: Parameter, spec: CallSpec, count: int) -> list[int]:
    if parameter.name == "iseed":
        return [1, 2, 3, 5]
    if spec.operation == "laswp":
        return [spec.integers["k2"]] * count
    return []


def _fill_array(buffer: Buffer, name: str, spec: CallSpec) -> None:
    operation = spec.operation
    small = 2.0 ** -spec.largest_size.bit_length() / 2  # all of a row add up to less than 1
    seed = sum(name.encode())
    if (operation, name) == ("scal", "a"):  # a library may skip a scaling by 1
        buffer.put([0], -1)
    elif (operation, name) == ("rotm", "param"):
        for index, value in enumerate(_ROTATION):
            buffer.put([index], value)
    elif operation == "rotmg":
        buffer.put([0], 1)
    elif _TRIDIAGONAL_SYSTEM.fullmatch(operation) and name == "d":
        buffer.put(range(buffer.count), 4)
    elif _HAS_REFLECTORS.fullmatch(operation) and name == "tau":  # with a short vector, that is a reflection
        buffer.put(range(buffer.count), 2)
    elif _HAS_REFLECTORS.fullmatch(operation) and name in ("a", "v", "t"):
        buffer.fill_randomly(small, seed)
    elif any(re.fullmatch(operations, operation) and name in names for operations, names in _DOMINANT.items()):
        buffer.fill_randomly(small, seed)
        for start in _starts_in_batch(name, spec):
            buffer.put((start + index for index in _diagonal_of(name, spec)), 2)
    else:
        buffer.fill_randomly(1, seed)


def _starts_in_batch(name: str, spec: CallSpec) -> range:
    return range(0, spec.batch_span(name) + 1, spec.integers.get(f"stride{name}") or 1)


def _diagonal_of(name: str, spec: CallSpec) -> Iterable[int]:
    """Return the indexes of a matrix's diagonal, in full, packed or band storage. Some may lie past its end."""
    sizes = spec.integers
    columns, is_upper = range(spec.largest_size), spec.args.get("uplo") == "U"
    if f"ld{name}" not in sizes:
        n = sizes["n"]
        return [j * (j + 3) // 2 if is_upper else j * (2 * n - j + 1) // 2 for j in range(n)]

    leading_dimension = sizes[f"ld{name}"]
    is_banded = spec.operation[1] == "b"
    if not is_banded:
        return [j * (leading_dimension + 1) for j in columns if j < leading_dimension]
    if spec.operation.startswith("gb"):
        row = sizes["ku"] + (0 if spec.operation == "gbsvx" else sizes["kl"])  # above are the rows for fill-in
    else:
        row = sizes.get("kb", sizes.get("kd", sizes.get("k", 0))) if is_upper else 0
    return [row + j * leading_dimension for j in columns]
