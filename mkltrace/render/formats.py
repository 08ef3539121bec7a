"""Every output format, and who writes it for each command. To add a format, add a row to this table."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple

from mkltrace.errors import Error
from mkltrace.files.output import extension_of
from mkltrace.render.screen import Screen

# A writer under this key takes a Document, and so serves each command that has no writer of its own.
_ANY_DOCUMENT = "document"
_COMMANDS_WITH_A_DOCUMENT = ("report", "diff", "advise", "replay", "tune")


class Format(NamedTuple):
    name: str
    extensions: tuple[str, ...]
    # By command, as "module:name" below `mkltrace`. A module is imported only when it is chosen.
    # The writer of an export of single calls makes an Exporter; any other takes the command's result and yields text.
    writers: dict[str, str]
    fits_a_screen: bool = False  # its writers also take the Screen
    may_be_brief: bool = False  # people read a report from top to bottom, so by default it omits what tells little
    is_whole_profile: bool = False  # a report keeps every file and rank, and has no tables
    shows_ranks: bool = False  # a report has each rank's routines, whatever --by says
    has_single_calls: bool = True  # as an export; if not, it is made from the profile
    needs_plain_file: bool = False  # its exporter is a context manager on a path
    viewer_limit: int | None = None  # calls, beyond which its viewers struggle
    last_line: str = ""  # sentences and tables could be anybody's, so a file of them ends by saying whose it is

    def last_line_for(self, command: str) -> str:
        return self.last_line.format(command)

    def serves(self, command: str) -> bool:
        return command in self.writers or (_ANY_DOCUMENT in self.writers and command in _COMMANDS_WITH_A_DOCUMENT)

    def writer(self, key: str) -> Callable[..., Any]:
        module, _, name = self.writers[key].partition(":")
        writer: Callable[..., Any] = getattr(import_module(f"mkltrace.{module}"), name)
        return writer

    def load(self, command: str) -> Callable[..., Any]:
        """Return the writer of a command's result. To import it can take longer than all that it does."""
        return self.writer(command if command in self.writers else _ANY_DOCUMENT)

    def render(self, command: str, result: Any, screen: Screen) -> Iterable[str]:
        write = self.load(command)
        subject = result if command in self.writers else result.document()
        pieces: Iterable[str] = write(subject, screen) if self.fits_a_screen else write(subject)
        return pieces


# A command's default is the first that serves it.
FORMATS = (
    Format(
        "table",
        ("txt", "table"),
        {
            _ANY_DOCUMENT: "render.terminal:render_terminal",
            "report": "render.report:as_text",
            "advise": "render.findings:render_findings",
        },
        fits_a_screen=True,
        may_be_brief=True,
        last_line="Made by mkltrace {}.",
    ),
    Format(
        "markdown",
        ("md", "markdown"),
        {_ANY_DOCUMENT: "render.markdown:render_markdown", "report": "render.report:as_markdown"},
        may_be_brief=True,
        last_line="<!-- Made by mkltrace {}. -->",
    ),
    Format(
        "csv",
        ("csv",),
        {
            _ANY_DOCUMENT: "render.delimited:render_csv",
            "diff": "render.delimited_diff:render_csv",
            "export": "render.exports.lines:CsvExporter",
        },
    ),
    Format("tsv", ("tsv",), {_ANY_DOCUMENT: "render.delimited:render_tsv", "diff": "render.delimited_diff:render_tsv"}),
    Format(
        "json",
        ("json",),
        {
            "report": "render.json:render_report",
            "diff": "render.diff_json:render_diff",
            "advise": "render.json:render_advice",
            "replay": "render.json:render_replay",
            "tune": "render.json:render_tune",
            "baseline": "storage.save:render_baseline",
        },
        is_whole_profile=True,
    ),
    Format("junit", ("xml", "junit"), {"diff": "render.junit:render_junit"}),
    Format(
        "html",
        ("html", "htm"),
        {
            "report": "render.html.report:render_report",
            "diff": "render.html.diff:render_diff",
            "replay": "render.html.replay:render_replay",
            "tune": "render.html.tune:render_tune",
        },
        shows_ranks=True,
    ),
    Format("jsonl", ("jsonl", "ndjson"), {"export": "render.exports.lines:JsonLinesExporter"}),
    Format("chrome", ("json",), {"export": "render.exports.chrome:ChromeExporter"}, viewer_limit=1_000_000),
    Format(
        "sqlite", ("db", "sqlite", "sqlite3"), {"export": "render.exports.sqlite:new_database"}, needs_plain_file=True
    ),
    Format("folded", ("folded",), {"export": "render.folded:render_folded"}, has_single_calls=False),
)


def formats_of(command: str) -> list[Format]:
    return [each for each in FORMATS if each.serves(command)]


def choose_format(command: str, name: str | None, path: str | None) -> Format:
    """What --format says, else what the extension of -o says, else the command's default."""
    offered = formats_of(command)
    if name:
        return next(each for each in offered if each.name == name)
    extension = extension_of(path or "")
    for each in offered:
        if extension in (each.name, *each.extensions):
            return each

    advice = f"choose --format from {', '.join(each.name for each in offered)}"
    for other in FORMATS:
        if extension in other.extensions:
            raise Error(f"this command cannot write {other.name}: {advice}")
    if extension and command == "export":  # calls.parquet must not turn out to be CSV
        raise Error(f"{path} does not tell the format: {advice}")
    return offered[0]
