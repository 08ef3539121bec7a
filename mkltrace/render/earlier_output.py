"""Tell by its content whether a file is an earlier output of the same command and format. Only that may be replaced."""

import os
from threading import Event

from mkltrace.errors import Error, InputError
from mkltrace.files.blocks import read_file
from mkltrace.files.content import open_content
from mkltrace.files.lookahead import Lookahead
from mkltrace.files.output import is_stream
from mkltrace.patterns import regex
from mkltrace.render.formats import Format
from mkltrace.routines.known_names import could_match

_HEAD = 1 << 20
_MAX_TEXT = 1 << 28  # a table of a million shapes has half of that

_DATABASE = regex(rb"(?s) SQLite[ ]format[ ]3\0 .{52} MKLT")  # the `application_id` of schema.sql
_JSON_KIND = regex(rb' "kind" \s* : \s* "(\w+)" ')
_PAGE = regex(rb"""(?s) <!doctype[ ]html> .{,1024}? <meta[ ]name="generator"[ ]content="mkltrace[ ] (\w+) "> """)
_STACK = regex(rb"(?: .* ; )? (?P<routine> [\w:]+ ) [ ] \d+ \r?\n")
_OPENINGS = {
    "junit": regex(rb'<\?xml .* \s <testsuites .* \s+ <testsuite[ ] .* name="mkltrace[ ]diff'),
    "csv": regex(rb"name,library,family,precision,args,"),
    "jsonl": regex(rb'\{"name": .* ,"library": .* ,"family": .* ,"operands":'),
    "chrome": regex(rb'\{"displayTimeUnit":"ns","traceEvents":\[ \s (?: \{"name":"process_name" | \s*\] )'),
}
# The header of each command's CSV. The first that fits counts.
_HEADERS = {
    "advise": regex(rb"table,rule,name,"),
    "diff": regex(rb"table, (?: change,.*base_ | name,base_ns, | run,.*,kernel_ns, )"),
    "replay": regex(rb"table,.*,logged_ns,"),
    "tune": regex(rb"table,candidate,library,.*,result$"),
    "report": regex(rb"table, (?: \w+ , )* (?: calls | \w+_ns | \w+_percent | g?flops | gbs | bytes ) \b"),
}


def refuse_other_file(path: str, command: str, format: Format, way_out: str) -> None:
    """Raise Error if the path holds anything that this command would not have written in this format."""
    if is_stream(path) or not os.path.isfile(path) or not os.path.getsize(path):
        return
    try:
        if _is_output_of(path, command, format):
            return
    except (InputError, OSError):
        pass  # what cannot be read may be anything
    saved = {("report", "json"): "profile", ("baseline", "json"): "baseline"}
    kind = saved.get((command, format.name), f"{format.name} from mkltrace {command}")
    raise Error(f"{path} exists, and is no earlier {kind}: {way_out} to replace it")


def _is_output_of(path: str, command: str, format: Format) -> bool:
    stored = Lookahead(read_file(path, Event()))
    if format.name == "sqlite":
        return bool(_DATABASE.match(stored.peek(_HEAD)))
    content = open_content(stored)
    data = Lookahead(content.blocks)
    if last_line := format.last_line_for(command):
        return _end_of(data).endswith(last_line.encode())
    head = data.peek(_HEAD)
    if format.name == "json":
        kind = "profile" if command == "report" else command
        return content.is_profile and kind.encode() in _JSON_KIND.findall(head)
    if format.name == "html":
        return bool((page := _PAGE.match(head)) and page[1].decode() == command)
    if format.name == "folded":
        return bool((stack := _STACK.match(head)) and could_match(stack["routine"].decode()))
    if format.name in ("csv", "tsv") and command != "export":
        return _has_header_of(command, head.partition(b"\n")[0].rstrip(), format)
    return bool(_OPENINGS[format.name].match(head))


def _has_header_of(command: str, header: bytes, format: Format) -> bool:
    if header == b"table":  # there were no tables
        return True
    columns = header.split(b"\t" if format.name == "tsv" else b",")
    fitting = (each for each, pattern in _HEADERS.items() if pattern.match(b",".join(columns)))
    return columns[0] == b"table" and next(fitting, None) == command


def _end_of(data: Lookahead) -> bytes:
    """Return the last bytes without white space, or none of a file that is too long to be a table."""
    end, size = b"", 0
    for block in data:
        end = (end + block[-100:])[-100:]
        size += len(block)
        if size > _MAX_TEXT:
            return b""
    return end.rstrip()
