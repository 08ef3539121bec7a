"""CSV and JSON Lines: a call to a line.

Most of a line is the same for all calls of a tally. So the libraries write that part once, and
each call adds its own numbers to the text.
"""

import csv
import io
import json
from collections.abc import Iterable
from typing import BinaryIO

from mkltrace.model.batch import Batch
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.render.exports.fields import SingleCalls, compact_json, flattened, shared_fields
from mkltrace.text import inert_cell

_CSV_HEADER = (
    b"name,library,family,precision,args,m,n,k,operands,flops,"
    b"thread,threads,device,implementation,region,info,"
    b"time_ns,rank,source,line,"
    b"site,function,process,start_ns,"
    b"via,bytes,nonzero_percent\n"
)


class CsvExporter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._has_header = False

    def consume(self, batches: Iterable[Batch]) -> None:
        calls = SingleCalls(_shared_csv)
        for batch in batches:
            if not batch.size:
                continue
            self._write_header()  # only with the first row, so that an error leaves stdout empty
            source = _csv_cells([batch.source])
            rows = [
                f"{shared},{'' if time_ns is None else time_ns},{'' if rank is None else rank},{source},{line},"
                f"{site},{'' if start_ns is None else start_ns},{last}\n"
                for (shared, site, last), time_ns, rank, line, start_ns in calls.of(batch)
            ]
            self._file.write("".join(rows).encode())

    def finish(self, profile: Profile, notes: list[str]) -> None:
        self._write_header()

    def _write_header(self) -> None:
        if not self._has_header:
            self._file.write(_CSV_HEADER)
            self._has_header = True


class JsonLinesExporter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def consume(self, batches: Iterable[Batch]) -> None:
        calls = SingleCalls(_shared_json)
        for batch in batches:
            source = json.dumps(batch.source)
            rows = [
                f'{{{shared},"time_ns":{"null" if time_ns is None else time_ns},'
                f'"rank":{"null" if rank is None else rank},"source":{source},"line":{line},'
                f'{site},"start_ns":{"null" if start_ns is None else start_ns},{last}}}\n'
                for (shared, site, last), time_ns, rank, line, start_ns in calls.of(batch)
            ]
            self._file.write("".join(rows).encode())

    def finish(self, profile: Profile, notes: list[str]) -> None:
        """Write nothing: every line is a call, so the notes have no place."""


def _shared_csv(shape: Shape, context: Context) -> list[str]:
    return [_csv_cells(flattened(fields).values()) for fields in shared_fields(shape, context)]


def _shared_json(shape: Shape, context: Context) -> list[str]:
    """Return the members without the braces around them."""
    return [compact_json(flattened(fields))[1:-1] for fields in shared_fields(shape, context)]


def _csv_cells(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(inert_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()
