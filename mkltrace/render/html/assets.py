"""The style and the script of every page, each as one text."""

from pathlib import Path

from mkltrace.patterns import regex

_FOLDER = Path(__file__).parent
_STYLES = ("page.css", "tables.css", "charts.css", "print.css")

_IMPORT = regex(
    r"""(?m) ^ import \s [^;]* \s from \s " (?P<path> [^"]+ ) "; \n  # import { duration } from "./format.js";"""
)
_EXPORT = regex(r"(?m) ^ export \s")


def frame() -> str:
    return _read(_FOLDER / "page.html")


def style() -> str:
    return "\n".join(_read(_FOLDER / "style" / name) for name in _STYLES)


def script() -> str:
    """A module that is written into a page cannot import another. So they are joined, and must not share a name."""
    modules: dict[Path, str] = {}
    _add_after_its_imports(_FOLDER / "script" / "main.js", modules)
    return "\n".join(modules.values())


def _add_after_its_imports(path: Path, modules: dict[Path, str]) -> None:
    source = _read(path)
    for statement in _IMPORT.finditer(source):
        imported = (path.parent / statement["path"]).resolve()
        if imported not in modules:
            _add_after_its_imports(imported, modules)
    modules[path] = _EXPORT.sub("", _IMPORT.sub("", source))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
