"""FFT descriptors. Strides and options are no part of a shape: MKL 2026 prints junk in them."""

from mkltrace.model.shape import Args, Shape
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
_WORDS = {
    "precision": {b"s": "single", b"d": "double"},
    "domain": {b"c": "complex", b"r": "real"},
    "direction": {b"f": "forward", b"b": "backward"},
    "placement": {b"i": "in-place", b"o": "out-of-place"},
}


def read_fft_shape(name: str, descriptor: bytes) -> Shape | None:
    parts = _DESCRIPTOR.fullmatch(_STRIDE.sub(b"", descriptor))
    if not parts:
        return None
    if bool(parts["direction"]) != (name == FFT_COMPUTE):  # a transform has a direction, and a plan has none
        return None
    args: Args = {key: words[parts[key]] for key, words in _WORDS.items() if parts[key]}
    if parts["split"]:
        args["split"] = True
    args["lengths"] = tuple(map(int, parts["lengths"].split(b"x")))
    args["batch"] = int(parts["batch"] or 1)
    return FftRoutine.shape_of(name, args)
