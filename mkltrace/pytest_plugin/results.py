"""The result of each test and of each entry outside the tests, and the summary of a run."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from heapq import nsmallest
from typing import Literal, TypedDict

from mkltrace.model.profile import Profile
from mkltrace.model.tally import Tally, group_by
from mkltrace.render.terminal import aligned
from mkltrace.reports.columns import source_cell
from mkltrace.storage.suite_baseline import Rows
from mkltrace.text import printable
from mkltrace.units import duration, plural

RESULT = "mkltrace_result"  # the attribute of the report
# The keys in a worker's output.
VANISHED = "mkltrace_vanished"
OUTSIDE = "mkltrace_outside"

_COSTS_OF_A_TEST = 3
_COSTLIEST_TESTS = 5
_LISTED_NAMES = 10

# Towards the baseline. "unrecorded" is what an earlier release did not store, so that its baseline says nothing of it.
Standing = Literal["same", "allowed", "fails", "new", "renamed", "unrecorded"]


class Result(TypedDict):
    """What is known of an entry afterwards. It may come from a worker of pytest-xdist, which sends only plain data."""

    name: str  # in the baseline
    is_test: bool
    calls: int
    flops: int
    time_ns: int
    costliest: list[str]  # the lines of a table
    import_calls: int
    has_library: bool
    why_incomplete: str
    accepted: list[str]  # a line for each blind spot that was accepted
    standing: Standing | None  # None if it was not compared
    explanation: str  # of why it fails the run, unless its test has failed for that
    rows: Rows | None  # its entry, if it is new or is to be written
    seen_by: list[str]
    has_unchecked_ffts: bool  # of NumPy or SciPy, which its entry is too old to hold


def costliest(profile: Profile) -> list[str]:
    """Return the lines of a table of the routines and sites with the most time."""
    groups = group_by(profile.tallies, by_name_and_site)
    rows = []
    for name, site in nsmallest(_COSTS_OF_A_TEST, groups, key=lambda key: (-groups[key].time_ns, key)):
        group = groups[name, site]
        cells = name, plural(group.calls, "call"), duration(group.time_ns), site, source_cell(site, profile) or ""
        rows.append(list(map(printable, cells)))
    return aligned(rows, ["left", "right", "right"]) if rows else []


def by_name_and_site(tally: Tally) -> tuple[str, str]:
    return tally.shape.name, tally.context.site or ""


class Summary:
    """The lines with which a run ends."""

    def __init__(self, results: Collection[Result], recorded_outside: Collection[str], lists_all: bool) -> None:
        self._results = results
        self._tests = [result for result in results if result["is_test"]]
        self._outside = {result["name"] for result in results if not result["is_test"]}.union(recorded_outside)
        self._lists_all = lists_all

    def costs(self, has_baseline: bool) -> Iterator[str]:
        tests = self._tests
        calls = plural(sum(result["calls"] for result in tests), "call")
        time = duration(sum(result["time_ns"] for result in tests))
        callers = sum(result["calls"] > 0 for result in tests)
        yield f"{callers:,} of {plural(len(tests), 'test')} made {calls}, in {time}."
        if not any(result["has_library"] or result["why_incomplete"] for result in self._results):
            yield "No BLAS, LAPACK or FFT library was loaded."
        if outside_calls := sum(result["calls"] for result in self._results if not result["is_test"]):
            yield f"Shared fixtures, teardowns, imports and hooks made {plural(outside_calls, 'call')} besides."
        if not has_baseline and (import_calls := sum(result["import_calls"] for result in tests)):
            yield f"That leaves out {plural(import_calls, 'call')} made on import."

        with_calls = [result for result in self._results if result["calls"]]
        limit = len(with_calls) if self._lists_all else _COSTLIEST_TESTS
        for result in nsmallest(limit, with_calls, key=lambda result: (-result["time_ns"], result["name"])):
            yield ""
            yield f"{result['name']}: {plural(result['calls'], 'call')}, {duration(result['time_ns'])}"
            yield from (f"  {line}" for line in result["costliest"])

    def blind_spots(self) -> Iterator[str]:
        names_by_line = defaultdict(set)
        for result in self._results:
            if result["why_incomplete"]:
                names_by_line[f"Calls may be missing: {result['why_incomplete']}"].add(result["name"])
            for line in result["accepted"]:
                names_by_line[line].add(result["name"])
        for line, names in sorted(names_by_line.items()):
            yield ""
            yield line
            yield from self._listed("That concerns", names)

    def comparison(self, file_name: str, vanished: Collection[str]) -> Iterator[str]:
        compared, failed = self._that_are("same", "allowed", "renamed", "fails"), self._that_are("fails")
        yield ""
        yield f"Compared {self._count(compared)} with {file_name}: {len(failed):,} failed."
        yield from self._listed("Changed as far as the gate allows:", self._that_are("allowed") - failed)
        yield from self._listed("Renamed, with the calls of one that has vanished:", self._that_are("renamed"))
        yield from self._listed("New, and without an entry until --mkltrace-update:", self._that_are("new"))
        older = f"Unchecked until --mkltrace-update, as an earlier release wrote {file_name}:"
        yield from self._listed(older, self._that_are("unrecorded"))
        with_ffts = {result["name"] for result in self._results if result["has_unchecked_ffts"]}
        yield from self._listed("The FFTs of NumPy and SciPy are not compared until --mkltrace-update:", with_ffts)
        yield from self._listed("Vanished:", vanished)

    def update(self, file_name: str, changed: Collection[str], vanished: Collection[str]) -> Iterator[str]:
        written = {result["name"] for result in self._results if result["rows"] is not None}
        yield ""
        yield f"Wrote {self._count(written)} to {file_name}."
        yield from self._listed("Changed:", changed)
        yield from self._listed("New:", written & self._that_are("new"))
        yield from self._listed("Vanished, and dropped:", vanished)

    def _that_are(self, *standings: Standing) -> set[str]:
        return {result["name"] for result in self._results if result["standing"] in standings}

    def _count(self, names: Collection[str]) -> str:
        """Return such as "2 tests and 1 other entry"."""
        others = len(self._outside.intersection(names))
        counts = [plural(len(names) - others, "test"), f"{others:,} other {'entry' if others == 1 else 'entries'}"]
        return " and ".join(counts) if 0 < others < len(names) else counts[bool(others)]

    def _listed(self, heading: str, names: Collection[str]) -> Iterator[str]:
        if names:
            yield f"{heading} {self._count(names)}"
            shown = sorted(names)[: None if self._lists_all else _LISTED_NAMES]
            yield from (f"  {name}" for name in shown)
            if others := len(names) - len(shown):
                yield f"  and {others:,} more, which -v lists"
