"""Count the calls of a pass as they come, for the line that a terminal shows meanwhile."""

from array import array
from collections import Counter
from collections.abc import Iterable

from mkltrace import arrays
from mkltrace.model.batch import Batch


class Progress:
    def __init__(self) -> None:
        self.calls = 0
        self._times_ns: Counter[str] = Counter()  # by routine

    @property
    def costliest(self) -> tuple[str, int] | None:
        """The routine with the most time so far, and that time."""
        return next(iter((+self._times_ns).most_common(1)), None)

    def count(self, batches: Iterable[Batch]) -> None:
        numbers: dict[str, int] = {}  # of the routines
        number_by_tally_id, catalog = array("q"), None
        for batch in batches:
            if not batch.size:
                continue
            if batch.catalog is not catalog:
                number_by_tally_id, catalog = array("q"), batch.catalog
            new_shapes = batch.catalog.shapes[len(number_by_tally_id) :]
            number_by_tally_id.extend(numbers.setdefault(shape.name, len(numbers)) for shape in new_shapes)

            routine_numbers = arrays.take(memoryview(number_by_tally_id), batch.tally_ids)
            for name, time_ns in zip(numbers, arrays.totals_by(routine_numbers, batch.times_ns, len(numbers))):
                self._times_ns[name] += time_ns or 0
            self.calls += batch.size
