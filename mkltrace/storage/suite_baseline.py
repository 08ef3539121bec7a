"""The file of --mkltrace-baseline: for each test, the rows of a baseline."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from mkltrace.errors import InputError
from mkltrace.model.profile import Profile
from mkltrace.storage import SCHEMA
from mkltrace.storage.checked import Row
from mkltrace.storage.load import baseline_of, check_schema, naming_damage, seen_by_in

_KIND = "pytest"


@dataclass
class SuiteBaseline:
    rows_by_test: dict[str, list[Row]] = field(default_factory=dict)
    seen_by: set[str] = field(default_factory=set)

    @classmethod
    def parse(cls, data: bytes) -> "SuiteBaseline":
        """The rows are checked only when a test asks for them, as a partial run needs few."""
        with naming_damage(data, "the file"):
            document = json.loads(data, object_pairs_hook=_without_repeats)
            check_schema(document)
            if document["kind"] != _KIND:
                raise InputError("it is no baseline of tests, which `pytest --mkltrace-update` writes")
            return cls(dict(document["tests"].items()), seen_by_in(document))

    def profile_of(self, test: str, source: str) -> Profile:
        with naming_damage(b"", f"this test's entry in {source}"):
            profile = baseline_of({"shapes": self.rows_by_test[test]}, source)
        profile.seen_by = self.seen_by
        return profile

    def text(self) -> Iterator[str]:
        """Even a test without calls has a closing line of its own, so that edits to neighbours merge."""
        yield f'{{\n  "schema": {SCHEMA},\n  "kind": "{_KIND}",\n  "seen_by": {json.dumps(sorted(self.seen_by))},\n'
        yield '  "tests": {'
        for index, (test, rows) in enumerate(sorted(self.rows_by_test.items())):
            lines = ",".join(f"\n      {json.dumps(row)}" for row in rows)
            yield f"{',' if index else ''}\n    {json.dumps(test)}: [{lines}\n    ]"
        yield "\n  }\n}\n"


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A merge may keep both sides of a conflict, and the first would be lost."""
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"{key!r} is there twice")
        members[key] = value
    return members
