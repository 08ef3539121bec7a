from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from mkltrace.analysis.costliest import costliest_shapes
from tests.support import dot, ingest

# Size, time and rank. There are few times, so that many shapes tie.
calls = st.lists(st.tuples(st.integers(8, 14), st.integers(1, 3), st.integers(0, 2)), min_size=1)


@given(calls, st.integers(1, 5))
def test_the_costliest_shapes_are_those_of_a_full_sort(calls, limit):
    time_by_size = Counter()
    for size, time_ns, _ in calls:
        time_by_size[size] += time_ns

    def top(sizes):
        return sorted(sizes, key=lambda size: (-time_by_size[size], size))[:limit]

    profile = ingest("".join(f"[{rank}] " + dot(size, f"{time_ns}ns") for size, time_ns, rank in calls))
    costliest = costliest_shapes(profile.tallies, limit)
    assert top({tally.shape.args["n"] for tally in costliest.tallies}) == top(time_by_size)
    assert costliest.shape_count == len(time_by_size)
