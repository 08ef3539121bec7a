"""What the tracer saw of a call's operands: traits and shares, never values or hashes.

It first glances at a few elements. That can rule a trait out, but only a look at every element proves one.
"""

from typing import Final, Literal, NamedTuple, TypeAlias

# The traits of a call. "Inputs" are the elements that the routine reads, with its scalars and options.
REPEATED: Final = "repeated"  # an earlier call in the process had the same inputs; for a driver, the same matrix
IDENTITY: Final = "identity"  # the right-hand side is the identity matrix
STRUCTURED: Final = "structured"  # a matrix in dense storage is diagonal, triangular, banded or very sparse
REAL: Final = "real"  # the routine is complex, and every imaginary part of its inputs is zero
SUBNORMAL: Final = "subnormal"  # an input has a subnormal number
STACKABLE: Final = "stackable"  # a GEMV has the matrix of the one before, and a vector that lay in memory before that

Trait: TypeAlias = Literal["repeated", "identity", "structured", "real", "subnormal", "stackable"]
TRAITS: tuple[Trait, ...] = REPEATED, IDENTITY, STRUCTURED, REAL, SUBNORMAL, STACKABLE  # in the order of c/sight.h

Form: TypeAlias = Literal["diagonal", "banded", "triangular", "sparse"]
Passage: TypeAlias = Literal["received", "made", "returned"]  # the last where it is not known which of the other two


class Structure(NamedTuple):
    """A matrix of a STRUCTURED call."""

    operand: str  # its name in the routine's Fortran interface, in lower case
    form: Form
    below: int = 0  # the diagonals of a band, besides the main one; above 16 they are rounded up
    above: int = 0


class NonFinite(NamedTuple):
    """The first NaN that was seen in a process, or the first Inf before it.

    After a copy, a call of its line that computes has one too.
    """

    passage: Passage
    operand: str
    is_nan: bool  # else that operand has only infinities
    is_surely_first: bool  # no Inf came before it, and no call that computes went unchecked for want of budget


class Sight(NamedTuple):
    """A call has none if nothing was looked at, or if a glance ruled out every trait."""

    is_whole: bool = False  # every input was looked at
    proven: tuple[Trait, ...] = ()
    suspected: tuple[Trait, ...] = ()  # the budget left them open; they held at a glance, or in the site's last look
    structure: Structure | None = None  # if STRUCTURED is proven
    nonzero_ppm: int | None = None  # of that matrix, or else of the sparsest one; per million, to two digits
    non_finite: NonFinite | None = None
    refuted: tuple[Trait, ...] = ()  # they held at a glance, but not in the whole look
