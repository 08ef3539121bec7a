"""Apply a formula to the shapes of one dense routine, batched or not."""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, NoReturn

from mkltrace.model.shape import Operands, Routine, Value, picker
from mkltrace.routines.formulas import FORMULAS, Formula
from mkltrace.routines.names import ParsedName, parse_name
from mkltrace.routines.nominal_counts import NominalFormula, nominal_formula_of

_BATCH_SIZES = ("batch_size", "group_size", "batchSize", "batchCount")
# All other arguments of a formula are sizes.
_LETTERS = ("side", "uplo", "trans", "transa", "transb", "vect", "compq", "compz")
_OPTIONS = (*_LETTERS, "job", "range", "norm", "fact")  # how the names of a convention's letters start


class DenseRoutine(Routine):
    """A routine that does what a Fortran BLAS or LAPACK routine does, under that name or another."""

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        super().__init__(name, arg_names)
        parsed = parse_name(self.fortran_name())
        self.operation = parsed.operation
        self._precision = parsed.precision
        self._work: _BoundFormula | None = None
        self._nominal_work: _BoundNominalFormula | None = None
        self._operands: _BoundOperands | None = None
        if formula := FORMULAS.get(parsed.operation):
            self.family = formula.family
            self._work = _BoundFormula.where_known(self, formula, parsed)
            self._operands = _BoundOperands.where_known(self, formula.operands_of)
        elif nominal := nominal_formula_of(parsed.operation):
            self._nominal_work = _BoundNominalFormula.where_known(self, nominal, parsed)
            self._operands = _BoundOperands.where_known(self, nominal.operands_of)
            self.has_nominal_flops = True

    def fortran_name(self) -> str:
        return self.name

    def precision(self, values: tuple[Value, ...]) -> str | None:
        return self._precision

    def flops(self, values: tuple[Value, ...]) -> int | None:
        work = self._work
        if work is None:
            return self._nominal_work.flops(values) if self._nominal_work else None
        arguments = work.pick_arguments(values)
        if work.batch_index is None:
            return work.flops_of_one(arguments)
        return work.flops_of_batch(values[work.batch_index], arguments)

    def flops_of_each(self, columns: Sequence[Sequence[Value]]) -> list[int | None]:
        has_plain_formula = self._work and self._work.batch_index is None and type(self).flops is DenseRoutine.flops
        flops = self._work.flops_of_columns(tuple(columns)) if self._work and has_plain_formula else None
        return flops or super().flops_of_each(columns)

    def operands(self, values: tuple[Value, ...]) -> Operands:
        operands = self._operands.of_one(values) if self._operands else {}
        if self._work is None or self._work.batch_index is None:
            return operands
        batch_size = values[self._work.batch_index]
        if not isinstance(batch_size, int):
            return {}
        return {name: (batch_size, *dimensions) for name, dimensions in operands.items()}


class _BoundOperands:
    """A function that gives the operands, with the positions at which one routine's shapes have its arguments."""

    @classmethod
    def where_known(cls, routine: Routine, operands_of: Callable[..., Operands] | None) -> "_BoundOperands | None":
        indexes = _indexes_of_arguments(routine)
        if operands_of is None or not set(_parameters(operands_of)) <= indexes.keys():
            return None
        return cls(operands_of, indexes)

    def __init__(self, operands_of: Callable[..., Operands], indexes: dict[str, int]) -> None:
        self._operands_of = operands_of
        parameters = _parameters(operands_of)
        self._pick_arguments = picker([indexes[parameter] for parameter in parameters])
        self._types = [str if parameter in _LETTERS else int for parameter in parameters]

    def of_one(self, values: tuple[Value, ...]) -> Operands:
        arguments = self._pick_arguments(values)
        if not all(map(isinstance, arguments, self._types)):  # several groups have no one shape
            return {}
        return self._operands_of(*arguments)


