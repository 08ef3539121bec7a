"""The lines with which a run ends."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from heapq import nsmallest

from tabulate import tabulate

from mkltrace.pytest_plugin.result import Result, Standing
from mkltrace.text import printable
from mkltrace.units import duration, plural

_COSTLIEST_TESTS = 5
_LISTED_TESTS = 10


class Summary:
    def __init__(self, results: Collection[Result], lists_all: bool) -> None:
        self._results = results
        self._lists_all = lists_all

    def costs(self) -> Iterator[str]:
        results = self._results
        with_calls = [result for result in results if result["calls"]]
        calls = plural(sum(result["calls"] for result in results), "call")
        time = duration(sum(result["time_ns"] for result in results))
        yield f"{len(with_calls):,} of {plural(len(results), 'test')} made {calls}, in {time}."
        if not any(result["has_library"] or result["why_incomplete"] for result in results):
            yield "No BLAS, LAPACK or FFT library was loaded."
        if import_calls := sum(result["import_calls"] for result in results):
            yield f"That leaves out {plural(import_calls, 'call')} made on import."

        limit = len(with_calls) if self._lists_all else _COSTLIEST_TESTS
        for result in nsmallest(limit, with_calls, key=lambda result: (-result["time_ns"], result["test"])):
            yield ""
            yield from _cost_lines(result)

    def blind_spots(self) -> Iterator[str]:
        tests_by_reason = defaultdict(list)
        for result in self._results:
            if result["why_incomplete"]:
                tests_by_reason[result["why_incomplete"]].append(result["test"])
        for reason, tests in sorted(tests_by_reason.items()):
            yield ""
            yield f"Calls may be missing: {reason}"
            yield from self._listed("That concerns", tests)

    def comparison(self, file_name: str, vanished: Collection[str]) -> Iterator[str]:
        compared, failed = self._tests_that_are("same", "allowed", "fails"), self._tests_that_are("fails")
        yield ""
        yield f"Compared {plural(len(compared), 'test')} with {file_name}: {len(failed):,} failed."
        yield from self._listed("Changed as far as the gate allows:", self._tests_that_are("allowed"))
        yield from self._listed("New, and unchecked until --mkltrace-update:", self._tests_that_are("new"))
        yield from self._listed("Vanished:", vanished)

    def update(self, file_name: str, changed: Collection[str], vanished: Collection[str]) -> Iterator[str]:
        written = {result["test"] for result in self._results if result["rows"] is not None}
        yield ""
        yield f"Wrote {plural(len(written), 'test')} to {file_name}."
        yield from self._listed("Changed:", changed)
        yield from self._listed("New:", written.intersection(self._tests_that_are("new")))
        yield from self._listed("Vanished, and dropped:", vanished)

    def _tests_that_are(self, *standings: Standing) -> list[str]:
        return [result["test"] for result in self._results if result["standing"] in standings]

    def _listed(self, heading: str, tests: Collection[str]) -> Iterator[str]:
        if not tests:
            return
        shown = sorted(tests)[: None if self._lists_all else _LISTED_TESTS]
        yield f"{heading} {plural(len(tests), 'test')}"
        yield from (f"  {test}" for test in shown)
        if len(shown) < len(tests):
            yield f"  and {len(tests) - len(shown):,} more, which -v lists"


def _cost_lines(result: Result) -> Iterator[str]:
    yield f"{result['test']}: {plural(result['calls'], 'call')}, {duration(result['time_ns'])}"
    rows = []
    for cost in result["costliest"]:
        cells = (
            cost["name"],
            plural(cost["calls"], "call"),
            duration(cost["time_ns"]),
            cost["site"],
            cost["source_text"],
        )
        rows.append(list(map(printable, cells)))
    table = tabulate(rows, tablefmt="plain", colalign=("left", "right", "right"), disable_numparse=True)
    yield from (f"  {line}" for line in table.split("\n"))
