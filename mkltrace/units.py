"""Quantities as people write and read them: `5ms`, 1.47 ms, 3 calls."""

from mkltrace.patterns import regex

_UNIT_NS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "min": 60 * 10**9,
    "h": 3600 * 10**9,
}
_QUANTITY = regex(r"""  # 250us, 1.5 s, 1e-3s, 50%
    \s* (?P<number> (?: \d{1,18} (?:\.\d*)? | \.\d+ ) (?: e[-+]?\d )? )
    \s* (?P<unit> % | \w* ) \s*
""")


def parse_duration(text: str) -> int:
    """Return the nanoseconds in `250us` or `1.5 s`. A bare number is seconds."""
    quantity = _QUANTITY.fullmatch(text)
    if not quantity or (unit := quantity["unit"] or "s") not in _UNIT_NS:
        raise ValueError(f"{text!r} is not a time such as 250us, 5ms or 1.5s")
    return round(float(quantity["number"]) * _UNIT_NS[unit])


def parse_percent(text: str) -> float:
    quantity = _QUANTITY.fullmatch(text)
    if not quantity or quantity["unit"] != "%":
        raise ValueError(f"{text!r} is not a percentage such as 50%")
    return float(quantity["number"])


def three_digits(value: float) -> str:
    """Format a number with three significant digits, or with all those before the point: 0.771, 24.3, 12,346."""
    magnitude = abs(float(f"{value:.3g}"))
    if magnitude == 0:
        return "0"
    if not 0.001 <= magnitude < 1e9:
        return f"{value:.2e}"
    if magnitude >= 100:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def duration(ns: float) -> str:
    return _scaled(ns, ("ns", "us", "ms", "s"))


def long_duration(ns: float) -> str:
    """Format a time that someone has been waiting: 12.3 s, 41 min, 10 h 5 min."""
    hours, minutes = divmod(int(ns // _UNIT_NS["min"]), 60)
    if hours:
        return f"{hours:,} h {minutes} min"
    return f"{minutes} min" if minutes >= 2 else duration(ns)


def size(byte_count: float) -> str:
    return _scaled(byte_count, ("B", "kB", "MB", "GB", "TB"))


def work(flops: float) -> str:
    return _scaled(flops, ("FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _scaled(value: float, units: tuple[str, ...]) -> str:
    """Format a value in the unit that suits it. Each is 1,000 times the one before, and the first has no fractions."""
    step = 0
    while abs(value) >= 999.5 and step < len(units) - 1:
        value /= 1000
        step += 1
    number = three_digits(value) if step else f"{value:.0f}"
    return f"{number} {units[step]}"
