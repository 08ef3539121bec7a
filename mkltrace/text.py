"""Make text from a log or a file name safe to show, and short enough."""

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def decoded(data: bytes) -> str:
    """Decode UTF-8, with a backslash escape for each byte that is not valid."""
    return data.decode(errors="backslashreplace")


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot drive a terminal or break a row."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def shorten_path(path: str, width: int) -> str:
    """Drop whole folders from the start of a path until it fits: .../cluster/_kmeans.py:700"""
    if len(path) <= width:
        return path
    end = path[len(path) - width + 3 :]
    return "..." + end[max(end.find("/"), 0) :]


def inert_cell(text: str) -> str:
    """Return the text as a CSV cell that no spreadsheet runs as a formula."""
    text = printable(text)
    is_formula = text.lstrip().startswith(_STARTS_A_FORMULA) and text != "-"
    return f"'{text}" if is_formula else text
