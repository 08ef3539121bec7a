"""A normalized SQLite database, with a `calls` view. Its tables are in schema.sql."""

import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mkltrace import __version__
from mkltrace.model.batch import Batch
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.render.exports.fields import (
    SingleCalls,
    context_fields,
    flattened,
    last_fields,
    shape_fields,
    site_fields,
)

SCHEMA_PATH = Path(__file__).with_name("schema.sql")

_INSERT_CALL = """
    INSERT INTO executions (shape_id, context_id, time_ns, rank, source_id, line, start_ns) VALUES (?, ?, ?, ?, ?, ?, ?)
"""


class SqliteExporter:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._ids_by_table: defaultdict[str, dict[Hashable, int]] = defaultdict(dict)

    def consume(self, batches: Iterable[Batch]) -> None:
        calls = SingleCalls(self._shape_and_context_ids)
        for batch in batches:
            source_id = self._id_in("sources", batch.source, {"source": batch.source})
            rows = [
                (*ids, time_ns, rank, source_id, line, start_ns)
                for ids, time_ns, rank, line, start_ns in calls.of(batch)
            ]
            self._connection.executemany(_INSERT_CALL, rows)

    def finish(self, profile: Profile, notes: list[str]) -> None:
        facts = [("mkltrace", __version__), ("complete", profile.complete), ("damaged_lines", profile.damaged)]
        facts += [("note", note) for note in notes]
        self._connection.executemany("INSERT INTO meta (key, value) VALUES (?, ?)", facts)
        self._connection.commit()

    def _shape_and_context_ids(self, shape: Shape, context: Context) -> tuple[int, int]:
        shape_row = flattened(shape_fields(shape, context))
        routine_row = {column: shape_row.pop(column) for column in ("name", "library", "family")}
        shape_row["routine_id"] = self._id_in("routines", tuple(routine_row.values()), routine_row)
        context_row = context_fields(context) | site_fields(context) | last_fields(shape, context)
        shape_row["bytes"] = context_row.pop("bytes")
        shape_id = self._id_in("shapes", (shape, shape_row["routine_id"]), shape_row)
        return shape_id, self._id_in("contexts", tuple(context_row.values()), context_row)

    def _id_in(self, table: str, key: Hashable, row: dict[str, Any]) -> int:
        """Insert the row, unless one with this key has been."""
        ids = self._ids_by_table[table]
        if key not in ids:
            ids[key] = len(ids) + 1
            row = {"id": ids[key], **row}
            statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' for _ in row)})"
            self._connection.execute(statement, [_storable(value) for value in row.values()])
        return ids[key]


@contextmanager
def new_database(path: str) -> Iterator[SqliteExporter]:
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = OFF")  # the file is a new one, and discarded on failure
            connection.executescript(SCHEMA_PATH.read_text(encoding="utf-8"))
            yield SqliteExporter(connection)
    except sqlite3.Error as error:
        raise OSError(str(error)) from None


def _storable(value: object) -> object:
    """Return the value, as a float if it is too large for SQLite's 64-bit integers."""
    return float(value) if isinstance(value, int) and abs(value) >= 2**63 else value
