"""Get a call of BLAS or LAPACK ready, from the routine table."""

import math
import re

from mkltrace.measure import operands
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.measure.memory import ELEMENTS, Buffer
from mkltrace.measure.plans import MAX_INTEGER, Plan, plan_of
from mkltrace.measure.timing import ReadyCall, Rejected
from mkltrace.model.shape import Shape
from mkltrace.routines.families import LAPACK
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
    plan = plan_of(shape)
    call = _Arguments(plan, library)
    if factorization := _factorization_for(plan):
        _Arguments(factorization, library, shared=call.buffers).make_once()
    return call.ready(restores=True)


def _factorization_for(plan: Plan) -> Plan | None:
    """The call that makes the factors which this one takes."""
    user = _USES_FACTORS.fullmatch(plan.name)
    if not user or plan.is_query:
        return None
    variant = "_RK" if user["variant"] == "_3" else user["variant"] or ""
    return plan_of(CpuRoutine.shape_of(f"{user['matrix']}TRF{variant}", plan.args | {"m": plan.args["n"]}))


def _answer_in(workspace: Buffer) -> int:
    answer = workspace.first() * (1 + 1e-6)  # in single precision it may be rounded down
    if not 0 <= answer <= MAX_INTEGER:
        raise Rejected("asked for a workspace that does not fit in 32 bits")
    return math.ceil(answer)


class _Arguments:
    """Fortran takes each by reference, so each has a buffer."""

    def __init__(self, plan: Plan, library: LoadedLibrary, shared: dict[str, Buffer] | None = None) -> None:
        self._plan = plan
        self._library = library
        self._function = library.routine(plan.name)
        self.buffers: dict[str, Buffer] = {}
        for parameter in plan.parameters:
            existing = shared.get(parameter.name) if shared and parameter.role is Role.ARRAY else None
            self.buffers[parameter.name] = existing or self._new_buffer(parameter)
        self._size_the_workspace()

    def ready(self, restores: bool) -> ReadyCall:
        plan = self._plan
        signature = signature_of(plan.name)
        is_lapack = signature is not None and signature.family == LAPACK
        restored = [each for each in plan.parameters if restores and operands.needs_restoring(each, plan, is_lapack)]

        left_out = None if self._library.passes_complex_results else _COMPLEX_RESULT
        passed = [each for each in plan.parameters if each.name != left_out]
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
        buffer = Buffer(ELEMENTS[parameter.type], self._plan.element_count(parameter))
        operands.fill(buffer, parameter, self._plan, self._library.has_wide_integers)
        return buffer

    def _size_the_workspace(self) -> None:
        """A query leaves the size that the library wants in the first element of each workspace."""
        plan = self._plan
        sizes = [each.name for each in plan.parameters if each.role is Role.WORKSPACE_SIZE]
        for name in sizes:
            self.buffers[name].put([0], _QUERY)
        if not sizes or plan.is_query:
            return
        fixed = plan.fixed_workspace()
        if not fixed:
            self.make_once()

        for name in (each.name for each in plan.parameters if each.role is Role.WORKSPACE):
            asked = self.buffers[name]
            wanted = max(fixed or _answer_in(asked), asked.count)
            self.buffers[name] = Buffer(asked.element, wanted + _SPARE_VECTORS * plan.largest_size)
            size_name = "lwork" if name == "cwork" else f"l{name}"
            if size_name in sizes:
                self.buffers[size_name].put([0], wanted)

    def _check_info(self) -> None:
        if "info" in self.buffers and (info := self.buffers["info"].first()):
            raise Rejected(f"gave info={info} from {self._plan.name}")