class _BoundFormula:
    """A formula, with the positions at which one routine's shapes have its arguments."""

    @classmethod
    def where_known(cls, routine: Routine, formula: Formula, name: ParsedName) -> "_BoundFormula | None":
        indexes = _indexes_of_arguments(routine)
        has_sizes = all(parameter in indexes for parameter in _parameters(formula.count_of))
        lacks_batch_size = "batch" in routine.name.lower() and indexes.keys().isdisjoint(_BATCH_SIZES)
        if not has_sizes or lacks_batch_size or routine.is_query:
            return None
        return cls(formula, name, indexes)

    def __init__(self, formula: Formula, name: ParsedName, indexes: dict[str, int]) -> None:
        self._formula = formula
        self.batch_index = next((indexes[key] for key in _BATCH_SIZES if key in indexes), None)
        parameters = _parameters(formula.count_of)
        self.pick_arguments = picker([indexes[parameter] for parameter in parameters])
        self._pick_sizes = picker([i for i, parameter in enumerate(parameters) if parameter not in _LETTERS])
        self._per_multiplication, self._per_addition = _weights(name, formula)

    def flops_of_one(self, arguments: tuple[Any, ...]) -> int | None:
        try:
            smallest = min(self._pick_sizes(arguments))
            if smallest < 0:
                return None
            if smallest == 0 and self._is_empty(arguments):
                return 0
            multiplications, additions = self._formula.count_of(*arguments)
        except TypeError:  # text in the place of a size
            return None
        flops = self._per_multiplication * multiplications + self._per_addition * additions
        return flops if flops >= 0 else None

    def flops_of_columns(self, columns: tuple[Sequence[Any], ...]) -> list[int | None] | None:
        """Return the FLOPs of many shapes, or None if any is a special case that needs `flops_of_one`."""
        arguments = self.pick_arguments(columns)
        try:
            if min(map(min, self._pick_sizes(arguments))) <= 0:
                return None
            flops: list[Any] = self._flops_of_positive_sizes(arguments)
        except TypeError:  # text in the place of a size
            return None
        return flops if min(flops) >= 0 else None

    def _flops_of_positive_sizes(self, arguments: tuple[Sequence[Any], ...]) -> list[int]:
        count_of = self._formula.count_of
        per_multiplication, per_addition = self._per_multiplication, self._per_addition
        try:
            products, sums = count_of(*map(_as_vector, arguments))
        except TypeError:  # see IntVector
            return [per_multiplication * products + per_addition * sums for products, sums in map(count_of, *arguments)]
        return list(_elements_of(per_multiplication * products + per_addition * sums, len(arguments[0])))

    def _is_empty(self, arguments: tuple[Any, ...]) -> bool:
        named = zip(_parameters(self._formula.count_of), arguments)
        return any(value == 0 and name not in self._formula.may_be_zero for name, value in named)

    def flops_of_batch(self, group_sizes: Value, arguments: tuple[Any, ...]) -> int | None:
        """Return the FLOPs of a batch, whose lists have an element for each group.

        It is None where MKL cut a list short, which then ends in text.
        """
        printed = (group_sizes, *arguments)
        lengths = {len(value) for value in printed if isinstance(value, tuple)}
        if len(lengths) > 1:
            return None
        total = 0
        for group in range(max(lengths, default=1)):
            group_size, *group_arguments = (value[group] if isinstance(value, tuple) else value for value in printed)
            flops = self.flops_of_one(tuple(group_arguments))
            if flops is None or not isinstance(group_size, int) or group_size < 0:
                return None
            total += group_size * flops
        return total


class _BoundNominalFormula:
    """A nominal formula, with the positions at which one routine's shapes have its arguments."""

    @classmethod
    def where_known(cls, routine: Routine, nominal: NominalFormula, name: ParsedName) -> "_BoundNominalFormula | None":
        parameters = _parameters(nominal.count_of)
        required = parameters[: len(parameters) - len(nominal.count_of.__defaults__ or ())]
        if routine.is_query or "batch" in routine.name.lower() or not set(required) <= set(routine.arg_names):
            return None
        indexes = {arg_name: index for index, arg_name in enumerate(routine.arg_names) if arg_name in parameters}
        return cls(nominal, name, indexes)

    def __init__(self, nominal: NominalFormula, name: ParsedName, indexes: dict[str, int]) -> None:
        self._count_of = nominal.count_of
        self._factor = nominal.complex_factor if name.multiplies_complex else 1
        self._indexes = indexes
        self._size_indexes = [index for arg_name, index in indexes.items() if not arg_name.startswith(_OPTIONS)]

    def flops(self, values: tuple[Value, ...]) -> int | None:
        for index in self._size_indexes:
            size = values[index]
            if not isinstance(size, int) or size < 0:
                return None
        count = self._count_of(**{arg_name: values[index] for arg_name, index in self._indexes.items()})
        return None if count is None else self._factor * count


def _indexes_of_arguments(routine: Routine) -> dict[str, int]:
    indexes = {arg_name: index for index, arg_name in enumerate(routine.arg_names)}
    if routine.operation == "getrf" and "n" in indexes:  # some batches take square matrices only, and have no m
        indexes.setdefault("m", indexes["n"])
    return indexes


def _as_vector(column: Sequence[Any]) -> Any:
    """Return the column as an IntVector, or as one value if all are the same, as an option's letter is."""
    return column[0] if column.count(column[0]) == len(column) else IntVector(column)


def _parameters(function: Callable[..., object]) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[: code.co_argcount]


def _weights(name: ParsedName, formula: Formula) -> tuple[int, int]:
    """Return the real operations in one multiplication, and in one addition."""
    if name.multiplies_complex and not formula.has_real_factors:
        return 6, 2
    if "complex" in (name.precision or ""):
        return 2, 2
    return 1, 1


class IntVector:
    """Integers with elementwise + - * // **, like a NumPy array. All else, such as `min` or 1 - n, is a TypeError.

    A formula that is written for single sizes takes whole columns of them in this form, in a third of the time.
    """

    __slots__ = ("values",)

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values

    def __add__(self, other: "IntVector | int") -> "IntVector":
        return self._combined(operator.add, other)

    def __sub__(self, other: "IntVector | int") -> "IntVector":
        return self._combined(operator.sub, other)

    def __mul__(self, other: "IntVector | int") -> "IntVector":
        return self._combined(operator.mul, other)

    def __floordiv__(self, other: "IntVector | int") -> "IntVector":
        return self._combined(operator.floordiv, other)

    def __pow__(self, other: int) -> "IntVector":
        return self._combined(operator.pow, other)

    def __rmul__(self, factor: int) -> "IntVector":
        return self if factor == 1 else self * factor

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("a formula that decides by its sizes needs them one at a time")

    __radd__ = __add__
    __bool__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse

    def _combined(self, operation: Callable[[int, int], int], other: "IntVector | int") -> "IntVector":
        return IntVector(list(map(operation, self.values, _elements_of(other, len(self.values)))))


def _elements_of(value: IntVector | int, count: int) -> Iterable[int]:
    return value.values if isinstance(value, IntVector) else repeat(value, count)
