"""Batches as the tracer makes them, in which each call tells its process."""

import pytest

from mkltrace.aggregate.profiling import profile_of
from mkltrace.arrays import int_array
from mkltrace.model.batch import Batch, Markers
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Marker
from mkltrace.model.options import IngestOptions
from mkltrace.model.selection import Selection
from mkltrace.model.shape import Context
from tests.support import dot, only_call

MAIN, FIRST, SECOND = 10, 11, 12
# A call is its size and its process.
LINES = [
    Marker("begin", "task", None, FIRST, stamp_ns=0),
    (1, MAIN),
    (2, FIRST),
    Marker("begin", "fit", None, stamp_ns=10),
    Marker("begin", "score", None, SECOND, stamp_ns=20),
    (3, MAIN),
    (4, FIRST),
    (5, SECOND),
    Marker("end", "task", None, FIRST, stamp_ns=50),
    (6, FIRST),
    Marker("end", "score", None, SECOND, stamp_ns=90),
    (7, SECOND),
]


def traced_batches(lines, size):
    catalog = Catalog(100, Selection())
    for start in range(0, len(lines), size):
        part = lines[start : start + size]
        calls = {offset: line for offset, line in enumerate(part) if not isinstance(line, Marker)}
        ids = [catalog.id_of(only_call(dot(n)).shape, Context(process=process)) for n, process in calls.values()]
        yield Batch(
            source="app",
            catalog=catalog,
            tally_ids=int_array(ids),
            times_ns=int_array([1] * len(ids)),
            line_offsets=int_array(calls),
            rank_ids=int_array([]),
            stamps_ns=int_array([]),
            ranks=[None],
            first_line=start,
            line_count=len(part),
            markers=Markers.of([each for each in enumerate(part) if each[0] not in calls], int_array(calls)),
            events=[],
            starts_source=start == 0,
            ends_source=start + size >= len(lines),
            clock_ns=100,
            is_traced=True,
        )


@pytest.mark.parametrize("keep_origin", [True, False])
@pytest.mark.parametrize("size", [1, 3, 100])
def test_a_call_is_in_the_main_regions_and_in_those_of_its_own_process(size, keep_origin):
    profile = profile_of(traced_batches(LINES, size), IngestOptions(keep_origin=keep_origin))
    regions = {tally.shape.args["n"]: tally.context.region for tally in profile.tallies}
    assert regions == {1: None, 2: "task", 3: "fit", 4: "fit/task", 5: "fit/score", 6: "fit", 7: "fit"}
    assert profile.region_wall_ns == {"task": 10, "fit": 90, "fit/task": 40, "fit/score": 70}
    assert profile.warnings == ["app: 1 unbalanced region marker: 'fit' has no END"]
