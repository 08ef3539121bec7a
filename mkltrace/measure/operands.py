"""What the arrays and scalars of a dense call hold, so that it does its full work and meets no denormal number.

A matrix is random unless its routine needs more. A symmetric one needs nothing more, as only one triangle is read.
"""

import re
from collections.abc import Iterable

from mkltrace.measure.memory import Buffer
from mkltrace.measure.plans import Plan
from mkltrace.routines.signature import Parameter, Role, Type

# By operation: the array that gets a heavy diagonal, which makes it positive definite and well conditioned.
_HEAVY_DIAGONALS = {
    r"(p[opbs]|t[rpb]|gb)(?!mv).*|t[rpb]mv|lauum": ("a", "ap", "ab"),  # potrf, trsm, gbsv
    r"..gv.?|..gst": ("b", "bp", "bb"),  # sygvd, hegst
}
_TRIDIAGONAL_SYSTEM = re.compile(r"[gp]t.*")
_HAS_REFLECTORS = re.compile(r"(or|un)[gm].*|gemqrt|larf")
_SCALARS = {"beta": 0, "c": 0.6, "s": 0.8, "abstol": 0, "rcond": 0, "tol": -1, "cto": 2, "g": 0.5}  # others are 1
_ROTATION = (-1, 0.6, -0.8, 0.8, 0.6)  # for ?ROTM: all four elements are given
_SPOILS_ITS_OPERANDS = re.compile(r"t[rbp][ms][mv]|rotm?g")  # trsm, tbmv, rotg; the BLAS's others change them little


def fill(buffer: Buffer, parameter: Parameter, plan: Plan, has_wide_integers: bool) -> None:
    if parameter.defines_shape:
        value = plan.args[parameter.name]
        buffer.put([0], ord(value) if isinstance(value, str) else plan.integers[parameter.name])
    elif parameter.type in (Type.INT, Type.OTHER):
        buffer.put_integers(_integers_for(parameter, plan, buffer.count), has_wide_integers)
    elif parameter.role is Role.ARRAY:
        _fill_array(buffer, parameter.name, plan)
    elif parameter.role is not Role.WORKSPACE:
        buffer.put([0], _scalar_for(parameter.name, plan.operation))


def needs_restoring(parameter: Parameter, plan: Plan, is_lapack: bool) -> bool:
    if not parameter.is_written or parameter.role is Role.WORKSPACE or parameter.is_info or plan.is_query:
        return False
    return is_lapack or bool(_SPOILS_ITS_OPERANDS.match(plan.operation))


def _scalar_for(name: str, operation: str) -> float:
    if operation == "axpby":
        return 0.5
    return _SCALARS.get(name, 1)


def _integers_for(parameter: Parameter, plan: Plan, count: int) -> list[int]:
    if parameter.name == "iseed":
        return [1, 2, 3, 5]
    if plan.operation == "laswp":
        return [plan.integers["k2"]] * count
    return []


def _fill_array(buffer: Buffer, name: str, plan: Plan) -> None:
    operation = plan.operation
    small = 2.0 ** -plan.largest_size.bit_length() / 2  # all of a row add up to less than 1
    seed = sum(name.encode())
    if (operation, name) == ("scal", "a"):  # 1 would take a short cut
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
    elif any(re.fullmatch(operations, operation) and name in names for operations, names in _HEAVY_DIAGONALS.items()):
        buffer.fill_randomly(small, seed)
        for start in _starts_in_batch(name, plan):
            buffer.put((start + index for index in _diagonal_of(name, plan)), 2)
    else:
        buffer.fill_randomly(1, seed)


def _starts_in_batch(name: str, plan: Plan) -> range:
    return range(0, plan.batch_span(name) + 1, plan.integers.get(f"stride{name}") or 1)


def _diagonal_of(name: str, plan: Plan) -> Iterable[int]:
    """Its indexes, in full, packed or band storage. Those beyond the array do not count."""
    sizes = plan.integers
    columns, is_upper = range(plan.largest_size), plan.args.get("uplo") == "U"
    if f"ld{name}" not in sizes:
        n = sizes["n"]
        return [j * (j + 3) // 2 if is_upper else j * (2 * n - j + 1) // 2 for j in range(n)]

    leading_dimension = sizes[f"ld{name}"]
    is_banded = plan.operation[1] == "b"
    if not is_banded:
        return [j * (leading_dimension + 1) for j in columns if j < leading_dimension]
    if plan.operation.startswith("gb"):
        row = sizes["ku"] + (0 if plan.operation == "gbsvx" else sizes["kl"])  # above are the rows for fill-in
    else:
        row = sizes.get("kb", sizes.get("kd", sizes.get("k", 0))) if is_upper else 0
    return [row + j * leading_dimension for j in columns]
