"""A normalized SQLite database, with a `calls` view."""

import sqlite3
from collections.abc import Hashable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mkltrace import __version__
from mkltrace.batch import Batch
from mkltrace.exporters.records import PerKind, context_fields, flat, shape_fields
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._ids: dict[str, dict[Hashable, int]] = {"sources": {}, "routines": {}, "shapes": {}, "contexts": {}}

    def consume(self, batches: Iterable[Batch]) -> None:
        kinds = PerKind(self._kind_ids)
        for batch in batches:
            source = self._id("sources", batch.source, [batch.source])
            self._connection.executemany(
                "INSERT INTO executions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [(*ids, time_ns, rank, source, line) for ids, time_ns, rank, line in kinds.calls(batch)],
            )

    def finish(self, profile: Profile, notes: Iterable[str]) -> None:
        facts = [("mkltrace", __version__), ("complete", profile.complete), ("damaged_lines", profile.damaged)]
        self._connection.executemany("INSERT INTO meta VALUES (?, ?)", facts + [("note", note) for note in notes])
        self._connection.commit()

    def _kind_ids(self, shape: Shape, context: Context) -> tuple[int, int]:
        name, library, family, *details = flat(shape_fields(shape)).values()
        routine = self._id("routines", (name, library), [name, library, family])
        place = tuple(context_fields(context).values())
        return self._id("shapes", shape, [routine, *details]), self._id("contexts", place, place)

    def _id(self, table: str, key: Hashable, values: Iterable[object]) -> int:
        ids = self._ids[table]
        if key not in ids:
            ids[key] = len(ids) + 1
            row = [ids[key], *(float(v) if isinstance(v, int) and abs(v) >= 2**63 else v for v in values)]
            self._connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return ids[key]


@contextmanager
def new_database(path: str) -> Iterator[Database]:
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = OFF")  # the file is a new one, and discarded on failure
            connection.executescript(Path(__file__).with_name("schema.sql").read_text())
            yield Database(connection)
    except sqlite3.Error as error:
        raise OSError(str(error)) from None
