"""CSV and JSON Lines: a call to a line."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any, BinaryIO

from mkltrace.batch import Batch
from mkltrace.exporters.records import (
    CALL_FIELDS,
    CONTEXT_FIELDS,
    SHAPE_FIELDS,
    PerKind,
    context_fields,
    flat,
    shape_fields,
)
from mkltrace.model.shape import Context, Shape
from mkltrace.units import inert_cell

CSV_HEADER = ",".join((*SHAPE_FIELDS, *CONTEXT_FIELDS, *CALL_FIELDS)) + "\n"


def _fields(shape: Shape, context: Context) -> dict[str, Any]:
    return flat(shape_fields(shape) | context_fields(context))


def _csv_row(cells: Iterable[object]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="").writerow(inert_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    return out.getvalue()


def write_csv(batches: Iterable[Batch], file: BinaryIO) -> None:
    kinds = PerKind(lambda shape, context: _csv_row(_fields(shape, context).values()))
    header = CSV_HEADER  # only with the first row, so that an error leaves stdout empty
    for batch in filter(lambda batch: batch.ids, batches):
        source = _csv_row([batch.source])
        rows = [
            f"{kind},{'' if time_ns is None else time_ns},{'' if rank is None else rank},{source},{line}\n"
            for kind, time_ns, rank, line in kinds.calls(batch)
        ]
        file.write((header + "".join(rows)).encode())
        header = ""


def write_jsonl(batches: Iterable[Batch], file: BinaryIO) -> None:
    kinds = PerKind(lambda shape, context: json.dumps(_fields(shape, context), separators=(",", ":"))[:-1])
    for batch in batches:
        source = json.dumps(batch.source)
        rows = [
            f'{kind},"time_ns":{"null" if time_ns is None else time_ns},'
            f'"rank":{"null" if rank is None else rank},"source":{source},"line":{line}}}\n'
            for kind, time_ns, rank, line in kinds.calls(batch)
        ]
        file.write("".join(rows).encode())
