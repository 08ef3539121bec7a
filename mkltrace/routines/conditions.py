"""Arguments that a routine reads only under some of its options.

    DSYEVR(V,A,L,600,0x,600,0x,0x,32767,-1208,...)
             range                il    iu

With range=A, LAPACK never looks at `il` and `iu`, so callers leave junk in them. They must stay
out of the shape, or two runs of one program would differ.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from mkltrace.model.shape import Args, Routine, Value


class Condition(NamedTuple):
    """Says that some arguments are read only for certain values of an option."""

    names: tuple[str, ...]  # of the arguments
    option: str
    are_read: Callable[[Value], bool]  # given the option's value
    name_part: str = ""  # the routine's name must hold this, where others use these names in another sense


_CONDITIONS = (
    Condition(("il", "iu"), "range", lambda range_: range_ == "I"),
    Condition(("equed",), "fact", lambda fact: fact == "F"),  # else it is an output, and follows from the data
    Condition(("kl", "ku"), "type", lambda type_: type_ in ("B", "Q", "Z"), "lascl"),
    Condition(("mv",), "jobv", lambda jobv: jobv == "A", "svj"),
    Condition(("ijob",), "trans", lambda trans: trans == "N", "tgsy"),
    Condition(("n",), "job", lambda job: job != "E", "disna"),
    Condition(("iloz", "ihiz"), "wantz", lambda wantz: wantz != 0),
    Condition(("lda",), "transa", lambda transa: transa != "P", "_compute"),  # a packed matrix knows its own layout
    Condition(("ldb",), "transb", lambda transb: transb != "P", "_compute"),
)


@cache
def conditions_of(routine: Routine) -> list[Condition]:
    """Return the conditions that apply to this routine. Most have none."""
    present = set(routine.arg_names)
    return [
        condition
        for condition in _CONDITIONS
        if condition.option in present
        and not present.isdisjoint(condition.names)
        and condition.name_part in routine.name.lower()
    ]


def unread_names(conditions: Iterable[Condition], options: Iterable[Value]) -> set[str]:
    """Return the arguments that the routine ignores, given the value of each condition's option."""
    unmet = [condition for condition, value in zip(conditions, options) if not condition.are_read(value)]
    return {name for condition in unmet for name in condition.names}


def without_unread(args: Args, conditions: Sequence[Condition]) -> Args:
    unread = unread_names(conditions, [args[condition.option] for condition in conditions])
    return {name: value for name, value in args.items() if name not in unread}
