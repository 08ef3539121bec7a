"""The file of --mkltrace-baseline, which has the rows of a baseline for each test."""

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


@dataclass
class SuiteBaseline:
    rows_by_test: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # each is a schema.BaselineRow
    seen_by: set[str] = field(default_factory=set)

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

        # The rows stay as they were parsed, so that an update keeps the order of their keys, and any unknown ones.
        baseline = cls(parsed["tests"], set(document.get("seen_by") or [LOG]))
        for test in baseline.rows_by_test:
            migrations.upgrade_test_rows(baseline._rows_of(test), header["schema"], baseline.seen_by)
        return baseline

    def profile_of(self, test: str, source: str) -> Profile:
        profile = empty_baseline(source)
        with naming_damage(b"", f"this test's entry in {source}"):
            for row in self._rows_of(test):
                add_baseline_row(profile, row)
        profile.tallies = combine(profile.tallies)
        profile.seen_by = self.seen_by
        return profile

    def text(self) -> Iterator[str]:
        """Yield the file's text. Even a test without calls has a closing line, so that edits to neighbours merge."""
        yield f'{{\n  "schema": {SCHEMA},\n  "kind": "{_KIND}",\n  "seen_by": {json.dumps(sorted(self.seen_by))},\n'
        yield '  "tests": {'
        for index, (test, rows) in enumerate(sorted(self.rows_by_test.items())):
            lines = ",".join(f"\n      {json.dumps(row)}" for row in rows)
            yield f"{',' if index else ''}\n    {json.dumps(test)}: [{lines}\n    ]"
        yield "\n  }\n}\n"

    def _rows_of(self, test: str) -> list[schema.BaselineRow]:
        return cast("list[schema.BaselineRow]", self.rows_by_test[test])


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Return an object's members. A merge may have kept both sides of a conflict, and the first would be lost."""
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"{key!r} is there twice")
        members[key] = value
    return members
