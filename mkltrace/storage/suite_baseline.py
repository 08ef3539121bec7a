"""The file of --mkltrace-baseline, which has the rows of a baseline for each test, and for each entry outside."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, cast

from msgspec import convert

from mkltrace.errors import InputError
from mkltrace.model.profile import LOG, Profile
from mkltrace.model.tally import combine
from mkltrace.storage import SCHEMA, migrations, schema
from mkltrace.storage.decoding import check_version, inside, naming_damage
from mkltrace.storage.load import add_baseline_row, empty_baseline

_KIND = "pytest"

Rows = list[dict[str, Any]]  # each is a schema.BaselineRow


@dataclass
class SuiteBaseline:
    rows_by_test: dict[str, Rows] = field(default_factory=dict)
    seen_by: set[str] = field(default_factory=set)
    # Of shared fixtures, teardowns, imports and hooks. None in a file that holds only the tests that passed.
    rows_outside: dict[str, Rows] | None = None
    predates_python_ffts: set[str] = field(default_factory=set)  # the entries that have not been written since

    @classmethod
    def parse(cls, data: bytes) -> "SuiteBaseline":
        """Return the content of the file. Raises InputError if it is damaged."""
        with naming_damage(data, "the file"):
            parsed = json.loads(data, object_pairs_hook=_without_repeats)  # msgspec would let a key repeat
            header = convert(parsed, schema.Header)
            check_version(header)
            if header.get("kind") != _KIND:
                raise InputError("it is no baseline of tests, which `pytest --mkltrace-update` writes")
            document = convert(parsed, schema.SuiteFile)
            for test, rows in document["tests"].items():
                with inside(f"tests[{json.dumps(test)}]"):
                    convert(rows, list[schema.BaselineRow])
            with inside("outside"):
                convert(parsed.get("outside", {}), dict[str, list[schema.BaselineRow]])

        # The rows stay as they were parsed, so that an update keeps the order of their keys, and any unknown ones.
        baseline = cls(parsed["tests"], set(document.get("seen_by") or [LOG]), parsed.get("outside"))
        for rows in baseline.rows_by_test.values():
            migrations.upgrade_test_rows(_typed(rows), header["schema"], baseline.seen_by)
        is_older = header["schema"] < migrations.FIRST_WITH_PYTHON_FFTS
        baseline.predates_python_ffts.update(parsed["tests"] if is_older else document.get("predates_python_ffts", []))
        return baseline

    def rows_of(self, name: str) -> Rows | None:
        """Return the entry of a test or of something outside the tests, if it has one."""
        return self.rows_by_test.get(name, (self.rows_outside or {}).get(name))

    def profile_of(self, name: str, source: str) -> Profile:
        profile = self.profile_of_rows(self.rows_of(name) or [], source)
        profile.predates_python_ffts = name in self.predates_python_ffts
        return profile

    def profile_of_rows(self, rows: Rows, source: str) -> Profile:
        profile = empty_baseline(source)
        with naming_damage(b"", f"this entry in {source}"):
            for row in _typed(rows):
                add_baseline_row(profile, row)
        profile.tallies = combine(profile.tallies)
        profile.seen_by = self.seen_by
        return profile

    def text(self) -> Iterator[str]:
        """Yield the file's text. Even a test without calls has a closing line, so that edits to neighbours merge."""
        yield f'{{\n  "schema": {SCHEMA},\n  "kind": "{_KIND}",\n  "seen_by": {json.dumps(sorted(self.seen_by))},\n'
        if older := sorted(self.predates_python_ffts.intersection(self.rows_by_test)):
            names = ",".join(f"\n    {json.dumps(name)}" for name in older)
            yield f'  "predates_python_ffts": [{names}\n  ],\n'
        yield from _section("tests", self.rows_by_test)
        if self.rows_outside is not None:
            yield ",\n"
            yield from _section("outside", self.rows_outside)
        yield "\n}\n"


def _section(key: str, entries: dict[str, Rows]) -> Iterator[str]:
    yield f'  "{key}": {{'
    for index, (name, rows) in enumerate(sorted(entries.items())):
        lines = ",".join(f"\n      {json.dumps(row)}" for row in rows)
        yield f"{',' if index else ''}\n    {json.dumps(name)}: [{lines}\n    ]"
    yield "\n  }"


def _typed(rows: Rows) -> list[schema.BaselineRow]:
    return cast("list[schema.BaselineRow]", rows)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Return an object's members. A merge may have kept both sides of a conflict, and the first would be lost."""
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"{key!r} is there twice")
        members[key] = value
    return members
