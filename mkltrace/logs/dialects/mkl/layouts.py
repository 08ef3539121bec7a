"""Make a shape of a call's arguments.

    DGETRI(240,0x,240,0x,0x,15360,0)
           n   a  lda ipiv work lwork info

The shape is n=240 lda=240. Pointers and the size of the workspace differ between runs of one
program, so they stay out, and `info` goes into the context. An `lwork` of -1 marks a query.

Which argument goes where depends only on the routine and on how its arguments look. A Layout works
that out once, and then serves every call that looks the same.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from mkltrace import arrays
from mkltrace.logs.dialects.base import ParsedCall
from mkltrace.logs.dialects.mkl.arguments import Look
from mkltrace.logs.dialects.mkl.matching import match_parameters
from mkltrace.model.shape import QUERY, Args, Context, Shape
from mkltrace.picking import picker
from mkltrace.routines.conditions import conditions_of, without_unread
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import CpuRoutine, routine_class
from mkltrace.routines.signature import Parameter, Role, Type
from mkltrace.routines.table import routine_names, signature_of

_WITHOUT_VALUE = (Look.POINTER, Look.REAL, Look.CUT)
_QUERY_SIZES = (-1, -2)  # ask for the best workspace, and for the least

_MAX_SHARED_FLOPS = 1 << 16
_shared_flops: dict[int | None, int | None] = {}  # many shapes have one count, and an object for each would be 32 MB


class Layout:
    def __init__(self, name: str, looks: Sequence[Look], labels: Sequence[str | None]) -> None:
        parameters = match_parameters(name, looks)
        self._is_doubtful = parameters is None and _should_have_matched(name)
        if parameters is None:
            parameters = _by_position(len(looks))

        self._info_index: int | None = None
        self._workspace_size_indexes: list[int] = []
        self._letters: list[str] = []  # options that are printed as a digit or a word: 1, NonTranspose
        shape_indexes: dict[str, int] = {}
        for index, (parameter, look, label) in enumerate(zip(parameters, looks, labels)):
            if look in _WITHOUT_VALUE:
                continue
            if parameter.role is Role.WORKSPACE_SIZE:
                self._workspace_size_indexes.append(index)
            elif parameter.is_info and look is Look.INTEGER:
                self._info_index = index
            elif parameter.defines_shape and label != "myid":  # that is the rank's place in the grid
                shape_indexes[label or parameter.name] = index
                if parameter.type is Type.CHAR and look in (Look.INTEGER, Look.WORD):
                    self._letters.append(parameter.name)

        self.routine = routine_class(name).of(name, tuple(shape_indexes))
        self._pick_shape_values = picker([shape_indexes[arg_name] for arg_name in self.routine.arg_names])
        self._conditions = conditions_of(self.routine)
        self._needs_editing = bool(self._letters or self._conditions)

    def parse(self, values: tuple[Any, ...], context: Context) -> ParsedCall:
        """`values` has an element for each argument."""
        if self._info_index is not None and values[self._info_index] != 0:
            context = context._replace(info=values[self._info_index])
        is_query = bool(self._workspace_size_indexes) and self._is_query(values)
        if is_query or self._needs_editing:
            shape = self._edited_shape(values, is_query)
        else:
            shape = self.routine.shape(self._pick_shape_values(values))
        return ParsedCall(shape, context, self._is_doubtful)

    def parse_columns(self, columns: tuple[Sequence[Any], ...]) -> list[Shape] | None:
        """Of many calls, with a column for each argument. None if any needs the care of `parse`."""
        has_failed = self._info_index is not None and any(columns[self._info_index])
        has_queries = any(size in columns[index] for index in self._workspace_size_indexes for size in _QUERY_SIZES)
        shape_columns = self._pick_shape_values(columns)
        if has_failed or has_queries or self._needs_editing or self._is_doubtful or not shape_columns:
            return None
        flops = self.routine.flops_of_each(shape_columns)
        if len(_shared_flops) > _MAX_SHARED_FLOPS:
            _shared_flops.clear()
        fields = zip(repeat(self.routine), zip(*shape_columns), map(_shared_flops.setdefault, flops, flops))
        return list(map(arrays.new_tuple, repeat(Shape), fields))

    def _is_query(self, values: tuple[Any, ...]) -> bool:
        return any(values[index] in _QUERY_SIZES for index in self._workspace_size_indexes)

    def _edited_shape(self, values: tuple[Any, ...], is_query: bool) -> Shape:
        args: Args = dict(zip(self.routine.arg_names, self._pick_shape_values(values)))
        for name in self._letters:
            args[name] = str(args[name])[0]
        if self._conditions:
            args = without_unread(args, self._conditions)
        if is_query:
            args[QUERY] = True
        return self.routine.shape_of(self.routine.name, args)


def _by_position(count: int) -> list[Parameter]:
    return [Parameter(f"arg{position}", Type.OTHER, Role.OPTION) for position in range(1, count + 1)]


def _should_have_matched(name: str) -> bool:
    """Whether a call that fits no signature looks more like a splice than like a routine that we do not know."""
    if routine_class(name) is not CpuRoutine:
        return False
    # MKL prints all these routines in upper case, so any other word is the program's own output, cut into the line.
    is_program_output = not name.isupper()
    return signature_of(name) is not None or is_program_output or _joins_two_names(name)


def _joins_two_names(name: str) -> bool:
    """Whether it is the start of one routine's name and the end of another's, as DGMM is."""
    known = f" {' '.join(routine_names())} {FFT_COMPUTE} "
    return any(f" {name[:cut]}" in known and f"{name[cut:]} " in known for cut in range(len(name) + 1))
