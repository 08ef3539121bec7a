"""In a large profile nearly every shape has one tally. This writes such a row from a template:

    {"name": "DDOT", "library": "mkl", "args": {"n": 4, ...}, ..., "calls": 1, ..., "parts": [{"thread": 0, ...}]}

It is exactly what the rows of save.py encode to, and a test holds it to that. Filling in a template takes a
third of the time.
"""

import json
from functools import cache, lru_cache

from mkltrace.model import histogram
from mkltrace.model.shape import Routine, Shape
from mkltrace.model.subtotals import Subtotal
from mkltrace.model.tally import Group, Tally
from mkltrace.storage.layout import Encoded

_encode = lru_cache(maxsize=1 << 12, typed=True)(json.dumps)  # typed, as True equals 1


def shape_line(tally: Tally, context_text: str) -> Encoded:
    """`context_text` holds the first keys of the part, each followed by a comma."""
    shape, _, calls, untimed, time_ns, min_ns, max_ns, squares, packed = tally  # quicker than nine attributes
    if calls == 1 and not untimed:
        spread = f'"min_ns": {time_ns}, "median_ns": {time_ns}, "p99_ns": {time_ns}, "max_ns": {time_ns}'
        buckets = f"[[{histogram.bucket_of(time_ns)}, 1]]"
    else:
        spread = _spread(Group([tally]))
        buckets = json.dumps(histogram.unpack(packed))
    totals = f'"calls": {calls}, "untimed": {untimed}, "time_ns": {time_ns}'
    nominal = "true" if shape.flops_nominal else "false"
    work = f'"flops": {_number(shape.flops)}, "flops_nominal": {nominal}, "bytes": {_number(shape.operand_bytes)}'
    part = f'{totals}, "min_ns": {min_ns}, "max_ns": {max_ns}, "squares": {squares}, "histogram": {buckets}'
    return Encoded(
        f'{{{_identity(shape)}, "family": {_encode(shape.routine.family)}, "precision": {_encode(shape.precision)}, '
        f'{totals}, {spread}, {work}, "parts": [{{{context_text}{part}}}]}}'
    )


def subtotal_line(subtotal: Subtotal, context_text: str) -> Encoded:
    """A large job has hundreds of thousands."""
    shape, _, calls, untimed, time_ns, min_ns, max_ns, squares, packed = subtotal.tally
    buckets = ", ".join([f"[{bucket}, {count}]" for bucket, count in histogram.unpack(packed)])
    totals = f'"calls": {calls}, "untimed": {untimed}, "time_ns": {time_ns}'
    spread = f'"min_ns": {min_ns}, "max_ns": {max_ns}, "squares": {squares}, "histogram": [{buckets}]'
    work = f'"total_flops": {_number(subtotal.flops)}, "ratable": {_encode(subtotal.is_ratable)}'
    return Encoded(f"{{{_identity(shape)}, {context_text}{totals}, {spread}, {work}}}")


def _identity(shape: Shape) -> str:
    return _identity_template(shape.routine) % tuple(map(_encode, shape.values))


@cache
def _identity_template(routine: Routine) -> str:
    def literal(text: str) -> str:
        return json.dumps(text).replace("%", "%%")

    args = ", ".join(f"{literal(name)}: %s" for name in routine.arg_names)
    return f'"name": {literal(routine.name)}, "library": {literal(routine.logged_by)}, "args": {{{args}}}'


def _spread(group: Group) -> str:
    return (
        f'"min_ns": {_number(group.min_ns)}, "median_ns": {_number(group.median_ns)}, '
        f'"p99_ns": {_number(group.p99_ns)}, "max_ns": {_number(group.max_ns)}'
    )


def _number(value: int | None) -> int | str:
    return "null" if value is None else value
