"""Take values out of parsed JSON, trusting nothing in it. A wrong one raises one of DAMAGE_ERRORS."""

import marshal
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar, cast

from mkltrace.errors import InputError
from mkltrace.model.events import Banner, Failure
from mkltrace.model.shape import Context, Shape, Value
from mkltrace.routines.libraries import ROUTINE_CLASSES

Row: TypeAlias = dict[str, Any]
Stack: TypeAlias = tuple[str, ...]
Field = TypeVar("Field", bool, int, str)
Shared = TypeVar("Shared", Context, bytes)

# Far beyond any real value, but within what a float can hold.
_MAX_COUNT = 2**256
_MAX_ARGUMENT = 10**40

_MARSHAL_BY_VALUE = 2  # the last version of the format that writes equal values alike

DAMAGE_ERRORS = (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError)


def as_shape(row: Row) -> Shape:
    name, library = as_text(row["name"]), row.get("library", "mkl")
    if library not in ROUTINE_CLASSES:
        raise InputError(f"it holds calls of the library {library!r}, which this mkltrace does not know")
    args = {key: _argument(value) for key, value in row["args"].items()}
    return ROUTINE_CLASSES[library](name).restore(name, args)


def as_repeated_shape(row: Row) -> Shape:
    """For the rows that each profile of a job has. To look one up takes a tenth of the time of making it."""
    identity = {"name": row["name"], "library": row.get("library", "mkl"), "args": row["args"]}
    return _shape_in(marshal.dumps(identity, _MARSHAL_BY_VALUE))  # the quickest way from nested values to a key


@lru_cache(maxsize=1 << 12)
def _shape_in(identity: bytes) -> Shape:
    return as_shape(marshal.loads(identity))


def as_context(row: Row, stacks: list[Stack]) -> Context:
    context = Context(
        file=optional(row, "file", str),
        rank=optional(row, "rank", int),
        region=optional(row, "region", str),
        thread=optional(row, "thread", int),
        threads=optional(row, "threads", int),
        device=optional(row, "device", str),
        implementation=optional(row, "implementation", str),
        cnr=optional(row, "cnr", str),
        info=optional(row, "info", int),
        encloses=optional(row, "encloses", bool),
        process=optional_count(row, "process"),
        site=optional(row, "site", str),
        function=optional(row, "function", str),
        stack=_stack_of(row, stacks),
    )
    return shared(context)


def as_stack(frames: object) -> Stack:
    return tuple(map(as_text, _list(frames)))


def _stack_of(row: Row, stacks: list[Stack]) -> Stack | None:
    index = optional_count(row, "stack")
    if index is None:
        return None
    if index >= len(stacks):
        raise ValueError(f"stack {index} is not among its stacks")
    return stacks[index]


def as_banner(row: Row) -> Banner:
    return Banner(
        version=as_text(row["version"]),
        isa=optional(row, "isa", str),
        threading=optional(row, "threading", str),
        interface=optional(row, "interface", str),
        threads=optional(row, "threads", int),
    )


def as_failure(row: Row) -> Failure:
    return Failure(as_text(row["name"]), as_text(row["message"]))


@lru_cache(maxsize=1 << 12)
def _first_equal(value: object) -> object:
    return value


def shared(value: Shared) -> Shared:
    """One object for equal values, as a million tallies may have the same."""
    return cast("Shared", _first_equal(value))


def _argument(value: Any) -> Value:
    if isinstance(value, str) or (isinstance(value, int) and abs(value) < _MAX_ARGUMENT):
        return value
    if not isinstance(value, list) or any(isinstance(item, list) for item in value):
        raise TypeError(f"{value!r:.40} is no argument")
    return cast("Value", tuple(map(_argument, value)))


def optional(row: Row, key: str, expected: type[Field]) -> Field | None:
    value = row.get(key)
    if value is not None and not isinstance(value, expected):
        raise TypeError(f"{key} cannot be {value!r:.40}")
    return value


def optional_count(row: Row, key: str) -> int | None:
    value = row.get(key)
    return None if value is None else as_count(value)


def optional_list(row: Row, key: str) -> list[Any]:
    return _list(row.get(key, []))


def _list(value: object) -> list[Any]:
    """A loop over text or an object would pass for one over a list."""
    if not isinstance(value, list):
        raise TypeError(f"{value!r:.40} stands where a list belongs")
    return value


def as_count(value: object, limit: int = _MAX_COUNT) -> int:
    if type(value) is not int or not 0 <= value < limit:
        raise TypeError(f"{value!r:.40} stands where a count belongs")
    return value


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.40} stands where text belongs")
    return value
