"""Check a value against an annotation, for the forms that api/rows.py uses."""

from collections.abc import Sequence
from functools import cache
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

_hints_of = cache(get_type_hints)


def conforms(value, annotation):
    origin, parameters = get_origin(annotation), get_args(annotation)
    if is_typeddict(annotation):
        hints = _hints_of(annotation)
        has_its_keys = isinstance(value, dict) and annotation.__required_keys__ <= value.keys() <= hints.keys()
        return has_its_keys and all(conforms(value[key], hints[key]) for key in value)
    if origin in (Union, UnionType):
        return any(conforms(value, each) for each in parameters)
    if origin is Literal:
        return value in parameters
    if origin is dict:
        return isinstance(value, dict) and all(conforms(each, parameters[1]) for each in value.values())
    if origin in (list, tuple, Sequence):
        return isinstance(value, origin) and all(conforms(each, parameters[0]) for each in value)
    return isinstance(value, int | float if annotation is float else annotation)
