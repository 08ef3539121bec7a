"""FFT descriptors. Strides and options are no part of a shape: MKL 2026 prints junk in them."""

import math
import re

from mkltrace.model.shape import FFT, Args, Form, Operands, Shape, Value

COMPUTE, COMMIT = "FFT", "FFT_COMMIT"

_DESCRIPTOR = re.compile(rb"([sd])([cr])([fb]?)([io])(/?)(\d{1,20}(?:x\d{1,20}){0,15})(?:[*v](\d{1,20}))?")
_STRIDE = re.compile(rb":-?\d+")
_WORDS = {
    b"s": "single",
    b"d": "double",
    b"c": "complex",
    b"r": "real",
    b"f": "forward",
    b"b": "backward",
    b"i": "in-place",
    b"o": "out-of-place",
}


def lengths_of(args: Args) -> tuple[int, ...]:
    lengths = args.get("lengths")
    return tuple(n for n in lengths if isinstance(n, int)) if isinstance(lengths, tuple) else ()


class FftForm(Form):
    section = family = FFT
    operation = "fft"

    def flops(self, values: tuple[Value, ...]) -> int | None:
        """benchFFT's 5 N log2 N, halved for real data: a scaled speed, not a true count."""
        args = dict(zip(self.keys, values))
        if not (operands := self.operands(args)):
            return None
        batch, *lengths = operands["x"]
        points = math.prod(lengths)
        factor = 5 if args["domain"] == "complex" else 2.5
        return round(factor * batch * points * math.log2(points)) if 0 < points < 2**200 else None

    def precision(self, args: Args) -> str | None:
        if "precision" not in args:
            return None
        return f"{args['precision']} complex" if args.get("domain") == "complex" else str(args["precision"])

    def operands(self, args: Args) -> Operands:
        batch, lengths = args.get("batch"), lengths_of(args)
        if self.name != COMPUTE or not (lengths and isinstance(batch, int) and "domain" in args):
            return {}
        return dict.fromkeys("x" if args.get("placement") == "in-place" else "xy", (batch, *lengths))

    def describe(self, args: Args) -> str:
        words = [str(args[key]) for key in ("precision", "domain", "direction", "placement") if key in args]
        words += ["split"] * ("split" in args)
        words.append("x".join(map(str, lengths_of(args))))
        return " ".join(words + [f"batch={args.get('batch')}"] * (args.get("batch", 1) != 1))


def read_descriptor(name: str, descriptor: bytes) -> Shape | None:
    """A plan has no direction, and a transform must have one."""
    parts = _DESCRIPTOR.fullmatch(_STRIDE.sub(b"", descriptor))
    if not parts or bool(parts[3]) != (name == COMPUTE):
        return None
    letters = zip(("precision", "domain", "direction", "placement"), parts.groups())
    args: Args = {key: _WORDS[letter] for key, letter in letters if letter}
    if parts[5]:
        args["split"] = True
    args["lengths"] = tuple(map(int, parts[6].split(b"x")))
    args["batch"] = int(parts[7] or 1)
    return FftForm.shape_of(name, args)
