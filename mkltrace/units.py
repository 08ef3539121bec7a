"""Values as people write and read them: `5ms`, 1.47 ms, and text that stays text."""

import re

_NS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "min": 60 * 10**9,
    "h": 3600 * 10**9,
}
_NUMBER = r"\s*(\d{1,18}(?:\.\d*)?|\.\d+)(e[-+]?\d)?\s*"


def parse_duration(text: str) -> int:
    """Nanoseconds from `250us` or `1.5 s`. A bare number is seconds."""
    parts = re.fullmatch(_NUMBER + r"(\w*)\s*", text)
    if not parts or (unit := parts[3] or "s") not in _NS:
        raise ValueError(f"{text!r} is not a time such as 250us, 5ms or 1.5s")
    return round(float(parts[1] + (parts[2] or "")) * _NS[unit])


def parse_percent(text: str) -> float:
    if not (parts := re.fullmatch(_NUMBER + r"%\s*", text)):
        raise ValueError(f"{text!r} is not a percentage such as 50%")
    return float(parts[1] + (parts[2] or ""))


def three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    if abs(rounded) >= 1e9 or 0 < abs(rounded) < 0.001:
        return f"{value:.2e}"
    return f"{value:,.0f}" if abs(rounded) >= 100 else f"{value:#.3g}" if value else "0"


def _scaled(value: float, units: tuple[str, ...]) -> str:
    for unit in units[:-1]:
        if abs(value) < 999.5:
            return f"{value:.0f} {unit}" if unit == units[0] else f"{three_digits(value)} {unit}"
        value /= 1000
    return f"{three_digits(value)} {units[-1]}"


def duration(ns: float) -> str:
    return _scaled(ns, ("ns", "us", "ms", "s"))


def size(byte_count: float) -> str:
    return _scaled(byte_count, ("B", "kB", "MB", "GB", "TB"))


def work(flops: float) -> str:
    return _scaled(flops, ("FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Spell out control characters, so that text from a log cannot drive a terminal or break a row."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def inert_cell(text: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and text != "-" else text
