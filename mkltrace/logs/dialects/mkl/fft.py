"""FFT descriptors. Strides and options are no part of a shape: MKL 2026 prints junk in them."""

from functools import cache

from mkltrace.model.shape import Routine, Shape, Value
from mkltrace.patterns import regex
from mkltrace.routines.fft import FFT_COMPUTE, FftRoutine

_DESCRIPTOR = regex(
    rb"""  # dcfi8x12*3: double complex forward in-place, 8 by 12, three times
    (?P<precision> [sd] ) (?P<domain> [cr] ) (?P<direction> [fb]? ) (?P<placement> [io] ) (?P<split> /? )
    (?P<lengths> \d{1,20} (?: x \d{1,20} ){0,15} )
    (?: [*v] (?P<batch> \d{1,20} ) )?
    """
)
_STRIDE = regex(rb": -? \d+")
_WORDS: dict[str, dict[bytes, Value]] = {  # in the order of the routine's arguments
    "precision": {b"s": "single", b"d": "double"},
    "domain": {b"c": "complex", b"r": "real"},
    "direction": {b"f": "forward", b"b": "backward"},
    "placement": {b"i": "in-place", b"o": "out-of-place"},
    "split": {b"/": True},
}


def read_fft_shape(name: str, descriptor: bytes) -> Shape | None:
    parts = _DESCRIPTOR.fullmatch(_STRIDE.sub(b"", descriptor) if b":" in descriptor else descriptor)
    if not parts:
        return None
    if bool(parts["direction"]) != (name == FFT_COMPUTE):  # a transform has a direction, and a plan has none
        return None
    routine, words = _kind_of(name, parts.group(*_WORDS))
    lengths = tuple(map(int, parts["lengths"].split(b"x")))
    return routine.shape((*words, lengths, int(parts["batch"] or 1)))


@cache
def _kind_of(name: str, letters: tuple[bytes, ...]) -> tuple[Routine, tuple[Value, ...]]:
    """The routine, and its values up to the lengths."""
    args = {key: words[letter] for (key, words), letter in zip(_WORDS.items(), letters) if letter}
    return FftRoutine.of(name, (*args, "lengths", "batch")), tuple(args.values())
