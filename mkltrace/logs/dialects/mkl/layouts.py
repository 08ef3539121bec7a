"""Make a shape of a call's arguments.

    DGETRI(240,0x,240,0x,0x,15360,0)
           n   a  lda ipiv work lwork info

The shape is n=240 lda=240. Pointers and the size of the workspace differ between runs of one
program, so they stay out, and `info` goes into the context. An `lwork` of -1 marks a query.

Which argument goes where depends only on the routine and on how its arguments look. A Layout works
that out once, and then serves every call that looks the same.
"""

from collections.abc import Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple, TypeAlias

from mkltrace import arrays
from mkltrace.logs.dialects.base import ParsedCall
from mkltrace.logs.dialects.mkl.arguments import TokenType, match_parameters
from mkltrace.model.shape import QUERY, Context, Picker, Routine, Shape, Value, picker
from mkltrace.routines.conditions import conditions_of, unread_names
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import CpuRoutine, routine_class
from mkltrace.routines.signature import Parameter, Role, Type
from mkltrace.routines.table import routine_names, signature_of

_WITHOUT_VALUE = (TokenType.POINTER, TokenType.REAL, TokenType.CUT)
_QUERY_SIZES = frozenset({-1, -2})  # ask for the best workspace, and for the least

_QUERY_MARK_INDEX = -1  # of a True that is appended to the values of every call
_MAX_VARIANTS = 64  # an option may be an integer, and that may be junk
_MAX_SHARED_FLOPS = 1 << 16
_shared_flops: dict[int | None, int | None] = {}  # many shapes have one count, and an object for each would be 32 MB

_Columns: TypeAlias = tuple[Sequence[Any], ...]


class _Variant(NamedTuple):
    """One choice of the arguments in a shape. DSYEVR has four: a query or not, and with or without il and iu."""

    routine: Routine
    pick_shape_values: Picker


class Layout:
    def __init__(self, name: str, token_types: Sequence[TokenType], labels: Sequence[str | None]) -> None:
        parameters = match_parameters(name, token_types)
        self._may_be_spliced = parameters is None and _should_have_matched(name)
        if parameters is None:
            parameters = _by_position(len(token_types))

        self._info_index: int | None = None
        self._letter_indexes: list[int] = []  # of options that are printed as a digit or a word: 1, NonTranspose
        workspace_size_indexes: list[int] = []
        shape_indexes: dict[str, int] = {}
        for index, (parameter, token_type, label) in enumerate(zip(parameters, token_types, labels)):
            if token_type in _WITHOUT_VALUE:
                continue
            if parameter.role is Role.WORKSPACE_SIZE:
                workspace_size_indexes.append(index)
            elif parameter.is_info and token_type is TokenType.INTEGER:
                self._info_index = index
            elif parameter.defines_shape and label != "myid":  # that is the rank's place in the grid
                shape_indexes[label or parameter.name] = index
                if parameter.type is Type.CHAR and token_type in (TokenType.INTEGER, TokenType.WORD):
                    self._letter_indexes.append(index)

        self.routine = routine_class(name).of(name, tuple(shape_indexes))
        self._shape_indexes = shape_indexes
        self._conditions = conditions_of(self.routine)
        self._pick_workspace_sizes = picker(workspace_size_indexes)
        self._pick_deciding_options = picker([shape_indexes[condition.option] for condition in self._conditions])
        self._variants: dict[tuple[bool, tuple[Value, ...]], _Variant] = {}

    def parse(self, values: tuple[Any, ...], context: Context) -> ParsedCall:
        """Return the shape and the context of one call, from a value for each of its arguments."""
        if self._info_index is not None and values[self._info_index] != 0:
            context = context._replace(info=values[self._info_index])
        if self._letter_indexes:
            values = tuple(str(each)[0] if at in self._letter_indexes else each for at, each in enumerate(values))
        is_query = not _QUERY_SIZES.isdisjoint(self._pick_workspace_sizes(values))
        routine, pick_shape_values = self._variant(is_query, self._pick_deciding_options(values))
        return ParsedCall(routine.shape(pick_shape_values((*values, True))), context, self._may_be_spliced)

    def parse_columns(self, columns: _Columns) -> list[Shape] | None:
        """Return the shapes of many calls, from a column for each argument. It is None if any call needs `parse`."""
        has_failed = self._info_index is not None and any(columns[self._info_index])
        options_differ = any(len(set(column)) > 1 for column in self._pick_deciding_options(columns))
        if has_failed or options_differ or self._letter_indexes or self._may_be_spliced or not self._shape_indexes:
            return None
        workspace_sizes = self._pick_workspace_sizes(columns)
        if all(map(_QUERY_SIZES.isdisjoint, workspace_sizes)):
            return self._shapes_of(columns, are_queries=False)

        does_work = list(map(_QUERY_SIZES.isdisjoint, zip(*workspace_sizes)))
        is_query = [not each for each in does_work]
        working = iter(self._shapes_of(_rows_where(does_work, columns), are_queries=False))
        queries = iter(self._shapes_of(_rows_where(is_query, columns), are_queries=True))
        return [next(queries if each else working) for each in is_query]

    def _shapes_of(self, columns: _Columns, are_queries: bool) -> list[Shape]:
        count = len(columns[0])
        if not count:
            return []
        options = tuple(column[0] for column in self._pick_deciding_options(columns))
        routine, pick_shape_values = self._variant(are_queries, options)
        shape_columns = pick_shape_values((*columns, [True] * count))
        flops = routine.flops_of_each(shape_columns)
        if len(_shared_flops) > _MAX_SHARED_FLOPS:
            _shared_flops.clear()
        fields = zip(repeat(routine), zip(*shape_columns), map(_shared_flops.setdefault, flops, flops))
        return list(map(arrays.new_tuple, repeat(Shape), fields))

    def _variant(self, is_query: bool, options: tuple[Value, ...]) -> _Variant:
        """Return the variant for these values of the options that decide whether other arguments are read."""
        if known := self._variants.get((is_query, options)):
            return known
        unread = unread_names(self._conditions, options)
        indexes = {name: index for name, index in self._shape_indexes.items() if name not in unread}
        if is_query:
            indexes[QUERY] = _QUERY_MARK_INDEX
        routine = self.routine.of(self.routine.name, tuple(indexes))
        if len(self._variants) >= _MAX_VARIANTS:
            self._variants.clear()
        variant = _Variant(routine, picker([indexes[name] for name in routine.arg_names]))
        return self._variants.setdefault((is_query, options), variant)


def _rows_where(is_wanted: Sequence[bool], columns: _Columns) -> _Columns:
    return tuple(map(list, map(compress, columns, repeat(is_wanted))))


def _by_position(count: int) -> list[Parameter]:
    return [Parameter(f"arg{position}", Type.OTHER, Role.OPTION) for position in range(1, count + 1)]


def _should_have_matched(name: str) -> bool:
    """Tell whether a call that fits no signature is more likely a splice than a routine that we do not know."""
    if routine_class(name) is not CpuRoutine:
        return False
    # MKL prints all these routines in upper case, so any other word is the program's own output, cut into the line.
    is_program_output = not name.isupper()
    return signature_of(name) is not None or is_program_output or _joins_two_names(name)


def _joins_two_names(name: str) -> bool:
    """Tell whether the name is the start of one routine's name and the end of another's, as DGMM is."""
    known = f" {' '.join(routine_names())} {FFT_COMPUTE} "
    return any(f" {name[:cut]}" in known and f"{name[cut:]} " in known for cut in range(len(name) + 1))
